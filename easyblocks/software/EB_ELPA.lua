local blas = require("lib.blas")
local checks = require("lib.checks")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- For each feature, the kernels that need it.
local KERNELS = {
  sse4_2 = { "sse", "sse-assembly" }, avx = { "avx" }, avx2 = { "avx2" }, avx512f = { "avx512" }, vsx = { "vsx" },
}
local PREPROCESSORS = { LLVM = "clang -E", NVHPC = "nvc -E" }

local parameters = {
  auto_detect_cpu_features = { type = "boolean", default = true, doc = "Build the kernels that the target can run" },
  with_generic_kernel = { type = "boolean", default = true, doc = "Also build the kernel for any CPU" },
  with_shared = { type = "boolean", default = true, doc = "Also build the shared library" },
  with_single = { type = "boolean", default = true, doc = "Also build for single precision" },
}
for feature in pairs(KERNELS) do
  parameters["use_" .. feature] = { type = "boolean", doc = "Build the kernels for " .. feature .. ", or do not" }
end

---@param ctx Context
---@return table
local function gpu_options(ctx)
  local newest = ctx:has("CUDA") and table.remove(toolchain.gpu_numbers(ctx))
  return newest and {
    "--enable-nvidia-gpu",
    newest == "80" and "--enable-nvidia-sm80-gpu",
    ["--with-cuda-path"] = ctx:root("CUDA"),
    ["--with-cuda-sdk-path"] = ctx:root("CUDA"),
    ["--with-NVIDIA-GPU-compute-capability"] = "sm_" .. newest,
  } or {}
end

---@type Easyblock
return {
  doc = "Builds ELPA with the kernels of the target; once more with threads under the openmp option.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = parameters,
  settings = { cuda_compute_capabilities = { only_with = "CUDA", doc = "The newest is the GPU to compile for" } },

  environment = function(ctx)
    return { CPP = PREPROCESSORS[toolchain.family(ctx)] or "cpp" }
  end,

  configure_options = function(ctx)
    local params, wanted = ctx.params, ctx.toolchain.options
    local set = tables.extended(gpu_options(ctx), {
      wanted.pic and "--with-pic",
      ["--enable-openmp"] = ctx:each(wanted.openmp and { false, true } or { false }),
      ["--enable-shared"] = params.with_shared,
      ["--enable-generic"] = params.with_generic_kernel,
      ["--enable-single-precision"] = params.with_single,
      ["--with-mpi"] = wanted.usempi and "yes" or "no",
      LIBS = blas.flags(ctx, wanted.usempi and "SCALAPACK" or "LAPACK"),
    })
    for feature, kernels in pairs(KERNELS) do
      local is_used = params["use_" .. feature]
      if is_used == nil then
        is_used = params.auto_detect_cpu_features and toolchain.target_has(ctx, feature) or false
      end
      for _, kernel in ipairs(kernels) do
        set["--enable-" .. kernel] = is_used
      end
    end
    return set
  end,

  steps = {
    configure = function(ctx, super)
      -- Many systems have no /usr/bin/python.
      if ctx:stat("manual_cpp") then
        ctx:substitute("manual_cpp", "^#!/usr/bin/python$", "#!/usr/bin/env python", { optional = true })
      end
      -- For the build with threads, configure runs an MPI program and stops if that fails.
      checks.with_ranks(ctx, super)
    end,

    test = checks.with_ranks,
  },

  sanity = function(ctx)
    local name = ctx.toolchain.options.usempi and "elpa" or "elpa_onenode"
    local names = { name, ctx.toolchain.options.openmp and name .. "_openmp" }
    return {
      static_libraries = names,
      libraries = ctx.params.with_shared and names or {},
      dirs = { "bin", "include", "lib/pkgconfig" },
    }
  end,
}
