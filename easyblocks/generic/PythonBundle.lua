local pip = require("lib.python.pip")
local python = require("lib.python")

---@type Easyblock
return {
  doc = "A bundle whose extensions and components are Python packages. They inherit its parameters.",
  parent = "Bundle",
  revision = 1,
  parameters = pip.shared_parameters,
  defaults = {
    exts_defaultclass = "PythonPackage",
    default_easyblock = "PythonPackage",
    exts_formatter = "pip",
    fix_python_shebang_for = { "bin/*" },
  },
  sanity = python.sanity,
  module = python.module,
}
