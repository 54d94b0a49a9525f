-- What the easyblocks for a language's packages share.

local tables = require("lib.tables")

local extension = {}

--- The names that the package is imported by; nil if the recipe turns that check off.
---@param ctx Context
---@param usual string
---@return string[]?
function extension.module_names(ctx, usual)
  local name = ctx.params.modulename
  if name == nil then
    name = (ctx.params.options or {}).modulename
  end
  if name == nil or name == true then
    return { usual }
  end
  return name and tables.list(name) or nil
end

--- `ctx.params` for a library that also serves easyblocks which do not declare its parameters. They get the defaults.
---@param ctx Context
---@param declarations table<string, Parameter>
---@return table<string, any>
function extension.params(ctx, declarations)
  return setmetatable({}, {
    __index = function(_, name)
      if declarations[name] and not ctx:declares(name) then
        return declarations[name].default
      end
      return ctx.params[name]
    end,
  })
end

--- Whether the recipe has an `exts_filter` whose command starts with this text.
---@param ctx Context
---@param text string
---@return boolean
function extension.filter_starts_with(ctx, text)
  local filter = ctx.params.exts_filter
  return type(filter) == "table" and type(filter[1]) == "string" and filter[1]:sub(1, #text) == text
end

return extension
