local bazel = require("lib.bazel")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

--- The options of jax's build script for a CUDA among the dependencies, and then Bazel's.
---@param ctx Context
---@return table
---@return table
local function cuda_options(ctx)
  local cudnn = ctx.deps.cuDNN or ctx:fail("jaxlib with CUDA needs cuDNN", "add cuDNN to dependencies")
  local cuda_version, cudnn_version = ctx.deps.CUDA.version:match("^%d+%.%d+"), cudnn.version:match("^%d+%.%d+%.%d+")
  local is_old, nccl, gpus = ctx:version_is("<0.4.34"), ctx:root("NCCL"), toolchain.gpu_numbers(ctx)
  local is_between = not is_old and ctx:version_is("<0.10")
  local clang = ctx:root("Clang", "bin/clang++") or ctx:root("LLVM", "bin/clang++")
  return {
    "--cuda_compute_capabilities=" .. table.concat(toolchain.gpus(ctx), ","),
    "--cuda_version=" .. cuda_version,
    cudnn_version and "--cudnn_version=" .. cudnn_version,
    is_old and "--enable_cuda",
    is_old and "--cuda_path=" .. ctx:root("CUDA"),
    is_old and "--cudnn_path=" .. cudnn.root,
    is_old and (nccl and "--enable_nccl" or "--noenable_nccl"),
    is_between and "--use_clang=true",
    is_between and clang and "--clang_path=" .. clang,
  }, is_old and {} or {
    "--repo_env=LOCAL_CUDA_PATH=" .. ctx:root("CUDA"),
    "--repo_env=LOCAL_CUDNN_PATH=" .. cudnn.root,
    nccl and "--repo_env=LOCAL_NCCL_PATH=" .. nccl,
    is_between and "--repo_env=HERMETIC_CUDA_VERSION=" .. cuda_version,
    is_between and cudnn_version and "--repo_env=HERMETIC_CUDNN_VERSION=" .. cudnn_version,
    is_between and "--repo_env=HERMETIC_CUDA_COMPUTE_CAPABILITIES=sm_" .. table.concat(gpus, ",sm_"),
    is_between and "--@local_config_cuda//:cuda_compiler=clang",
    is_between and "--@local_config_cuda//cuda:include_cuda_libs=true",
  }
end

---@param ctx Context
---@param cores integer
---@return string
local function script_options(ctx, cores)
  local own, for_bazel = { ctx:version_is("<0.4.34") and "--noenable_cuda" }, {}
  if ctx:has("CUDA") then
    own, for_bazel = cuda_options(ctx)
  end
  local clang = ctx:version_is(">=0.10") and (ctx:root("Clang", "bin/clang") or ctx:root("LLVM", "bin/clang"))
  local without_mkl = ctx:version_is("<0.4.36") and "--noenable_mkl_dnn" or "--disable_mkl_dnn"
  local words = tables.extended({ ctx:version_is(">=0.6") and "build" or nil }, {
    -- The toolchain's flags name the CPU.
    "--target_cpu_features=default",
    "--bazel_startup_options=--batch",
    "--bazel_startup_options=--output_user_root=" .. ctx.builddir .. "/bazel-root",
    not ctx.params.use_mkl_dnn and without_mkl,
    ctx.params.use_mkl_dnn and ctx:version_is("<0.4.36") and "--enable_mkl_dnn",
    clang and "--clang_path=" .. clang,
  })
  local passed = {
    "--jobs=" .. cores,
    "--spawn_strategy=local",
    "--action_env=PYTHONPATH",
    "--action_env=EBPYTHONPREFIXES",
  }
  for _, flag in ipairs(ebb.words(ctx.env.CXXFLAGS or "")) do
    passed[#passed + 1] = (flag:find("^%-std=") and "--cxxopt=" or "--copt=") .. flag
  end
  for _, word in ipairs(tables.extended(passed, for_bazel)) do
    words[#words + 1] = "--bazel_options=" .. word
  end
  return shell.quoted(tables.extended(words, own))
end

---@type Easyblock
return {
  doc = "Builds jaxlib's wheels with its own script and Bazel, which downloads what it needs, and installs them.",
  parent = "PythonPackage",
  revision = 1,
  parameters = { use_mkl_dnn = { type = "boolean", default = true, doc = "Use oneDNN's kernels" } },
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "The GPUs to compile for" } },
  -- oneDNN and XLA choose their kernels when they run.
  defaults = { cpu_dispatch = { "lib/python*/site-packages/jaxlib" } },

  access = function(ctx)
    return { network = not ctx.settings.offline }
  end,

  environment = function(ctx)
    return { GCC_HOST_COMPILER_PATH = bazel.compiler(ctx), GCC_HOST_COMPILER_PREFIX = ctx:root("binutils", "bin") }
  end,

  steps = {
    build = function(ctx)
      local params = ctx.params
      if not python.is_wheel(ctx) then
        local script = params.buildcmd or ebb.quote(python.find(ctx).program) .. " build/build.py"
        ctx:with_cores(function(cores)
          ctx:sh(shell.join(params.prebuildopts, script, script_options(ctx, cores), params.buildopts))
        end)
        params.install_src = params.install_src or "dist/*.whl"
      end
    end,
  },
}
