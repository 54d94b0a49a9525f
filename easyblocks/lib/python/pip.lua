-- Installing with pip. It installs into a folder of its own, which is tidied and then merged into the install. So the
-- layout is the same whatever a distribution has patched into its Python, and several packages can install at once.

local extension = require("lib.extension")
local paths = require("lib.paths")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")

local INSTALL_WITHOUT_PIP = ebb.resource("lib/python/install_without_pip.py")
local QUICK_PIP = ebb.resource("lib/python/quick_pip.py")

local pip = {}

---@type table<string, Parameter>
pip.parameters = {
  use_pip = { type = "boolean", default = true, doc = "False runs setup.py instead" },
  install_target = { type = "string", default = "install", doc = "Without pip, the command given to setup.py" },
  use_pip_for_deps = { type = "boolean", default = false, doc = "Let pip resolve the package's requirements" },
  use_pip_requirement = { type = "boolean", default = false, doc = "What to install is a file of requirements" },
  pip_ignore_installed = { type = "boolean", default = true, doc = "Install even what Python already has" },
  pip_no_build_isolation = { type = "boolean", default = true, doc = "Build with the packages that are loaded" },
  pip_no_index = { type = "boolean", doc = "Keep pip from asking an index; by default as download_dep_fail" },
  download_dep_fail = { type = "boolean", default = true, doc = "The default of pip_no_index" },
  pip_verbose = { type = "boolean", default = true, doc = "Have pip show the build's output" },
  testinstall = { type = "boolean", default = false, doc = "Run runtest against a trial install" },
  unpack_sources = { type = "boolean", doc = "False gives pip the file itself, as happens for a wheel" },
  dummy_package = { type = "boolean", default = false, doc = "Install only metadata, so that pip sees the package" },
}

--- What only the package that is being installed can say.
---@type table<string, Parameter>
pip.own_parameters = {
  use_pip_extras = { type = "string", own = true, doc = "The package's extras to ask for, joined by commas" },
  click_autocomplete_bins = { type = "list", own = true, doc = "Its commands that use Click, for bash to complete" },
}

---@param params table<string, any>
---@return string
local function pip_options(params)
  local no_index = params.pip_no_index
  if no_index == nil then
    no_index = params.download_dep_fail ~= false
  end
  return shell.join(
    "--no-compile --no-warn-script-location",
    params.pip_verbose ~= false and "--verbose",
    not params.use_pip_for_deps and "--no-deps",
    params.pip_ignore_installed ~= false and "--ignore-installed",
    params.pip_no_build_isolation ~= false and "--no-build-isolation",
    no_index and "--no-index"
  )
end

--- The shell text that starts our quicker stand-in for pip, unless the recipe or a hook may rely on pip's own ways.
---@param ctx Context
---@param found Python
---@param stage string
---@return string?
local function quick_pip(ctx, found, stage)
  local params = extension.params(ctx, tables.merged(pip.parameters, pip.own_parameters))
  local has_options = shell.join(params.installopts) ~= "" or params.use_pip_requirement or params.use_pip_extras
  local is_recent = ebb.compare_versions(found.short_version, "3.8") >= 0
  if has_options or not is_recent or found.pip[1] ~= "-m" or rawget(_G, "pre_run_shell_cmd_hook") then
    return nil
  end
  local script = stage .. "/quick_pip.py"
  if not ctx.rehearsal then
    ctx:write(script, QUICK_PIP)
  end
  return shell.quoted({ found.program, script })
end

--- The project's wheel, if this run builds the recipe for several targets and one wheel may serve them all.
---@param ctx Context
---@param quick string
---@return string?
local function common_wheel(ctx, quick)
  local params = extension.params(ctx, pip.parameters)
  -- The recipe's own commands must run for each target.
  if shell.join(ctx.params.preinstallopts) ~= "" then
    return nil
  end
  local folder = ctx:once_for_all_targets(function(into)
    ctx:sh(shell.join(quick, "wheel", "--wheel-dir=" .. ebb.quote(into), pip_options(params), "."))
  end)
  local wheel = folder and ctx:glob("*.whl", folder)[1]
  return wheel and ebb.quote(wheel)
end

---@param ctx Context
---@param found Python
---@param what string
---@param prefix string
---@param stage string
---@return string
local function install_command(ctx, found, what, prefix, stage)
  local params = extension.params(ctx, tables.merged(pip.parameters, pip.own_parameters))
  local program = ebb.quote(found.program)
  local where = ("--prefix=%s --root=%s"):format(ebb.quote(prefix), ebb.quote(stage))
  if found.pip then
    local quick = quick_pip(ctx, found, stage)
    what = quick and what == "." and common_wheel(ctx, quick) or what
    return shell.join(
      quick or shell.join(program, shell.quoted(found.pip)),
      "install",
      where,
      params.installopts,
      pip_options(params),
      params.use_pip_requirement and "--requirement",
      what .. (params.use_pip_extras and ebb.quote("[" .. params.use_pip_extras .. "]") or "")
    )
  elseif shell.join(params.installopts) ~= "" or params.use_pip_requirement or params.use_pip_for_deps then
    ctx:fail(("%s passes options to pip, and %s has no pip"):format(ctx.name, found.program), "install pip for it")
  end
  ctx:warn(("%s has no pip, so %s is built by its own backend and unpacked by ebb"):format(found.program, ctx.name))
  local script = stage .. "/install_without_pip.py"
  ctx:write(script, INSTALL_WITHOUT_PIP)
  return shell.join(program, ebb.quote(script), what, ebb.quote(stage .. prefix))
end

--- Debian installs below local/ into dist-packages, and Red Hat into lib64.
---@param ctx Context
---@param found Python
---@param staged string
---@return string top
local function use_plain_layout(ctx, found, staged)
  local top = #ctx:glob("local/lib*/python*", staged) > 0 and staged .. "/local" or staged
  local site = top .. "/" .. found.site
  for _, folder in ipairs(ctx:glob("lib*/python*/*-packages", top)) do
    if folder ~= site then
      ctx:copy(folder, site)
      ctx:remove(folder)
    end
  end
  for _, pattern in ipairs({ "lib*/python*", "lib64" }) do
    for _, folder in ipairs(ctx:glob(pattern, top)) do
      if ctx:stat(folder) == "dir" and #ctx:list(folder) == 0 then
        ctx:remove(folder)
      end
    end
  end
  return top
end

--- With SOURCE_DATE_EPOCH, bytecode is tied to its source by a hash instead of a time. Files that do not compile, such
--- as templates, are no reason to fail.
---@param ctx Context
---@param found Python
---@param site string
---@param final_site string
local function compile(ctx, found, site, final_site)
  ctx:run({ found.program, "-m", "compileall", "-q", "-f", "-d", final_site, site }, {
    cwd = ctx.tmpdir,
    env = { SOURCE_DATE_EPOCH = ctx.env.SOURCE_DATE_EPOCH or "1", PYTHONHASHSEED = "0" },
    check = false,
  })
end

--- Takes out what depends on where and when the package was built.
---@param ctx Context
---@param found Python
---@param site string
---@param final_site string
local function make_reproducible(ctx, found, site, final_site)
  for _, file in ipairs(ctx:glob("*.dist-info/direct_url.json", site)) do
    ctx:remove(file)
    ctx:substitute(paths.parent(file) .. "/RECORD", [[^.*\.dist-info/direct_url\.json,.*\n]], "", { optional = true })
  end
  compile(ctx, found, site, final_site)
end

--- Scripts then run with the Python that is loaded, and a long prefix cannot overflow their first line.
---@param ctx Context
---@param top string
local function start_scripts_through_env(ctx, top)
  for _, file in ipairs(ctx:glob("bin/*", top)) do
    local kind, is_link = ctx:stat(file)
    local text = kind == "file" and not is_link and ctx:read(file) or ""
    local first_line = text:match("^#![^\n]*")
    if first_line and first_line:match("/python[%d.]*$") then
      ctx:write(file, "#!/usr/bin/env python" .. text:sub(#first_line + 1), { executable = true })
    end
  end
end

--- Removes another version of the same package from `site`, but for the files that `new_site` will replace.
---@param ctx Context
---@param metadata string  The name of the new version's metadata folder
---@param new_site string
---@param site string
local function remove_other_version(ctx, metadata, new_site, site)
  local name = python.canonical(metadata:match("^[^-]*"))
  for _, old in ipairs(ctx:glob("*.dist-info", site)) do
    if python.canonical(paths.name(old):match("^[^-]*")) == name then
      for file in (ctx:read(old .. "/RECORD") or ""):gmatch("([^,\r\n]+)[^\n]*") do
        local is_inside = file:sub(1, 1) ~= "/" and not file:find("..", 1, true)
        if is_inside and ctx:stat(site .. "/" .. file) == "file" and not ctx:stat(new_site .. "/" .. file) then
          ctx:remove(site .. "/" .. file)
        end
      end
      ctx:remove(old)
    end
  end
end

--- Metadata goes last, so that a build beside this one never finds a plugin whose code is not there yet.
---@param ctx Context
---@param top string
---@param site string
---@param prefix string
local function merge(ctx, top, site, prefix)
  local held = paths.parent(top) .. "/held-metadata"
  for _, folder in ipairs(ctx:glob("*.*-info", top .. "/" .. site)) do
    remove_other_version(ctx, paths.name(folder), top .. "/" .. site, prefix .. "/" .. site)
    ctx:move(folder, held .. "/" .. paths.name(folder))
  end
  ctx:copy(top, prefix)
  if ctx:stat(held) then
    ctx:copy(held, prefix .. "/" .. site)
  end
end

--- `setup.py` may write the folders that it installs to into the package, so it gets the real ones.
---@param ctx Context
---@param found Python
---@param prefix string
local function install_by_setup_py(ctx, found, prefix)
  local params, site = extension.params(ctx, pip.parameters), prefix .. "/" .. found.site
  local target, where = params.install_target or "install", { "--prefix=" .. prefix }
  -- A host's Python has a layout of its own, and would not find the eggs that setuptools makes without a root.
  if not found.from_module and target == "install" then
    where = { where[1], "--root=/", "--install-lib=" .. site, "--install-scripts=" .. prefix .. "/bin" }
    where[#where + 1] = "--install-data=" .. prefix
  end
  local command = shell.join(ebb.quote(found.program), "setup.py", target, shell.quoted(where))
  ctx:mkdir(site)
  local usual = ctx.env.PYTHONPATH
  shell.prepend_path(ctx, "PYTHONPATH", site)
  ctx:sh(shell.join(params.preinstallopts, command, target == "easy_install" and "--no-deps .", params.installopts))
  ctx.env.PYTHONPATH = usual
  python.check_identity(ctx, site)
  compile(ctx, found, site, site)
end

--- Installs a project or a wheel, with the recipe's `preinstallopts` and `installopts`.
---@param ctx Context
---@param what string  Shell text, such as `.`
---@param prefix? string  Default `ctx.installdir`
function pip.install(ctx, what, prefix)
  prefix = prefix or ctx.installdir
  local found = python.find(ctx)
  if extension.params(ctx, pip.parameters).use_pip == false then
    return install_by_setup_py(ctx, found, prefix)
  end
  local stage = ("%s/python-%s-%s"):format(ctx.tmpdir, ctx.kind, ctx.name:gsub("[^%w_.-]", "_") .. ctx.version)
  ctx:remove(stage)
  ctx:sh(shell.join(ctx.params.preinstallopts, install_command(ctx, found, what, prefix, stage)))
  if not ctx:stat(stage .. prefix) then
    return
  end
  local top = use_plain_layout(ctx, found, stage .. prefix)
  local site = top .. "/" .. found.site
  python.check_identity(ctx, site)
  if ctx:stat(site) then
    make_reproducible(ctx, found, site, prefix .. "/" .. found.site)
  end
  if found.from_module and paths.name(found.program) == "python" then
    start_scripts_through_env(ctx, top)
  end
  merge(ctx, top, found.site, prefix)
  ctx:remove(stage)
end

--- Installs into a new folder in the build folder, for tests.
---@param ctx Context
---@param what string
---@return string folder
---@return table<string, string> env  What lets Python find it
function pip.install_for_trial(ctx, what)
  local trial = paths.new_folder(ctx, "trial-install")
  pip.install(ctx, what, trial)
  return trial, python.environment_for(ctx, trial)
end

--- Installs nothing but the metadata that tells pip that the package is there.
---@param ctx Context
function pip.install_dummy(ctx)
  local folder = ("%s/%s-%s.dist-info"):format(python.find(ctx).site, ctx.name:gsub("%-", "_"), ctx.version)
  local metadata = ("Metadata-Version: 2.1\nName: %s\nVersion: %s\n"):format(ctx.name, ctx.version)
  ctx:write(("%s/%s/METADATA"):format(ctx.installdir, folder), metadata)
end

--- Everything that a bundle passes on to its packages.
---@type table<string, Parameter>
pip.shared_parameters = tables.merged(python.parameters, pip.parameters)

return pip
