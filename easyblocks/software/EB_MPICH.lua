local checks = require("lib.checks")

---@type Easyblock
return {
  doc = "Builds MPICH 4 or later for C, C++ and Fortran, on the UCX and hwloc among its dependencies.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    debug = { type = "boolean", default = false, doc = "Check arguments, and keep timings and what debuggers need" },
    device = { type = "string", default = "ch4", doc = "The communication device; ch4 uses UCX if it is loaded" },
    mpi_abi = {
      type = "boolean",
      default = false,
      doc = "Also build the library with MPI's standard binary interface",
    },
  },

  environment = function(ctx)
    -- mpicc would pass the usual variables on to every program that it compiles, but not these.
    ---@type table<string, string|false>
    local set = { F90 = false, F90FLAGS = false }
    for _, name in ipairs({ "CFLAGS", "CPPFLAGS", "CXXFLAGS", "FCFLAGS", "FFLAGS", "LDFLAGS", "LIBS" }) do
      set["MPICHLIB_" .. name], set[name] = ctx.env[name], false
    end
    return set
  end,

  configure_options = function(ctx)
    local params = ctx.params
    return {
      "--enable-shared", "--enable-static", "--enable-cxx", "--enable-fortran=all",
      params.debug and "--enable-debuginfo",
      params.mpi_abi and "--enable-mpi-abi",
      ["--enable-error-checking"] = params.debug and "all" or "no",
      ["--enable-timing"] = params.debug and "runtime" or "none",
      ["--with-device"] = params.device .. (params.device == "ch4" and ctx:has("UCX") and ":ucx" or ""),
      ["--with-ucx"] = ctx:root("UCX"),
      ["--with-hwloc"] = ctx:root("hwloc") or false,
      ["--with-cuda"] = ctx:root("CUDA"),
    }
  end,

  sanity = function(ctx)
    -- With CUDA, its library needs the driver, which a build host may lack.
    local sum = not ctx:has("CUDA") and checks.program("mpicc -x c", "", checks.SUM_OF_RANKS, checks.two_ranks())
    return {
      programs = { "mpicc", "mpicxx", "mpiexec", "mpif77", "mpif90", "mpirun" },
      headers = { "mpi.h", "mpif.h" },
      libraries = { "mpi", "mpicxx", "mpifort", ctx.params.mpi_abi and "mpi_abi" },
      commands = { sum },
    }
  end,
}
