local blas = require("lib.blas")
local checks = require("lib.checks")
local toolchain = require("lib.toolchain")

local START = [[
#include <mpi.h>
#include <HYPRE_struct_mv.h>
int main(void) {
  HYPRE_StructGrid grid;
  return MPI_Init(0, 0) || HYPRE_Init() || HYPRE_StructGridCreate(MPI_COMM_WORLD, 2, &grid) || MPI_Finalize();
}
]]

---@type Easyblock
return {
  doc = "Builds hypre on the toolchain's MPI, BLAS and LAPACK.",
  parent = "ConfigureMake",
  revision = 1,
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "--with-gpu-arch" } },

  configure_options = function(ctx)
    return {
      CC = toolchain.need(ctx, "MPICC"),
      CXX = toolchain.need(ctx, "MPICXX"),
      ["--with-blas-lib"] = blas.flags(ctx, "BLAS"),
      ["--with-lapack-lib"] = blas.flags(ctx, "LAPACK"),
      ["--with-cuda"] = ctx:has("CUDA") or nil,
      ["--with-gpu-arch"] = ctx:has("CUDA") and table.concat(toolchain.gpu_numbers(ctx), " ") or nil,
    }
  end,

  sanity = function(ctx)
    local start = checks.program("mpicc -x c", "-lHYPRE -lm -fopenmp", START, checks.two_ranks())
    -- The static library would also need the run-time libraries of CUDA, or of a compiler that mpicc does not call.
    local can_link = not ctx:has("CUDA") and toolchain.family(ctx) ~= "Intel"
    return {
      headers = { "HYPRE.h" },
      files = { { "lib/libHYPRE.a", "lib/libHYPRE.so" } },
      commands = { can_link and start },
    }
  end,
}
