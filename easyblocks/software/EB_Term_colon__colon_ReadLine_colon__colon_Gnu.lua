local dependencies = require("lib.dependencies")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Builds Perl's Term::ReadLine::Gnu on the readline and ncurses among its dependencies.",
  parent = "PerlModule",
  revision = 1,
  -- It refuses to be loaded in any other way.
  defaults = { modulename = "Term::ReadLine" },

  environment = function()
    return { TERM = "xterm" }
  end,

  steps = {
    configure = function(ctx, super)
      local roots = {}
      for _, name in ipairs(dependencies.listed(ctx)) do
        roots[#roots + 1] = (name == "libreadline" or name == "ncurses") and ctx:root(name) or nil
      end
      local where = #roots > 0 and ebb.quote("--prefix=" .. table.concat(roots, ":"))
      ctx.params.configopts = shell.join(where, ctx.params.configopts)
      super()
    end,
  },

  sanity = function(_, super)
    local code = 'exit(Term::ReadLine->ReadLine ne "Term::ReadLine::Gnu")'
    return tables.extended(super(), { always = { "TERM=xterm perl -MTerm::ReadLine -e " .. ebb.quote(code) } })
  end,
}
