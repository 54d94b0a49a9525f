local checks = require("lib.checks")
local intel = require("lib.intel")
local tables = require("lib.tables")

local C = "#include <errno.h>\n#include <math.h>\nint main(int count, char **_) { return cbrt(8. * count) != 2; }\n"
local CXX = '#include <string>\nint main() { return std::stoi("42") != 42; }\n'
local FORTRAN = "if (sum([1, 2, 3]) /= 6) error stop\nend\n"

---@param ctx Context
---@return string
local function top(ctx)
  return intel.folder(ctx, "compiler") .. (ctx:version_is("<2024") and "/linux" or "")
end

--- Debian keeps some system headers in a folder named after the machine, and icc does not look there.
---@param ctx Context
---@return string[]?
local function headers_for_icc(ctx)
  local machine = ctx:version_is("<2024") and ctx:probe({ "gcc", "-print-multiarch" }) or ""
  local folder = ctx.settings.sysroot .. "/usr/include/" .. machine
  return machine ~= "" and ctx:stat(folder) and { folder } or nil
end

--- icx and icpx look for GCC's libraries beside the first `gcc` on PATH, which in a build is ebb's wrapper.
---@param ctx Context
local function name_gcc(ctx)
  local gcc = ctx:root("GCCcore")
  for _, name in ipairs(gcc and { "icx", "icpx" } or {}) do
    local file = ("%s/%s/bin/%s.cfg"):format(ctx.installdir, top(ctx), name)
    ctx:write(file, ('\n"--gcc-toolchain=%s"\n'):format(gcc), { append = true })
  end
end

---@type Easyblock
return {
  doc = "Installs Intel's compilers for C, C++, SYCL (DPC++) and Fortran, from one installer or several.",
  parent = "IntelBase",
  revision = 1,
  defaults = { requires_runtime_license = false },

  steps = {
    install = function(ctx, super)
      super()
      name_gcc(ctx)
    end,
  },

  sanity = function(ctx)
    local has_icc, has_ifort = ctx:version_is("<2024"), ctx:version_is("<2025")
    return {
      files = intel.below(top(ctx), {
        "bin/dpcpp", "bin/icpx", "bin/icx", "bin/ifx", "lib/libsycl.so",
        has_icc and "bin/intel64/icc", has_icc and "bin/intel64/icpc",
        has_ifort and (has_icc and "bin/intel64/ifort" or "bin/ifort"),
      }),
      commands = {
        checks.program("icx -x c", "", C),
        checks.program("icpx -x c++", "", CXX),
        { shell = "cat > check.f90 && ifx check.f90 -o check && ./check", stdin = FORTRAN },
        "dpcpp --version",
        has_icc and "icc --version && icpc --version",
        has_ifort and "ifort --version",
      },
    }
  end,

  module = function(ctx, super)
    local folder, tbb = top(ctx), intel.folder(ctx, "tbb")
    local libraries = tables.appended(
      -- From 2025, SYCL's run time loads these two.
      ctx:version_is(">=2025") and { "tcm/latest/lib", "umf/latest/lib" } or nil,
      intel.below(folder, { "lib", "lib/x64", "compiler/lib/intel64_lin" }),
      { tbb .. "/lib/intel64/gcc4.8" }
    )
    return tables.extended(super(), {
      paths = {
        PATH = intel.below(folder, { "bin", "bin/intel64" }),
        LD_LIBRARY_PATH = libraries,
        LIBRARY_PATH = libraries,
        CPATH = { tbb .. "/include" },
        MANPATH = intel.below(intel.folder(ctx, "compiler"), { "documentation/en/man/common", "share/man" }),
        OCL_ICD_FILENAMES = intel.below(folder, { "lib/x64/libintelocl.so", "lib/libintelocl.so" }),
        TBBROOT = { tbb },
      },
      appended = { CPATH = headers_for_icc(ctx) },
    })
  end,
}
