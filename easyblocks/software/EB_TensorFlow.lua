local bazel = require("lib.bazel")
local paths = require("lib.paths")
local pip = require("lib.python.pip")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local PACKAGE = "tensorflow/tools/pip_package"

-- TensorFlow's name for each library that a dependency can replace.
local SYSTEM_LIBS = {
  Abseil = "com_google_absl", cURL = "curl", ["double-conversion"] = "double_conversion", flatbuffers = "flatbuffers",
  giflib = "gif", hwloc = "hwloc", ICU = "icu", JsonCpp = "jsoncpp_git", ["libjpeg-turbo"] = "libjpeg_turbo",
  libpng = "png", LMDB = "lmdb", NASM = "nasm", nsync = "nsync", protobuf = "com_google_protobuf",
  pybind11 = "pybind11", snappy = "snappy", SQLite = "org_sqlite", zlib = "zlib", ["zlib-ng"] = "zlib",
}

-- The same for the Python packages that its build and its tests use, by the names that they are imported under.
local SYSTEM_PACKAGES = {
  absl = "absl_py", astor = "astor_archive", astunparse = "astunparse_archive", cython = "cython",
  dill = "dill_archive", functools = "functools32_archive", gast = "gast_archive", opt_einsum = "opt_einsum_archive",
  pasta = "pasta", six = "six_archive", tblib = "tblib_archive", termcolor = "termcolor_archive",
  typing_extensions = "typing_extensions_archive", wrapt = "wrapt",
}

-- XNNPACK builds kernels for each of these, whatever the target, unless it is told that the compiler lacks the flag.
local XNNPACK_FLAGS = {
  avx512amx = "-mamx-int8",
  avx512fp16 = "-mavx512fp16",
  avxvnni = "-mavxvnni",
  avxvnniint8 = "-mavxvnniint8",
}

local MATRIX_PRODUCT = [[
import tensorflow as tf
m = tf.constant([ [1.0, 2.0], [3.0, 4.0] ])
assert tf.matmul(m, m).numpy().tolist() == [ [7, 10], [15, 22] ]
]]

--- Whether this version can do without its own copy of a library.
---@param ctx Context
---@param name string
---@return boolean
local function lets_go_of(ctx, name)
  local valid = ctx:read("third_party/systemlibs/syslibs_configure.bzl")
  return ctx.rehearsal or shell.mentions(valid, ('"%s"'):format(name))
end

--- The libraries to take from dependencies.
---@param ctx Context
---@return table<string, string>  TensorFlow's name by the dependency's
local function system_libs(ctx)
  local chosen = {}
  for dependency, name in pairs(SYSTEM_LIBS) do
    if ctx:has_direct(dependency) and lets_go_of(ctx, name) then
      chosen[dependency] = name
    end
  end
  -- OpenSSL, which curl and Python load, has names that clash with those of the bundled BoringSSL.
  chosen.OpenSSL = (chosen.cURL or ctx:has("OpenSSL")) and "boringssl" or nil
  return chosen
end

--- The value of TF_SYSTEM_LIBS.
---@param ctx Context
---@return string
local function replaced_copies(ctx)
  local names = {}
  for _, name in ebb.sorted_pairs(system_libs(ctx)) do
    names[#names + 1] = name
  end
  for module, name in ebb.sorted_pairs(SYSTEM_PACKAGES) do
    if lets_go_of(ctx, name) and (ctx.rehearsal or ctx:probe(python.command(ctx, "import " .. module))) then
      names[#names + 1] = name
    end
  end
  table.sort(names)
  return table.concat(names, ",")
end

--- CPATH comes before Bazel's own folders, so an indirect dependency such as protobuf would hide the bundled one.
---@param ctx Context
---@return string|false
local function used_headers(ctx)
  local kept = {}
  for dependency in ebb.sorted_pairs(system_libs(ctx)) do
    for folder in (ctx.env.CPATH or ""):gmatch("[^:]+") do
      kept[#kept + 1] = ctx.deps[dependency] and paths.is_within(folder, ctx.deps[dependency].root) and folder or nil
    end
  end
  return #kept > 0 and table.concat(kept, ":")
end

---@param ctx Context
---@return string[]
local function xnnpack_options(ctx)
  local words = {}
  for kernels, flag in ebb.sorted_pairs(ctx.target.family == "x86_64" and XNNPACK_FLAGS or {}) do
    if not ctx:probe({ bazel.compiler(ctx), flag, "-fsyntax-only", "-xc", "/dev/null" }) then
      words[#words + 1] = ("--define=xnn_enable_%s=false"):format(kernels)
    end
  end
  return words
end

--- Lets the Python of Bazel's actions see the packages that the build's Python sees.
---@param ctx Context
---@return string[]
local function python_options(ctx)
  local words = {}
  for _, variable in ipairs({ "PYTHONNOUSERSITE=1", ctx.env.EBPYTHONPREFIXES and "EBPYTHONPREFIXES" }) do
    words = tables.appended(words, { "--action_env=" .. variable, "--host_action_env=" .. variable })
  end
  return words
end

---@param ctx Context
---@return table<string, string>
local function cuda_answers(ctx)
  local cuda, cudnn, nccl = ctx.deps.CUDA, ctx.deps.cuDNN, ctx.deps.NCCL
  if not cudnn then
    ctx:fail("with CUDA, TensorFlow needs cuDNN", "add it to dependencies")
  end
  local capabilities = table.concat(toolchain.gpus(ctx), ",")
  local answers = {
    TF_NEED_CUDA = "1",
    TF_CUDA_CLANG = "0",
    CUDA_TOOLKIT_PATH = cuda.root,
    GCC_HOST_COMPILER_PATH = bazel.compiler(ctx),
    -- It would take the assembler and the linker in /usr/bin.
    GCC_HOST_COMPILER_PREFIX = ctx:root("binutils", "bin"),
  }
  if ctx:version_is(">=2.18") then
    return tables.merged(answers, {
      CUDA_NVCC = "1",
      HERMETIC_CUDA_VERSION = cuda.version,
      HERMETIC_CUDNN_VERSION = cudnn.version,
      HERMETIC_CUDA_COMPUTE_CAPABILITIES = capabilities:gsub("(%d+)%.(%d+)", "sm_%1%2"),
      LOCAL_CUDA_PATH = cuda.root,
      LOCAL_CUDNN_PATH = cudnn.root,
      LOCAL_NCCL_PATH = nccl and nccl.root,
    })
  end
  return tables.merged(answers, {
    TF_CUDA_VERSION = cuda.version:match("^%d+%.%d+"),
    TF_CUDNN_VERSION = cudnn.version:match("^%d+%.%d+%.%d+") or cudnn.version,
    TF_NCCL_VERSION = nccl and nccl.version:match("^[%d.]+"),
    TF_CUDA_COMPUTE_CAPABILITIES = capabilities,
    TF_CUDA_PATHS = table.concat({ cuda.root, cudnn.root, nccl and nccl.root }, ","),
  })
end

--- configure asks no question whose answer is in the environment.
---@param ctx Context
---@return table<string, string|false>
local function answers(ctx)
  local found, xla, cpu = python.find(ctx), ctx.params.with_xla, ctx:target_flags(toolchain.serial(ctx, "CC"))
  return tables.merged({
    CPATH = used_headers(ctx),
    PYTHON_BIN_PATH = ctx:which(found.program) or found.program,
    PYTHON_LIB_PATH = ctx.installdir .. "/" .. found.site,
    CC_OPT_FLAGS = table.concat(bazel.flags(ctx, "-Wno-sign-compare " .. cpu), " "),
    TF_PYTHON_VERSION = found.short_version,
    TF_SYSTEM_LIBS = replaced_copies(ctx),
    -- The build links to protobuf's own .proto files, and would look for them in /usr/include.
    PROTOBUF_INCLUDE_PATH = system_libs(ctx).protobuf and ctx:root("protobuf", "include"),
    TF_ENABLE_XLA = xla ~= nil and (xla and "1" or "0") or nil,
    TF_NEED_CUDA = "0",
    TF_NEED_ROCM = "0",
    TF_NEED_TENSORRT = "0",
    TF_NEED_CLANG = "0",
    TF_DOWNLOAD_CLANG = "0",
    TF_SET_ANDROID_WORKSPACE = "0",
  }, ctx.deps.CUDA and cuda_answers(ctx) or {})
end

--- What each of these finds depends on the version, and on the recipe's patches.
---@param ctx Context
local function adapt_source(ctx)
  local if_found = { optional = true }
  -- The wheel's rule calls patchelf, and would get no PATH to find it on.
  local rule = PACKAGE .. "/utils/tf_wheel.bzl"
  if ctx:stat(rule) and not shell.mentions(ctx:read(rule), "use_default_shell_env") then
    ctx:substitute(rule, [[^(\s*)executable = executable,$]], "${0}\n${1}use_default_shell_env = True,", if_found)
  end
  -- Its fixed-point arithmetic for AVX-512 is known to give wrong values. That for AVX2 takes over.
  for _, header in ipairs(ctx:glob("third_party/xla/xla/tsl/framework/fixedpoint/FixedPoint.h")) do
    ctx:substitute(header, [[^#if defined\(EIGEN_VECTORIZE_AVX512DQ\).*]], "#if 0", if_found)
  end
  -- Both come only as binaries, and TensorFlow works without them.
  if ctx:stat(PACKAGE .. "/setup.py") then
    ctx:substitute(PACKAGE .. "/setup.py", [[^\s*'(libclang|tensorflow-io-gcs-filesystem) [^\n]*',\n]], "", if_found)
  end
end

---@param ctx Context
---@return string  Shell text
local function wheel(ctx)
  local folder = ctx.srcdir .. "/bazel-bin/" .. PACKAGE .. "/wheel_house"
  if ctx:version_is("<2.17") then
    folder = ctx.builddir .. "/wheel_house"
    if not ctx:stat(folder) then
      ctx:run({ "bazel-bin/" .. PACKAGE .. "/build_pip_package", folder })
    end
  end
  local wheels = ctx:glob("tensorflow*.whl", folder)
  ctx:expect(#wheels == 1, ("%s holds %d wheels instead of one"):format(folder, #wheels))
  return ebb.quote(wheels[1] or folder .. "/tensorflow.whl")
end

--- Fetches for only the tests that will run. The other targets need not even load with the dependencies' libraries.
---@param ctx Context
---@param device "cpu"|"gpu"
local function fetch_for_tests(ctx, device)
  local params = ctx.params
  local tags = params["test_tag_filters_" .. device]
  local filters = { "--build_tests_only", "--test_tag_filters=" .. tags, "--build_tag_filters=" .. tags }
  for _, word in ipairs(ebb.words((device == "cpu" and params.testopts or params.testopts_gpu) or "")) do
    filters[#filters + 1] = word:match("^%-%-test_%a+_filters=.*")
  end
  bazel.fetch(ctx, params.test_targets, filters)
end

---@param ctx Context
---@param device "cpu"|"gpu"
---@param jobs integer
local function run_tests(ctx, device, jobs)
  local params = ctx.params
  local tags = params["test_tag_filters_" .. device]
  bazel.run(ctx, {
    command = "test",
    words = tables.items({
      "--test_output=errors",
      "--build_tests_only",
      "--test_timeout=3600",
      "--local_test_jobs=" .. math.min(jobs, params.test_max_parallel or jobs),
      "--test_tag_filters=" .. tags,
      "--build_tag_filters=" .. tags,
      device == "cpu" and "--test_env=CUDA_VISIBLE_DEVICES=-1" or "--test_env=TF_GPU_COUNT=" .. jobs,
      device == "gpu" and "--test_env=TF_TESTS_PER_GPU=1",
    }),
    before = params.pretestopts,
    after = shell.join(params.buildopts, device == "cpu" and params.testopts or params.testopts_gpu),
    targets = params.test_targets,
  })
end

--- Runs the recipe's script against a trial install of the wheel.
---@param ctx Context
local function run_test_script(ctx)
  local trial, env = pip.install_for_trial(ctx, wheel(ctx))
  local command = { python.find(ctx).program, ctx.sources[#ctx.sources].path }
  local result = ctx:run(command, { cwd = trial, env = env, check = false })
  if result.code ~= 0 and shell.mentions(result.output, "URL fetch failure") then
    ctx:warn(ctx.params.test_script .. ' could not download its data; it needs sandbox = "network" in the recipe')
  elseif result.code ~= 0 then
    ctx:fail(("%s failed with exit code %d"):format(ctx.params.test_script, result.code))
  end
end

---@type Easyblock
return {
  doc = "Builds TensorFlow 2's wheel with Bazel and installs it, usually as the last extension of a PythonBundle.",
  parent = "Bazel",
  revision = 1,
  parameters = tables.merged(pip.shared_parameters, {
    with_xla = { type = "boolean", doc = "Build the XLA compiler; by default as TensorFlow decides" },
    test_script = { type = "string", own = true, doc = "A Python script, found like a source, to test the wheel with" },
    test_tag_filters_cpu = { type = "string", default = "", doc = "Tags that choose among test_targets on the CPU" },
    test_tag_filters_gpu = { type = "string", default = "", doc = "The same on GPUs; no tags, no GPU tests" },
    testopts_gpu = { type = "string", default = "", doc = "testopts for the GPU tests" },
    test_max_parallel = { type = "integer", doc = "The most tests to run at once" },
  }),
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "The GPUs to build for" } },
  defaults = {
    configure_cmd = "./configure",
    memory_per_job = 2048,
    -- rules_python has pip download each of the build's Python packages.
    vendor_repositories = { "pypi_*" },
    -- XNNPACK, oneDNN and BoringSSL, which are linked in, choose their kernels when they run.
    cpu_dispatch = { "lib/python*/site-packages/tensorflow/**" },
  },

  sources = function(params)
    return { params.test_script and { filename = params.test_script } or nil }
  end,

  environment = answers,

  bazel_options = function(ctx)
    local version = python.find(ctx).short_version
    return {
      "--config=opt",
      "--config=nogcp",
      ctx:version_is("<2.18") and "--config=noaws",
      ctx:version_is("<2.18") and "--config=nohdfs",
      -- Otherwise much of it is compiled a second time, for the tools of the build.
      ctx:has("Bazel", "<6") and "--distinct_host_configuration=false",
      ctx:has("CUDA") and ctx:version_is(">=2.18") and "--config=cuda_wheel",
      "--repo_env=WHEEL_NAME=tensorflow",
      "--repo_env=TF_PYTHON_VERSION=" .. version,
      "--repo_env=HERMETIC_PYTHON_VERSION=" .. version,
      table.unpack(tables.appended(python_options(ctx), xnnpack_options(ctx))),
    }
  end,

  steps = {
    prefetch = function(ctx, super)
      local params, tests = ctx.params, ctx.params.test_targets
      params.test_targets = {}
      super()
      params.test_targets = tests
      if #tests > 0 and params.runtest ~= false then
        fetch_for_tests(ctx, "cpu")
        if ctx:has("CUDA") and params.test_tag_filters_gpu ~= "" then
          fetch_for_tests(ctx, "gpu")
        end
      end
    end,

    prepare = function(ctx, super)
      super()
      python.prepare(ctx)
      -- Bazel then brings a Python of its own, which needs our sitecustomize.py to read that variable.
      if ctx:version_is(">=2.14") and ctx.env.EBPYTHONPREFIXES and ctx:has("Python") then
        ctx.env.PYTHONPATH = ctx.env.PYTHONPATH .. ":" .. ctx:root("Python", python.find(ctx).site)
      end
      adapt_source(ctx)
      if not ctx.given.bazel_targets then
        local goal = ctx:version_is(">=2.17") and "wheel" or "build_pip_package"
        ctx.params.bazel_targets = { ("//%s:%s"):format(PACKAGE, goal) }
      end
    end,

    test = function(ctx)
      local params = ctx.params
      if params.runtest == false then
        return
      end
      if #params.test_targets > 0 then
        run_tests(ctx, "cpu", ctx.parallel)
        local _, gpus = (ctx.deps.CUDA and ctx:probe({ "nvidia-smi", "--list-gpus" }) or ""):gsub("GPU %d+:", "")
        if gpus > 0 and params.test_tag_filters_gpu ~= "" then
          run_tests(ctx, "gpu", gpus)
        end
      end
      if params.test_script then
        run_test_script(ctx)
      end
    end,

    install = function(ctx, super)
      pip.install(ctx, wheel(ctx))
      if ctx.params.files_to_copy then
        super()
      end
    end,
  },

  import_check = python.import_check,
  module = python.module,

  sanity = function(ctx, super)
    return tables.extended(python.sanity(ctx, super), { always = { python.command(ctx, MATRIX_PRODUCT) } })
  end,
}
