local checks = require("lib.checks")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

local NUMBER = '#include <QtCore/QString>\nint main() { return QString::number(42) != "42"; }\n'

---@param ctx Context
---@return string
local function platform(ctx)
  local is_x86 = ctx.target.family == "x86_64"
  local names = { Intel = "linux-icc-64", LLVM = "linux-clang" }
  return ctx.params.platform or names[toolchain.family(ctx)] or is_x86 and "linux-g++-64" or "linux-g++"
end

---@type Easyblock
return {
  doc = "Builds the open-source edition of Qt 5.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    platform = { type = "string", doc = "Qt's name for the system and the compiler" },
    check_qtwebengine = { type = "boolean", default = false, doc = "Fail if QtWebEngine was not built" },
    disable_advanced_kernel_features = { type = "boolean", default = false, doc = "Also run on Linux before 3.17" },
  },
  -- These choose among their kernels by asking QtCore about the CPU.
  defaults = {
    prefix_opt = "-prefix ",
    cpu_dispatch = { "lib/libQt5Gui.so*", "lib/libQt5Multimedia.so*", "lib/libQt5WebEngineCore.so*" },
  },

  configure_options = function(ctx)
    local env, old_kernels = ctx.env, ctx.params.disable_advanced_kernel_features
    local is_open = not shell.mentions(ctx.params.configopts, "-platform ")
    return {
      "-opensource", "-confirm-license", "-release",
      old_kernels and "-no-feature-renameat2",
      old_kernels and "-no-feature-getentropy",
      is_open and "-platform",
      is_open and platform(ctx),
      QMAKE_CC = env.CC, QMAKE_CXX = env.CXX,
      ["QMAKE_CFLAGS+"] = env.CFLAGS, ["QMAKE_CXXFLAGS+"] = env.CXXFLAGS, ["QMAKE_LFLAGS+"] = env.LDFLAGS,
    }
  end,

  steps = {
    build = function(ctx, super)
      -- The build runs tools that it has just linked, and QtWebEngine's Ninja would take every core.
      shell.prepend_path(ctx, "LD_LIBRARY_PATH", ctx.srcdir .. "/qtdeclarative/lib")
      shell.prepend_path(ctx, "LD_LIBRARY_PATH", ctx.srcdir .. "/qtbase/lib")
      ctx.env.NINJAFLAGS = "-j" .. ctx.parallel
      super()
    end,
  },

  sanity = function(ctx)
    local engine = ctx.params.check_qtwebengine and ctx.target.family ~= "ppc64le"
    return {
      programs = { "moc", "qmake" },
      libraries = { "Qt5Core", engine and "Qt5WebEngine", engine and "Qt5WebEngineCore" },
      dirs = { "plugins" },
      commands = { checks.program("g++ -fPIC -x c++", "-lQt5Core", NUMBER) },
    }
  end,
}
