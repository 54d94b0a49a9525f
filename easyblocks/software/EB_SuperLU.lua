local blas = require("lib.blas")
local checks = require("lib.checks")

---@type Easyblock
return {
  doc = "Builds SuperLU or SuperLU_DIST on the toolchain's BLAS, and runs its tests unless runtest is false.",
  parent = "CMakeMake",
  revision = 1,
  defaults = { build_shared_libs = false, runtest = "test" },

  cmake_options = function(ctx)
    local parmetis = ctx:root("ParMETIS")
    return {
      [ctx:version_is(">=5.3") and "enable_internal_blaslib" or "enable_blaslib"] = false,
      BLA_VENDOR = (blas.of(ctx) or {}).cmake,
      TPL_ENABLE_PARMETISLIB = parmetis ~= nil,
      TPL_PARMETIS_INCLUDE_DIRS = ctx:root("ParMETIS", "include"),
      TPL_PARMETIS_LIBRARIES = parmetis and { parmetis .. "/lib/libparmetis.a", parmetis .. "/lib/libmetis.a" },
    }
  end,

  steps = { test = checks.with_ranks },

  sanity = function(ctx)
    local library = { ctx.name == "SuperLU_DIST" and "superlu_dist" or "superlu" }
    return {
      headers = { "supermatrix.h" },
      [ctx.params.build_shared_libs and "libraries" or "static_libraries"] = library,
    }
  end,
}
