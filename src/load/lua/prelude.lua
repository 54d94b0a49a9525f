-- Makes Lua's libraries give the same result each time, and returns the globals that a recipe may read.
-- luacheck: globals string table math
local string, table, math, type, error, next, select = string, table, math, type, error, next, select
local find, format, sub = string.find, string.format, string.sub
local concat, move = table.concat, table.move

--- An address differs from run to run, so it must not reach a recipe's text.
---@param value any
local function expect_printable(value)
  if type(value) == "table" or type(value) == "function" then error("a " .. type(value) .. " is not text", 0) end
end

function string.format(pattern, ...)
  local values = { ... }
  for index = 1, select("#", ...) do expect_printable(values[index]) end
  if find(string.gsub(pattern, "%%%%", ""), "%%[-%d]*p") then error("%p is not available", 0) end
  return format(pattern, ...)
end

string.dump, math.random, math.randomseed = nil, nil, nil

--- A merge sort: Lua's own picks pivots by the clock, so the order of equal items would vary.
function table.sort(list, less)
  local count, width = #list, 1
  less = less or function(a, b) return a < b end
  while width < count do
    local old = move(list, 1, count, 1, {})
    for start = 1, count, 2 * width do
      local left, right, last = start, start + width, math.min(start + 2 * width - 1, count)
      for place = start, last do
        if right <= last and (left >= start + width or less(old[right], old[left])) then
          list[place], right = old[right], right + 1
        else
          list[place], left = old[left], left + 1
        end
      end
    end
    width = 2 * width
  end
end
local sort = table.sort

--- What each read-only table shows.
local contents = {}

---@param content table
---@param name string
---@param missing? fun(_: table, key: any)
---@return table
local function read_only(content, name, missing)
  local view = setmetatable({}, {
    __index = setmetatable(content, { __index = missing }),
    __newindex = function() error("`" .. name .. "` is read-only", 0) end,
  })
  contents[view] = content
  return view
end

--- Numbers in order, then strings in order.
---@param map table
---@return fun(): any, any
local function sorted_pairs(map)
  if type(map) ~= "table" then error("pairs needs a table, not " .. type(map), 0) end
  local keys, place = {}, 0
  for key in next, contents[map] or map do
    if type(key) ~= "string" and type(key) ~= "number" then error("a " .. type(key) .. " key has no order", 0) end
    keys[#keys + 1] = key
  end
  sort(keys, function(a, b)
    if type(a) == type(b) then return a < b end
    return type(a) == "number"
  end)
  return function()
    repeat place = place + 1 until keys[place] == nil or map[keys[place]] ~= nil
    if keys[place] ~= nil then return keys[place], map[keys[place]] end
  end
end

---@param map table
---@param previous any
---@return any, any
local function sorted_next(map, previous)
  local is_due = previous == nil
  for key, value in sorted_pairs(map) do
    if is_due then return key, value end
    is_due = key == previous
  end
  return nil
end

-- What recipes need most, and Lua lacks. docs/recipes.md lists these.

---@param text string
---@param separator? string  Plain text; without it, any white space
---@return string[]
function string.split(text, separator)
  local pieces, start = {}, 1
  if separator == nil then
    for word in text:gmatch("%S+") do pieces[#pieces + 1] = word end
    return pieces
  end
  if separator == "" then error("split needs a separator that is not empty", 0) end
  repeat
    local first, last = text:find(separator, start, true)
    pieces[#pieces + 1] = sub(text, start, (first or 0) - 1)
    start = (last or 0) + 1
  until not first
  return pieces
end

--- Replaces plain text, everywhere or the first `count` times.
---@param count? integer
---@return string
function string.replace(text, old, new, count)
  local pieces = text:split(old)
  local last = math.min(#pieces, (count or #pieces) + 1)
  return concat({ concat(pieces, new, 1, last), pieces[last + 1] and concat(pieces, old, last + 1) }, old)
end

---@return boolean
function string.startswith(text, start) return sub(text, 1, #start) == start end

---@return boolean
function string.endswith(text, ending) return ending == "" or sub(text, -#ending) == ending end

--- One new list with the items of all.
---@param lists table[]
---@return table
function table.flatten(lists)
  local all = {}
  for _, list in ipairs(lists) do table.move(list, 1, #list, #all + 1, all) end
  return all
end

---@return table
function table.join(...) return table.flatten({ ... }) end

--- What `change` gives for each item, less any nil.
---@param list table
---@param change fun(item: any): any
---@return table
function table.map(list, change)
  local results = {}
  for _, item in ipairs(list) do results[#results + 1] = change(item) end
  return results
end

--- Negative places count from the end, as in `string.sub`.
---@return table
function table.slice(list, first, last)
  first, last = first < 0 and #list + first + 1 or first, last or -1
  return table.move(list, math.max(first, 1), last < 0 and #list + last + 1 or math.min(last, #list), 1, {})
end

---@return boolean
function table.contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then return true end
  end
  return false
end

local tostring = tostring
return function(target, lacking_feature)
  target.features = read_only(target.features, "target", lacking_feature)
  return {
    target = read_only(target, "target", function(_, key)
      error("`target` has name, family and features, but no " .. tostring(key), 0)
    end),
    tostring = function(value)
      expect_printable(value)
      return tostring(value)
    end,
    pairs = sorted_pairs, next = sorted_next, ipairs = ipairs, select = select, type = type, tonumber = tonumber,
    assert = assert, error = error, string = string, table = table, math = math, utf8 = utf8,
  }
end
