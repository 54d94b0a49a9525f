local blas = require("lib.blas")
local options = require("lib.options")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local COMPILERS = { GCC = "gfortran", Intel = "intel", LLVM = "llvm", NVHPC = "nvhpc" }
local MPIS = { OpenMPI = "openmpi", impi = "intelmpi", MPICH = "mpich" }

---@type Easyblock
return {
  doc = "Builds ESMF 8 on the toolchain's MPI and LAPACK, and the netCDF and ParallelIO among its dependencies.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = { disable_lapack = { type = "boolean", default = false, doc = "Build without LAPACK and MOAB" } },
  takes = { configure_options = false },

  environment = function(ctx)
    local has_lapack = not ctx.params.disable_lapack
    return {
      ESMF_DIR = ctx.srcdir,
      ESMF_INSTALL_PREFIX = ctx.installdir, ESMF_INSTALL_BINDIR = "bin", ESMF_INSTALL_LIBDIR = "lib",
      ESMF_INSTALL_MODDIR = "mod",
      ESMF_COMPILER = COMPILERS[toolchain.family(ctx)],
      ESMF_COMM = MPIS[toolchain.mpi(ctx)] or "mpiuni",
      ESMF_CXXCOMPILEOPTS = ctx.env.CXXFLAGS, ESMF_F90COMPILEOPTS = ctx.env.F90FLAGS,
      ESMF_LAPACK = has_lapack and "user" or "OFF",
      ESMF_LAPACK_LIBS = has_lapack and blas.flags(ctx, "LAPACK", true),
      ESMF_MOAB = not has_lapack and "OFF",
      ESMF_NETCDF = ctx:has("netCDF") and "nc-config",
      ESMF_PNETCDF = ctx:has("PnetCDF") and "pnetcdf-config",
      ESMF_PIO = ctx:has("ParallelIO") and "external" or "internal",
      ESMF_PIO_INCLUDE = ctx:root("ParallelIO", "include"), ESMF_PIO_LIBPATH = ctx:root("ParallelIO", "lib"),
    }
  end,

  steps = { configure = options.no_configure },

  sanity = function()
    return {
      programs = { "ESMF_PrintInfo", "ESMF_Regrid", "ESMF_RegridWeightGen" },
      libraries = { "esmf" },
      files = { "lib/esmf.mk" },
      dirs = { "include", "mod" },
    }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { ESMFMKFILE = ctx.installdir .. "/lib/esmf.mk" } })
  end,
}
