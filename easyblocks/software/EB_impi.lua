local checks = require("lib.checks")
local compilers = require("lib.toolchain.compilers")
local intel = require("lib.intel")
local paths = require("lib.paths")
local tables = require("lib.tables")

--- Intel's module for `use mpi_f08` lacks what newer compilers can do, so it ships the source too.
---@param ctx Context
local function rebuild_bindings(ctx)
  local top, fortran = ctx.installdir .. "/" .. intel.folder(ctx, "mpi"), compilers.of(ctx).fortran
  local kit, modules = top .. "/opt/mpi/binding/intel-mpi-binding-kit.tar.gz", top .. "/include/mpi"
  ctx:expect(ctx:stat(kit), "this Intel MPI has no " .. paths.name(kit), "unset rebuild_f08_bindings")
  local work = paths.new_folder(ctx, "bindings")
  ctx:run({ "tar", "--no-same-owner", "-xzf", kit }, { cwd = work })
  ctx:run({ "make", "MPI_INST=" .. top, "F90=" .. fortran, "NAME=" .. fortran }, { cwd = work .. "/f08" })
  local built = ctx:glob("*.mod", work .. "/f08/include/" .. fortran)
  ctx:expect(built[1], "the binding kit made no Fortran module", "see the log, or unset rebuild_f08_bindings")
  for _, file in ipairs(ctx:glob("*.mod", modules)) do
    ctx:copy(file, modules .. "/originals/" .. paths.name(file))
  end
  for _, file in ipairs(built) do
    ctx:copy(file, modules .. "/" .. paths.name(file))
  end
end

---@param ctx Context
---@return table<string, string>
local function wrapped_compilers(ctx)
  local own = compilers.of(ctx)
  local fortran = own.fortran
  return { I_MPI_CC = own.c, I_MPI_CXX = own.cxx, I_MPI_F77 = fortran, I_MPI_F90 = fortran, I_MPI_FC = fortran }
end

---@type Easyblock
return {
  doc = "Installs Intel MPI 2021, with the libfabric that it brings.",
  parent = "IntelBase",
  revision = 1,
  parameters = {
    rebuild_f08_bindings = { type = "boolean", default = false, doc = "Compile mpi_f08 with the toolchain's compiler" },
    set_mpi_wrappers_compiler = {
      type = "boolean",
      default = false,
      doc = "Have mpicc and its kin call the toolchain's compilers, and not GCC",
    },
  },
  defaults = { requires_runtime_license = false },

  steps = {
    configure = function(ctx)
      if ctx:version_is("<2021") then
        ctx:fail("ebb installs Intel MPI from version 2021", "use --easybuild for an older one")
      end
    end,

    post_install = function(ctx)
      if ctx.params.rebuild_f08_bindings then
        rebuild_bindings(ctx)
      end
    end,
  },

  sanity = function(ctx)
    local is_flat = ctx:version_is(">=2021.11")
    local compiler = ("mpicc -cc=%s -x c"):format(compilers.of(ctx).c)
    return {
      files = intel.below(intel.folder(ctx, "mpi"), {
        "bin/mpiicc", "bin/mpiicpc", "bin/mpiifort", "bin/mpirun", "include/mpi.h", "include/mpif.h",
        is_flat and "include/mpi/mpi.mod" or "include/mpi.mod", is_flat and "lib/libmpi.so" or "lib/release/libmpi.so",
      }),
      -- The node that builds need not have the cluster's network.
      commands = { checks.program(compiler, "", checks.SUM_OF_RANKS, "I_MPI_FABRICS=shm " .. checks.two_ranks()) },
    }
  end,

  module = function(ctx, super)
    local folder, is_flat = intel.folder(ctx, "mpi"), ctx:version_is(">=2021.11")
    local libraries = intel.below(folder, { "lib", not is_flat and "lib/release", "libfabric/lib" })
    return tables.extended(super(), {
      paths = {
        PATH = intel.below(folder, { "bin", "libfabric/bin" }),
        LD_LIBRARY_PATH = libraries,
        LIBRARY_PATH = libraries,
        CPATH = { folder .. "/include" },
        MANPATH = { folder .. (is_flat and "/share/man" or "/man") },
        FI_PROVIDER_PATH = { folder .. "/libfabric/lib/prov" },
      },
      vars = tables.merged(ctx.params.set_mpi_wrappers_compiler and wrapped_compilers(ctx) or {}, {
        I_MPI_ROOT = ctx.installdir .. "/" .. folder,
        -- Left to itself, Intel MPI asks UCX for transports that only InfiniBand has.
        UCX_TLS = ctx:has("UCX") and "all" or nil,
      }),
    })
  end,
}
