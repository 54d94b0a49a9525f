local checks = require("lib.checks")
local options = require("lib.options")
local paths = require("lib.paths")
local tables = require("lib.tables")

local PRECISIONS = {
  { name = "single", suffix = "f", option = "--enable-single", vectors = true },
  { name = "double", suffix = "", vectors = true },
  { name = "long_double", suffix = "l", option = "--enable-long-double" },
  { name = "quad", suffix = "q", option = "--enable-quad-precision" },
}

-- Each set of kernels: its parameter, configure's name for it, and the CPU feature that it needs.
local KERNELS = {
  { parameter = "use_sse2", option = "sse2", feature = "sse2" },
  { parameter = "use_avx", option = "avx", feature = "avx" },
  { parameter = "use_avx2", option = "avx2", feature = "avx2" },
  { parameter = "use_avx512", option = "avx512", feature = "avx512f" },
  { parameter = "use_fma4", option = "avx-128-fma", feature = "fma4" },
  { parameter = "use_neon", option = "neon", feature = "asimd" },
  { parameter = "use_vsx", option = "vsx", feature = "vsx" },
}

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
for _, precision in ipairs(PRECISIONS) do
  local doc = ("Build in %s precision"):format(precision.name:gsub("_", " "))
  parameters[("with_%s_prec"):format(precision.name)] = { type = "boolean", default = true, doc = doc }
end
for _, kernels in ipairs(KERNELS) do
  parameters[kernels.parameter] = { type = "boolean", doc = ("Build the %s kernels"):format(kernels.option) }
end

---@param ctx Context
---@return table[]
local function precisions(ctx)
  local wanted = {}
  for _, precision in ipairs(PRECISIONS) do
    -- Only x86 has the __float128 that FFTW's quad precision uses.
    local possible = precision.name ~= "quad" or ctx.target.family == "x86_64"
    if possible and ctx.params[("with_%s_prec"):format(precision.name)] then
      wanted[#wanted + 1] = precision
    end
  end
  return wanted
end

---@param ctx Context
---@param precision table
---@return boolean
local function with_mpi(ctx, precision)
  local toolchain_has_it = ctx.env.MPICC ~= nil or ctx.deps.OpenMPI ~= nil
  return ctx.params.with_mpi and toolchain_has_it and precision.name ~= "quad"
end

---@param ctx Context
---@return string[]
local function kernel_options(ctx)
  local words = {}
  for _, kernels in ipairs(KERNELS) do
    local wanted, possible = ctx.params[kernels.parameter], ctx.target.features[kernels.feature]
    if wanted and not possible then
      ctx:warn(("%s is set, but %s has no %s: left out"):format(kernels.parameter, ctx.target.name, kernels.feature))
    elseif possible and (wanted or wanted == nil and ctx.params.auto_detect_cpu_features) then
      words[#words + 1] = "--enable-" .. kernels.option
    end
  end
  return words
end

--- A step that runs the parent's in the build folder of each precision.
---@param ctx Context
---@param super fun()
local function for_each_precision(ctx, super)
  for _, folder in ipairs(ctx.state.folders) do
    ctx.srcdir = folder
    super()
  end
end

---@type Easyblock
return {
  doc = "Builds FFTW once for each precision, with the kernels of the target.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = parameters,
  steps = {
    configure = function(ctx, super)
      local params, kernels, given = ctx.params, kernel_options(ctx), ctx.params.configopts
      params.configure_cmd_prefix = ebb.quote(ctx.srcdir) .. "/"
      ctx.state.folders = {}
      for index, precision in ipairs(precisions(ctx)) do
        ctx.srcdir = paths.new_folder(ctx, precision.name)
        ctx.state.folders[index], params.configopts = ctx.srcdir, given
        options.add(
          ctx,
          "configopts",
          precision.option,
          ctx.toolchain.options.pic and "--with-pic",
          params.with_shared and "--enable-shared",
          params.with_openmp and "--enable-openmp",
          params.with_threads and "--enable-threads",
          with_mpi(ctx, precision) and "--enable-mpi",
          table.unpack(precision.vectors and kernels or {})
        )
        super()
      end
    end,
    build = for_each_precision,
    test = function(ctx, super)
      checks.allow_ranks(ctx)
      for_each_precision(ctx, super)
    end,
    install = for_each_precision,
  },

  sanity = function(ctx)
    local params, files = ctx.params, { "include/fftw3.h", "include/fftw3.f03" }
    for _, precision in ipairs(precisions(ctx)) do
      local pattern = "lib/libfftw3" .. precision.suffix .. (params.with_shared and "%s.so" or "%s.a")
      local mpi = with_mpi(ctx, precision) and "_mpi"
      local kinds = options.list("", params.with_openmp and "_omp", params.with_threads and "_threads", mpi)
      files = tables.appended(files, checks.each(pattern, kinds))
    end
    local commands = { params.with_double_prec and checks.program("gcc -x c", "-lfftw3 -lm", TRANSFORM) or nil }
    return { files = files, dirs = {}, commands = commands }
  end,
}
