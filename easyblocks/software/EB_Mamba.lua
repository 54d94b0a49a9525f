local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Runs the installer of Miniforge or Mambaforge, which is Anaconda's with mamba.",
  parent = "EB_Anaconda",
  revision = 1,

  sanity = function(_, super)
    return tables.extended(super(), { programs = { "mamba" }, commands = { "mamba --version" } })
  end,
}
