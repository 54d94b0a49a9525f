local tables = require("lib.tables")

---@param ctx Context
---@param parameter string
---@return Dependency?
local function named_dependency(ctx, parameter)
  local name = ctx.params[parameter]
  if name and not ctx.deps[name] then
    ctx:fail(("%s is %s, which is not a dependency"):format(parameter, name), "add it to dependencies")
  end
  return name and ctx.deps[name]
end

---@type Easyblock
return {
  doc = "One module for its dependencies, components and extensions. It builds nothing itself.",
  revision = 1,
  parameters = {
    components = { type = "list", own = true, doc = "{ name, version, parameters } of packages to install in order" },
    default_easyblock = { type = "string", own = true, doc = "The easyblock of components that name none" },
    default_component_specs = { type = "table", own = true, doc = "Parameters for every component" },
    altroot = { type = "string", own = true, doc = "A dependency whose folder is this module's EBROOT" },
    altversion = { type = "string", own = true, doc = "A dependency whose version is this module's EBVERSION" },
  },

  sanity = function(_, super)
    return tables.merged(super(), { files = {}, dirs = {} })
  end,

  module = function(ctx, super)
    local root, version = named_dependency(ctx, "altroot"), named_dependency(ctx, "altversion")
    return tables.merged(super(), { root = root and root.root, version = version and version.version })
  end,
}
