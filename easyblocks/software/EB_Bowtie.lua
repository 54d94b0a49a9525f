local checks = require("lib.checks")
local options = require("lib.options")
local toolchain = require("lib.toolchain")

---@type Easyblock
return {
  doc = "Builds Bowtie 1.",
  parent = "ConfigureMake",
  revision = 1,
  takes = { configure_options = false },

  make_options = function(ctx)
    local cxx = toolchain.compiler(ctx, "CXX")
    return { CC = toolchain.compiler(ctx, "CC"), CXX = cxx, CPP = cxx, prefix = ctx.installdir }
  end,

  steps = { configure = options.no_configure },

  sanity = function()
    local align = "bowtie-build-s reference.fa index && bowtie-align-s --sam -x index reads.fq"
    return {
      programs = { "bowtie", "bowtie-align-l", "bowtie-build", "bowtie-inspect" },
      always = { checks.aligns(align) },
    }
  end,
}
