local blas = require("lib.blas")
local distutils = require("lib.python.distutils")
local ninja = require("lib.ninja")
local options = require("lib.options")
local paths = require("lib.paths")
local pip = require("lib.python.pip")
local python = require("lib.python")
local shell = require("lib.shell")
local suite = require("lib.python.suite")
local tables = require("lib.tables")

local SOLVE = "from scipy import integrate, linalg; assert abs(linalg.det([[2, 1], [1, 2]]) - 3) < 1e-9; "
  .. "assert abs(integrate.quad(abs, 0, 2)[0] - 2) < 1e-9"

--- From 1.9, Meson is run directly: upstream's recipes provide it, but not always its backend for pip.
---@param ctx Context
---@return boolean
local function uses_meson(ctx)
  return ctx:version_is(">=1.9") and not python.is_wheel(ctx)
end

---@param ctx Context
---@param stage string?  Where to put the files instead, each below its whole path
local function install_with_meson(ctx, stage)
  local command = "meson install --skip-subprojects --no-rebuild"
  local env = { DESTDIR = stage or false }
  ctx:sh(shell.join(ctx.params.preinstallopts, command, ctx.params.installopts), { env = env })
  local site = (stage or "") .. ctx.installdir .. "/" .. python.find(ctx).site
  ctx:copy(ctx.start_dir .. "/PKG-INFO", ("%s/scipy-%s.dist-info/METADATA"):format(site, ctx.version))
end

---@type Easyblock
return {
  doc = "Builds SciPy on the toolchain's BLAS, and runs its tests unless runtest is false.",
  parent = "PythonPackage",
  revision = 1,
  parameters = {
    enable_slow_tests = { type = "boolean", default = false, own = true, doc = "Also run the slow tests" },
    ignore_test_result = { type = "boolean", own = true, doc = "Only warn of failed tests; by default before 1.9" },
  },
  takes = { meson_options = true },

  environment = function(ctx)
    return ctx:version_is("<1.9") and distutils.environment(ctx) or {}
  end,

  meson_options = function(ctx)
    local site, library = ctx.installdir .. "/" .. python.find(ctx).site, (blas.of(ctx) or {}).name
    library = library == "mkl" and "mkl-dynamic-lp64-seq" or library
    local wanted = ctx.toolchain.options
    return {
      blas = library, lapack = library, ["python.platlibdir"] = site, ["python.purelibdir"] = site,
      buildtype = "plain", b_ndebug = true, libdir = "lib",
      optimization = wanted.noopt and 0 or wanted.lowopt and 1 or wanted.opt and 3 or 2,
    }
  end,

  steps = {
    configure = function(ctx)
      if uses_meson(ctx) then
        ctx.srcdir = paths.new_folder(ctx, "scipy-obj")
        ctx:write("python.ini", ("[binaries]\npython = '%s'\n"):format(python.find(ctx).program))
        local command = "meson setup --native-file python.ini --prefix " .. ebb.quote(ctx.installdir)
        local given = options.meson(ctx, ctx.params.configopts)
        ctx:sh(shell.join(ctx.params.preconfigopts, command, given, ebb.quote(ctx.start_dir --[[@as string]])))
      end
    end,

    build = function(ctx, super)
      local params = ctx.params
      if uses_meson(ctx) then
        ninja.parallel(ctx, params.prebuildopts, "ninja -v", params.buildopts)
      else
        distutils.build(ctx, super)
      end
    end,

    test = function(ctx, super)
      local params = ctx.params
      if uses_meson(ctx) and type(params.runtest) == "string" then
        -- EasyBuild passes over it too, so no recipe's command has ever been tried.
        ctx:warn("the command in runtest has no effect: from 1.9, SciPy's own tests run instead")
        params.runtest = true
      end
      if python.is_wheel(ctx) or not suite.is_due(ctx) then
        return super()
      end
      local trial, env
      if uses_meson(ctx) then
        local stage = paths.new_folder(ctx, "trial-install")
        install_with_meson(ctx, stage)
        trial, env = stage, python.environment_for(ctx, stage .. ctx.installdir)
      else
        trial, env = pip.install_for_trial(ctx, ".")
      end
      local is_forgiven = params.ignore_test_result or params.ignore_test_result == nil and not uses_meson(ctx)
      -- These tests download their data.
      params.testopts = shell.join(params.testopts, ebb.quote("--ignore-glob=/*/scipy/datasets/*"))
      suite.run(ctx, trial, env, params.enable_slow_tests and "full" or "fast", is_forgiven)
    end,

    install = function(ctx, super)
      return (uses_meson(ctx) and install_with_meson or super)(ctx)
    end,
  },

  owns = function(ctx, super)
    return uses_meson(ctx) and { ctx.installdir .. "/" .. python.find(ctx).site .. "/scipy" } or super()
  end,

  sanity = function(ctx, super)
    return tables.extended(super(), { always = { python.command(ctx, SOLVE) } })
  end,
}
