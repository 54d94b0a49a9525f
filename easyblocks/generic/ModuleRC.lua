local tables = require("lib.tables")

---@param ctx Context
---@return Dependency
local function wrapped(ctx)
  local dependency = ctx.deps[ctx.name]
  if not dependency or not dependency.direct then
    ctx:fail(("%s is an alias, but has no dependency of that name"):format(ctx.name), "list the module that it means")
  end
  local matches = ctx.version == "default" or dependency.version:sub(1, #ctx.version) == ctx.version
  if ctx.params.check_version and not matches then
    ctx:fail(
      ("version %s is not the start of the dependency's %s"):format(ctx.version, dependency.version),
      "set check_version = false if that is meant"
    )
  end
  return dependency
end

---@type Easyblock
return {
  doc = "Makes its name and version an alias of its one dependency, such as Java/17 for Java/17.0.6.",
  revision = 1,
  parameters = {
    check_version = { type = "boolean", default = true, doc = "The dependency's version must start with this one" },
  },

  sanity = function(_, super)
    return tables.merged(super(), { files = {}, dirs = {} })
  end,

  module = function(ctx)
    return { alias_of = wrapped(ctx).module }
  end,
}
