local checks = require("lib.checks")
local toolchain = require("lib.toolchain")

local PROGRAMS = { "bowtie2", "bowtie2-align-*", "bowtie2-build*", "bowtie2-inspect*" }

---@type Easyblock
return {
  doc = "Builds Bowtie 2, and installs it with its manual, example and scripts.",
  parent = "MakeCp",
  revision = 1,
  defaults = {
    files_to_copy = { { PROGRAMS, "bin" }, { { "LICENSE", "MANUAL*", "NEWS" }, "bin" }, "doc", "example", "scripts" },
    -- The aligner starts these in its place on a CPU with AVX2.
    cpu_dispatch = { "bin/*-v256" },
  },

  make_options = function(ctx)
    local cxx = toolchain.compiler(ctx, "CXX")
    return { CC = toolchain.compiler(ctx, "CC"), CXX = cxx, CPP = cxx, RELEASE_FLAGS = ctx.env.CXXFLAGS }
  end,

  sanity = function()
    local align = "bowtie2-build reference.fa index && bowtie2 -x index -U reads.fq"
    return {
      programs = { "bowtie2", "bowtie2-align-l", "bowtie2-build", "bowtie2-inspect" },
      always = { checks.aligns(align) },
    }
  end,
}
