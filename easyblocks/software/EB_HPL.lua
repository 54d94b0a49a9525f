local checks = require("lib.checks")
local copying = require("lib.copying")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

---@type Easyblock
return {
  doc = "Builds the Linpack benchmark on the toolchain's MPI and BLAS. Its check runs four ranks.",
  parent = "ConfigureMake",
  revision = 1,
  takes = { configure_options = false },

  make_options = function(ctx)
    local env, mpicc = ctx.env, toolchain.need(ctx, "MPICC")
    toolchain.need(ctx, "LIBLAPACK")
    return {
      TOPdir = ctx.start_dir, CC = mpicc, LINKER = mpicc, LAlib = env.LIBLAPACK_MT,
      CCFLAGS = { "$(HPL_DEFS)", env.CPPFLAGS, env.CFLAGS },
      -- One file finds the machine's precision by trial, which an optimiser would spoil.
      CCNOOPT = { "$(HPL_DEFS) -O0", env.CPPFLAGS },
      LINKFLAGS = { env.CFLAGS, env.LDFLAGS, env.LIBS },
    }
  end,

  steps = {
    configure = function(ctx)
      ctx:sh(shell.join(ctx.params.preconfigopts, "bash make_generic", ctx.params.configopts), { cwd = "setup" })
      ctx:copy("setup/Make.UNKNOWN", "Make.UNKNOWN")
    end,

    -- Its top makefile sets the folders up and builds in them side by side, unless it runs alone.
    build = function(ctx, super)
      ctx:write("Makefile", "\n.NOTPARALLEL:\n", { append = true })
      ctx:write("Make.top", "\n.NOTPARALLEL:\n", { append = true })
      super()
    end,

    install = function(ctx)
      copying.matches(ctx, { "bin/UNKNOWN/xhpl", "bin/UNKNOWN/HPL.dat" }, "bin")
    end,
  },

  sanity = function(ctx)
    local input = ebb.quote(ctx.installdir .. "/bin/HPL.dat")
    local solve = ("cp %s . && %s xhpl | grep ' 0 tests completed and failed'"):format(input, checks.ranks(4))
    return { programs = { "xhpl" }, commands = { solve } }
  end,
}
