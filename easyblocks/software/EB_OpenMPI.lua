local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")

-- Without these dependencies, Open MPI uses the copy that it bundles.
local BUNDLED = { hwloc = "hwloc", libevent = "libevent", PMIx = "pmix", PRRTE = "prrte" }
-- Without these, it uses the system's if there is one.
local OPTIONAL = { CUDA = "cuda", libfabric = "ofi", UCC = "ucc", UCX = "ucx" }

local SUM_OF_RANKS = [[
#include <mpi.h>
int main(void) {
  int rank, sum;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  rank++;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize() || sum != 3;
}
]]

---@param ctx Context
---@param option string
---@param value string?
local function add_unless_chosen(ctx, option, value)
  local given = ctx.params.configopts
  if value and not shell.mentions(given, "--with-" .. option) and not shell.mentions(given, "--without-" .. option) then
    options.add(ctx, "configopts", ("--with-%s=%s"):format(option, value))
  end
end

---@type Easyblock
return {
  doc = "Builds Open MPI on the network and launcher libraries among its dependencies.",
  parent = "ConfigureMake",
  revision = 1,
  -- Its reductions choose among AVX, AVX2 and AVX-512 when they run. From version 5 they are part of libmpi.
  defaults = { cpu_dispatch = { "lib/openmpi/mca_op_avx.so", "lib/libmpi.so*" } },
  steps = {
    configure = function(ctx, super)
      local deps, five = ctx.deps, options.since(ctx, "5")
      for name, option in ebb.sorted_pairs(BUNDLED) do
        if name ~= "PRRTE" or five then
          add_unless_chosen(ctx, option, deps[name] and deps[name].root or "internal")
        end
      end
      for name, option in ebb.sorted_pairs(OPTIONAL) do
        add_unless_chosen(ctx, option, deps[name] and deps[name].root)
      end
      -- UCX drives InfiniBand better than the older code, and the two get in each other's way.
      add_unless_chosen(ctx, "verbs", deps.UCX and not five and "no" or nil)
      local prefix_option = five and "--enable-prte-prefix-by-default" or "--enable-mpirun-prefix-by-default"
      options.add(ctx, "configopts", "--enable-shared", "--disable-dependency-tracking", prefix_option)
      super()
    end,

    test = function(ctx, super)
      checks.allow_ranks(ctx)
      super()
    end,
  },

  sanity = function()
    return {
      files = tables.appended(
        checks.each("bin/%s", { "mpicc", "mpicxx", "mpifort", "mpirun", "ompi_info" }),
        { "include/mpi.h", "include/mpif.h", "lib/libmpi.so", "lib/libmpi_mpifh.so" }
      ),
      dirs = {},
      commands = { checks.program("mpicc -x c", "", SUM_OF_RANKS, checks.two_ranks()) },
    }
  end,
}
