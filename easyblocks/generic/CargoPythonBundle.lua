local cargo = require("lib.cargo")

---@type Easyblock
return {
  doc = "A bundle of Python packages with Rust code, which share the crates that the recipe lists.",
  parent = "PythonBundle",
  revision = 1,
  parameters = cargo.parameters,
  defaults = { exts_defaultclass = "CargoPythonPackage", default_easyblock = "CargoPythonPackage" },
  sources = cargo.sources,
  steps = { extract = cargo.extract },
}
