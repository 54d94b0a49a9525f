local checks = require("lib.checks")
local options = require("lib.options")
local tables = require("lib.tables")

---@type Easyblock
return {
  doc = "Installs Eigen's headers straight into include/, with its CMake and pkg-config files.",
  parent = "CMakeMake",
  revision = 1,
  steps = {
    configure = function(ctx, super)
      -- As a PATH, CMake would take the value to be relative to the build folder.
      options.add(ctx, "configopts", "-DINCLUDE_INSTALL_DIR:STRING=include")
      if not ctx.params.runtest then
        options.add(ctx, "configopts", "-DBUILD_TESTING=OFF")
      end
      super()
    end,
  },

  sanity = function()
    return {
      files = tables.appended(
        checks.each("include/Eigen/%s", { "Core", "Dense", "Eigenvalues", "Geometry", "Sparse" }),
        { "share/eigen3/cmake/Eigen3Config.cmake", "share/pkgconfig/eigen3.pc" }
      ),
      dirs = { "include/unsupported" },
      commands = {
        checks.program("g++ -x c++", "", [[
#include <Eigen/Core>
int main() { return (Eigen::Matrix2d::Ones() * Eigen::Matrix2d::Ones()).sum() != 8; }
]]),
      },
    }
  end,
}
