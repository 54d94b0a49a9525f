local blas = require("lib.blas")
local checks = require("lib.checks")
local petsc = require("lib.petsc")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local NORM = [[
#include <petscvec.h>
int main(void) {
  Vec ones;
  PetscReal sum;
  return PetscInitializeNoArguments() || VecCreateMPI(PETSC_COMM_WORLD, 3, PETSC_DECIDE, &ones) || VecSet(ones, 1)
    || VecNorm(ones, NORM_1, &sum) || PetscFinalize() || sum != 6;
}
]]

-- These need other options than a folder, or are no packages of PETSc's.
local OTHERS = {
  CMake = true, FFTW = true, mpi4py = true, numpy = true, ScaLAPACK = true, ["SciPy-bundle"] = true, SCOTCH = true,
  SuiteSparse = true,
}
local SCOTCH = "-lptesmumps -lptscotchparmetisv3 -lptscotch -lptscotcherr -lesmumps -lscotch -lscotcherr"
-- With MPI's bindings for C++, every program would need their library, even one in C.
local PLAIN_MPI = "-DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"
local SUITESPARSE = "-lumfpack -lklu -lspqr -lcholmod -lbtf -lccolamd -lcolamd -lcamd -lamd -lsuitesparseconfig"

---@param set table
---@param package string
---@param flags string?
---@param headers string?
local function add_package(set, package, flags, headers)
  if flags then
    set["--with-" .. package], set["--with-" .. package .. "-lib"] = 1, flags
    set["--with-" .. package .. "-include"] = headers
  end
end

---@type Easyblock
return {
  doc = "Builds PETSc with each of its dependencies as a package, and runs its tests unless runtest is false.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    shared_libs = { type = "boolean", default = false, doc = "Build a shared library, not a static one" },
  },
  defaults = { runtest = "test" },

  environment = function(ctx)
    return { PETSC_DIR = ctx.srcdir, PETSC_ARCH = false }
  end,

  configure_options = function(ctx)
    local env, wanted = ctx.env, ctx.toolchain.options
    local set = tables.merged(petsc.packages(ctx, OTHERS), {
      ["--with-cc"] = toolchain.compiler(ctx, "CC"), ["--COPTFLAGS"] = env.CFLAGS,
      ["--with-cxx"] = toolchain.compiler(ctx, "CXX"), ["--CXXOPTFLAGS"] = shell.join(env.CXXFLAGS, PLAIN_MPI),
      ["--with-fc"] = toolchain.compiler(ctx, "F90"), ["--FOPTFLAGS"] = env.F90FLAGS,
      ["--with-blaslapack-lib"] = blas.flags(ctx, "LAPACK"),
      ["--with-mpi"] = wanted.usempi and 1 or 0,
      ["--with-shared-libraries"] = ctx.params.shared_libs and 1 or 0,
      ["--with-debugging"] = wanted.debug and 1 or 0,
      ["--with-pic"] = wanted.pic and 1 or 0,
      ["--with-x"] = 0,
    })
    local scotch, sparse = ctx:root("SCOTCH"), ctx:root("SuiteSparse")
    local headers = sparse and (ctx:glob("include/suitesparse", sparse)[1] or sparse .. "/include")
    -- A module that only stands for FFTW has no folder of libraries, and configure would stop at that.
    local has_fftw = env.LIBFFT and (ctx.rehearsal or ctx:stat(env.FFT_LIB_DIR))
    add_package(set, "fftw", wanted.usempi and has_fftw and blas.flags(ctx, "FFT"), env.FFT_INC_DIR)
    add_package(set, "scalapack", wanted.usempi and env.LIBSCALAPACK and blas.flags(ctx, "SCALAPACK"))
    add_package(set, "ptscotch", scotch and ("-L%s/lib %s"):format(scotch, SCOTCH), ctx:root("SCOTCH", "include"))
    add_package(set, "suitesparse", sparse and ("-L%s/lib %s"):format(sparse, SUITESPARSE), headers)
    return set
  end,

  steps = {
    configure = function(ctx, super)
      -- Its configure tries mpiexec, and exits with 0 if it cannot read an option.
      checks.with_ranks(ctx, super)
      local is_configured = ctx.rehearsal or #ctx:glob("*/lib/petsc/conf/petscvariables") > 0
      ctx:expect(is_configured, "configure wrote nothing", "its reason is in the log; check configopts")
    end,
    build = petsc.build,
    test = petsc.test,

    -- Software that takes its flags from PETSc may want those bindings.
    install = function(ctx, super)
      super()
      ctx:substitute(ctx.installdir .. "/lib/petsc/conf/petscvariables", PLAIN_MPI, "", { optional = true })
    end,
  },

  sanity = function(ctx)
    local is_shared = ctx.params.shared_libs
    local can_link = is_shared and ctx.toolchain.options.usempi
    local norm = can_link and checks.program("mpicc -x c", "-lpetsc", NORM, checks.two_ranks())
    return {
      files = { "lib/petsc/bin/petscmpiexec", "lib/petsc/conf/petscvariables" },
      dirs = { "include" },
      [is_shared and "libraries" or "static_libraries"] = { "petsc" },
      commands = { norm, ctx:has_direct("SciPy-bundle") and "python -m PetscBinaryIO --help" },
    }
  end,

  module = function(ctx, super)
    local scripts = { "lib/petsc/bin" }
    return tables.extended(super(), {
      paths = { PATH = scripts, PYTHONPATH = ctx:has_direct("Python") and scripts or nil },
      vars = { PETSC_DIR = ctx.installdir },
    })
  end,
}
