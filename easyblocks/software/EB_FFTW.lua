local checks = require("lib.checks")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- Each precision's letter in the names of its libraries.
local SUFFIXES = { single = "f", double = "", long_double = "l", quad = "q" }
local SWITCHES =
  { single = "--enable-single", long_double = "--enable-long-double", quad = "--enable-quad-precision" }
-- The CPU feature that each parameter's kernels need, and configure's name for them where that is not the parameter's.
local KERNELS =
  { sse2 = "sse2", avx = "avx", avx2 = "avx2", avx512 = "avx512f", fma4 = "fma4", neon = "asimd", vsx = "vsx" }
local RENAMED = { fma4 = "avx-128-fma" }
local BEYOND_NVHPC = { avx512 = true, vsx = true }

local TRANSFORM = [[
#include <fftw3.h>
int main(void) {
  fftw_complex x[64] = {{1, 0}};
  fftw_execute(fftw_plan_dft_1d(64, x, x, FFTW_FORWARD, FFTW_ESTIMATE));
  for (int i = 0; i < 64; i++)
    if (x[i][0] != 1 || x[i][1] != 0) return 1;
}
]]

local parameters = {
  auto_detect_cpu_features = { type = "boolean", default = true, doc = "Build the kernels that the target can run" },
  with_mpi = { type = "boolean", default = true, doc = "Build the MPI library, if the toolchain has MPI" },
  with_openmp = { type = "boolean", default = true, doc = "Build the OpenMP library" },
  with_threads = { type = "boolean", default = true, doc = "Build the threads library" },
  with_shared = { type = "boolean", default = true, doc = "Build shared libraries too" },
}
for name in pairs(SUFFIXES) do
  local doc = ("Build in %s precision"):format(name:gsub("_", " "))
  parameters[("with_%s_prec"):format(name)] = { type = "boolean", default = true, doc = doc }
end
for name in pairs(KERNELS) do
  parameters["use_" .. name] = { type = "boolean", doc = ("Build the %s kernels"):format(RENAMED[name] or name) }
end

---@param ctx Context
---@return string[]
local function precisions(ctx)
  local params = ctx.params
  return tables.items({
    params.with_single_prec and "single",
    params.with_double_prec and "double",
    params.with_long_double_prec and "long_double",
    -- Only x86 has the __float128 that it uses.
    params.with_quad_prec and ctx.target.family == "x86_64" and "quad",
  })
end

---@param ctx Context
---@param precision string
---@return boolean
local function with_mpi(ctx, precision)
  return ctx.params.with_mpi and toolchain.mpi(ctx) ~= nil and precision ~= "quad"
end

---@type Easyblock
return {
  doc = "Builds FFTW once for each precision, with the kernels of the target.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = parameters,

  configure_options = function(ctx)
    local params, precision = ctx.params, ctx:each(precisions(ctx))
    local values = {
      SWITCHES[precision],
      ctx.toolchain.options.pic and "--with-pic",
      params.with_shared and "--enable-shared",
      params.with_openmp and "--enable-openmp",
      params.with_threads and "--enable-threads",
      with_mpi(ctx, precision) and "--enable-mpi",
    }
    local has_kernels = precision == "single" or precision == "double"
    if has_kernels and params.auto_detect_cpu_features and ctx.target.features.sve then
      -- Without a cycle counter, FFTW_MEASURE only estimates.
      values["--enable-armv8-cntvct-el0"], values["--enable-fma"] = true, true
    end
    for name, feature in ebb.sorted_pairs(has_kernels and KERNELS or {}) do
      local possible = toolchain.target_has(ctx, feature)
      local usual = params.auto_detect_cpu_features and not (BEYOND_NVHPC[name] and toolchain.family(ctx) == "NVHPC")
      local wanted = params["use_" .. name]
      if possible and (wanted or wanted == nil and usual) then
        values["--enable-" .. (RENAMED[name] or name)] = true
      elseif wanted and ctx.iteration == 1 then
        ctx:warn(("use_%s is set, but %s has no %s: left out"):format(name, ctx.target.name, feature))
      end
    end
    return values
  end,

  steps = { test = checks.with_ranks },

  sanity = function(ctx)
    local params, libraries = ctx.params, {}
    for _, precision in ipairs(precisions(ctx)) do
      local name = "fftw3" .. SUFFIXES[precision]
      local threaded = { name, params.with_openmp and name .. "_omp", params.with_threads and name .. "_threads" }
      libraries = tables.appended(libraries, tables.items(threaded), { with_mpi(ctx, precision) and name .. "_mpi" })
    end
    return {
      headers = { "fftw3.h", "fftw3.f03" },
      [params.with_shared and "libraries" or "static_libraries"] = libraries,
      commands = { params.with_double_prec and checks.program("gcc -x c", "-lfftw3 -lm", TRANSFORM) },
    }
  end,
}
