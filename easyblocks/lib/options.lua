-- Adding an easyblock's own options to a recipe's.

local shell = require("lib.shell")

local options = {}

--- A list of the arguments that are strings, so that `condition and "--flag"` can be passed.
---@param ... any
---@return string[]
function options.list(...)
  local words = {}
  for index = 1, select("#", ...) do
    local word = select(index, ...)
    if type(word) == "string" then
      words[#words + 1] = word
    end
  end
  return words
end

--- Words as shell text.
---@param words string[]
---@return string
function options.quoted(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = ebb.quote(word)
  end
  return table.concat(quoted, " ")
end

--- Puts words in front of a parameter such as `configopts`. The last mention wins, so the recipe can overrule them.
---@param ctx Context
---@param parameter string
---@param ... any  As for `options.list`
function options.add(ctx, parameter, ...)
  ctx.params[parameter] = shell.join(options.quoted(options.list(...)), ctx.params[parameter])
end

--- The configure step of software that has none.
---@param ctx Context
function options.no_configure(ctx)
  for _, parameter in ipairs({ "preconfigopts", "configopts" }) do
    if (ctx.params[parameter] or "") ~= "" then
      ctx:fail(("%s has no configure step for %s"):format(ctx.name, parameter), "use prebuildopts or buildopts")
    end
  end
end

--- For a tree that has its own version of a dependency's headers or libraries, as GCC has of binutils' libiberty.
--- CPATH and LIBRARY_PATH still lead to the dependencies, but come after the tree's own folders.
---@param ctx Context
function options.prefer_own_tree(ctx)
  ctx.env.CPPFLAGS, ctx.env.LDFLAGS = nil, nil
end

--- Whether the software's version is `version` or later.
---@param ctx Context
---@param version string
---@return boolean
function options.since(ctx, version)
  return ebb.compare_versions(ctx.version, version) >= 0
end

--- A variable that the toolchain must have set, such as LIBBLAS.
---@param ctx Context
---@param variable string
---@param what string
---@return string
function options.from_toolchain(ctx, variable, what)
  if not ctx.env[variable] and not ctx.rehearsal then
    ctx:fail(("%s needs %s, and none is loaded"):format(ctx.name, what), "use a toolchain that has it, such as foss")
  end
  return ctx.env[variable] or ("$" .. variable)
end

--- Lets Fortran written before argument checks compile with GCC 10 and later.
---@param ctx Context
---@return string?
function options.lenient_fortran(ctx)
  local compiler = ctx.env.FC_SEQ or ctx.env.FC or "gfortran"
  local version = compiler == "gfortran" and ctx:probe({ compiler, "-dumpversion" })
  return version and ebb.compare_versions(version, "10") >= 0 and "-fallow-argument-mismatch" or nil
end

return options
