local checks = require("lib.checks")
local tables = require("lib.tables")

local AGREEMENT = "http://developer.amd.com/wordpress/media/files/AOCC_EULA.pdf"
-- Clang takes its language from the name that it was called by.
local WRAPPER = '#!/bin/bash\nexec -a "$0" %s %s "$@"\n'
local CXX = '#include <string>\nint main() { return std::stoi("42") != 42; }\n'
local FORTRAN = "if (sum([1, 2, 3]) /= 6) stop 1\nend\n"

---@param ctx Context
---@return string
local function clang_version(ctx)
  return ctx.params.clangversion or ctx:fail("the recipe has no clangversion", "give that of this AOCC's Clang")
end

--- The toolchain's GCC, and the folder of its start-up files and run-time library.
---@param ctx Context
---@return string root
---@return string own
local function find_gcc(ctx)
  local gcc = ctx.deps.GCCcore or ctx.deps.GCC or ctx:fail("AOCC needs a GCC", "use the toolchain GCCcore")
  local own = ctx:expect(ctx:glob("lib/gcc/x86_64-*/*/crtbegin.o", gcc.root)[1], gcc.root .. " holds no GCC for x86-64")
  return gcc.root, own and own:match("^(.*)/") or gcc.root .. "/lib/gcc/x86_64-pc-linux-gnu/" .. gcc.version
end

--- Makes each driver use that GCC's libraries and not the system's.
---@param ctx Context
local function name_gcc(ctx)
  local root, own = find_gcc(ctx)
  local bin, wrapped = ctx.installdir .. "/bin/", { "flang" }
  if ctx:version_is(">=5") then
    for _, name in ipairs({ "clang", "clang++", "clang-cpp" }) do
      ctx:write(bin .. name .. ".cfg", ("--gcc-install-dir=%s\n"):format(own))
    end
  else
    -- Before version 5 the others are links to this one, unless they were copied as files.
    local copies = not ctx.params.keepsymlinks and { "clang", "clang++", "clang-cpp", "flang" } or nil
    wrapped = tables.appended({ "clang-" .. clang_version(ctx):match("^%d*") }, copies)
  end
  for _, name in ipairs(wrapped) do
    local real = bin .. name .. ".orig"
    ctx:move(bin .. name, real)
    local script = WRAPPER:format(ebb.quote(real), ebb.quote("--gcc-toolchain=" .. root))
    ctx:write(bin .. name, script, { executable = true })
  end
end

---@type Easyblock
return {
  doc = "Installs AMD's compilers on the toolchain's GCC, once the licence agreement AOCC is accepted.",
  parent = "PackedBinary",
  revision = 1,
  parameters = { clangversion = { type = "string", doc = "The version of Clang that this AOCC is made from" } },
  -- Its maths library has kernels for each Zen.
  defaults = { cpu_dispatch = true },

  steps = {
    install = function(ctx, super)
      ctx:expect_eula(ctx.name, AGREEMENT)
      super()
      name_gcc(ctx)
    end,
  },

  sanity = function(ctx)
    local clang, root = clang_version(ctx), find_gcc(ctx)
    local resources = "lib/clang/" .. (ebb.compare_versions(clang, "16") >= 0 and clang:match("^%d+") or clang)
    local uses_gcc = " -v 2>&1 | grep '^Selected GCC installation' | grep -F " .. ebb.quote(root .. "/")
    return {
      programs = { "clang", "clang++", "flang", "lld", "llvm-config", "llvm-symbolizer" },
      libraries = { "clang", "omp" },
      files = { resources .. "/include/omp.h" },
      commands = {
        "clang" .. uses_gcc, "clang++" .. uses_gcc, "flang" .. uses_gcc,
        checks.program("clang++ -x c++", "", CXX),
        { shell = "cat > check.f90 && flang check.f90 -o check && ./check", stdin = FORTRAN },
      },
    }
  end,

  module = function(ctx, super)
    local symbolizer = ctx.installdir .. "/bin/llvm-symbolizer"
    return tables.extended(super(), { vars = { AOCChome = ctx.installdir, ASAN_SYMBOLIZER_PATH = symbolizer } })
  end,
}
