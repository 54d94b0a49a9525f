local checks = require("lib.checks")
local petsc = require("lib.petsc")
local tables = require("lib.tables")

local START = "#include <slepcsys.h>\nint main(void) { return SlepcInitializeNoArguments() || SlepcFinalize(); }\n"

---@type Easyblock
return {
  doc = "Builds SLEPc on the PETSc among its dependencies, and runs its tests unless runtest is false.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = { petsc_arch = { type = "string", doc = "PETSC_ARCH, for a PETSc that was left in its source folder" } },
  defaults = { runtest = "test" },

  environment = function(ctx)
    local arch, home = ctx.params.petsc_arch, ctx.env.PETSC_DIR
    local is_in_source = arch and home and ctx:stat(home .. "/" .. arch)
    return { SLEPC_DIR = ctx.srcdir, PETSC_ARCH = is_in_source and arch or nil }
  end,

  configure_options = function(ctx)
    return petsc.packages(ctx, { PETSc = true, Python = true })
  end,

  steps = { build = petsc.build, test = petsc.test },

  sanity = function(ctx)
    local start = checks.program("mpicc -x c", "-lslepc -lpetsc", START, checks.two_ranks())
    return {
      libraries = { "slepc" },
      dirs = { "lib/slepc/conf" },
      commands = { ctx.toolchain.options.usempi and start },
    }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { SLEPC_DIR = ctx.installdir } })
  end,
}
