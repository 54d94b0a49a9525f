local licence = require("lib.licence")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")

local AGREEMENT = "https://software.intel.com/content/www/us/en/develop/articles/end-user-license-agreement.html"

--- The licence that the software asks for when it runs: the recipe's, or else the builder's.
---@param ctx Context
---@return string?
local function run_time_licence(ctx)
  if not ctx.params.requires_runtime_license then
    return nil
  end
  local places = table.concat(licence.places(ctx), ":")
  local help = "set license_file or license_server in the recipe, or INTEL_LICENSE_FILE in your environment"
  local found = places ~= "" and places or ctx.env.INTEL_LICENSE_FILE or ctx.env.LM_LICENSE_FILE
  return ctx:expect(found, ctx.name .. " needs a licence, and none is named", help)
end

--- From 2021, each source is a script that unpacks and runs its own installer.
---@param ctx Context
---@param source SourceFile
local function run_oneapi_installer(ctx, source)
  local params, script = ctx.params, paths.name(source.filename)
  local components = table.concat(params.installer_components, ":")
  ctx:make_executable(ctx.builddir .. "/" .. script)
  local command = shell.quoted({
    "./" .. script, "-a", "--action", "install", "--silent", "--eula", "accept", "--install-dir", ctx.installdir,
    components ~= "" and "--components", components ~= "" and components,
  })
  ctx:sh(shell.join(params.preinstallopts, command, params.installopts), { cwd = ctx.builddir })
end

--- The older installer's components whose names start with one of the recipe's patterns.
---@param ctx Context
---@return string
local function older_components(ctx)
  local patterns, chosen = ctx.params.installer_components, {}
  if #patterns == 0 or #patterns == 1 and (patterns[1] == "ALL" or patterns[1] == "DEFAULTS") then
    return patterns[1] or "ALL"
  end
  local offered = ctx:read("pset/mediaconfig.xml") or ""
  for _, pattern in ipairs(patterns) do
    local before = #chosen
    for name in offered:gmatch("<Abbr>(.-)</Abbr>") do
      chosen[#chosen + 1] = ebb.match(name, ("^(?:%s)"):format(pattern)) and name or nil
    end
    ctx:expect(#chosen > before, "the installer has no component " .. pattern, "see its pset/mediaconfig.xml")
  end
  return table.concat(chosen, ";")
end

--- Before 2021, the source is a tarball whose installer reads its answers from a file.
---@param ctx Context
local function run_older_installer(ctx)
  local lines, answers = {}, ctx.srcdir .. "/silent.cfg"
  local place = run_time_licence(ctx)
  for name, value in ebb.sorted_pairs({
    ACCEPT_EULA = "accept",
    ACTIVATION_LICENSE_FILE = place,
    ACTIVATION_TYPE = place and (place:find(":") and "exist_lic" or "license_server"),
    COMPONENTS = older_components(ctx),
    CONTINUE_WITH_OPTIONAL_ERROR = "yes",
    PSET_INSTALL_DIR = ctx.installdir,
    PSET_MODE = "install",
  }) do
    lines[#lines + 1] = ("%s=%s\n"):format(name, value)
  end
  ctx:write(answers, table.concat(lines))
  ctx:sh(shell.join(ctx.params.preinstallopts, "./install.sh -s", ebb.quote(answers), ctx.params.installopts))
end

---@type Easyblock
return {
  doc = "Runs Intel's installers, once the licence agreement Intel-oneAPI is accepted.",
  revision = 1,
  parameters = {
    components = { type = "list", own = true, doc = "The installer's components; before 2021, patterns for them" },
    installer_components = { type = "list", default = {}, own = true, doc = "The same, for a bundle's component" },
    requires_runtime_license = {
      type = "boolean",
      default = true,
      doc = "The software needs a licence, which the module names in INTEL_LICENSE_FILE",
    },
  },
  -- Intel's libraries hold kernels for each CPU. The audit cannot see OpenCL's run time choose among its own.
  defaults = { cpu_dispatch = true },

  -- To ebb itself, `components` are the packages of a bundle.
  adapt = function(params)
    return { params = params.components and { installer_components = params.components, components = {} } or nil }
  end,

  environment = function(ctx)
    return { INTEL_LICENSE_FILE = run_time_licence(ctx) }
  end,

  steps = {
    install = function(ctx)
      ctx:expect_eula("Intel-oneAPI", AGREEMENT)
      if #ctx.sources == 0 then
        ctx:fail("the recipe has no installer", "name it in sources")
      elseif ctx:version_is("<2021") then
        return run_older_installer(ctx)
      end
      for _, source in ipairs(ctx.sources) do
        run_oneapi_installer(ctx, source)
      end
    end,
  },

  module = function(ctx, super)
    return tables.extended(super(), { pushed = { INTEL_LICENSE_FILE = run_time_licence(ctx) } })
  end,
}
