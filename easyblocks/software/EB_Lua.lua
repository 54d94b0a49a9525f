local options = require("lib.options")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Builds Lua, which then looks for modules in its own install.",
  parent = "ConfigureMake",
  revision = 1,
  defaults = { build_cmd_targets = "linux", runtest = "test" },
  takes = { configure_options = false },

  make_options = function(ctx)
    return { MYCFLAGS = ctx.env.CFLAGS, MYLDFLAGS = ctx.env.LDFLAGS, INSTALL_TOP = ctx.installdir }
  end,

  steps = {
    configure = function(ctx)
      options.no_configure(ctx)
      ctx:substitute("src/luaconf.h", "/usr/local/", ctx.installdir:gsub("%$", "$$") .. "/")
    end,
  },

  sanity = function(ctx)
    return {
      programs = { "lua", "luac" },
      headers = { "lua.h" },
      static_libraries = { "lua" },
      commands = { "lua -e 'print(package.path)' | grep -F " .. ebb.quote(ctx.installdir) },
    }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { LUA_DIR = ctx.installdir } })
  end,
}
