local blas = require("lib.blas")
local checks = require("lib.checks")

local INVERSE = [[
#include <armadillo>
int main() {
  arma::mat m = arma::eye(9, 9) + 1;
  return !arma::approx_equal(m * arma::inv(m), arma::eye(9, 9), "absdiff", 1e-9);
}
]]

---@type Easyblock
return {
  doc = "Builds Armadillo on the toolchain's BLAS and LAPACK.",
  parent = "CMakeMake",
  revision = 1,

  cmake_options = function(ctx)
    return { ["BLAS_LIBRARY:STRING"] = blas.flags(ctx, "BLAS"), ["LAPACK_LIBRARY:STRING"] = blas.flags(ctx, "LAPACK") }
  end,

  sanity = function()
    return {
      headers = { "armadillo" },
      libraries = { "armadillo" },
      commands = { checks.program("g++ -x c++", "-larmadillo", INVERSE) },
    }
  end,
}
