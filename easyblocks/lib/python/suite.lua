-- Running the test suite that a Python package installs with itself, as NumPy and SciPy do.

local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")

local suite = {}

--- Whether the suite is to run. It does by default, but only where the recipe provides pytest.
---@param ctx Context
---@return boolean
function suite.is_due(ctx)
  local runtest = ctx.params.runtest
  if runtest ~= nil or ctx.rehearsal or ctx:probe(python.command(ctx, "import pytest")) then
    return runtest == nil or runtest == true
  end
  ctx:warn(("the tests of %s are left out, since no dependency provides pytest"):format(ctx.name))
  return false
end

--- Calls `NAME.test(label)` in a trial install. `testopts` go to pytest.
---@param ctx Context
---@param trial string
---@param env table<string, string>
---@param label string  `fast` or `full`
---@param is_forgiven boolean?
function suite.run(ctx, trial, env, label, is_forgiven)
  local code = ("import sys, %s as it; sys.exit(not it.test(%q, extra_argv=sys.argv[1:]))"):format(ctx.name, label)
  local arguments = (ctx.params.testopts or ""):gsub("^%s*%-%-%s", "")
  -- The tests that compile Fortran would link with these flags alone.
  local text = shell.join(ctx.params.pretestopts, "env -u LDFLAGS", shell.quoted(python.command(ctx, code)), arguments)
  -- Some tests start the package's programs, such as numpy-config.
  env = tables.merged(env, { PATH = trial .. "/bin:" .. ctx.env.PATH })
  if ctx:sh(text, { cwd = trial, env = env, check = not is_forgiven }).code ~= 0 then
    ctx:warn(("tests of %s failed, which ignore_test_result allows"):format(ctx.name))
  end
end

return suite
