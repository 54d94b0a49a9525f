-- MPICC and its kin.

local paths = require("lib.paths")

local mpi = {}

local USUAL = { CC = "mpicc", CXX = "mpicxx", F77 = "mpifort", F90 = "mpifort", FC = "mpifort" }
-- Older releases lack mpiicx and its kin. These names run whichever compiler I_MPI_CC and the like give.
local INTEL = {
  icc = "mpiicc",
  icpc = "mpiicpc",
  ifort = "mpiifort",
  icx = "mpiicc",
  icpx = "mpiicpc",
  ifx = "mpiifort",
  gfortran = "mpif90",
}

local MPICH = { F77 = "mpif77" }

--- `tells` starts the variables that name the real compilers to the MPI's wrappers. `wrappers` are by compiler or role.
local IMPLEMENTATIONS = {
  { module = "OpenMPI", tells = "OMPI_", library = "mpi" },
  { module = "impi", tells = "I_MPI_", library = "mpi", wrappers = INTEL },
  { module = "MPICH", tells = "MPICH_", library = "mpich", wrappers = MPICH },
  { module = "MVAPICH2", tells = "MPICH_", library = "mpich", wrappers = MPICH },
  { module = "psmpi", tells = "MPICH_", library = "mpich", wrappers = MPICH },
  { module = "NVHPC", tells = "OMPI_", library = "mpi", only_as_toolchain = true },
}

--- NVHPC brings an MPI when it rests on nvidia-compilers, and before that only if its recipe asked for one.
---@param ctx Context
---@param root string
---@return boolean
local function brings_mpi(ctx, root)
  return ctx:has("nvidia-compilers") or paths.is_within(ctx:which("mpicc") or "", root)
end

--- The loaded MPI, if any.
---@param ctx Context
---@return {module: string, tells: string, library: string, wrappers: table?}?
function mpi.of(ctx)
  for _, implementation in ipairs(IMPLEMENTATIONS) do
    local module = ctx.deps[implementation.module]
    if module and (not implementation.only_as_toolchain or module.toolchain and brings_mpi(ctx, module.root)) then
      return implementation
    end
  end
end

--- Adds the MPI variables to `set`, which already names the compilers. With `usempi`, the wrappers replace those.
---@param ctx Context
---@param set table<string, string>
function mpi.add_variables(ctx, set)
  local implementation = mpi.of(ctx)
  if not implementation then
    return
  end
  for name, usual in pairs(USUAL) do
    local compiler = set[name]
    local own = implementation.wrappers or {}
    local wrapper = own[compiler] or own[name] or usual
    set["MPI" .. name] = wrapper
    set[implementation.tells .. name] = compiler
    if ctx.toolchain.options.usempi then
      set[name .. "_SEQ"], set[name] = compiler, wrapper
    end
  end
  -- MPICH's wrappers stop at this one, which they have renamed.
  set.MPICH_F90 = nil

  local root = ctx.env.I_MPI_ROOT or ctx.deps[implementation.module].root
  set.MPI_INC_DIR, set.MPI_LIB_DIR = root .. "/include", root .. "/lib"
  for name, ending in pairs({ MPI_LIB_SHARED = ".so", MPI_LIB_STATIC = ".a" }) do
    local file = set.MPI_LIB_DIR .. "/lib" .. implementation.library .. ending
    set[name] = ctx:stat(file) and file or ""
  end
end

return mpi
