local checks = require("lib.checks")
local toolchain = require("lib.toolchain")

-- Each rank owns two vertices of a ring of four.
local HALVES = [[
#include <parmetis.h>
int main(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  idx_t owners[] = {0, 2, 4}, starts[] = {0, 2, 4}, next[] = {1, 3, 0, 2}, plain = 0, one = 1, two = 2, cut, parts[2];
  idx_t settings[] = {0, 0, 0};
  real_t shares[] = {0.5, 0.5}, slack = 1.05;
  MPI_Init(0, 0);
  int status = ParMETIS_V3_PartKway(owners, starts, next, 0, 0, &plain, &plain, &one, &two, shares, &slack, settings,
                                    &cut, parts, &world);
  return MPI_Finalize() || status != METIS_OK;
}
]]

---@type Easyblock
return {
  doc = "Builds ParMETIS 4, and installs the METIS that it comes with. -DSHARED=1 gives a shared library.",
  parent = "CMakeMake",
  revision = 1,

  cmake_options = function(ctx)
    return {
      CMAKE_C_COMPILER = toolchain.need(ctx, "MPICC"),
      CMAKE_POLICY_VERSION_MINIMUM = "3.5",
      METIS_PATH = ctx.start_dir .. "/metis",
      GKLIB_PATH = ctx.start_dir .. "/metis/GKlib",
    }
  end,

  steps = {
    install = function(ctx, super)
      super()
      ctx:copy("libmetis/libmetis.a", ctx.installdir .. "/lib/libmetis.a")
      ctx:copy(ctx.start_dir .. "/metis/include/metis.h", ctx.installdir .. "/include/metis.h")
    end,

    -- Software that was written for ParMETIS 3 looks for everything in Lib.
    post_install = function(ctx, super)
      super()
      ctx:symlink("lib", ctx.installdir .. "/Lib")
      for _, header in ipairs({ "metis.h", "parmetis.h" }) do
        ctx:symlink("../include/" .. header, ctx.installdir .. "/lib/" .. header)
      end
    end,
  },

  sanity = function()
    return {
      headers = { "metis.h", "parmetis.h" },
      static_libraries = { "metis" },
      files = { { "lib/libparmetis.a", "lib/libparmetis.so" } },
      dirs = { "Lib" },
      commands = { checks.program("mpicc -x c", "-lparmetis -lmetis -lm", HALVES, checks.two_ranks()) },
    }
  end,
}
