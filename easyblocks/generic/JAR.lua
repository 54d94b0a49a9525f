---@type Easyblock
return {
  doc = "Installs Java archives as they are. The module puts them on CLASSPATH.",
  parent = "Binary",
  revision = 1,
}
