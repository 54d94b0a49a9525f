local pip = require("lib.python.pip")
local python = require("lib.python")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs EasyBuild: its framework, easyblocks and recipes, each from a source of its own.",
  parent = "PythonPackage",
  revision = 1,
  defaults = { modulename = "easybuild" },

  steps = {
    install = function(ctx)
      local has_own_package = false
      for _, source in ipairs(ctx.sources) do
        ctx.srcdir = source.dir or ctx.srcdir
        has_own_package = has_own_package or source.filename:find("^easybuild%-%d") ~= nil
        -- From version 61, setuptools searches for packages unless it is told that there are none.
        local script = source.filename:find("easyconfigs") and ctx:read("setup.py")
        if script and not script:find("packages=") then
          ctx:substitute("setup.py", [[^setup\(]], "setup(packages=[],")
        end
        pip.install(ctx, ".")
      end
      if not has_own_package then
        pip.install_dummy(ctx)
      end
    end,
  },

  sanity = function(_, super)
    local commands = { "eb --version", "eb --avail-easyconfig-params --easyblock=ConfigureMake | grep prefix_opt" }
    return tables.extended(super(), { programs = { "eb" }, commands = commands })
  end,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { EB_INSTALLPYTHON = python.find(ctx).program } })
  end,
}
