local options = require("lib.options")
local tables = require("lib.tables")

-- Graphics devices, by the dependency that provides them.
local DEVICES = { cairo = "cairo", ["libjpeg-turbo"] = "jpeglib", libpng = "libpng", LibTIFF = "libtiff" }

local SOLVE = "m <- matrix(c(2, 1, 1, 3), 2); stopifnot(all.equal(solve(m) %*% m, diag(2)))"

---@param path string
---@return string[]
local function in_r_home(path)
  return { "lib/R/" .. path, "lib64/R/" .. path }
end

---@type Easyblock
return {
  doc = "Builds R on the toolchain's BLAS and LAPACK, and R packages as its extensions.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { exts_defaultclass = "RPackage" },
  steps = {
    configure = function(ctx, super)
      local deps, blas = ctx.deps, ctx.env.LIBLAPACK
      options.add(
        ctx,
        "configopts",
        "--enable-R-shlib",
        "--with-x=" .. (deps.X11 and "yes" or "no"),
        -- With no value of its own, --with-lapack takes the LAPACK in that BLAS.
        blas and "--with-blas=" .. blas,
        blas and "--with-lapack",
        deps.Tcl and "--with-tcl-config=" .. deps.Tcl.root .. "/lib/tclConfig.sh",
        deps.Tk and "--with-tk-config=" .. deps.Tk.root .. "/lib/tkConfig.sh"
      )
      for dependency, device in ebb.sorted_pairs(DEVICES) do
        options.add(ctx, "configopts", deps[dependency] and "--with-" .. device)
      end
      super()
      if not blas and not ctx.rehearsal then
        ctx:warn("the toolchain has no BLAS, so R uses its own slow one")
      elseif blas and (ctx:read("etc/Makeconf") or ""):find("\nBLAS_LIBS = [^\n]*%-lRblas") then
        ctx:fail("R's configure rejected the toolchain's BLAS (" .. blas .. ")", "config.log says why")
      end
    end,
  },

  sanity = function()
    return {
      files = { "bin/R", "bin/Rscript", in_r_home("include/R.h"), in_r_home("lib/libR.so") },
      dirs = {},
      commands = { { "Rscript", "-e", SOLVE } },
    }
  end,

  module = function(_, super)
    local module = super()
    for _, variable in ipairs({ "LD_LIBRARY_PATH", "LIBRARY_PATH" }) do
      module.paths[variable] = tables.appended(module.paths[variable], { "lib/R/lib" })
    end
    return module
  end,
}
