local options = require("lib.options")
local toolchain = require("lib.toolchain")

local VENDORS = { GCC = "gnu", Intel = "intel", LLVM = "clang", NVHPC = "pgi" }

---@type Easyblock
return {
  doc = "Builds flook, which calls Lua from Fortran, as one library and as separate ones.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { build_cmd_targets = "liball", maxparallel = 1 },
  takes = { configure_options = false },

  make_options = function(ctx)
    local env = ctx.env
    return {
      VENDOR = VENDORS[toolchain.family(ctx)],
      CFLAGS = env.CFLAGS,
      FFLAGS = env.FFLAGS,
      PREFIX = ctx.installdir,
    }
  end,

  steps = { configure = options.no_configure },

  sanity = function()
    return {
      headers = { "flook.mod" },
      static_libraries = { "flook", "flookall" },
      files = { "lib/pkgconfig/flook.pc" },
    }
  end,
}
