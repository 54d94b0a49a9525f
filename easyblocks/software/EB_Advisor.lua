local intel = require("lib.intel")

---@type Easyblock
return {
  doc = "Installs Intel Advisor. Its module hides the libraries that it brings.",
  parent = "IntelBase",
  revision = 1,
  defaults = { requires_runtime_license = false },

  sanity = function(ctx)
    return intel.tool_sanity(intel.folder(ctx, "advisor"), { "advisor" })
  end,

  module = function(ctx, super)
    return intel.tool_module(super(), intel.folder(ctx, "advisor"))
  end,
}
