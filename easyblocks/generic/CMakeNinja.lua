local ninja = require("lib.ninja")
local shell = require("lib.shell")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Runs cmake in a separate folder, then Ninja.",
  parent = "CMakeMake",
  revision = 1,
  defaults = { generator = "Ninja", build_cmd = "ninja", install_cmd = "ninja" },
  takes = { make_options = false },
  steps = {
    build = function(ctx)
      local params = ctx.params
      local targets = table.concat(tables.list(params.build_cmd_targets), " ")
      ninja.parallel(ctx, params.prebuildopts, params.build_cmd .. " -v", shell.join(params.buildopts, targets))
    end,

    test = function(ctx, super)
      local params = ctx.params
      if not params.test_cmd and type(params.runtest) == "string" and params.runtest ~= "" then
        params.test_cmd = "ninja"
      end
      super()
    end,

    install = ninja.install,
  },
}
