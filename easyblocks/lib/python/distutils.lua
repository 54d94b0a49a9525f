-- Building with numpy.distutils, as NumPy does before 1.26 and SciPy before 1.9.

local blas = require("lib.blas")
local python = require("lib.python")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

-- Left alone, it takes the first Fortran compiler that it finds, and gives Intel's the flags for GCC.
local COMPILERS = { GCC = "--fcompiler=gnu95", Intel = "--compiler=intel --fcompiler=intelem" }

local distutils = {}

--- The section of site.cfg that describes the toolchain's BLAS. Any BLAS can pass for OpenBLAS there.
---@param ctx Context
---@return string?
function distutils.blas_section(ctx)
  local library = blas.of(ctx)
  return library and (library.name == "mkl" and "mkl" or "openblas")
end

---@param ctx Context
---@return table
function distutils.environment(ctx)
  return {
    NPY_BLAS_ORDER = distutils.blas_section(ctx),
    NPY_LAPACK_ORDER = distutils.blas_section(ctx),
    -- LDFLAGS would otherwise replace the flags that make a shared library.
    NPY_DISTUTILS_APPEND_FLAGS = 1,
    NPY_NUM_BUILD_JOBS = ctx.parallel,
  }
end

--- A `build` step. pip cannot name the compilers, but it takes what has been built.
---@param ctx Context
---@param super fun()
function distutils.build(ctx, super)
  local params = ctx.params
  if not params.buildcmd and not python.is_wheel(ctx) then
    params.buildcmd = params.use_pip ~= false and ebb.quote(python.find(ctx).program) .. " setup.py build" or nil
    params.buildopts = shell.join(COMPILERS[toolchain.family(ctx)], params.buildopts)
  end
  super()
end

return distutils
