-- What the easyblocks for LLVM and for Clang before 18 share: the stages, the tests and the module.

local cmake = require("lib.cmake")
local make = require("lib.make")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local BACKENDS = { x86_64 = "X86", aarch64 = "AArch64", ppc64le = "PowerPC", riscv64 = "RISCV" }
-- The first stage is only a compiler for the second.
local FIRST_STAGE = "-DLLVM_ENABLE_RUNTIMES= -DLLVM_TARGETS_TO_BUILD=host -DLLVM_INCLUDE_TESTS=OFF"
  .. " -DLLVM_ENABLE_ASSERTIONS=OFF -DLLVM_POLLY_LINK_INTO_TOOLS=OFF -DCLANG_DEFAULT_LINKER="
  .. " -DLLVM_ENABLE_PROJECTS=clang"
-- Tests that fail for what a cluster's node lacks or forbids, such as a GPU or time zones.
local UNRELIABLE = {
  "amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda", "std/time/time.zone/", "Flang :: Driver/missing-input.f90",
  "CodeGen/Hexagon/isel/pfalse-v4i1.ll", "failed_to_discover_tests_from_gtest",
}
-- Those that fail on one family of CPUs. Together they are more than recipes allow.
local UNRELIABLE_ON = {
  aarch64 = {
    "BOLT :: runtime/", "BOLT :: eh-frame-", "BOLT :: X86/dwarf5-", "AArch64/check-init-not-moved.s",
    "target_derefence_array_pointrs", "Host/./HostTests/",
  },
}
-- Lines in the source that get in the way of the tests: the file, a pattern and its replacement.
local TEST_REPAIRS = {
  -- These run before lit, and one failure would keep it from starting.
  { "clang/CMakeLists.txt", [[add_subdirectory\(bindings/python/tests\)]], "" },
  -- The file that this turns off is the one that names the toolchain's GCC.
  { "compiler-rt/test/lit.common.cfg.py", [[config.environment\["CLANG_NO_DEFAULT_CONFIG"\] = "1"]], "pass" },
  -- Under the old policy, a parallel make builds the run times several times at once.
  { "cmake/Modules/CMakePolicy.cmake", "CMP0114 OLD", "CMP0114 NEW" },
}
local NO_SANITIZER_TESTS = { "compiler-rt/test/CMakeLists.txt", [[^ *compiler_rt_test_runtime\(.*san.*$]], "" }

local llvm = {}

-- The folder below `lib` that holds the run times.
llvm.RUNTIMES = "*-unknown-linux-gnu"

---@type table<string, Parameter>
llvm.parameters = {
  assertions = { type = "boolean", default = false, doc = "Keep LLVM's own assertions" },
  bootstrap = { type = "boolean", default = true, doc = "Build a first Clang, and the install with that" },
  build_lld = { type = "boolean", default = false, doc = "Also build the linker" },
  build_lldb = { type = "boolean", default = false, doc = "Also build the debugger" },
  build_targets = { type = "list", default = {}, doc = "The back ends, or all; by default the CPU's and GPUs'" },
  enable_rtti = { type = "boolean", default = true, doc = "Compile with run-time type information" },
  python_bindings = { type = "boolean", default = false, doc = "Install Clang's Python package, and MLIR's" },
  use_polly = { type = "boolean", default = false, aliases = { "usepolly" }, doc = "Also build the loop optimiser" },
  skip_all_tests = { type = "boolean", default = false, doc = "Do not run the tests" },
  skip_sanitizer_tests = { type = "boolean", default = true, doc = "Leave out the tests of the sanitizers" },
  test_suite_ignore_patterns = { type = "list", default = {}, doc = "Tests whose names hold one of these may fail" },
  test_suite_max_failed = { type = "integer", default = 0, doc = "How many other tests may fail" },
  test_suite_timeout_single = { type = "integer", doc = "The seconds after which a test has failed" },
}

--- The folder of the run times, from the install.
---@param ctx Context
---@return string
function llvm.runtime_folder(ctx)
  return "lib/" .. llvm.RUNTIMES:gsub("%*", (ctx.target.family:gsub("^ppc", "powerpc")))
end

--- The back ends that the recipe names, or else the CPU's and these.
---@param ctx Context
---@param gpus (string|false)[]
---@return string[]
function llvm.back_ends(ctx, gpus)
  local named = ctx.params.build_targets
  return #named > 0 and named or tables.extended({ BACKENDS[ctx.target.family] }, gpus)
end

--- The options that do not depend on which projects are built.
---@param ctx Context
---@return table
function llvm.cmake_options(ctx)
  local params, gcc = ctx.params, ctx:root("GCCcore")
  local timeout, ffi = params.test_suite_timeout_single, ctx:has_direct("libffi")
  return {
    LLVM_TARGETS_TO_BUILD = llvm.back_ends(ctx, { ctx:has("CUDA") and "NVPTX" }),
    LLVM_ENABLE_ASSERTIONS = params.assertions,
    LLVM_ENABLE_RTTI = params.enable_rtti,
    LLVM_INSTALL_UTILS = true,
    LLVM_INCLUDE_BENCHMARKS = false,
    LLVM_INCLUDE_GO_TESTS = ctx:version_is("<16") and "OFF" or nil,
    LLVM_LIT_ARGS = shell.join("-sv -j" .. ctx.parallel, timeout and "--timeout " .. timeout),
    LLVM_ENABLE_FFI = ffi,
    FFI_INCLUDE_DIR = ffi and ctx:root("libffi", "include") or nil,
    FFI_LIBRARY_DIR = ffi and ctx:root("libffi", "lib64") or nil,
    LLVM_ENABLE_LIBXML2 = ctx:has_direct("libxml2"),
    LLVM_ENABLE_ZLIB = ctx:has("zlib"),
    LLVM_ENABLE_ZSTD = ctx:has_direct("zstd"),
    LLVM_ENABLE_Z3_SOLVER = ctx:has("Z3"),
    LLVM_Z3_INSTALL_DIR = ctx:root("Z3"),
    LLDB_ENABLE_SWIG = ctx:has("SWIG"),
    LIBOMP_USE_HWLOC = ctx:has("hwloc") or nil,
    LIBOMP_HWLOC_INSTALL_DIR = ctx:root("hwloc"),
    GCC_INSTALL_PREFIX = ctx:version_is("<19") and gcc or nil,
  }
end

--- The dependencies' libraries, also where their modules set no LD_LIBRARY_PATH.
---@param ctx Context
---@return string
local function library_path(ctx)
  local is_filtered = tables.has(ctx.settings.filter_env_vars, "LD_LIBRARY_PATH")
  return not is_filtered and ctx.env.LD_LIBRARY_PATH or ctx.env.LIBRARY_PATH or ""
end

--- The `environment`. What a new Clang links passes no wrapper, so it gets its RPATH from these flags.
---@param ctx Context
---@return table
function llvm.environment(ctx)
  local flags, lib = { ctx.env.LDFLAGS or "", "-Wl,--disable-new-dtags" }, ctx.installdir .. "/lib"
  local runtimes = ctx.installdir .. "/" .. llvm.runtime_folder(ctx)
  for folder in table.concat({ lib, runtimes, library_path(ctx) }, ":"):gmatch("[^:]+") do
    flags[#flags + 1] = not folder:find("/stubs%f[/\0]") and "-Wl,-rpath," .. folder or nil
  end
  return { LDFLAGS = ctx.settings.rpath and flags or nil, CUDA_NVCC_EXECUTABLE = not ctx:has("CUDA") and "IGNORE" }
end

--- The option that makes Clang use the toolchain's GCC. Before version 19, that is built in.
---@param ctx Context
---@return string?
function llvm.gcc_option(ctx)
  local gcc = ctx:version_is(">=19") and ctx:root("GCCcore")
  local own = gcc and ctx:glob("lib/gcc/" .. ctx.target.family:sub(1, 1) .. "*/*", gcc)[1]
  own = own or gcc and ctx.rehearsal and gcc .. "/lib/gcc/TRIPLE/VERSION"
  return own and "--gcc-install-dir=" .. own or nil
end

--- From version 19, only a file beside Clang can tell it to use the toolchain's GCC rather than the system's.
---@param ctx Context
---@param top string  An install, or a folder that CMake builds in
function llvm.name_gcc(ctx, top)
  local option = llvm.gcc_option(ctx)
  for _, name in ipairs(option and { "clang", "clang++", "flang" } or {}) do
    ctx:write(("%s/bin/%s.cfg"):format(top, name), ("%s\n-L%s\n"):format(option, ctx:root("GCCcore", "lib64")))
  end
end

--- Readies the source for the tests of Clang and of the run times.
---@param ctx Context
function llvm.repair_tests(ctx)
  local repairs = tables.appended(TEST_REPAIRS, { ctx.params.skip_sanitizer_tests and NO_SANITIZER_TESTS or nil })
  for _, repair in ipairs(ctx.params.skip_all_tests and {} or repairs) do
    if ctx:stat(repair[1]) then
      ctx:substitute(repair[1], repair[2], repair[3], { optional = true })
    end
  end
end

--- Builds a plain Clang with the toolchain, and makes it the compiler of the build that follows.
---@param ctx Context
function llvm.build_first_stage(ctx)
  local params, folder = ctx.params, paths.new_folder(ctx, "first-stage")
  local given = options.cmake(ctx, shell.join(params.configopts, FIRST_STAGE), cmake.defaults(ctx))
  ctx:sh(shell.join(params.preconfigopts, "cmake", given, ebb.quote(ctx.srcdir .. "/llvm")), { cwd = folder })
  llvm.name_gcc(ctx, folder)
  make.parallel(ctx, params.prebuildopts, "make clang", nil, { cwd = folder })
  local old = toolchain.cpu_flags(ctx):gsub("%p", "%%%0")
  ctx.env.CC, ctx.env.CXX = folder .. "/bin/clang", folder .. "/bin/clang++"
  shell.prepend_path(ctx, "PATH", folder .. "/bin")
  for _, name in ipairs(old ~= "" and not ctx.rehearsal and { "CFLAGS", "CXXFLAGS" } or {}) do
    ctx.env[name] = (ctx.env[name] or ""):gsub(old, toolchain.cpu_flags(ctx, "clang"))
  end
end

--- The `test` step.
---@param ctx Context
function llvm.test(ctx)
  local params, failed = ctx.params, {}
  if params.skip_all_tests then
    return
  end
  -- What the tests compile has no RPATH, and needs the toolchain's libstdc++.
  if ctx:has("GCCcore") and tables.has(ctx.settings.filter_env_vars, "LD_LIBRARY_PATH") then
    shell.prepend_path(ctx, "LD_LIBRARY_PATH", ctx:root("GCCcore", "lib64") --[[@as string]])
  end
  for _, folder in ipairs(ctx:glob("lib/" .. llvm.RUNTIMES)) do
    shell.prepend_path(ctx, "LD_LIBRARY_PATH", folder)
  end
  -- Flang's tests look for OpenMP's library beside LLVM's own.
  local openmp = ctx.srcdir .. "/runtimes/runtimes-bins/openmp/runtime/src/libomp.so"
  if ctx:stat(openmp) and not ctx:stat("lib/libomp.so") then
    ctx:symlink(openmp, ctx.srcdir .. "/lib/libomp.so")
  end
  local may_trace = (tonumber(ctx:read("/proc/sys/kernel/yama/ptrace_scope") or "") or 0) < 2
  local skipped = table.concat(tables.items({
    params.skip_sanitizer_tests and "Sanitizer|UBSan|libFuzzer|MemProf|cfi-|libarcher", not may_trace and "^lldb-",
  }), "|")
  local how = { check = false, env = { LIT_FILTER_OUT = skipped ~= "" and skipped, SOURCE_DATE_EPOCH = false } }
  local output = make.parallel(ctx, params.pretestopts, "make check-all", params.testopts, how).output
  ctx:expect(ebb.match(output, [[(?m)^ +Passed *: +\d]]), "LLVM's tests printed no summary", "see the log")
  local allowed = tables.appended(UNRELIABLE, UNRELIABLE_ON[ctx.target.family], params.test_suite_ignore_patterns)
  for kind, list in output:gmatch("\n([%a ]+) Tests %(%d+%):(.-)\n\n") do
    for name in (ebb.match(kind, "^(Failed|Timed Out)$") and list or ""):gmatch("\n  ([^\n]+)") do
      local is_allowed = false
      for _, text in ipairs(allowed) do
        is_allowed = is_allowed or name:find(text, 1, true) ~= nil
      end
      failed[#failed + 1] = not is_allowed and name or nil
    end
  end
  if #failed > params.test_suite_max_failed then
    local message = "%d of LLVM's tests failed, and test_suite_max_failed is %d; the first is %s"
    ctx:fail(message:format(#failed, params.test_suite_max_failed, failed[1]))
  end
end

--- The `install` step.
---@param ctx Context
---@param super fun()
function llvm.install(ctx, super)
  super()
  if ctx.params.python_bindings then
    ctx:copy(ctx.state.source_dir .. "/clang/bindings/python", ctx.installdir .. "/lib/python")
  end
  if ctx.params.python_bindings and ctx:stat(ctx.installdir .. "/include/mlir") then
    ctx:copy(ctx.state.source_dir .. "/mlir/python", ctx.installdir .. "/lib/python")
  end
end

--- The `module`. Clang finds its own headers, and other compilers must not. In a bundle, they lie among other parts'.
---@param ctx Context
---@param super fun(): Module
---@return Module
function llvm.module(ctx, super)
  return tables.extended(super(), {
    without = { ctx.kind == "main" and "CPATH" },
    paths = {
      LD_LIBRARY_PATH = { "lib/" .. llvm.RUNTIMES },
      PYTHONPATH = ctx.params.python_bindings and { "lib/python" } or nil,
    },
    vars = { ASAN_SYMBOLIZER_PATH = ctx.installdir .. "/bin/llvm-symbolizer" },
  })
end

llvm.OPENMP = "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"

return llvm
