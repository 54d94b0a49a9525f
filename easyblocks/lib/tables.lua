-- Small helpers for lists and maps. None changes its arguments.

local tables = {}

--- One map from several; later ones win.
---@param ... table
---@return table
function tables.merged(...)
  local result = {}
  for _, map in ipairs({ ... }) do
    for key, value in pairs(map) do
      result[key] = value
    end
  end
  return result
end

--- A parameter that takes one value or a list, as a list.
---@param value any
---@return any[]
function tables.list(value)
  if type(value) == "table" then
    return value
  end
  return value and { value } or {}
end

---@param list any[]
---@param wanted any
---@return boolean
function tables.has(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

--- One list from several, any of which may be nil.
---@param ... any[]?
---@return any[]
function tables.appended(...)
  local result = {}
  for index = 1, select("#", ...) do
    local list = select(index, ...) or {}
    table.move(list, 1, #list, #result + 1, result)
  end
  return result
end

---@param map table
---@param kind type
---@return any[]
local function sorted_keys(map, kind)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = type(key) == kind and key or nil
  end
  table.sort(keys)
  return keys
end

--- A table's list items without those that are nil or false, so that `condition and "item"` can stand in a list.
---@param list table
---@return any[]
function tables.items(list)
  local items = {}
  for _, index in ipairs(sorted_keys(list, "number")) do
    items[#items + 1] = list[index] or nil
  end
  return items
end

--- The names of a table's fields, sorted.
---@param map table
---@return string[]
function tables.names(map)
  return sorted_keys(map, "string")
end

--- `base` with `more` added at every depth: lists are appended, and other values replace. For what `super()` gave.
---@generic T: table
---@param base T?
---@param more table
---@return T
function tables.extended(base, more)
  local result = tables.merged(base or {})
  for _, item in ipairs(tables.items(more)) do
    result[#result + 1] = item
  end
  for _, name in ipairs(tables.names(more)) do
    local value = more[name]
    result[name] = type(value) == "table" and tables.extended(tables.list(result[name]), value) or value
  end
  return result
end

return tables
