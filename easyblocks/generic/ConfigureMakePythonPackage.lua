local python = require("lib.python")
local shell = require("lib.shell")

---@type Easyblock
return {
  doc = "Runs the Python script that configopts names, then make and make install. runtest is the whole test command.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = python.parameters,
  defaults = { fix_python_shebang_for = { "bin/*" }, exts_formatter = "pip" },
  takes = { configure_options = false },
  steps = {
    prepare = function(ctx, super)
      super()
      python.prepare(ctx)
    end,

    configure = function(ctx)
      local params = ctx.params
      if shell.join(params.configopts) == "" then
        ctx:fail(
          "configopts names no script", 'write "configure.py" and its options there, or add configure to skipsteps'
        )
      end
      ctx:sh(shell.join(params.preconfigopts, ebb.quote(python.find(ctx).program), params.configopts))
    end,

    test = function(ctx)
      local params = ctx.params
      if type(params.runtest) == "string" and params.runtest ~= "" then
        ctx:sh(shell.join(params.pretestopts, params.runtest, params.testopts))
      end
    end,
  },
  import_check = python.import_check,
  sanity = python.sanity,
  module = python.module,
}
