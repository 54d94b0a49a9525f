local python = require("lib.python")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs SEPP, and moves its settings and bundled programs from the source into the install.",
  parent = "PythonPackage",
  revision = 1,

  steps = {
    configure = function(ctx)
      if ctx:version_is("<4.5.6") then
        ctx:run({ python.find(ctx).program, "setup.py", "config", "-c" })
      end
    end,

    install = function(ctx, super)
      super()
      local site = ctx.installdir .. "/" .. python.find(ctx).site
      local home, pointer = site .. "/.sepp", site .. "/home.path"
      if ctx:version_is(">=4.5.6") then
        ctx:run({ ctx.installdir .. "/bin/config_sepp", "-c" })
        ctx:run({ ctx.installdir .. "/bin/config_upp", "-c" })
        pointer = ("%s/sepp-%s.dist-info/home.path"):format(site, ctx.version)
      end
      ctx:write(pointer, home)
      ctx:copy(".sepp", home)
      for _, file in ipairs(ctx:glob("*.config", home)) do
        ctx:substitute(file, [[/\S*/\.sepp\b]], (home:gsub("%$", "$$")), { optional = true })
      end
    end,
  },

  sanity = function(_, super)
    return tables.extended(super(), { programs = { "run_sepp.py", "run_upp.py" }, commands = { "run_sepp.py --help" } })
  end,
}
