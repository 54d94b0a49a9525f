local pip = require("lib.python.pip")
local python = require("lib.python")
local requirements = require("lib.python.requirements")
local shell = require("lib.shell")
local tables = require("lib.tables")

--- The source, if pip is to get it as a file.
---@param ctx Context
---@return SourceFile?
local function packed_source(ctx)
  local source, unpack = ctx.sources[1], ctx.params.unpack_sources
  if source and (unpack == false or unpack == nil and source.filename:lower():match("%.whl$")) then
    return source
  end
end

--- What to install, as shell text.
---@param ctx Context
---@return string
local function location(ctx)
  local source = packed_source(ctx)
  return ctx.params.install_src or source and ebb.quote(source.path) or "."
end

--- bash-completion reads such a file at the first Tab, so loading the module starts no Python.
---@param ctx Context
local function add_completions(ctx)
  for _, name in ipairs(ctx.params.click_autocomplete_bins or {}) do
    local is_command = name:match("^%w[%w_.+-]*$") and (ctx.rehearsal or ctx:stat(ctx.installdir .. "/bin/" .. name))
    ctx:expect(is_command, ("the package has no command `%s`"):format(name), "mend click_autocomplete_bins")
    local text = ('eval "$(env _%s_COMPLETE=bash_source %s)"\n'):format(name:upper():gsub("%-", "_"), name)
    ctx:write(ctx.installdir .. "/share/bash-completion/completions/" .. name, text)
  end
end

---@type Easyblock
return {
  doc = "Installs a Python package with pip, with no index and no build isolation. runtest is the whole test command.",
  revision = 1,
  parameters = tables.merged(pip.shared_parameters, pip.own_parameters, {
    buildcmd = { type = "string", own = true, doc = "A command that builds; without pip, one given to setup.py" },
    install_src = { type = "string", own = true, doc = "What pip installs, in place of the source's folder" },
  }),
  defaults = { source_urls = { "pypi://%(name)s" }, fix_python_shebang_for = { "bin/*" }, exts_formatter = "pip" },
  steps = {
    extract = function(ctx, super)
      if not packed_source(ctx) then
        super()
      end
    end,

    prepare = function(ctx, super)
      super()
      python.prepare(ctx)
    end,

    build = function(ctx)
      local params = ctx.params
      local command = params.buildcmd
      if params.use_pip == false then
        command = shell.join(ebb.quote(python.find(ctx).program), "setup.py", command or "build")
      end
      if command and not params.dummy_package then
        ctx:sh(shell.join(params.prebuildopts, command, params.buildopts))
      end
    end,

    test = function(ctx)
      local params = ctx.params
      if type(params.runtest) ~= "string" or params.runtest == "" or params.dummy_package then
        return
      end
      local env = {}
      if params.testinstall then
        local trial
        trial, env = pip.install_for_trial(ctx, location(ctx))
        env.PATH, env.EB_PYTHONPACKAGE_TEST_INSTALLDIR = trial .. "/bin:" .. ctx.env.PATH, trial
      end
      ctx:sh(shell.join(params.pretestopts, params.runtest, params.testopts), { env = env })
    end,

    install = function(ctx)
      if ctx.params.dummy_package then
        pip.install_dummy(ctx)
      else
        pip.install(ctx, location(ctx))
        ctx.state.is_built = true
      end
      add_completions(ctx)
    end,
  },

  requires = function(ctx)
    local source = packed_source(ctx)
    return requirements.of(ctx, source and source.path)
  end,

  runs_with = function(ctx)
    return ctx.state.listed_later
  end,

  provides = function(ctx)
    local source = packed_source(ctx)
    return requirements.own_name(ctx, source and source.path)
  end,

  -- pip installs into a folder of its own, which is merged into the install through `ctx`.
  owns = function(ctx)
    return ctx.params.use_pip ~= false and {} or nil
  end,

  import_check = function(ctx, super)
    return not ctx.params.dummy_package and python.import_check(ctx, super) or nil
  end,

  sanity = python.sanity,
  module = python.module,
}
