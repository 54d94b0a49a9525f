-- Composing shell text. A recipe's options reach bash unchanged; whatever we insert goes through `ebb.quote`.

local tables = require("lib.tables")

local shell = {}

local FIRST_WORD = [=[(?s)\A(?:\s|\\\n)*((?:"(?:\\.|[^"\\])*"|'[^']*'|`[^`]*`|\$\([^)]*\)|\\.|\S)+)]=]
local WORD = [=[(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;&|"'\\])]=]
-- Any number of `cd`, `export` and `unset` commands, and then of assignments.
local ONLY_SETS_UP = ([=[\s*(?:(?:cd|export|unset)(?:[ \t]+%s+)+\s*(?:&&|;)\s*)*(?:\w+=%s*\s*)*]=]):format(WORD, WORD)

--- Joins pieces of shell text with spaces, leaving out whatever is empty or no string.
---@param ... any
---@return string
function shell.join(...)
  local pieces = {}
  for index = 1, select("#", ...) do
    local piece = select(index, ...)
    if type(piece) == "string" and piece:find("%S") then
      pieces[#pieces + 1] = piece
    end
  end
  return table.concat(pieces, " ")
end

--- Words as shell text, leaving out those that are nil or false.
---@param words (string|false|nil)[]
---@return string
function shell.quoted(words)
  local quoted = {}
  for index, word in ipairs(tables.items(words)) do
    quoted[index] = ebb.quote(word)
  end
  return table.concat(quoted, " ")
end

--- Cuts shell text into words that are still shell text: `a B="$C d"` gives `a` and `B="$C d"`.
---@param text string
---@return string[]
function shell.split(text)
  local words = {}
  while true do
    local whole, word = ebb.match(text, FIRST_WORD)
    if not whole then
      return words
    end
    words[#words + 1], text = word, text:sub(#whole + 1)
  end
end

--- Whether `before command` starts no program but that command's. A jobserver is handed over in the environment, where
--- it would also reach a make that some script starts, and that may count on running alone.
---@param before string?
---@param command string
---@return boolean
function shell.runs_alone(before, command)
  local text = shell.join(before, command)
  local steps = ebb.match(before or "", ("(?s)\\A%s\\z"):format(ONLY_SETS_UP))
  return steps ~= nil and not ebb.match(text, "`|\\$\\(") and not command:find("[;&|\n]")
end

--- A command parameter, or the usual command if it is empty or unset.
---@param command string?
---@param usual string
---@return string
function shell.either(command, usual)
  return command ~= "" and command or usual
end

--- Whether a recipe's options hold this text.
---@param options string?
---@param text string
---@return boolean
function shell.mentions(options, text)
  return (options or ""):find(text, 1, true) ~= nil
end

--- Puts a folder first in a variable such as PATH.
---@param ctx Context
---@param variable string
---@param folder string
function shell.prepend_path(ctx, variable, folder)
  local folders = { folder }
  for other in (ctx.env[variable] or ""):gmatch("[^:]+") do
    if other ~= folder then
      folders[#folders + 1] = other
    end
  end
  ctx.env[variable] = table.concat(folders, ":")
end

--- The path of a program that the build cannot do without.
---@param ctx Context
---@param program string
---@param package string  The dependency that would provide it
---@return string
function shell.need(ctx, program, package)
  local message = ("%s needs `%s`, which is not on PATH"):format(ctx.name, program)
  local help = ("add %s to the recipe's dependencies, or install it on this machine"):format(package)
  return ctx:expect(ctx:which(program), message, help) or program
end

--- Warns of inherited parameters that the recipe sets and that this way of building has no use for.
---@param ctx Context
---@param reason string
---@param names string[]
function shell.warn_of_unused(ctx, reason, names)
  for _, name in ipairs(names) do
    if ctx:declares(name) and ctx.given[name] and ctx.kind == "main" and ctx.iteration == 1 then
      ctx:warn(("%s has no effect: %s"):format(name, reason))
    end
  end
end

--- The first version number that `program --version` prints.
---@param ctx Context
---@param program string
---@return string?
function shell.version_of(ctx, program)
  return (ctx:probe({ program, "--version" }) or ""):match("%d+%.%d+[%d.]*")
end

return shell
