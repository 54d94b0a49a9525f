local shell = require("lib.shell")

---@param ctx Context
---@return string?
local function prefix(ctx)
  local option = ctx.params.prefix_arg
  return option and option ~= "" and option .. ebb.quote(ctx.installdir) or nil
end

---@type Easyblock
return {
  doc = "Runs scons and scons install.",
  revision = 1,
  parameters = {
    prefix_arg = { type = "string", default = "PREFIX=", doc = "Text put right before the install folder" },
  },
  steps = {
    build = function(ctx)
      ctx:with_cores(function(cores)
        ctx:sh(shell.join(ctx.params.prebuildopts, "scons -j " .. cores, ctx.params.buildopts, prefix(ctx)))
      end)
    end,

    test = function(ctx)
      if ctx.params.runtest then
        ctx:sh(shell.join(ctx.params.pretestopts, "scons", ctx.params.runtest, ctx.params.testopts))
      end
    end,

    install = function(ctx)
      ctx:sh(shell.join(ctx.params.preinstallopts, "scons", prefix(ctx), "install", ctx.params.installopts))
    end,
  },
}
