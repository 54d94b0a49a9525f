-- Applies rows such as this one to upstream's recipes:
--
--   { "XZ", "xz-utils=5.8.1-1", "Debian has a later version", add = { configopts = "--disable-nls" } }
--
-- A row has a module's name, with or without its version; the source or sources to use, if others; and the reason.
-- `set` replaces parameters, `add` appends text to them, `without` drops dependencies, and `edit` is a function for the
-- rest. `part` names the component or extension that the row is for. All rows that match apply, in their order.

local FILES, ROWS = require("lib.files"), require("lib.rows")

local function use_sources(recipe, sources)
  local replaced = type(recipe.sources) == "table" and math.max(#recipe.sources, 1) or 1
  local checksums = { table.unpack(recipe.checksums or {}, replaced + 1) }
  recipe.sources, recipe.source_urls, recipe.checksums = {}, {}, checksums
  for index, source in ipairs(type(sources) == "table" and sources or { sources }) do
    recipe.sources[index] = FILES[source].filename
    table.insert(checksums, index, FILES[source].sha256)
  end
end

local function drop(list, names)
  for index = #(list or {}), 1, -1 do
    for _, name in ipairs(names or {}) do
      if list[index] and list[index][1] == name then
        table.remove(list, index)
      end
    end
  end
end

local function apply(row, recipe)
  local part = recipe
  for _, entry in ipairs(row.part and (recipe.components or recipe.exts_list) or {}) do
    part = entry[1] == row.part and entry[3] or part
  end
  if row[2] then
    use_sources(part, row[2])
  end
  for name, value in pairs(row.set or {}) do
    part[name] = value
  end
  if row.set and row.set.patches then
    part.checksums = { table.unpack(part.checksums, 1, #part.sources) }
  end
  for name, text in pairs(row.add or {}) do
    local values = type(part[name]) == "table" and part[name] or { part[name] or "" }
    for index, value in ipairs(values) do
      values[index] = value .. " " .. text
    end
    part[name] = type(part[name]) == "table" and values or values[1]
  end
  drop(recipe.dependencies, row.without)
  drop(recipe.builddependencies, row.without)
  if row.edit then
    row.edit(recipe, drop)
  end
end

-- The checks fetch with the network, and must ask nobody but the Python index.
local function keep_only_the_index(part)
  for index = #(part.source_urls or {}), 1, -1 do
    if not tostring(part.source_urls[index]):find("^pypi://") then
      table.remove(part.source_urls, index)
    end
  end
end

function parse_hook(recipe)
  for _, row in ipairs(ROWS) do
    if row[1] == recipe.name or row[1] == recipe.name .. "/" .. recipe.version or row[1] == "*" then
      apply(row, recipe)
    end
  end
  keep_only_the_index(recipe)
  keep_only_the_index(recipe.exts_default_options or {})
  for _, entry in ipairs(recipe.components or recipe.exts_list or {}) do
    keep_only_the_index(type(entry) == "table" and entry[3] or {})
  end
end
