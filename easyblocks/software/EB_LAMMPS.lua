local checks = require("lib.checks")
local copying = require("lib.copying")
local kokkos = require("lib.kokkos")
local paths = require("lib.paths")
local python = require("lib.python")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

local MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
-- Packages that would download their library if it were not a dependency.
local NEEDS = { VTK = "VTK", SCAFACOS = "ScaFaCoS" }
local UNRELIABLE_TESTS = "TestMliapPyUnified|AtomicPairStyle:meam_spline|KSpaceStyle:scafacos.*"
local TESTS_FOR_A_DRIVER = "|LibraryOpen|LibraryProperties|LammpsClass|NeighborClass"
-- The targets that get the INTEL package.
local INTEL_CPUS = " nehalem westmere sandybridge ivybridge haswell broadwell skylake skylake_avx512 cascadelake "
  .. "cannonlake icelake sapphirerapids mic_knl "
local LOAD_LIBRARY = "import ctypes, lammps; ctypes.CDLL(lammps.__path__[0] + '/liblammps.so')"
local DOWNLOAD = "file(DOWNLOAD [=[%s]=] [=[%s]=] EXPECTED_HASH %s)\n"

--- Whether the version, such as 29Aug2024_update2, is of this day or later.
---@param ctx Context
---@param day integer  Such as 20240829
---@return boolean
local function is_since(ctx, day)
  local date, month, year = ctx.version:match("^(%d+)(%a%a%a)(%d%d%d%d)")
  local at = month and MONTHS:find(month, 1, true)
  return not at or tonumber(year) * 10000 + (at + 2) // 3 * 100 + tonumber(date) >= day
end

--- Its tests work from 29Aug2024_update2, and with Kokkos on CUDA from 22Jul2025.
---@param ctx Context
---@return boolean
local function is_tested(ctx)
  local first = ctx:has("CUDA") and ctx.params.kokkos and 20250722 or 20240829
  local usually = is_since(ctx, first) and ctx.version ~= "29Aug2024"
  return ctx.params.runtest == nil and usually or not not ctx.params.runtest
end

--- With CUDA it needs the driver's library even to run on the CPU, and the stub will do for that.
---@param ctx Context
---@return string?
local function driver_stub(ctx)
  return ctx:root("CUDA", "stubs/lib64/libcuda.so")
end

--- What its configuration would download, by the prefix of the CMake variables that give the address and the hash.
---@param ctx Context
---@return table<string, {url: string, hash: string, file: string}>
local function downloads(ctx)
  local wanted, found = {}, {}
  for _, package in ipairs(ctx.params.general_packages) do
    wanted[package] = "cmake/Modules/Packages/" .. package .. ".cmake"
  end
  local stated_in = {
    PACELIB = wanted["ML-PACE"],
    MDI = not ctx:has("MDI") and wanted.MDI,
    GTEST = is_tested(ctx) and "unittest/CMakeLists.txt",
    YAML = is_tested(ctx) and not ctx:has("libyaml") and "unittest/force-styles/CMakeLists.txt",
  }
  for name, file in pairs(stated_in) do
    local text = file and ctx:read(ctx.start_dir .. "/" .. file) or ""
    local _, url = ebb.match(text, ([[set\(%s_URL "([^"$]+)"]]):format(name))
    local _, kind, sum = ebb.match(text, ([[set\(%s_(MD5|SHA256) "(\w+)"]]):format(name))
    if url and sum then
      local cached = ("%s/%s-%s"):format(ctx.download_cache, sum, paths.name(url))
      found[name] = { url = url, hash = kind .. "=" .. sum, file = cached }
    end
  end
  return found
end

--- Without this record, pip does not see the Python module, and that gives its version as 0.
---@param ctx Context
---@param site string
local function record_python_package(ctx, site)
  local header = ctx:read(ctx.start_dir .. "/src/version.h") or ""
  local day, month, year = header:match('LAMMPS_VERSION "(%d+) (%a%a%a)%a* (%d+)')
  if day and not ctx:glob("lammps-*", site)[1] then
    local version = ("%s.%d.%d"):format(year, (MONTHS:find(month, 1, true) + 2) // 3, tonumber(day))
    local text = ("Metadata-Version: 2.1\nName: lammps\nVersion: %s\n"):format(version)
    ctx:write(("%s/lammps-%s.dist-info/METADATA"):format(site, version), text)
  end
end

---@param ctx Context
---@return table
local function accelerators(ctx)
  local fft = ctx:has("imkl") and "MKL" or ctx:has("FFTW") and "FFTW3" or nil
  local set = { FFT = fft, PKG_OPT = true, PKG_OPENMP = ctx.toolchain.options.openmp or false }
  local family = toolchain.family(ctx)
  if (family == "GCC" or family == "Intel") and INTEL_CPUS:find(" " .. ctx.target.name .. " ", 1, true) then
    set.PKG_INTEL = true
  end
  if ctx.params.kokkos then
    local kokkos_fft = is_since(ctx, 20240829) and (ctx:has("CUDA") and "CUFFT" or fft) or nil
    return tables.merged(set, kokkos.options(ctx), {
      PKG_KOKKOS = true,
      Kokkos_ENABLE_SERIAL = true,
      FFT_KOKKOS = kokkos_fft,
    })
  elseif ctx:has("CUDA") then
    set.PKG_GPU, set.GPU_API, set.GPU_ARCH = true, "cuda", "sm_" .. table.remove(toolchain.gpu_numbers(ctx))
  end
  return set
end

---@type Easyblock
return {
  doc = "Builds LAMMPS from 23Jun2022 on, with the listed packages, Kokkos and its Python module.",
  parent = "CMakeMake",
  revision = 2,
  parameters = tables.merged(kokkos.parameters, {
    general_packages = { type = "list", default = {}, doc = "The packages to build, such as MOLECULE" },
    kokkos = {
      type = "boolean",
      default = true,
      doc = "Accelerate with Kokkos; with CUDA, false takes the GPU package",
    },
    sanity_check_test_inputs = { type = "list", default = { "melt", "min" }, doc = "The examples that must run" },
  }),
  defaults = { srcdir = "cmake", build_shared_libs = true },

  environment = function(ctx)
    -- nvcc's wrapper cannot read these, and programs that need the driver must link without one.
    local stubs = ctx:root("CUDA", "stubs/lib64")
    return stubs and { LIBS = false, LDFLAGS = { ctx.env.LDFLAGS, "-Wl,-rpath-link," .. stubs } } or {}
  end,

  cmake_options = function(ctx)
    local wanted = ctx.toolchain.options
    local set = tables.merged(accelerators(ctx), python.cmake_options(ctx), {
      BUILD_TOOLS = true, BUILD_MPI = wanted.usempi or false, BUILD_OMP = wanted.openmp or false,
      WITH_GZIP = ctx:has("gzip"), WITH_JPEG = ctx:has("libjpeg-turbo"), WITH_PNG = ctx:has("libpng"),
      DOWNLOAD_EIGEN3 = false, EIGEN3_INCLUDE_DIR = ctx:root("Eigen", "include"),
      Eigen3_DIR = ctx:root("Eigen", "share/eigen3/cmake"),
      DOWNLOAD_MDI = not ctx:has("MDI"), DOWNLOAD_POTENTIALS = ctx.params.sandbox ~= true,
      ENABLE_TESTING = is_tested(ctx),
    })
    for _, package in ipairs(ctx.params.general_packages) do
      set["PKG_" .. package] = not NEEDS[package] or ctx:has(NEEDS[package])
    end
    for name, download in pairs(downloads(ctx)) do
      set[name .. "_URL"] = ctx:stat(download.file) and "file://" .. download.file or nil
    end
    return set
  end,

  steps = {
    prefetch = function(ctx)
      local script = ctx.tmpdir .. "/download.cmake"
      for _, download in ebb.sorted_pairs(downloads(ctx)) do
        ctx:write(script, DOWNLOAD:format(download.url, download.file, download.hash))
        ctx:run({ "cmake", "-P", script })
      end
    end,

    test = function(ctx, super)
      local params = ctx.params
      if is_tested(ctx) and type(params.runtest) ~= "string" then
        local left_out = UNRELIABLE_TESTS .. (ctx:has("CUDA") and TESTS_FOR_A_DRIVER or "")
        params.test_cmd = params.test_cmd or ("ctest --no-tests=error -LE unstable -E " .. ebb.quote(left_out))
      end
      local preloaded = ctx.env.LD_PRELOAD
      ctx.env.LD_PRELOAD = preloaded or driver_stub(ctx)
      checks.with_ranks(ctx, super)
      ctx.env.LD_PRELOAD = preloaded
    end,

    install = function(ctx, super)
      super()
      local source = ctx.start_dir
      for _, name in ipairs({ "LICENSE", "examples", "potentials", "src/version.h" }) do
        copying.folder(ctx, source .. "/" .. name, ctx.installdir .. "/" .. name)
      end
      if ctx:has("Python") then
        local package = ("%s/%s/lammps"):format(ctx.installdir, python.find(ctx).site)
        ctx:copy(source .. "/python/lammps", package)
        ctx:symlink("../../../liblammps.so", package .. "/liblammps.so")
        record_python_package(ctx, paths.parent(package))
      end
    end,
  },

  sanity = function(ctx)
    local commands, launcher = {}, ctx.toolchain.options.usempi and checks.two_ranks()
    local stub = driver_stub(ctx)
    local preload = stub and "LD_PRELOAD=" .. ebb.quote(stub)
    for index, name in ipairs(ctx.params.sanity_check_test_inputs) do
      local input = ("%s/examples/%s/in.%s"):format(ctx.installdir, name, name)
      commands[index] = shell.join(preload, launcher, "lmp -in", ebb.quote(input))
    end
    commands[#commands + 1] = ctx:has("Python") and shell.join(preload, shell.quoted(python.command(ctx, LOAD_LIBRARY)))
    return { programs = { "lmp" }, headers = { "lammps/library.h" }, libraries = { "lammps" }, commands = commands }
  end,
}
