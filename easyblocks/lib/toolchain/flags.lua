-- CFLAGS and its kin, from the target and `toolchainopts`; CPPFLAGS and LDFLAGS, from the dependencies.

local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local flags = {}

--- The flags of those options that are on.
---@param compiler Compiler
---@param options table<string, any>
---@param names string[]
---@return string[]
local function chosen(compiler, options, names)
  local found = {}
  for _, name in ipairs(names) do
    if options[name] then
      found[#found + 1] = compiler.flags[name] or ""
    elseif options[name] == false then
      found[#found + 1] = compiler.flags["no_" .. name]
    end
  end
  return found
end

---@param ctx Context
---@param compiler Compiler
---@param set table<string, string>
function flags.add_compiler_flags(ctx, compiler, set)
  local options = ctx.toolchain.options
  if options.debug == nil and ctx.settings.site.keep_debug_symbols then
    options.debug = true
  end
  ---@param ... string
  ---@return string
  local function all(...)
    return shell.join(table.unpack(chosen(compiler, options, { ... })))
  end

  local level = chosen(compiler, options, { "noopt", "lowopt", "defaultopt", "opt" })[1] or compiler.flags.defaultopt
  if options.vectorize ~= nil then
    level = level:match("^%S+")
  end
  local openmp = compiler.flags[options.openmp and "openmp" or "no_openmp"]
  local cpu = compiler.is_cray and "" or toolchain.cpu_flags(ctx, compiler.c)
  set.OPTFLAGS = shell.join(level, openmp, all("vectorize"), cpu)
  set.PRECFLAGS = chosen(compiler, options, { "strict", "precise", "defaultprec", "loose", "veryloose" })[1]
    or compiler.flags.defaultprec
    or ""

  local switches = all("debug", "ieee", "pic", "shared", "static", "unroll", "verbose", "lto", "mpich-mt")
  local common = shell.join(set.OPTFLAGS, set.PRECFLAGS, switches)
  local c = shell.join(options.cstd and "-std=" .. options.cstd, compiler.c_flags)
  local fortran = all("i8", "r8")
  for name, own in pairs({ CFLAGS = c, CXXFLAGS = c, FFLAGS = fortran, FCFLAGS = fortran, F90FLAGS = fortran }) do
    set[name] = shell.join(common, own, ctx:expand(options["extra_" .. name:lower()] or ""))
  end
end

--- One flag for each folder of `search_path` that belongs to a direct dependency or to the toolchain.
---@param ctx Context
---@param flag string
---@param search_path string?
---@param usual string  A direct dependency's folder that counts even if its module does not export it
---@return string?
local function dependency_flags(ctx, flag, search_path, usual)
  local words, seen = {}, {}
  for folder in (search_path or ""):gmatch("[^:]+") do
    for _, dependency in pairs(ctx.deps) do
      local wanted = dependency.direct or dependency.toolchain
      -- Build tools split these variables at spaces. Such a folder is still found through the search path.
      if wanted and folder:sub(1, #dependency.root + 1) == dependency.root .. "/" and not folder:find("%s") then
        words[#words + 1], seen[dependency.root] = flag .. folder, true
        break
      end
    end
  end
  for _, name in ipairs(tables.names(ctx.deps)) do
    local dependency = ctx.deps[name]
    local root = dependency.root
    local is_due = dependency.direct and not (dependency.toolchain or seen[root] or root == "/usr" or root:find("%s"))
    if is_due and ctx:stat(root .. "/" .. usual) == "dir" then
      words[#words + 1] = flag .. root .. "/" .. usual
    end
  end
  return #words > 0 and table.concat(words, " ") or nil
end

---@param ctx Context
---@param set table<string, string?>
function flags.add_search_flags(ctx, set)
  set.CPPFLAGS = dependency_flags(ctx, "-I", ctx.env.CPATH, "include")
  set.LDFLAGS = dependency_flags(ctx, "-L", ctx.env.LIBRARY_PATH, "lib")
end

--- Library names in another form, such as `-l%s` or `lib%s.a`.
---@param names string[]
---@param form? string
---@param separator? string
---@return string
function flags.libraries(names, form, separator)
  local words = {}
  for index, name in ipairs(names) do
    words[index] = (form or "-l%s"):format(name)
  end
  return table.concat(words, separator or " ")
end

return flags
