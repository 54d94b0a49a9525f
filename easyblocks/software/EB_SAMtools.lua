local checks = require("lib.checks")
local copying = require("lib.copying")
local options = require("lib.options")
local toolchain = require("lib.toolchain")

local SAM = "@SQ\tSN:one\tLN:400\nread\t0\tone\t101\t60\t4M\t*\t0\t0\tACGT\tIIII\n"
-- Before version 1, there is neither a configure script nor a rule to install.
local OLD_PROGRAMS = {
  "samtools", "bcftools/bcftools", "bcftools/vcfutils.pl", "misc/ace2sam", "misc/bamcheck", "misc/maq2sam-*",
  "misc/md5fa", "misc/md5sum-lite", "misc/plot-bamcheck", "misc/wgsim",
}

---@type Easyblock
return {
  doc = "Builds SAMtools, and installs the HTSlib that it comes with for other software to link to.",
  parent = "ConfigureMake",
  revision = 1,

  configure_options = function(ctx)
    return { CURSES_LIB = ctx:has("ncurses") and "-lncursesw" or nil }
  end,

  make_options = function(ctx)
    return { CC = toolchain.compiler(ctx, "CC"), CFLAGS = ctx.env.CFLAGS }
  end,

  steps = {
    configure = function(ctx, super)
      return (ctx:version_is("<1") and options.no_configure or super)(ctx)
    end,

    install = function(ctx, super)
      if ctx:version_is("<1") then
        copying.matches(ctx, OLD_PROGRAMS, "bin")
      else
        super()
      end
      copying.matches(ctx, { "misc/*.pl", "misc/*.lua", ctx:version_is("<1.10") and "misc/*.py" or nil }, "bin")
      local headers = { "bam.h", "bam2bcf.h", "bam_endian.h", "sam.h", "sample.h" }
      copying.matches(ctx, ctx:version_is("<1") and { "*.h" } or headers, "include/bam")
      copying.matches(ctx, { "htslib-*/htslib" }, "include")
      copying.matches(ctx, { "libbam.a", "htslib-*/libhts.a" }, "lib")
    end,
  },

  sanity = function()
    local round_trip = "samtools view -Sb - >check.bam && samtools view check.bam | " .. checks.READ_IS_PLACED
    return {
      programs = { "samtools", "samtools.pl", "wgsim" },
      headers = { "bam/bam.h" },
      commands = { { shell = round_trip, stdin = SAM } },
    }
  end,
}
