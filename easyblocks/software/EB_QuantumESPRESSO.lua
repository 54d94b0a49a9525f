local checks = require("lib.checks")
local make = require("lib.make")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")
local toolchain = require("lib.toolchain")

local FIRST_WITH_CMAKE = "7.3.1"

-- Silicon, as in the first case of the source's own test suite, which also gives the energy.
local PSEUDOPOTENTIAL = "Si.pz-vbc.UPF"
local SILICON_ENERGY = -15.79449593
local SILICON = [[
&control pseudo_dir = '.' /
&system ibrav = 2, celldm(1) = 10.20, nat = 2, ntyp = 1, ecutwfc = 12.0 /
&electrons /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0.00 0.00 0.00
Si 0.25 0.25 0.25
K_POINTS
2
0.25 0.25 0.25 1
0.25 0.25 0.75 3
]]

---@param ctx Context
---@return boolean
local function uses_cmake(ctx)
  return ctx:version_is(">=" .. FIRST_WITH_CMAKE)
end

---@param ctx Context
---@return boolean
local function uses_scalapack(ctx)
  return ctx.params.with_scalapack and ctx.toolchain.options.usempi and ctx.env.LIBSCALAPACK ~= nil or false
end

--- Puts the further sources where the build would otherwise download them to.
---@param ctx Context
local function place_submodules(ctx)
  for index, source in ipairs(ctx.sources) do
    local name = index > 1 and source.dir and source.dir ~= ctx.builddir and paths.name(source.dir)
    local submodule = name and "external/" .. name:gsub("%-[%d.]+$", "")
    if submodule and ctx:stat(submodule) then
      ctx:copy(source.dir, submodule)
      ctx:mkdir(submodule .. "/.git")
    elseif name and name:find("^qe%-gipaw") then
      ctx:copy(source.dir, "GIPAW")
    end
    if name then
      ctx:copy(source.path, "archive/" .. paths.name(source.filename), { follow_links = true })
    end
  end
end

---@param ctx Context
local function run_configure(ctx)
  for _, parameter in ipairs({ "with_cuda", "with_d3q", "with_qmcpack", "build_shared_libs" }) do
    if ctx.params[parameter] then
      ctx:fail(("%s needs Quantum ESPRESSO %s or later"):format(parameter, FIRST_WITH_CMAKE))
    end
  end
  -- Without it, configure takes FFLAGS and turns the preprocessor on.
  ctx.env.F90FLAGS = nil
  -- configure looks for the serial compiler behind MPIF90 by these.
  local env = { F90 = toolchain.serial(ctx, "F90"), FC = toolchain.serial(ctx, "FC"), CC = toolchain.serial(ctx, "CC") }
  local arguments = options.configure(ctx, ctx.params.configopts)
  ctx:sh(shell.join(ctx.params.preconfigopts, "./configure", arguments), { env = env })
end

--- Runs the test suite, and gives the number of tests and the names of those that failed.
---@param ctx Context
---@return integer, string[]
local function run_test_suite(ctx)
  local params, failed, total = ctx.params, {}, 0
  local command, pattern = "ctest --output-on-failure", "Test +#%d+: (%S+) [ .]*(%**%a+)"
  if not uses_cmake(ctx) then
    local serial = ctx:version_is(">=7.2") and "run-tests" or "run-tests-serial"
    command = ("make -k -C test-suite %s NPROCS=%d"):format(serial, params.test_suite_nprocs)
    pattern = "\n([^\n]+%.in[^\n:]*): (%**%a+)"
  end
  local output = ctx:sh(shell.join(params.pretestopts, command, params.testopts), { check = false }).output
  for name, verdict in output:gmatch(pattern) do
    total = total + 1
    failed[#failed + 1] = verdict:find("^%*") and not verdict:find("Skipped") and name or nil
  end
  return total, failed
end

---@param ctx Context
local function test(ctx)
  local params, unexpected = ctx.params, {}
  ctx.env.OMP_NUM_THREADS = "1"
  ctx.env.OMPI_MCA_hwloc_base_binding_policy = params.test_mpi_socket_binding and "socket" or "none"
  local total, failed = run_test_suite(ctx)
  for _, name in ipairs(failed) do
    local allowed = false
    for _, part in ipairs(params.test_suite_allow_failures) do
      allowed = allowed or shell.mentions(name, part)
    end
    unexpected[#unexpected + 1] = not allowed and name or nil
  end
  ctx:expect(
    total > 0 and #unexpected <= params.test_suite_max_failed and 1 - #failed / total >= params.test_suite_threshold,
    ("%d of %d tests failed: %s"):format(#failed, total, table.concat(unexpected, ", ")),
    'the suite downloads pseudopotentials: set sandbox = "network" in the recipe, or pass --skip-test-step'
  )
end

---@type Easyblock
return {
  doc = "Builds Quantum ESPRESSO: with CMake from 7.3.1, and before that with configure and the targets in buildopts.",
  parent = "CMakeMake",
  revision = 1,
  parameters = {
    with_scalapack = { type = "boolean", default = true, doc = "Use ScaLAPACK, if the toolchain has it" },
    with_fox = { type = "boolean", default = false, doc = "Use the FoX library for XML; always so before 7.2" },
    with_cuda = { type = "boolean", default = false, doc = "Build for NVIDIA GPUs" },
    with_gipaw = { type = "boolean", default = false, doc = "Build the GIPAW plugin" },
    with_d3q = { type = "boolean", default = false, doc = "Build the D3Q plugin" },
    with_qmcpack = { type = "boolean", default = false, doc = "Build the pw2qmcpack plugin" },
    test_suite_nprocs = { type = "integer", default = 1, doc = "Ranks for each test" },
    test_mpi_socket_binding = { type = "boolean", default = true, doc = "Bind each test's ranks to a socket" },
    test_suite_threshold = { type = "number", default = 0.97, doc = "The share of tests that must pass" },
    test_suite_max_failed = { type = "integer", default = 0, doc = "How many tests may fail unexpectedly" },
    test_suite_allow_failures = { type = "list", default = {}, doc = "Parts of the names of tests that may fail" },
  },
  defaults = { runtest = true },
  takes = { configure_options = true },

  cmake_options = function(ctx)
    local params, wanted = ctx.params, ctx.toolchain.options
    return {
      QE_ENABLE_MPI = wanted.usempi or false,
      QE_ENABLE_OPENMP = wanted.openmp or false,
      QE_ENABLE_SCALAPACK = uses_scalapack(ctx),
      QE_ENABLE_ELPA = uses_scalapack(ctx) and ctx:has("ELPA"),
      QE_ENABLE_HDF5 = ctx:has("HDF5"),
      QE_ENABLE_LIBXC = ctx:has("libxc"),
      QE_ENABLE_FOX = params.with_fox,
      QE_ENABLE_CUDA = params.with_cuda,
      QE_ENABLE_OPENACC = params.with_cuda,
      QE_ENABLE_PLUGINS =
        { params.with_d3q and "d3q", params.with_gipaw and "gipaw", params.with_qmcpack and "pw2qmcpack" },
      TESTCODE_NPROCS = params.test_suite_nprocs,
      BLA_VENDOR = ctx:has("FlexiBLAS") and "FlexiBLAS" or ctx:has("OpenBLAS") and "OpenBLAS" or nil,
    }
  end,

  configure_options = function(ctx)
    local env, wanted, elpa = ctx.env, ctx.toolchain.options, uses_scalapack(ctx) and ctx.deps.ELPA
    local elpa_name = wanted.openmp and "elpa_openmp" or "elpa"
    return {
      wanted.openmp and "--enable-openmp",
      ctx.params.with_fox and ctx:version_is(">=7.2") and "--with-fox=yes",
      ctx:has("libxc") and "--with-libxc",
      elpa and ("--with-elpa-include=%s/include/%s-%s/modules"):format(elpa.root, elpa_name, elpa.version),
      elpa and ("--with-elpa-lib=%s/lib/lib%s.so"):format(elpa.root, elpa_name),
      ["--enable-parallel"] = wanted.usempi or false,
      ["--with-scalapack"] = uses_scalapack(ctx),
      ["--with-hdf5"] = ctx:root("HDF5"),
      ["--with-libxc-prefix"] = ctx:root("libxc"),
      BLAS_LIBS = toolchain.need(ctx, "LIBBLAS"),
      LAPACK_LIBS = toolchain.need(ctx, "LIBLAPACK"),
      SCALAPACK_LIBS = uses_scalapack(ctx) and env.LIBSCALAPACK or nil,
      FFT_LIBS = env.LIBFFT and (wanted.openmp and env.LIBFFT_MT or "-lfftw3"),
      FFTW_INCLUDE = ctx:root("FFTW", "include"),
      FFLAGS = shell.join(env.FFLAGS, toolchain.lenient_fortran(ctx)),
      -- Flags that are given replace configure's own, among them the one that links OpenMP.
      LDFLAGS = shell.join(env.LDFLAGS, env.FFLAGS),
    }
  end,

  steps = {
    configure = function(ctx, super)
      place_submodules(ctx)
      if uses_cmake(ctx) then
        super()
      else
        run_configure(ctx)
      end
    end,

    build = function(ctx, super)
      if uses_cmake(ctx) then
        return super()
      end
      -- Targets share folders, so two at once would trip over each other.
      local params, goals, settings = ctx.params, {}, {}
      for _, word in ipairs(shell.split(params.buildopts)) do
        table.insert(word:find("^[%w_]+$") and goals or settings, word)
      end
      goals[1] = goals[1] or "all"
      goals[#goals + 1] = params.with_gipaw and "gipaw" or nil
      for _, goal in ipairs(goals) do
        make.parallel(ctx, params.prebuildopts, "make " .. goal, options.make(ctx, table.concat(settings, " ")))
      end
    end,

    test = function(ctx)
      if ctx.params.runtest then
        checks.with_ranks(ctx, test)
      end
    end,

    install = function(ctx, super)
      if uses_cmake(ctx) then
        super()
      else
        ctx:copy("bin", ctx.installdir .. "/bin", { follow_links = true })
      end
      for _, folder in ipairs({ "pseudo", "atomic/examples/pseudo-LDA-0.5", "EPW/examples/sic/pp" }) do
        local file = ("%s/%s/%s"):format(ctx.start_dir, folder, PSEUDOPOTENTIAL)
        if ctx.rehearsal or ctx:stat(file) then
          return ctx:copy(file, ctx.installdir .. "/share/pseudo/" .. PSEUDOPOTENTIAL, { follow_links = true })
        end
      end
      ctx:warn(("the source has no %s, so the sanity check cannot compute anything"):format(PSEUDOPOTENTIAL))
    end,
  },

  sanity = function(ctx)
    local pseudopotential = ctx.installdir .. "/share/pseudo/" .. PSEUDOPOTENTIAL
    local parallel = ctx.toolchain.options.usempi
    local compute = shell.join(
      "cp " .. ebb.quote(pseudopotential) .. " . && cat >si.in &&",
      parallel and checks.two_ranks(),
      "pw.x -in si.in >si.out &&",
      parallel and [[grep -E 'running on +2 processor' si.out &&]],
      ([[awk '/^!/ { print; close_enough = ($5 - (%s)) ^ 2 < 1e-10 } END { exit !close_enough }' si.out]]):format(
        SILICON_ENERGY
      )
    )
    local can_compute = ctx.rehearsal or ctx:stat(pseudopotential)
    return { programs = { "pw.x" }, commands = { can_compute and { shell = compute, stdin = SILICON } } }
  end,
}
