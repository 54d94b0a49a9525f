-- The Python that a package is installed for, and what every Python easyblock checks and exports.

local extension = require("lib.extension")
local shell = require("lib.shell")
local tables = require("lib.tables")

local DESCRIBE = ebb.resource("lib/python/describe.py")
local CHECK_REQUIREMENTS = ebb.resource("lib/python/check_requirements.py")

---@class Python
---@field program string
---@field version string
---@field short_version string  Such as 3.11
---@field site string  Where packages go, below an install
---@field ldshared string
---@field pip string[]|false  The arguments that start pip
---@field from_module boolean  It is a dependency, or the package being installed

local python = {}

---@type table<string, Parameter>
python.parameters = {
  req_py_majver = { type = "integer", doc = "The major version that Python must have" },
  req_py_minver = { type = "integer", doc = "The lowest minor version that Python may have" },
  max_py_majver = { type = "integer", doc = "The highest major version that Python may have" },
  max_py_minver = { type = "integer", doc = "With max_py_majver, the highest minor version" },
  check_ldshared = { type = "boolean", default = true, doc = "Link with $CC, whatever Python was built with" },
  sanity_pip_check = { type = "boolean", default = true, doc = "Check with pip that all requirements are met" },
  sanity_check_pip_list = { type = "boolean", doc = "Fail if pip knows the package by another name or version" },
  unversioned_packages = { type = "list", default = {}, doc = "Packages that may install as version 0.0.0" },
}

---@param ctx Context
---@return table<string, any>
local function own_params(ctx)
  return extension.params(ctx, python.parameters)
end

--- The name as package indexes compare it.
---@param name string
---@return string
function python.canonical(name)
  return (name:lower():gsub("[-_.]+", "-"))
end

---@param params table<string, any>
---@param version string
---@return boolean
local function is_accepted(params, version)
  local major, minor = version:match("^(%d+)%.(%d+)")
  major, minor = tonumber(major), tonumber(minor)
  local highest = params.max_py_majver or math.huge
  return major == (params.req_py_majver or major)
    and minor >= (params.req_py_minver or 0)
    and (major < highest or major == highest and minor <= (params.max_py_minver or minor))
end

---@param ctx Context
---@return string[] programs
---@return boolean from_module
local function candidates(ctx)
  local root = ctx.recipe.name == "Python" and ctx.installdir or ctx.deps.Python and ctx.deps.Python.root
  if root then
    return { root .. "/bin/python", root .. "/bin/python3" }, true
  end
  local major, minor = own_params(ctx).req_py_majver or 3, own_params(ctx).req_py_minver
  return { "python" .. major, "python", minor and ("python%d.%d"):format(major, minor) }, false
end

---@param found table  As describe.py gives it
---@param from_module boolean
---@return Python
local function completed(found, from_module)
  found.from_module = from_module
  found.short_version = found.version:match("^%d+%.%d+") or found.version
  found.site = ("lib/python%s/site-packages"):format(found.short_version)
  return found
end

--- The recipe's Python dependency, or else the one on PATH.
---@param ctx Context
---@return Python
function python.find(ctx)
  local programs, from_module = candidates(ctx)
  local refused, any_runs = {}, false
  for _, program in ipairs(programs) do
    local answer = ctx:probe({ program, "-s", "-B", "-c", DESCRIBE })
    local found = answer and ebb.from_json(answer:match("[^\n]*$"))
    if found and (from_module or is_accepted(own_params(ctx), found.version)) then
      return completed(found, from_module)
    end
    any_runs = any_runs or found ~= nil
    refused[#refused + 1] = found and ("%s is %s"):format(program, found.version) or program .. " does not run"
  end
  if ctx.rehearsal and not any_runs then
    local version = from_module and (ctx.deps.Python or ctx.recipe).version or "3.X"
    return completed({ program = programs[1], version = version, ldshared = "", pip = { "-m", "pip" } }, from_module)
  end
  return ctx:fail(
    ("%s needs a Python, and none fits: %s"):format(ctx.name, table.concat(refused, ", ")),
    "add Python to the recipe's dependencies, or put one on PATH that fits req_py_majver and its kin"
  )
end

--- Lets commands see this install's packages, and none of the builder's own.
---@param ctx Context
function python.prepare(ctx)
  local found, env = python.find(ctx), ctx.env
  env.PYTHONNOUSERSITE = "1"
  -- Python would otherwise leave files stamped with the time in the install.
  env.PYTHONDONTWRITEBYTECODE = "1"
  env.PIP_CONFIG_FILE = "/dev/null"
  env.PIP_DISABLE_PIP_VERSION_CHECK = "1"
  env.PIP_NO_CACHE_DIR = "1"
  env.PIP_ROOT_USER_ACTION = "ignore"
  if ctx.recipe.name ~= "Python" then
    shell.prepend_path(ctx, "PYTHONPATH", ctx.installdir .. "/" .. found.site)
  end
  if ctx.deps.Python then
    env.Python3_ROOT_DIR = ctx.deps.Python.root
  end
  if own_params(ctx).check_ldshared ~= false and env.CC and found.ldshared:match("^%S*") ~= env.CC then
    env.LDSHARED = env.CC .. " -shared"
  end
end

--- What lets Python find the packages below another prefix, such as a trial install.
---@param ctx Context
---@param prefix string
---@return table<string, string>
function python.environment_for(ctx, prefix)
  local site = prefix .. "/" .. python.find(ctx).site
  local env = { PYTHONPATH = table.concat({ site, ctx.env.PYTHONPATH }, ":") }
  if #ctx:glob("*.pth", site) > 0 then
    env.EBPYTHONPREFIXES = table.concat({ prefix, ctx.env.EBPYTHONPREFIXES }, ":")
  end
  return env
end

--- Whether the source is a wheel, which leaves nothing to configure or test.
---@param ctx Context
---@return boolean
function python.is_wheel(ctx)
  return ctx.sources[1] ~= nil and ctx.sources[1].filename:lower():find("%.whl$") ~= nil
end

--- Checks the names and versions that the package gave itself, among the metadata in `site`.
---@param ctx Context
---@param site string
function python.check_identity(ctx, site)
  local params, unversioned = own_params(ctx), {}
  for _, name in ipairs(params.unversioned_packages or {}) do
    unversioned[python.canonical(name)] = true
  end
  local own, version = python.canonical(ctx.params.extension_name or ctx.name), nil
  if unversioned[own] or unversioned[python.canonical(ctx.name)] or ctx.rehearsal then
    return
  end
  for _, path in ipairs(ctx:glob("*", site)) do
    local _, name, found = ebb.match(path, [[/([^/-]+)-([^/-]+?)(?:-py[^/]*)?\.(?:dist-info|egg-info|egg)$]])
    name = name and python.canonical(name)
    version = name == own and found or version
    if found == "0.0.0" and found ~= ctx.version and not unversioned[name] and params.sanity_pip_check ~= false then
      ctx:fail(
        ("%s %s installed %s as version 0.0.0"):format(ctx.name, ctx.version, name == own and "itself" or name),
        "its backend may lack a plugin, such as setuptools-scm; if 0.0.0 is right, list it in unversioned_packages"
      )
    end
  end
  if version ~= ctx.version and params.sanity_check_pip_list then
    ctx:fail(
      ("%s %s installed itself %s"):format(ctx.name, ctx.version, version and "as " .. version or "by another name"),
      "correct the recipe, or set sanity_check_pip_list = false"
    )
  end
end

--- The command that runs this code, blind to the builder's own packages and writing no bytecode.
---@param ctx Context
---@param code string
---@return string[]
function python.command(ctx, code)
  return { python.find(ctx).program, "-s", "-B", "-c", code }
end

--- The headers and the shared library of the Python dependency, for CMake's older search, which prefers the system's.
---@param ctx Context
---@return table<string, string>
function python.cmake_options(ctx)
  local root = ctx:root("Python")
  local name = root and "python" .. ctx.deps.Python.version:match("^%d+%.?%d*")
  return {
    PYTHON_INCLUDE_DIR = root and root .. "/include/" .. name,
    PYTHON_LIBRARY = root and root .. "/lib/lib" .. name .. ".so",
  }
end

--- The `import_check` of Python easyblocks.
---@param ctx Context
---@param super fun(): Command?
---@return Command?
function python.import_check(ctx, super)
  local names = extension.module_names(ctx, (ctx.name:lower():gsub("%-", "_")))
  if not names then
    return nil
  end
  local found = python.find(ctx)
  local filter = super()
  -- Recipes spell out the usual check as `python ...`, and a host may have only `python3`.
  if filter and (found.from_module or ctx:which("python") or not extension.filter_starts_with(ctx, "python ")) then
    return filter
  end
  return python.command(ctx, "import " .. table.concat(names, ", "))
end

--- The `sanity` of Python easyblocks.
---@param ctx Context
---@param super fun(): Sanity
---@return Sanity
function python.sanity(ctx, super)
  local sanity, found = super(), python.find(ctx)
  sanity.files, sanity.dirs = {}, { found.site }
  if own_params(ctx).sanity_pip_check ~= false then
    ---@type table
    local check = tables.appended({ found.program, "-s", "-B", "-", ctx.installdir }, found.pip or nil)
    check.stdin, check.only_reads = CHECK_REQUIREMENTS, true
    sanity.always = tables.appended(sanity.always, { check })
  end
  return sanity
end

--- The `module` of Python easyblocks. PYTHONPATH is one of every module's standard paths.
---@param ctx Context
---@param super fun(): Module
---@return Module
function python.module(ctx, super)
  local module = super()
  -- Python reads no .pth files on PYTHONPATH, but a Python module has it read those below EBPYTHONPREFIXES.
  if ctx.deps.Python and #ctx:glob("lib/python*/site-packages/*.pth", ctx.installdir) > 0 then
    module.paths = tables.merged(module.paths or {}, { EBPYTHONPREFIXES = { "" } })
  end
  return module
end

return python
