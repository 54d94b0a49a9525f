local checks = require("lib.checks")
local copying = require("lib.copying")
local options = require("lib.options")
local toolchain = require("lib.toolchain")

---@type Easyblock
return {
  doc = "Builds BWA, and installs its library and headers too.",
  parent = "ConfigureMake",
  revision = 1,
  takes = { configure_options = false },

  steps = {
    configure = options.no_configure,

    -- The shell reads the flags, since prebuildopts may have changed them.
    build = function(ctx, super)
      local compiler = ebb.quote("CC=" .. toolchain.compiler(ctx, "CC"))
      ctx.params.buildopts = compiler .. ' CFLAGS="${CFLAGS:--O2}" ' .. ctx.params.buildopts
      super()
    end,

    install = function(ctx)
      copying.matches(ctx, { "bwa", "qualfa2fq.pl", "xa2multi.pl" }, "bin")
      copying.matches(ctx, { "*.h" }, "include/bwa")
      copying.matches(ctx, { "libbwa.a" }, "lib")
      copying.matches(ctx, { "bwa.1" }, "man/man1")
    end,
  },

  sanity = function()
    local align = "bwa index reference.fa && bwa mem reference.fa reads.fq"
    return {
      programs = { "bwa" },
      headers = { "bwa/bwa.h" },
      static_libraries = { "bwa" },
      commands = { checks.aligns(align) },
    }
  end,
}
