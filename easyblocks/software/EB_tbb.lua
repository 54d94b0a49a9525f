local checks = require("lib.checks")
local copying = require("lib.copying")
local make = require("lib.make")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local LOOP = [[
#include <tbb/parallel_for.h>
int main() {
  static int squares[100];
  tbb::parallel_for(0, 100, [](int i) { squares[i] = i * i; });
  return squares[99] != 9801;
}
]]

---@type Easyblock
return {
  doc = "Builds Threading Building Blocks 2020, whose makefile installs nothing. Later versions use CMakeMake.",
  revision = 1,

  steps = {
    build = function(ctx)
      local compiler = "compiler=" .. ebb.quote(toolchain.serial(ctx, "CC"))
      make.parallel(ctx, ctx.params.prebuildopts, "make", shell.join(compiler, ctx.params.buildopts))
    end,

    install = function(ctx)
      local built = ctx:expect(ctx:glob("build/*_release")[1], "make left no folder build/*_release", "see the log")
      copying.matches(ctx, { "build/*_release/lib*.so*" }, "lib")
      ctx:copy("include", ctx.installdir .. "/include")
      -- Some projects' searches for TBB expect the layout of its source tree.
      ctx:symlink("../lib", ctx.installdir .. "/build/" .. (built or "linux_release"):match("[^/]+$"))
      if ctx:has_direct("CMake") then
        local into = "-DINSTALL_DIR=" .. ctx.installdir .. "/lib/cmake/TBB"
        ctx:run({ "cmake", into, "-DSYSTEM_NAME=Linux", "-P", "tbb_config_installer.cmake" }, { cwd = "cmake" })
      end
    end,
  },

  sanity = function(ctx)
    return {
      libraries = { "tbb", "tbbmalloc" },
      files = { ctx:has_direct("CMake") and "lib/cmake/TBB/TBBConfig.cmake" },
      commands = { checks.program("g++ -x c++", "-ltbb", LOOP) },
    }
  end,

  module = function(ctx, super)
    return tables.extended(super(), { vars = { TBBROOT = ctx.installdir, TBB_ROOT = ctx.installdir } })
  end,
}
