local checks = require("lib.checks")
local llvm = require("lib.llvm")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

--- The parts to build, each once: those that the compiler of the build makes, and those that the new Clang makes.
---@param ctx Context
---@return string[] projects
---@return string[] runtimes
local function parts(ctx)
  local params = ctx.params
  local projects = { clang = true, polly = params.use_polly, lld = params.build_lld, lldb = params.build_lldb }
  projects["clang-tools-extra"] = params.build_extra_clang_tools
  local runtimes = { ["compiler-rt"] = true, openmp = true, libcxx = params.libcxx }
  for set, names in pairs({ [projects] = params.llvm_projects, [runtimes] = params.llvm_runtimes }) do
    for _, name in ipairs(names) do
      set[name] = true
    end
  end
  runtimes.libcxxabi, runtimes.libunwind = runtimes.libcxx, runtimes.libunwind or projects.lld
  local function listed(set)
    local names = {}
    for name, is_wanted in ebb.sorted_pairs(set) do
      names[#names + 1] = is_wanted and name or nil
    end
    return names
  end
  if ctx:version_is("<14") then
    return listed(tables.merged(projects, runtimes)), {}
  end
  return listed(projects), listed(runtimes)
end

---@type Easyblock
return {
  doc = "Builds Clang 13 to 17 with its run times. EB_LLVM builds later versions.",
  parent = "CMakeMake",
  revision = 1,
  parameters = tables.merged(llvm.parameters, {
    build_extra_clang_tools = { type = "boolean", default = false, doc = "Also build clang-tidy and its kin" },
    libcxx = { type = "boolean", default = false, doc = "Also build libc++" },
    llvm_projects = { type = "list", default = {}, doc = "More projects, such as flang" },
    llvm_runtimes = { type = "list", default = {}, doc = "More run times, such as libunwind" },
  }),
  defaults = {
    assertions = true,
    enable_rtti = false,
    srcdir = "llvm",
    cpu_dispatch = { "lib/clang", "lib/libLLVMSupport.a" },
  },
  environment = llvm.environment,

  cmake_options = function(ctx)
    local projects, runtimes = parts(ctx)
    local gpus = ctx:has("CUDA") and toolchain.gpu_numbers(ctx) or nil
    local has_polly = table.concat(projects):find("polly") ~= nil
    return tables.merged(llvm.cmake_options(ctx), {
      LLVM_ENABLE_PROJECTS = projects,
      LLVM_ENABLE_RUNTIMES = runtimes,
      LLVM_ENABLE_EH = ctx.params.enable_rtti,
      LLVM_POLLY_LINK_INTO_TOOLS = has_polly,
      POLLY_ENABLE_GPGPU_CODEGEN = gpus and has_polly or nil,
      CLANG_OPENMP_NVPTX_DEFAULT_ARCH = gpus and "sm_" .. gpus[1],
      LIBOMPTARGET_NVPTX_COMPUTE_CAPABILITIES = gpus and table.concat(gpus, ","),
    })
  end,

  steps = {
    configure = function(ctx, super)
      -- Version 13 comes as one tarball for each part, and CMake wants those side by side under their bare names.
      for _, source in ipairs(ctx.sources[2] and ctx.sources or {}) do
        local name = source.filename:match("^([%a-]+)%-%d.*%.src%.")
        if name and name ~= "llvm-project" then
          ctx.srcdir = ctx.builddir .. "/llvm-project"
          ctx:move(source.dir or name, ctx.srcdir .. "/" .. name)
        end
      end
      llvm.repair_tests(ctx)
      if ctx.params.bootstrap then
        llvm.build_first_stage(ctx)
      end
      super()
    end,

    test = llvm.test,
    install = llvm.install,
  },

  sanity = function(ctx)
    return {
      programs = { "clang", "clang++", "llvm-ar", "llvm-config", "llvm-symbolizer", "opt" },
      headers = { "clang-c/Index.h", "llvm-c/Core.h" },
      libraries = { "clang", "omp", "omptarget", ctx:has("CUDA") and "omptarget.rtl.cuda" },
      commands = { checks.program("clang -fopenmp -x c", "", llvm.OPENMP) },
    }
  end,

  module = function(ctx, super)
    return tables.extended(llvm.module(ctx, super), { without = { "LIBRARY_PATH" } })
  end,
}
