local kokkos = require("lib.kokkos")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

---@type Easyblock
return {
  doc = "Builds Kokkos for the target, with OpenMP or else threads, and for one GPU if CUDA is a dependency.",
  parent = "CMakeMake",
  revision = 1,
  parameters = kokkos.parameters,

  cmake_options = function(ctx)
    return tables.merged(kokkos.options(ctx), {
      Kokkos_ENABLE_THREADS = not ctx.toolchain.options.openmp,
      Kokkos_ENABLE_TUNING = true,
      Kokkos_ENABLE_HWLOC = ctx:has_direct("hwloc"),
      Kokkos_HWLOC_DIR = ctx:root("hwloc"),
      Kokkos_CUDA_DIR = ctx:root("CUDA"),
    })
  end,

  sanity = function()
    return {
      programs = { "hpcbind", "kokkos_launch_compiler" },
      files = { { "lib/libkokkoscore.a", "lib/libkokkoscore.so" } },
      dirs = { "lib/cmake/Kokkos" },
    }
  end,

  module = function(ctx, super)
    local compiler = ctx:has("CUDA") and toolchain.serial(ctx, "CXX") or nil
    return tables.extended(super(), { vars = { NVCC_WRAPPER_DEFAULT_COMPILER = compiler } })
  end,
}
