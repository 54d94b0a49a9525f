-- The toolchain's BLAS and LAPACK, by the names that build systems know them under.

local toolchain = require("lib.toolchain")

---@class Blas
---@field name string  Its library's, and pkg-config's
---@field cmake string  BLA_VENDOR

local KNOWN = {
  flexiblas = { name = "flexiblas", cmake = "FlexiBLAS" },
  openblas = { name = "openblas", cmake = "OpenBLAS" },
  blis = { name = "blis", cmake = "FLAME" },
  mkl = { name = "mkl", cmake = "Intel10_64lp" },
}

local blas = {}

--- Nil if no BLAS is loaded.
---@param ctx Context
---@return Blas?
function blas.of(ctx)
  return KNOWN[(ctx.env.LIBBLAS or ""):match("^%-l(%a+)")]
end

--- The linker's flags for BLAS, LAPACK, SCALAPACK or FFT, with the folder.
---@param ctx Context
---@param part string
---@param threaded? boolean
---@return string
function blas.flags(ctx, part, threaded)
  local folder = ctx.env[part .. "_LIB_DIR"]
  return (folder and "-L" .. folder .. " " or "") .. toolchain.need(ctx, "LIB" .. part .. (threaded and "_MT" or ""))
end

return blas
