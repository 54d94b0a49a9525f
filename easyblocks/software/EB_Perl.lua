local options = require("lib.options")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

-- Linux before 5.1 cuts a script's first line at 127 characters.
local LONGEST_INTERPRETER = 110

---@type Easyblock
return {
  doc = "Builds Perl, and Perl modules as its extensions. Runs Perl's own tests unless runtest is false.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    use_perl_threads = { type = "boolean", default = true, doc = "Build with interpreter threads" },
  },
  defaults = { exts_defaultclass = "PerlModule", configure_cmd = "./Configure -de", prefix_opt = "-Dprefix=" },

  configure_options = function(ctx)
    local scripts = ctx.installdir .. "/bin"
    return {
      ["-Dcc"] = toolchain.compiler(ctx, "CC"),
      ["-Dccflags"] = ctx.env.CFLAGS,
      ["-Dusethreads"] = ctx.params.use_perl_threads,
      -- Configure guesses at the rest from what it finds on the machine and in the prefix's name.
      "-Dinc_version_list=none", "-Dinstallstyle=lib/perl5", "-Uinstallusrbinperl",
      "-Dscriptdir=" .. scripts, "-Dscriptdirexp=" .. scripts, "-Dinstallscript=" .. scripts,
    }
  end,

  steps = {
    test = function(ctx)
      local params = ctx.params
      if params.runtest == false then
        return
      end
      local goal = type(params.runtest) == "string" and params.runtest or "test_harness"
      ctx:with_cores(function(cores)
        local env = { LC_ALL = "C", TEST_JOBS = tostring(cores), PERL_TEST_HARNESS_ASAP = "1" }
        ctx:sh(shell.join(params.pretestopts, "make", goal, options.make(ctx, params.testopts)), { env = env })
      end)
    end,

    post_install = function(ctx, super)
      super()
      if #(ctx.installdir .. "/bin/perl") > LONGEST_INTERPRETER and not ctx.params.fix_perl_shebang_for then
        ctx:run({ "chmod", "-R", "u+w", ctx.installdir .. "/bin" })
        ctx.params.fix_perl_shebang_for = { "bin/*" }
      end
    end,
  },

  sanity = function(ctx)
    return {
      programs = { "perl", "perldoc" },
      -- Configure leaves the manual pages out unless it finds nroff.
      dirs = { "lib/perl5/" .. ctx.version, ctx:has_direct("groff") and "man" },
      commands = {
        "perl -MPOSIX -e 'exit(floor(2.5) != 2)'",
        ctx.params.use_perl_threads and "perl -Mthreads -e 'exit(threads->create(sub { 7 })->join != 7)'",
      },
    }
  end,
}
