local python = require("lib.python")

---@type Easyblock
return {
  doc = "Builds a Python package with CMake and make, and checks it as a Python package.",
  parent = "CMakeMake",
  revision = 1,
  parameters = python.parameters,
  defaults = { fix_python_shebang_for = { "bin/*" }, exts_formatter = "pip" },
  steps = {
    prepare = function(ctx, super)
      super()
      python.prepare(ctx)
    end,

    install = function(ctx, super)
      super()
      python.check_identity(ctx, ctx.installdir .. "/" .. python.find(ctx).site)
    end,
  },
  import_check = python.import_check,
  sanity = python.sanity,
  module = python.module,
}
