-- Installing R packages.

local extension = require("lib.extension")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local FLAG_VARIABLES =
  { "CFLAGS", "CXXFLAGS", "CXX11FLAGS", "CXX14FLAGS", "CXX17FLAGS", "CXX20FLAGS", "CXX23FLAGS", "FFLAGS", "FCFLAGS" }

local PRINT_SITE_LIBRARIES = {
  "env",
  "--unset=R_LIBS_SITE",
  "Rscript",
  "--default-packages=NULL",
  "-e",
  "writeLines(setdiff(.Library.site, normalizePath(.Library)))",
}

-- Each package is loaded in a copy of one R that has just started.
local LOAD_EACH = "loads <- function(name) isTRUE(parallel::mccollect(parallel::mcparallel("
  .. "library(name, character.only = TRUE, logical.return = TRUE)))[[1]]); "
  .. "quit(status = as.integer(!all(sapply(commandArgs(TRUE), loads))))"

local r = {}

---@type table<string, Parameter>
r.parameters = {
  exts_subdir = { type = "string", default = "", doc = "The folder of the install that is R's library" },
}

---@param ctx Context
---@return string
local function subfolder(ctx)
  return extension.params(ctx, r.parameters).exts_subdir or ""
end

--- Whether the packages go into the R that this recipe installs.
---@param ctx Context
---@return boolean
function r.is_own(ctx)
  return ctx.recipe.name == "R"
end

--- The folder that packages are installed in.
---@param ctx Context
---@return string
function r.library(ctx)
  local home = r.is_own(ctx) and ctx:probe({ ctx.installdir .. "/bin/R", "RHOME" })
  return home and home .. "/library" or paths.below(ctx.installdir, subfolder(ctx))
end

--- R compiles with the flags that it was built with, and may name its compilers by paths that pass the wrappers by.
---@param ctx Context
---@return string
local function makevars(ctx)
  local options, lines = ctx.toolchain.options, {}
  local compiler = toolchain.serial(ctx, "CC")
  if options.optarch ~= false and ctx:which(compiler) then
    local flags = ctx:target_flags(compiler)
    for _, name in ipairs(FLAG_VARIABLES) do
      lines[#lines + 1] = ("%s += %s\n"):format(name, flags)
    end
  end
  return table.concat(lines)
end

--- Lets R see this install's packages, and none of the builder's own packages or settings.
---@param ctx Context
function r.prepare(ctx)
  shell.need(ctx, "R", "R")
  local own = ("%s/R-%s-%s"):format(ctx.tmpdir, ctx.kind, ctx.name:gsub("/", "_"))
  ctx:write(own .. "/Makevars", makevars(ctx))
  ctx.env.R_MAKEVARS_USER = own .. "/Makevars"
  ctx.env.R_LIBS_USER = own .. "/no-library"
  ctx.env.R_ENVIRON_USER = "/dev/null"
  ctx.env.R_PROFILE_USER = "/dev/null"
  ctx:mkdir(r.library(ctx))
  shell.prepend_path(ctx, "R_LIBS", r.library(ctx))
end

--- Installs a package, with the recipe's `preinstallopts` and `installopts`.
---@param ctx Context
---@param folder? string  Default `ctx.srcdir`
function r.install(ctx, folder)
  local is_checked_later = ctx.kind ~= "component" and extension.module_names(ctx, ctx.name)
  ctx:sh(shell.join(
    ctx.params.preinstallopts,
    "R CMD INSTALL",
    ebb.quote(folder or ctx.srcdir),
    "--library=" .. ebb.quote(r.library(ctx)),
    "--no-clean-on-error",
    "--built-timestamp='1970-01-01 00:00:00 UTC'",
    -- R would start twice more to load the package. The sanity check does that, and ebb does the staging.
    is_checked_later and "--no-test-load --no-staged-install",
    ctx.params.installopts
  ), {
    -- R starts three times, and each time OpenBLAS would start a thread for each of the machine's cores.
    env = { OPENBLAS_NUM_THREADS = ctx.env.OPENBLAS_NUM_THREADS or "1" },
  })
end

--- The packages that DESCRIPTION names as needed to install this one; nil if there is no such file.
---@param ctx Context
---@return string[]?
function r.requirements(ctx)
  local description = ctx:read("DESCRIPTION")
  if not description then
    return nil
  end
  local names = {}
  for field, value in description:gsub("\r", ""):gsub("\n[ \t]", " "):gmatch("([^\n:]+):([^\n]*)") do
    if field == "Depends" or field == "Imports" or field == "LinkingTo" then
      for name in value:gsub("%b()", ""):gmatch("[%w.]+") do
        names[#names + 1] = name ~= "R" and name or nil
      end
    end
  end
  return names
end

--- The name that the package is installed under.
---@param ctx Context
---@return string
function r.own_name(ctx)
  return ("\n" .. (ctx:read("DESCRIPTION") or "")):match("\nPackage:%s*([%w.]+)") or ctx.name
end

--- The `module` of R easyblocks.
---@param ctx Context
---@param super fun(): Module
---@return Module
function r.module(ctx, super)
  local module = super()
  if r.is_own(ctx) then
    return module
  end
  module.paths = tables.merged(module.paths or {}, { R_LIBS_SITE = { subfolder(ctx) } })
  -- Setting R_LIBS_SITE makes the host's R forget the folders that its own packages are in.
  if not ctx.deps.R then
    local folders = {}
    for folder in (ctx:probe(PRINT_SITE_LIBRARIES) or ""):gmatch("[^\n]+") do
      folders[#folders + 1] = folder
    end
    module.appended = tables.merged(module.appended or {}, { R_LIBS_SITE = folders })
  end
  return module
end

--- The command that runs this code, with none of the builder's settings.
---@param code string
---@return string[]
function r.command(code)
  return { "R", "--no-save", "--no-restore", "--no-init-file", "--slave", "-e", code }
end

--- The command that shows that packages load.
---@param names string[]
---@return Command
function r.load_command(names)
  return r.command(("library(%s)"):format(table.concat(names, "); library(")))
end

--- The `import_check` of R easyblocks.
---@param ctx Context
---@param super fun(): Command?
---@return Command?
function r.import_check(ctx, super)
  local names = extension.module_names(ctx, ctx.name)
  if not names then
    return nil
  end
  ---@type any
  local filter = super()
  ---@type any
  local check = filter or r.load_command(names)
  local is_usual = not filter or filter.shell == "R -q --no-save" and filter.stdin == ("library(%s)"):format(names[1])
  if is_usual and #names == 1 then
    check.batch = tables.appended(r.command(LOAD_EACH), { "--args", names[1] })
  end
  return check
end

return r
