local checks = require("lib.checks")
local llvm = require("lib.llvm")
local paths = require("lib.paths")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local ANSWER = { shell = "llvm-as | lli; test $? = 42", stdin = "define i32 @main() { ret i32 42 }\n" }

---@param ctx Context
---@return boolean
local function offloads(ctx)
  return not ctx.params.minimal and ctx.params.build_openmp and ctx.params.build_openmp_offload
end

--- Without CUDA, one install serves all of a site's GPUs, so it offloads to those of both makers.
---@param ctx Context
---@return string[]
local function back_ends(ctx)
  local has_cuda = ctx:has("CUDA")
  return llvm.back_ends(ctx, { (has_cuda or offloads(ctx)) and "NVPTX", offloads(ctx) and not has_cuda and "AMDGPU" })
end

--- The plugins open a GPU's driver when they run, whether or not the build host has one.
---@param ctx Context
---@return table
local function offloading(ctx)
  local chosen = table.concat(back_ends(ctx), ";")
  local cuda, amd = ebb.match(chosen, "NVPTX|all") and "cuda", ebb.match(chosen, "AMDGPU|all") and "amdgpu"
  local is_separate = ctx:version_is(">=19")
  return not offloads(ctx) and {} or {
    LIBOMPTARGET_PLUGINS_TO_BUILD = is_separate and { "host", cuda, amd } or nil,
    LIBOMPTARGET_DLOPEN_PLUGINS = is_separate and { cuda, amd } or nil,
    LIBOMPTARGET_FORCE_DLOPEN_LIBCUDA = not is_separate and cuda and true or nil,
    LIBOMPTARGET_FORCE_DLOPEN_LIBHSA = not is_separate and amd and true or nil,
    LIBOMPTARGET_OMPT_SUPPORT = ctx.params.build_openmp_tools,
    LIBOMPTARGET_DEVICE_ARCHITECTURES = ctx:version_is("<20") and ctx:has("CUDA")
      and "sm_" .. table.concat(toolchain.gpu_numbers(ctx), ";sm_") or nil,
  }
end

---@param ctx Context
---@return table
local function projects(ctx)
  local params = ctx.params
  local offload, runtimes = offloads(ctx), params.build_runtimes
  local gcc, python = llvm.gcc_option(ctx), ctx:root("Python", "bin/python")
  return params.minimal and {} or {
    LLVM_ENABLE_PROJECTS = {
      "mlir", "clang", "flang", params.use_polly and "polly", params.build_clang_extras and "clang-tools-extra",
      params.build_lld and "lld", params.build_lldb and "lldb", params.build_bolt and "bolt",
    },
    LLVM_ENABLE_RUNTIMES = {
      runtimes and "compiler-rt;libunwind;libcxx;libcxxabi", params.build_openmp and "openmp",
      offload and ctx:version_is(">=19") and "offload",
    },
    LLVM_POLLY_LINK_INTO_TOOLS = params.use_polly,
    CLANG_DEFAULT_LINKER = params.build_lld and "lld" or nil,
    FLANG_DEFAULT_LINKER = params.build_lld and "lld" or nil,
    -- These flags replace the toolchain's, which would also reach the code for GPUs.
    RUNTIMES_CMAKE_ARGS = {
      gcc and "-DCMAKE_C_FLAGS=" .. gcc, gcc and "-DCMAKE_CXX_FLAGS=" .. gcc,
      python and "-DPYTHON_EXECUTABLE=" .. python, python and "-DPython_EXECUTABLE=" .. python,
      python and "-DPython3_EXECUTABLE=" .. python,
    },
    LIBCXX_INCLUDE_BENCHMARKS = false,
    LIBOMP_INSTALL_ALIASES = params.build_openmp_library_aliases,
    LIBOMP_OMPD_GDB_SUPPORT = false,
    LIBOMP_OMPT_SUPPORT = params.build_openmp_tools,
    OPENMP_ENABLE_OMPT_TOOLS = params.build_openmp_tools,
    OPENMP_ENABLE_LIBOMPTARGET = offload,
    OPENMP_TEST_ENABLE_TSAN = params.skip_sanitizer_tests and ctx:version_is(">=20") and "OFF" or nil,
  }
end

--- Lets `--target=x86_64-pc-linux-gnu`, which is GCC's name for the machine, find the run times too.
---@param ctx Context
local function link_triples(ctx)
  for _, parent in ipairs({ "include/", "lib/", "lib/clang/*/lib/" }) do
    for _, folder in ipairs(ctx:glob(parent .. "x86_64-unknown-linux-gnu", ctx.installdir)) do
      for _, name in ipairs({ "x86_64-pc-linux", "x86_64-pc-linux-gnu" }) do
        ctx:symlink(paths.name(folder), paths.parent(folder) .. "/" .. name)
      end
    end
  end
end

---@type Easyblock
return {
  doc = "Builds LLVM's libraries and tools, and unless it is minimal Clang, Flang, MLIR and their run times.",
  parent = "CMakeMake",
  revision = 2,
  parameters = tables.merged(llvm.parameters, {
    minimal = { type = "boolean", default = false, doc = "Build LLVM alone, with the toolchain's compiler" },
    full_llvm = { type = "boolean", default = false, doc = "True, for an LLVM that needs no GCC, is refused" },
    build_bolt = { type = "boolean", default = false, doc = "Also build the binary optimiser" },
    build_clang_extras = { type = "boolean", default = false, doc = "Also build clangd, clang-tidy and their kin" },
    build_runtimes = { type = "boolean", default = false, doc = "Also build compiler-rt, libunwind and libc++" },
    build_openmp = { type = "boolean", default = true, doc = "Also build the OpenMP run time" },
    build_openmp_library_aliases = { type = "boolean", default = false, doc = "Give it GCC's and Intel's names too" },
    build_openmp_offload = { type = "boolean", default = true, doc = "With offloading to GPUs" },
    build_openmp_tools = { type = "boolean", default = true, doc = "With its interface for tools" },
  }),
  -- Its run times and its hash function choose their kernels when they run.
  defaults = { srcdir = "llvm", cpu_dispatch = { "lib/clang", "lib/libLLVMSupport.a" } },
  environment = llvm.environment,

  cmake_options = function(ctx)
    local is_shared = ctx.state.is_shared
    return tables.merged(llvm.cmake_options(ctx), projects(ctx), offloading(ctx), {
      LLVM_TARGETS_TO_BUILD = back_ends(ctx),
      CMAKE_POSITION_INDEPENDENT_CODE = true,
      LLVM_BUILD_LLVM_DYLIB = is_shared, LLVM_LINK_LLVM_DYLIB = is_shared,
      LIBCXX_ENABLE_SHARED = is_shared, LIBCXXABI_ENABLE_SHARED = is_shared, LIBUNWIND_ENABLE_SHARED = is_shared,
      -- Otherwise -stdlib=libc++ would not link, since only the shared libc++ names its ABI library.
      LIBCXX_ENABLE_STATIC_ABI_LIBRARY = not is_shared or nil,
      LIBCXX_ENABLE_ABI_LINKER_SCRIPT = not is_shared and "OFF" or nil,
    })
  end,

  steps = {
    configure = function(ctx, super)
      if ctx.params.full_llvm then
        ctx:fail("ebb builds no LLVM that is independent of GCC", "unset full_llvm")
      end
      -- Here that means one large library. CMake's switch would make a small one of each part.
      ctx.state.is_shared, ctx.params.build_shared_libs = ctx.params.build_shared_libs or false, false
      if not ctx.params.minimal then
        -- Flang compiles a part of its run time, and refuses gfortran's flags.
        ctx.env.FFLAGS = nil
        llvm.repair_tests(ctx)
        if ctx.params.bootstrap then
          llvm.build_first_stage(ctx)
        end
      end
      super()
      ctx.params.build_shared_libs = ctx.state.is_shared
      if not ctx.params.minimal then
        llvm.name_gcc(ctx, ctx.srcdir)
      end
    end,

    test = llvm.test,

    install = function(ctx, super)
      llvm.install(ctx, super)
      if not ctx.params.minimal then
        llvm.name_gcc(ctx, ctx.installdir)
        link_triples(ctx)
      end
    end,
  },

  sanity = function(ctx)
    local params, has_clang, gcc = ctx.params, not ctx.params.minimal, ctx:root("GCCcore")
    local runtimes = llvm.runtime_folder(ctx)
    return {
      programs = {
        "llc", "llvm-ar", "llvm-config", "opt", has_clang and "clang", has_clang and "mlir-opt",
        has_clang and params.build_lld and "ld.lld", has_clang and params.build_lldb and "lldb",
        has_clang and params.build_clang_extras and "clangd", has_clang and params.build_bolt and "llvm-bolt",
      },
      libraries = { params.build_shared_libs and "LLVM", has_clang and "clang" },
      -- CMake leaves out a run time whose needs are not met, and goes on.
      files = {
        has_clang and { "bin/flang", "bin/flang-new" },
        has_clang and params.build_runtimes and runtimes .. "/libc++.a",
        offloads(ctx) and { runtimes .. "/libomptarget.so", "lib/libomptarget.so" },
      },
      dirs = { "include/llvm", "lib/cmake/llvm" },
      commands = {
        ANSWER, has_clang and params.build_openmp and checks.program("clang -fopenmp -x c", "", llvm.OPENMP),
        has_clang and gcc and "clang -v 2>&1 | grep -F " .. ebb.quote("Selected GCC installation: " .. gcc),
      },
    }
  end,

  module = function(ctx, super)
    return tables.extended(llvm.module(ctx, super), { paths = { LIBRARY_PATH = { "lib/" .. llvm.RUNTIMES } } })
  end,
}
