local copying = require("lib.copying")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Runs make, then copies the listed files.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = tables.merged(copying.parameters, {
    with_configure = { type = "boolean", default = false, doc = "Run configure first" },
  }),
  steps = {
    configure = function(ctx, super)
      if ctx.params.with_configure then
        super()
      end
    end,

    install = copying.install_listed,
  },
}
