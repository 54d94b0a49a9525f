local perl = require("lib.perl")

---@type Easyblock
return {
  doc = "A bundle whose extensions are Perl modules.",
  parent = "Bundle",
  revision = 1,
  parameters = perl.parameters,
  defaults = { exts_defaultclass = "PerlModule" },
  sanity = perl.sanity,
  module = perl.module,
}
