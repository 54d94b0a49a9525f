local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs R's reticulate, and points it at the Python among the dependencies.",
  parent = "RPackage",
  revision = 1,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { RETICULATE_PYTHON = ctx:root("Python", "bin/python") } })
  end,
}
