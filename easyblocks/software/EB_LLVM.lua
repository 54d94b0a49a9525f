local checks = require("lib.checks")
local llvm = require("lib.llvm")
local paths = require("lib.paths")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local ANSWER = { shell = "llvm-as | lli; test $? = 42", stdin = "define i32 @main() { ret i32 42 }\n" }

---@param ctx Context
---@return table
local function projects(ctx)
  local params = ctx.params
  local offload, runtimes = params.build_openmp and params.build_openmp_offload, params.build_runtimes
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
    -- These flags replace the toolchain's, which would also reach the code for GPUs.
    RUNTIMES_CMAKE_ARGS = {
      gcc and "-DCMAKE_C_FLAGS=" .. gcc, gcc and "-DCMAKE_CXX_FLAGS=" .. gcc,
      python and "-DPython3_EXECUTABLE=" .. python,
    },
    LIBCXX_INCLUDE_BENCHMARKS = false,
    LIBOMP_INSTALL_ALIASES = params.build_openmp_library_aliases,
    LIBOMP_OMPD_GDB_SUPPORT = false,
    LIBOMP_OMPT_SUPPORT = params.build_openmp_tools,
    OPENMP_ENABLE_OMPT_TOOLS = params.build_openmp_tools,
    OPENMP_ENABLE_LIBOMPTARGET = offload,
    LIBOMPTARGET_DEVICE_ARCHITECTURES = offload and ctx:version_is("<20") and ctx:has("CUDA")
      and "sm_" .. table.concat(toolchain.gpu_numbers(ctx), ";sm_") or nil,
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
  revision = 1,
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
    return tables.merged(llvm.cmake_options(ctx), projects(ctx), {
      LLVM_BUILD_LLVM_DYLIB = is_shared, LLVM_LINK_LLVM_DYLIB = is_shared,
      LIBCXX_ENABLE_SHARED = is_shared, LIBCXXABI_ENABLE_SHARED = is_shared, LIBUNWIND_ENABLE_SHARED = is_shared,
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
    local params, has_clang = ctx.params, not ctx.params.minimal
    return {
      programs = {
        "llc", "llvm-ar", "llvm-config", "opt", has_clang and "clang", has_clang and "mlir-opt",
        has_clang and params.build_lld and "ld.lld", has_clang and params.build_lldb and "lldb",
      },
      libraries = { params.build_shared_libs and "LLVM", has_clang and "clang" },
      files = { has_clang and { "bin/flang", "bin/flang-new" } },
      dirs = { "include/llvm", "lib/cmake/llvm" },
      commands = {
        ANSWER, has_clang and params.build_openmp and checks.program("clang -fopenmp -x c", "", llvm.OPENMP),
      },
    }
  end,

  module = function(ctx, super)
    return tables.extended(llvm.module(ctx, super), { paths = { LIBRARY_PATH = { "lib/" .. llvm.RUNTIMES } } })
  end,
}
