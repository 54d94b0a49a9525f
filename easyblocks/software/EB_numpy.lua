local blas = require("lib.blas")
local distutils = require("lib.python.distutils")
local pip = require("lib.python.pip")
local python = require("lib.python")
local shell = require("lib.shell")
local suite = require("lib.python.suite")
local tables = require("lib.tables")

local INVERSE = "import numpy as n; m = n.eye(99) + 1; assert n.allclose(m.dot(n.linalg.inv(m)), n.eye(99))"

--- From 1.26, pip hands these to Meson.
---@param ctx Context
---@param library Blas?
local function add_meson_settings(ctx, library)
  local words, choice = {}, ctx:version_is(">=2") and "-order=" or "="
  for _, setting in ipairs(tables.items({
    library and "setup-args=-Dallow-noblas=false",
    library and "setup-args=-Dblas" .. choice .. library.name,
    library and "setup-args=-Dlapack" .. choice .. library.name,
    "setup-args=-Dcpu-baseline=detect",
    -- Only a tree for a whole level, such as x86_64_v2, is likely to meet newer CPUs.
    not ctx.target.name:find("^" .. ctx.target.family) and "setup-args=-Dcpu-dispatch=none",
    "compile-args=-j" .. ctx.parallel,
    -- The trial install and the real one then share one build. The backend inside early 1.26 lacks the newer spelling.
    "builddir=" .. ctx.builddir .. "/numpy-obj",
  })) do
    words[#words + 1] = "--config-settings=" .. setting
  end
  ctx.params.installopts = shell.join(shell.quoted(words), ctx.params.installopts)
end

--- Before 1.26. The file is installed too, and SciPy's build then reads it.
---@param ctx Context
---@param library Blas
local function write_site_cfg(ctx, library)
  local section, name = distutils.blas_section(ctx), library.name == "mkl" and "mkl_rt" or library.name
  local text = "[%s]\nlibraries = %s\nlibrary_dirs = %s\ninclude_dirs = %s\n"
  ctx:write("site.cfg", text:format(section, name, ctx.env.BLAS_LIB_DIR, ctx.env.BLAS_INC_DIR))
end

---@type Easyblock
return {
  doc = "Builds NumPy for the target on the toolchain's BLAS, and runs its tests unless runtest is false.",
  parent = "PythonPackage",
  revision = 2,
  parameters = {
    ignore_test_result = { type = "boolean", default = false, own = true, doc = "Only warn of failed tests" },
  },

  environment = function(ctx)
    -- With -fno-math-errno its probe links without libm, and it then uses less exact functions of its own.
    return ctx:version_is("<1.26") and tables.merged(distutils.environment(ctx), { MATHLIB = "m" }) or {}
  end,

  steps = {
    configure = function(ctx)
      local library = blas.of(ctx)
      if python.is_wheel(ctx) then
        return
      elseif ctx:version_is(">=1.26") then
        add_meson_settings(ctx, library)
      elseif library then
        write_site_cfg(ctx, library)
      end
    end,

    build = function(ctx, super)
      return (ctx:version_is("<1.26") and distutils.build or super)(ctx, super)
    end,

    test = function(ctx, super)
      if python.is_wheel(ctx) or not suite.is_due(ctx) then
        return super()
      end
      local trial, env = pip.install_for_trial(ctx, ".")
      suite.run(ctx, trial, env, "fast", ctx.params.ignore_test_result)
    end,
  },

  sanity = function(ctx, super)
    local library = not python.is_wheel(ctx) and blas.of(ctx)
    local configuration = shell.quoted(python.command(ctx, "import numpy; numpy.show_config()"))
    local uses_blas = library and configuration .. " | grep -i " .. library.name
    return tables.extended(super(), { always = { python.command(ctx, INVERSE), uses_blas } })
  end,

  module = function(_, super)
    local core = "lib/python*/site-packages/numpy/core/"
    return tables.extended(super(), { paths = { CPATH = { core .. "include" }, LIBRARY_PATH = { core .. "lib" } } })
  end,
}
