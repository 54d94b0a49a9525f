local blas = require("lib.blas")
local checks = require("lib.checks")
local make = require("lib.make")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

-- GMX_SIMD. Its own choice would be for the build host.
local SIMD = {
  { "AVX2_128", "zen" }, { "AVX_512", "avx512vl" }, { "AVX2_256", "avx2" }, { "AVX_128_FMA", "fma4" },
  { "AVX_256", "avx" }, { "SSE4.1", "sse4_1" }, { "SSE2", "sse2" }, { "ARM_NEON_ASIMD", "asimd" },
  { "IBM_VSX", "power9le" }, { "IBM_VSX", "power10le" },
}

--- One build for each precision, without MPI and with it. CUDA has single precision only.
---@param ctx Context
---@return {double: boolean, mpi: boolean, suffix: string}[]
local function variants(ctx)
  local params, found = ctx.params, {}
  if params.double_precision and ctx:has("CUDA") then
    ctx:fail("GROMACS has no double precision on a GPU", "unset double_precision, or drop CUDA")
  end
  local has_double = params.double_precision ~= false and not ctx:has("CUDA")
  local wanted = { [false] = params.single_precision, [true] = has_double }
  for _, double in ipairs({ false, true }) do
    for _, mpi in ipairs(wanted[double] and { false, ctx.toolchain.options.usempi or nil } or {}) do
      found[#found + 1] = { double = double, mpi = mpi, suffix = (mpi and "_mpi" or "") .. (double and "_d" or "") }
    end
  end
  return #found > 0 and found or ctx:fail("no precision is left to build", "set single_precision or double_precision")
end

--- How PLUMED comes in: by `patch`, or by GROMACS's `native` interface.
---@param ctx Context
---@return string|false
local function plumed(ctx)
  local given = ctx.params.plumed
  if given and not ctx:has("PLUMED") then
    ctx:fail("plumed is set, but PLUMED is no dependency", "add it to dependencies")
  elseif type(given) == "string" and given ~= "patch" and given ~= "native" then
    ctx:fail(("plumed is '%s'"):format(given), "use patch, native or false")
  end
  local usual = given == nil and ctx:version_is(">=2026") and "native" or "patch"
  return given ~= false and ctx:has("PLUMED") and (type(given) == "string" and given or usual)
end

--- gmxapi, which came in 2019, needs shared libraries.
---@param ctx Context
---@return boolean
local function is_shared(ctx)
  local given = ctx.params.build_shared_libs
  return given or given == nil and ctx:version_is(">=2019")
end

--- What its logs add to the version, so that a patched GROMACS is not taken for the release.
---@param ctx Context
---@return string?
local function fork(ctx)
  local patches = plumed(ctx) == "patch" and "-PLUMED-" .. ctx.deps.PLUMED.version or ""
  return ctx:version_is(">=2020") and "ebb" .. patches or nil
end

---@param ctx Context
local function patch_for_plumed(ctx)
  local engine = "gromacs-" .. ctx.version
  if not ctx.params.ignore_plumed_version_check then
    local is_known = ctx:run({ "plumed-patch", "-l" }).output:find(engine, 1, true)
    ctx:expect(
      is_known, "this PLUMED has no patch for " .. engine, "set ignore_plumed_version_check to use its nearest"
    )
  end
  ctx:run({ "plumed-patch", "-p", "-e", engine, "-m", is_shared(ctx) and "shared" or "static" })
end

--- Whole paths, since CMake takes the value for a file's name and would make flags absolute.
---@param ctx Context
---@param part "BLAS"|"LAPACK"
---@return string[]
local function library_files(ctx, part)
  local files = {}
  for name in toolchain.need(ctx, part .. "_SHARED_LIBS"):gmatch("[^,]+") do
    local file = paths.below(ctx.env[part .. "_LIB_DIR"] or "", name)
    files[#files + 1] = (#files == 0 or ctx:stat(file)) and file or nil
  end
  return files
end

---@type Easyblock
return {
  doc = "Builds GROMACS with the target's kernels, in both precisions, without MPI and with it.",
  parent = "CMakeMake",
  revision = 1,
  parameters = {
    single_precision = { type = "boolean", default = true, doc = "Build gmx" },
    double_precision = { type = "boolean", doc = "Build gmx_d; by default unless CUDA is a dependency" },
    python_pkg = { type = "boolean", doc = "Build the gmxapi package; by default if Python is a dependency" },
    plumed = { type = "boolean|string", doc = "patch, native or false; by default as suits a PLUMED dependency" },
    ignore_plumed_version_check = {
      type = "boolean",
      default = false,
      doc = "Patch a version that PLUMED does not list",
    },
  },

  cmake_options = function(ctx)
    local variant, cuda, library = ctx:each(variants(ctx)), ctx:has("CUDA"), blas.of(ctx)
    local is_recent, is_mkl = ctx:version_is(">=2019"), library and library.name == "mkl"
    local has_python = ctx.params.python_pkg or ctx.params.python_pkg == nil and ctx:has("Python")
    local tests
    for _, source in ipairs(ctx.sources) do
      tests = source.filename:find("^regressiontests") and source.dir or tests
    end
    return {
      GMX_DOUBLE = variant.double, GMX_MPI = variant.mpi, GMX_THREAD_MPI = not variant.mpi,
      GMX_OPENMP = ctx.toolchain.options.openmp or false,
      GMX_SIMD = toolchain.for_target(ctx, SIMD, function(name) return is_recent or name ~= "AVX2_128" end) or "None",
      GMX_GPU = cuda and "CUDA" or "OFF",
      GMX_CUDA_TARGET_SM = cuda and toolchain.gpu_numbers(ctx) or nil,
      CUDA_TOOLKIT_ROOT_DIR = ctx:root("CUDA"),
      GMX_USE_HEFFTE = cuda and ctx:has("HeFFTe") or nil,
      GMX_USE_PLUMED = plumed(ctx) == "native" or nil,
      GMX_VERSION_STRING_OF_FORK = fork(ctx),
      GMX_HWLOC = ctx:has("hwloc") or nil,
      GMX_FFT_LIBRARY = is_mkl and "mkl" or nil,
      GMX_EXTERNAL_BLAS = library ~= nil, GMX_BLAS_USER = library and not is_mkl and library_files(ctx, "BLAS") or nil,
      GMX_EXTERNAL_LAPACK = library ~= nil,
      GMX_LAPACK_USER = library and not is_mkl and library_files(ctx, "LAPACK") or nil,
      BUILD_SHARED_LIBS = is_shared(ctx), GMX_PREFER_STATIC_LIBS = not is_shared(ctx),
      GMXAPI = is_recent and is_shared(ctx) or nil,
      GMX_PYTHON_PACKAGE = ctx:version_is(">=2020") and has_python,
      -- Its own search takes the first mpiexec that it meets, which may be the system's.
      MPIEXEC_EXECUTABLE = variant.mpi and toolchain.path(ctx, "mpirun") or nil,
      REGRESSIONTEST_PATH = tests,
    }
  end,

  steps = {
    configure = function(ctx, super)
      if plumed(ctx) == "patch" then
        patch_for_plumed(ctx)
      end
      super()
    end,

    test = function(ctx)
      local params = ctx.params
      if params.runtest ~= false then
        ctx.env.OMP_NUM_THREADS = "1"
        -- All variants give this library the same name, and the RPATH would find that of the one before.
        for _, file in ipairs(ctx:glob("lib/libnblib*.so*")) do
          ctx:remove(ctx.installdir .. "/lib/" .. paths.name(file))
        end
        -- The Python module looks for its libraries in the install, where they are not yet.
        local search = table.concat({ ctx.srcdir .. "/lib", ctx.env.LD_LIBRARY_PATH }, ":")
        local target = type(params.runtest) == "string" and params.runtest or "check"
        checks.with_ranks(ctx, function()
          local given = options.make(ctx, params.testopts)
          make.parallel(ctx, params.pretestopts, "make " .. target, given, { env = { LD_LIBRARY_PATH = search } })
        end)
      end
    end,
  },

  sanity = function(ctx)
    local programs, files = {}, {}
    for index, variant in ipairs(variants(ctx)) do
      programs[index] = "gmx" .. variant.suffix
      files[index] = "lib/libgromacs" .. variant.suffix .. (is_shared(ctx) and ".so" or ".a")
    end
    local water = shell.join(programs[1], "solvate -cs spc216.gro -box 2 2 2 -o water.gro && grep SOL water.gro")
    return {
      programs = programs,
      files = files,
      dirs = { "include/gromacs", "lib/pkgconfig", "share/gromacs/top" },
      commands = { ctx.name == "GROMACS" and water },
    }
  end,
}
