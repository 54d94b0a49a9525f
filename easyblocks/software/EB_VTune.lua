local intel = require("lib.intel")

---@param ctx Context
---@return string
local function folder(ctx)
  return "vtune/" .. (ctx:version_is(">=2024") and ctx.version:match("^%d+%.%d+") or ctx.version)
end

---@type Easyblock
return {
  doc = "Installs Intel's profiler VTune. Its module hides the libraries that it brings.",
  parent = "IntelBase",
  revision = 1,
  defaults = { requires_runtime_license = false, dontcreateinstalldir = true },

  sanity = function(ctx)
    return intel.tool_sanity(folder(ctx), { "vtune", "amplxe-runss" })
  end,

  module = function(ctx, super)
    return intel.tool_module(super(), folder(ctx))
  end,
}
