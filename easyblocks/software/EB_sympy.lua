local python = require("lib.python")
local tables = require("lib.tables")

local INTEGRAL = "import sympy; x = sympy.Symbol('x'); assert sympy.integrate(2 * x, (x, 0, 3)) == 9"
local OWN_RUNNER = "import sys; from sympy.testing.runtests import test; sys.exit(not test())"

---@type Easyblock
return {
  doc = "Installs SymPy, and runs its tests unless runtest is false.",
  parent = "PythonPackage",
  revision = 1,

  steps = {
    test = function(ctx, super)
      local has_own_runner = ctx:version_is("<1.13")
      local is_due = has_own_runner and ctx.params.runtest == nil or require("lib.python.suite").is_due(ctx)
      if is_due and not python.is_wheel(ctx) then
        local arguments = has_own_runner and "-c " .. ebb.quote(OWN_RUNNER) or "-m pytest -ra --tb=short sympy"
        ctx.params.runtest = ebb.quote(python.find(ctx).program) .. " -s " .. arguments
        ctx.params.testinstall = true
        -- Some tests compare a temporary file's path with the one that has no links.
        ctx.env.TMPDIR = ctx:realpath(ctx.env.TMPDIR or ctx.tmpdir) or ctx.env.TMPDIR
      end
      super()
    end,
  },

  sanity = function(ctx, super)
    return tables.extended(super(), {
      programs = { "isympy" },
      commands = { "isympy --help" },
      always = { python.command(ctx, INTEGRAL) },
    })
  end,
}
