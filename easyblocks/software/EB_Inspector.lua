local intel = require("lib.intel")

---@type Easyblock
return {
  doc = "Installs Intel Inspector. Its module hides the libraries that it brings.",
  parent = "IntelBase",
  revision = 1,
  defaults = { dontcreateinstalldir = true },

  sanity = function(ctx)
    return intel.tool_sanity(intel.folder(ctx, "inspector"), { "inspxe-cl", "inspxe-runmc" })
  end,

  module = function(ctx, super)
    return intel.tool_module(super(), intel.folder(ctx, "inspector"))
  end,
}
