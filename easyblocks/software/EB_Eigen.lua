local checks = require("lib.checks")

local PRODUCT = [[
#include <Eigen/Core>
int main() { return (Eigen::Matrix2d::Ones() * Eigen::Matrix2d::Ones()).sum() != 8; }
]]

---@type Easyblock
return {
  doc = "Installs Eigen's headers straight into include/, with its CMake and pkg-config files.",
  parent = "CMakeMake",
  revision = 1,

  cmake_options = function(ctx)
    -- As a PATH, CMake would take the folder to be relative to the build folder.
    return { "-DINCLUDE_INSTALL_DIR:STRING=include", not ctx.params.runtest and "-DBUILD_TESTING=OFF" }
  end,

  sanity = function()
    return {
      headers = { "Eigen/Core", "Eigen/Dense", "Eigen/Eigenvalues", "Eigen/Geometry", "Eigen/Sparse" },
      files = { "share/eigen3/cmake/Eigen3Config.cmake", "share/pkgconfig/eigen3.pc" },
      dirs = { "include/unsupported" },
      commands = { checks.program("g++ -x c++", "", PRODUCT) },
    }
  end,
}
