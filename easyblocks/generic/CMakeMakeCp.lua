local copying = require("lib.copying")

---@type Easyblock
return {
  doc = "Runs cmake and make, then copies the listed files.",
  parent = "CMakeMake",
  revision = 1,
  parameters = copying.parameters,
  steps = { install = copying.install_listed },
}
