local pip = require("lib.python.pip")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")
local torch = require("lib.python.torch")
local torch_tests = require("lib.python.torch_tests")

-- A dependency, the switch that it turns on, and the versions of PyTorch that have that switch.
local SWITCHES = {
  { "cuDSS", "USE_CUDSS", "" },
  { "cuSPARSELt", "USE_CUSPARSELT", ">=2.7" },
  { "Eigen", "USE_SYSTEM_EIGEN_INSTALL", "" },
  { "FFmpeg", "USE_FFMPEG", "<2.4" },
  { "gflags", "USE_GFLAGS", "" },
  { "glog", "USE_GLOG", "" },
  { "pybind11", "USE_SYSTEM_PYBIND11", "" },
  { "UCC-CUDA", "USE_UCC", ">=1.13" },
  { "UCC-CUDA", "USE_SYSTEM_UCC", ">=1.13" },
}

local TORCH = "lib/python*/site-packages/torch"

local PRODUCT = "import torch; a = torch.arange(4.0).reshape(2, 2); assert (a @ a).tolist() == [[2, 3], [6, 11]]"

--- Whether the recipe's `custom_opts` set this variable.
---@param ctx Context
---@param name string
---@return boolean
local function is_custom(ctx, name)
  return shell.mentions("\n" .. table.concat(ctx.params.custom_opts, "\n"), "\n" .. name .. "=")
end

---@param ctx Context
---@return table<string, string?>
local function blas_options(ctx)
  if ctx:has("imkl") then
    return { BLAS = "MKL", INTEL_MKL_DIR = ctx.env.MKLROOT }
  elseif ctx:has("FlexiBLAS") then
    return { BLAS = "FlexiBLAS", WITH_BLAS = "flexi" }
  elseif ctx:has("OpenBLAS") then
    return { BLAS = "OpenBLAS", WITH_BLAS = "open", OpenBLAS_HOME = ctx:root("OpenBLAS") }
  end
  ctx:expect(is_custom(ctx, "BLAS"), "PyTorch needs FlexiBLAS, OpenBLAS or MKL", "load one, or set BLAS in custom_opts")
  return {}
end

--- The variables that setup.py hands to CMake, as shell text. Those in `custom_opts` win.
---@param ctx Context
---@return string
local function build_options(ctx)
  local has_cuda = ctx:has("CUDA")
  local options = tables.merged(blas_options(ctx), {
    PYTORCH_BUILD_VERSION = ctx.version,
    PYTORCH_BUILD_NUMBER = 1,
    CMAKE_BUILD_TYPE = ctx.params.build_type or ctx.toolchain.options.debug and "Debug" or "Release",
    BUILD_CUSTOM_PROTOBUF = not ctx:has_direct("protobuf"),
    USE_IBVERBS = true,
    USE_METAL = ctx:version_is("<2.4") and 0 or nil,
    USE_ROCM = ctx:has("ROCm"),
    USE_CUDA = has_cuda,
    -- CMake finds the toolkit from this path, and the nvcc on PATH may be a wrapper.
    CMAKE_CUDA_COMPILER = ctx:root("CUDA", "bin/nvcc"),
    CUDNN_INCLUDE_DIR = has_cuda and ctx:root("cuDNN", "include") or nil,
    CUDNN_LIB_DIR = has_cuda and ctx:root("cuDNN", "lib64") or nil,
    USE_SYSTEM_NCCL = has_cuda and ctx:has("NCCL") or nil,
    NCCL_INCLUDE_DIR = has_cuda and ctx:root("NCCL", "include") or nil,
    USE_MKLDNN_ACL = ctx:has("ArmComputeLibrary") or nil,
    USE_MKLDNN = ctx:has("ArmComputeLibrary") or nil,
    ACL_ROOT_DIR = ctx:root("ArmComputeLibrary"),
  })
  for _, switch in ipairs(SWITCHES) do
    if ctx:version_is(switch[3]) then
      options[switch[2]] = ctx:has_direct(switch[1])
    end
  end
  if ctx.target.family == "ppc64le" then
    for _, library in ipairs({ "FBGEMM", "NNPACK", "PYTORCH_QNNPACK", "QNNPACK", "XNNPACK" }) do
      options["USE_" .. library] = false
    end
  end
  for _, given in ipairs(ctx.params.custom_opts) do
    options[given:match("^([%w_]+)=") or ctx:fail(("custom_opts: '%s' is not NAME=VALUE"):format(given))] = nil
  end
  local words = {}
  for name, value in ebb.sorted_pairs(options) do
    words[#words + 1] = name .. "=" .. ebb.quote(value == true and 1 or value or 0)
  end
  return table.concat(tables.appended(words, ctx.params.custom_opts), " ")
end

---@param ctx Context
local function run_tests(ctx)
  local params, env = ctx.params, {}
  if params.testinstall then
    local trial
    trial, env = pip.install_for_trial(ctx, params.install_src or ".")
    env.PATH, env.EB_PYTHONPACKAGE_TEST_INSTALLDIR = trial .. "/bin:" .. ctx.env.PATH, trial
  end
  -- The first leaves out the tests that download, and the second one that depends on timing.
  env.SANDCASTLE, env.SKIP_TEST_BOTTLENECK = "1", "1"
  -- With fewer than four threads, some sums round otherwise than the tests expect.
  env.OMP_NUM_THREADS = ctx.env.OMP_NUM_THREADS or tostring(math.max(4, ctx.parallel // 4))

  local log, digest = ctx.builddir .. "/tests.log", ctx.builddir .. "/tests.digest"
  local command = shell.join(params.pretestopts, params.runtest, params.testopts)
  local text = ("(%s) 2>&1 | tee %s; exit ${PIPESTATUS[0]}"):format(command, ebb.quote(log))
  local code = ctx:sh(text, { env = env, check = false }).code
  if code ~= 0 then
    ctx:sh(shell.quoted({ "grep", "-aE", torch_tests.TELLING, log }) .. " >" .. ebb.quote(digest), { check = false })
    torch_tests.judge(ctx, code, ctx:read(digest) or "")
  end
end

---@type Easyblock
return {
  doc = "Builds PyTorch, and counts the failures in its tests. runtest may use %(excluded_tests)s.",
  parent = "PythonPackage",
  revision = 1,
  parameters = {
    build_type = { type = "string", doc = "CMake's build type; by default Release, or Debug with the debug option" },
    custom_opts = { type = "list", default = {}, doc = "NAME=VALUE for setup.py, which wins over the easyblock's" },
    excluded_tests = {
      type = "table",
      default = {},
      doc = "The test suites to leave out, for each CPU family; those under the empty name are left out everywhere",
    },
    max_failed_tests = { type = "integer", default = 10, doc = "How many tests may fail" },
    allow_missing_failures = {
      type = "boolean|integer",
      default = false,
      doc = "How many test suites may crash or fail to start; true for any number",
    },
  },
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "The GPUs to compile for" } },
  defaults = {
    modulename = "torch",
    extension_name = "torch",
    testinstall = true,
    -- It has its kernels once for each level of the CPU, and picks among them through cpuinfo. The libraries for
    -- CUDA are not listed, so that their device code is audited.
    cpu_dispatch = { TORCH .. "/lib/libtorch_cpu.so", TORCH .. "/lib/*.a", TORCH .. "/bin", TORCH .. "/test" },
  },

  adapt = function(params, host)
    local suites = {}
    for family, names in ebb.sorted_pairs(params.excluded_tests) do
      if family == "" or (family == "POWER" and "ppc64le" or family:lower()) == host.family then
        suites = tables.appended(suites, tables.list(names))
      end
    end
    return { templates = { excluded_tests = suites[1] and "-x " .. table.concat(suites, " ") or "" } }
  end,

  environment = function(ctx)
    return { TORCH_CUDA_ARCH_LIST = ctx:has("CUDA") and torch.gpus(ctx) or nil }
  end,

  steps = {
    prepare = function(ctx, super)
      super()
      local params, options = ctx.params, build_options(ctx)
      params.prebuildopts = shell.join(params.prebuildopts, options)
      params.preinstallopts = shell.join(params.preinstallopts, options)
      if ctx:version_is("<2") and not ctx.given.use_pip then
        params.use_pip = false
      end
      -- setup.py would take a host's cmake3 over the dependency's cmake.
      if ctx:has("CMake") and not ctx:stat(ctx:root("CMake", "bin/cmake3") or "") then
        ctx:symlink(ctx:root("CMake", "bin/cmake") or "", ctx.builddir .. "/cmake3/cmake3")
        shell.prepend_path(ctx, "PATH", ctx.builddir .. "/cmake3")
      end
    end,

    build = torch.with_jobs,

    test = function(ctx)
      if type(ctx.params.runtest) == "string" and ctx.params.runtest ~= "" then
        torch.with_jobs(ctx, run_tests)
      end
    end,

    install = torch.with_jobs,
  },

  sanity = function(ctx, super)
    local wants_cuda = ctx:has("CUDA") and not is_custom(ctx, "USE_CUDA")
    local code = PRODUCT .. (wants_cuda and "; assert torch.backends.cuda.is_built()" or "")
    return tables.extended(super(), { always = { python.command(ctx, code) } })
  end,

  module = function(ctx, super)
    local folder = python.find(ctx).site .. "/torch"
    local lib = { folder .. "/lib" }
    return tables.extended(super(), {
      paths = { CMAKE_PREFIX_PATH = { folder }, LD_LIBRARY_PATH = lib, LIBRARY_PATH = lib },
    })
  end,
}
