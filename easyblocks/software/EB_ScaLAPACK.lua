local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")

local GRID_OF_TWO = [[
void Cblacs_pinfo(int *, int *), Cblacs_get(int, int, int *), Cblacs_exit(int);
void Cblacs_gridinit(int *, char *, int, int), Cdgsum2d(int, char *, char *, int, int, double *, int, int, int);
int main(void) {
  int rank, ranks, grid;
  Cblacs_pinfo(&rank, &ranks);
  Cblacs_get(-1, 0, &grid);
  Cblacs_gridinit(&grid, "Row", 1, ranks);
  double sum = rank + 1;
  Cdgsum2d(grid, "All", " ", 1, 1, &sum, 1, -1, -1);
  Cblacs_exit(0);
  return sum != 3;
}
]]

---@type Easyblock
return {
  doc = "Builds ScaLAPACK on the toolchain's MPI and the BLAS among its dependencies.",
  parent = "CMakeMake",
  revision = 1,
  defaults = { build_shared_libs = true },
  steps = {
    configure = function(ctx, super)
      options.from_toolchain(ctx, "MPICC", "MPI")
      -- Its C and Fortran predate the checks of today's compilers.
      ctx.env.CFLAGS = shell.join(ctx.env.CFLAGS, "-std=gnu89")
      ctx.env.FFLAGS = shell.join(ctx.env.FFLAGS, options.lenient_fortran(ctx))
      options.add(
        ctx,
        "configopts",
        "-DBLAS_LIBRARIES=" .. options.from_toolchain(ctx, "LIBBLAS", "a BLAS"),
        "-DLAPACK_LIBRARIES=" .. options.from_toolchain(ctx, "LIBLAPACK", "a LAPACK"),
        "-DSCALAPACK_BUILD_TESTS=" .. (ctx.params.runtest and "ON" or "OFF")
      )
      super()
    end,

    test = function(ctx, super)
      checks.allow_ranks(ctx)
      super()
    end,
  },

  sanity = function()
    return {
      files = { { "lib/libscalapack.so", "lib/libscalapack.a" } },
      dirs = {},
      commands = { checks.program("mpicc -x c", "-lscalapack", GRID_OF_TWO, checks.two_ranks()) },
    }
  end,
}
