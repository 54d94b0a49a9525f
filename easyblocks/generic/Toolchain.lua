---@type Easyblock
return {
  doc = "A module that loads a toolchain's compiler and libraries, which are its dependencies.",
  parent = "Bundle",
  revision = 1,
}
