-- The variables through which a build learns its compilers, flags and libraries.

local compilers = require("lib.toolchain.compilers")
local cray = require("lib.toolchain.cray")
local flags = require("lib.toolchain.flags")
local maths = require("lib.toolchain.maths")
local mpi = require("lib.toolchain.mpi")

--- SYSTEM leaves a makefile its own flags, unless the recipe asks for some. The wrappers still add the target's.
---@param ctx Context
---@return boolean
local function names_only_compilers(ctx)
  for option in pairs(ctx.toolchain.options) do
    if option ~= "rpath" and option ~= "optarch" then
      return false
    end
  end
  return ctx.toolchain.name == "system"
end

---@param ctx Context
---@return table<string, string>
return function(ctx)
  local compiler = compilers.of(ctx)
  local system = ctx.toolchain.name == "system"
  local set = { CC = compiler.c, CXX = ctx.toolchain.options.cciscxx and compiler.c or compiler.cxx }
  if names_only_compilers(ctx) then
    return set
  elseif not system or ctx:which(compiler.fortran) then
    set.F77, set.F90, set.FC = compiler.fortran, compiler.fortran, compiler.fortran
  end
  if not system then
    set.LIBS = flags.libraries(compiler.libs)
    set.FLIBS = compiler.fortran_libs[1] and flags.libraries(compiler.fortran_libs)
  end
  flags.add_compiler_flags(ctx, compiler, set)
  flags.add_search_flags(ctx, set)
  if compiler.is_cray then
    cray.add_variables(ctx, set)
  end
  mpi.add_variables(ctx, set)
  maths.add_variables(ctx, compiler, set)
  return set
end
