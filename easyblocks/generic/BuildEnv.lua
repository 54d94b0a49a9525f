local variables = require("lib.toolchain.variables")

---@type Easyblock
return {
  doc = "A module that sets the toolchain's variables, such as CC and CFLAGS, for building by hand.",
  parent = "Bundle",
  revision = 1,
  parameters = {
    build_env_vars = { type = "boolean", default = true, doc = "False only loads the toolchain" },
  },

  module = function(ctx, super)
    local module = super()
    if ctx.params.build_env_vars then
      module.pushed = variables(ctx)
    end
    return module
  end,
}
