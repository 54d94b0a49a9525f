-- Turns the options that easyblocks state as values into shell text, in front of the recipe's own.
--
--   configure_options  { "--with-pic", ["--enable-mpi"] = false, CC = "cc" }   --with-pic --disable-mpi CC=cc
--   cmake_options      { BUILD_TESTING = false, LANGUAGES = { "C", "CXX" } }   -DBUILD_TESTING=OFF -DLANGUAGES='C;CXX'
--   meson_options      { docs = false, drivers = { "a", "b" } }                -Ddocs=false -Ddrivers=a,b
--   make_options       { USE_MPI = true, CFLAGS = { "-O2", "-g" } }            CFLAGS='-O2 -g' USE_MPI=1

local shell = require("lib.shell")
local tables = require("lib.tables")

local options = {}

--- How one tool spells its options.
---@class OptionStyle
---@field field string  The easyblock's function that states them
---@field prefix string  Goes before a key
---@field separator string  Joins the items of a list
---@field switch fun(key: string, on: boolean): string?, string?  The word for a boolean, or else nil and what is wrong
---@field name fun(word: string): string  The same for two words that set the same thing
---@field shared? string  The parameter whose value for one of our options holds in every command of the tool

local BEFORE_OPERATOR = [=[(?s)\A(?:"(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`|\$\([^)]*\)|\\.|[^&|;<>])*]=]
local OPPOSITES = { ["--enable"] = "--disable", ["--with"] = "--without" }

---@type OptionStyle
local CONFIGURE = {
  field = "configure_options",
  prefix = "",
  separator = ",",
  switch = function(key, on)
    local verb, feature = key:match("^(%-%-%a+)(%-.*)$")
    if key:sub(1, 1) ~= "-" then
      return nil, ("%s is no switch; write it in full, such as --enable-%s"):format(key, key)
    end
    return on and key or OPPOSITES[verb] and OPPOSITES[verb] .. feature or nil
  end,
  name = function(word)
    return (word:match("^[^=]*"):gsub("^%-%-disable%-", "--enable-"):gsub("^%-%-without%-", "--with-"))
  end,
}

--- The style of a tool whose options are `PREFIXKEY=VALUE`.
---@param field string
---@param prefix string
---@param separator string
---@param spelling table<boolean, string>
---@param name fun(word: string): string
---@return OptionStyle
local function assignments(field, prefix, separator, spelling, name)
  local function switch(key, on)
    return prefix .. key .. "=" .. spelling[on]
  end
  return { field = field, prefix = prefix, separator = separator, switch = switch, name = name }
end

local CMAKE = assignments("cmake_options", "-D", ";", { [true] = "ON", [false] = "OFF" }, function(word)
  return word:match("^%-D[^:=]+") or word
end)
local MESON = assignments("meson_options", "-D", ",", { [true] = "true", [false] = "false" }, function(word)
  return (word:match("^[^=]*"):gsub("^%-[D-]", ""):gsub("%-", "_"))
end)
local MAKE = assignments("make_options", "", " ", { [true] = "1", [false] = "0" }, function(word)
  return word:match("^[^=]*")
end)
-- A make that tests or installs with other variables than the one that built may build again.
MAKE.shared = "buildopts"
-- Bazel's options add up, as two `--config` do.
local BAZEL = assignments("bazel_options", "--", ",", { [true] = "true", [false] = "false" }, function(word)
  return word
end)

--- Ends the build over a mistake in an easyblock.
---@param at string  Its file, line and function
---@param message string
local function refuse(at, message)
  error(at .. ": " .. message, 0)
end

--- A string or a number as it is, and a list of them joined.
---@param at string
---@param key string|integer
---@param value any
---@param separator string
---@return string
local function as_text(at, key, value, separator)
  local items = type(value) == "table" and tables.items(value) or { value }
  for _, item in ipairs(items) do
    if type(item) ~= "string" and type(item) ~= "number" then
      refuse(at, ("%s holds a %s, where text is needed"):format(key, type(item)))
    end
  end
  if type(value) == "table" and #tables.names(value) > 0 then
    refuse(at, ("%s is a table with named fields, where text or a list is needed"):format(key))
  end
  return table.concat(items, separator)
end

---@param definition Definition
---@return table
local function values_of(definition)
  local values = definition.call()
  if type(values) ~= "table" then
    refuse(definition.at, "it must return a table; commands belong in `steps`")
  end
  return values
end

--- One table's options: its list items in order, and then its keys sorted. A key that gives no word still overrides.
---@param style OptionStyle
---@param at string
---@param values table
---@return {name: string, text: string?}[]
local function spell(style, at, values)
  local found = {}
  for index, item in ipairs(tables.items(values)) do
    local word = as_text(at, "item " .. index, item, style.separator)
    found[index] = { name = style.name(word), text = ebb.quote(word) }
  end
  for _, key in ipairs(tables.names(values)) do
    local value, text, problem = values[key], nil, nil
    if not key:find("^[%w_.:+/-]+$") or style.prefix ~= "" and key:sub(1, 1) == "-" then
      problem = ("'%s' is not the name of an option"):format(key)
    elseif type(value) == "boolean" then
      text, problem = style.switch(key, value)
    elseif value ~= NONE then
      text = style.prefix .. key .. "=" .. ebb.quote(as_text(at, key, value, style.separator))
    end
    if problem then
      refuse(at, problem)
    end
    found[#found + 1] = { name = style.name(style.prefix .. key), text = text }
  end
  return found
end

--- The options that the recipe's shell text sets, up to the end of the command, each with its word.
---@param style OptionStyle
---@param given string?
---@return table<string, string>
local function names_in(style, given)
  local names = {}
  for _, word in ipairs(shell.split(((given or ""):gsub("%f[%S]%-D%s+", "-D")))) do
    if word:find("^[&|;]") then
      break
    end
    local own = ebb.match(word, BEFORE_OPERATOR) or ""
    names[style.name((own:gsub("[\"'\\]", "")))] = own
    if word:find("[&|;]$") or word:find("^[&|;]", #own + 1) then
      break
    end
  end
  return names
end

--- The recipe wins over an easyblock, an easyblock over its parent, and all over `defaults`.
---@param style OptionStyle
---@return fun(ctx: Context, given: string?, defaults: table?): string
local function renderer(style)
  return function(ctx, given, defaults)
    local layers = { spell(style, "the defaults of " .. style.field, defaults or {}) }
    for _, definition in ipairs(ctx:definitions(style.field)) do
      layers[#layers + 1] = spell(style, definition.at, values_of(definition))
    end
    local text, taken = given, names_in(style, given)
    local shared = names_in(style, style.shared and ctx.params[style.shared])
    for index = #layers, 1, -1 do
      local words = {}
      for _, option in ipairs(layers[index]) do
        words[#words + 1] = not taken[option.name] and option.text and (shared[option.name] or option.text) or nil
      end
      for _, option in ipairs(layers[index]) do
        taken[option.name] = option.text or ""
      end
      text = shell.join(table.concat(words, " "), text)
    end
    return text or ""
  end
end

-- Each gives the easyblocks' options followed by `given`, the recipe's shell text.
options.configure = renderer(CONFIGURE)
options.cmake = renderer(CMAKE)
options.meson = renderer(MESON)
options.make = renderer(MAKE)
options.bazel = renderer(BAZEL)

--- The configure step of software that has none.
---@param ctx Context
function options.no_configure(ctx)
  for _, parameter in ipairs({ "preconfigopts", "configopts" }) do
    if (ctx.params[parameter] or "") ~= "" then
      ctx:fail(("%s has no configure step for %s"):format(ctx.name, parameter), "use prebuildopts or buildopts")
    end
  end
end

return options
