local checks = require("lib.checks")
local make = require("lib.make")
local options = require("lib.options")
local paths = require("lib.paths")
local shell = require("lib.shell")

local FIRST_WITH_CMAKE = "7.3.1"
local PLUGINS = { with_gipaw = "gipaw", with_d3q = "d3q", with_qmcpack = "pw2qmcpack" }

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
  return options.since(ctx, FIRST_WITH_CMAKE)
end

---@param ctx Context
---@return boolean
local function uses_scalapack(ctx)
  return ctx.params.with_scalapack and ctx.toolchain.options.usempi and ctx.env.LIBSCALAPACK ~= nil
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
local function add_cmake_options(ctx)
  local params, deps, toolchain = ctx.params, ctx.deps, ctx.toolchain.options
  local switches = {
    MPI = toolchain.usempi or false,
    OPENMP = toolchain.openmp or false,
    SCALAPACK = uses_scalapack(ctx) or false,
    ELPA = uses_scalapack(ctx) and deps.ELPA or false,
    HDF5 = deps.HDF5 or false,
    LIBXC = deps.libxc or false,
    FOX = params.with_fox,
    CUDA = params.with_cuda,
    OPENACC = params.with_cuda,
  }
  for name, on in ebb.sorted_pairs(switches) do
    options.add(ctx, "configopts", ("-DQE_ENABLE_%s=%s"):format(name, on and "ON" or "OFF"))
  end
  local plugins = {}
  for parameter, plugin in ebb.sorted_pairs(PLUGINS) do
    plugins[#plugins + 1] = params[parameter] and plugin or nil
  end
  local blas = deps.FlexiBLAS and "FlexiBLAS" or deps.OpenBLAS and "OpenBLAS"
  options.add(
    ctx,
    "configopts",
    "-DQE_ENABLE_PLUGINS=" .. table.concat(plugins, ";"),
    "-DTESTCODE_NPROCS=" .. params.test_suite_nprocs,
    blas and "-DBLA_VENDOR=" .. blas
  )
end

---@param ctx Context
local function run_configure(ctx)
  local params, deps, env, toolchain = ctx.params, ctx.deps, ctx.env, ctx.toolchain.options
  for _, parameter in ipairs({ "with_cuda", "with_d3q", "with_qmcpack", "build_shared_libs" }) do
    if params[parameter] then
      ctx:fail(("%s needs Quantum ESPRESSO %s or later"):format(parameter, FIRST_WITH_CMAKE))
    end
  end
  local elpa = uses_scalapack(ctx) and deps.ELPA
  local elpa_name = toolchain.openmp and "elpa_openmp" or "elpa"
  options.add(
    ctx,
    "configopts",
    toolchain.usempi and "--enable-parallel" or "--disable-parallel",
    toolchain.openmp and "--enable-openmp",
    "--with-scalapack=" .. (uses_scalapack(ctx) and "yes" or "no"),
    params.with_fox and options.since(ctx, "7.2") and "--with-fox=yes",
    deps.HDF5 and "--with-hdf5=" .. deps.HDF5.root,
    deps.libxc and "--with-libxc",
    deps.libxc and "--with-libxc-prefix=" .. deps.libxc.root,
    elpa and ("--with-elpa-include=%s/include/%s-%s/modules"):format(elpa.root, elpa_name, elpa.version),
    elpa and ("--with-elpa-lib=%s/lib/lib%s.so"):format(elpa.root, elpa_name),
    "BLAS_LIBS=" .. options.from_toolchain(ctx, "LIBBLAS", "a BLAS"),
    "LAPACK_LIBS=" .. options.from_toolchain(ctx, "LIBLAPACK", "a LAPACK"),
    uses_scalapack(ctx) and "SCALAPACK_LIBS=" .. env.LIBSCALAPACK,
    env.LIBFFT and "FFT_LIBS=" .. (toolchain.openmp and env.LIBFFT_MT or "-lfftw3"),
    deps.FFTW and "FFTW_INCLUDE=" .. deps.FFTW.root .. "/include",
    "FFLAGS=" .. shell.join(env.FFLAGS, options.lenient_fortran(ctx)),
    -- Flags that are given replace configure's own, among them the one that links OpenMP.
    "LDFLAGS=" .. shell.join(env.LDFLAGS, env.FFLAGS)
  )
  -- Without it, configure takes FFLAGS and turns the preprocessor on.
  env.F90FLAGS = nil
  -- configure looks for the serial compiler behind MPIF90 by these.
  local serial = { F90 = env.F90_SEQ or env.F90, FC = env.FC_SEQ or env.FC, CC = env.CC_SEQ or env.CC }
  ctx:sh(shell.join(params.preconfigopts, "./configure", params.configopts), { env = serial })
end

--- Runs the test suite, and gives the number of tests and the names of those that failed.
---@param ctx Context
---@return integer, string[]
local function run_test_suite(ctx)
  local params, failed, total = ctx.params, {}, 0
  local command, pattern = "ctest --output-on-failure", "Test +#%d+: (%S+) [ .]*(%**%a+)"
  if not uses_cmake(ctx) then
    local serial = options.since(ctx, "7.2") and "run-tests" or "run-tests-serial"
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
---@param total integer
---@param failed string[]
local function judge_tests(ctx, total, failed)
  local params, unexpected = ctx.params, {}
  for _, name in ipairs(failed) do
    local allowed = false
    for _, part in ipairs(params.test_suite_allow_failures) do
      allowed = allowed or shell.mentions(name, part)
    end
    unexpected[#unexpected + 1] = not allowed and name or nil
  end
  if total == 0 or #unexpected > params.test_suite_max_failed or 1 - #failed / total < params.test_suite_threshold then
    ctx:fail(
      ("%d of %d tests failed: %s"):format(#failed, total, table.concat(unexpected, ", ")),
      'the suite downloads pseudopotentials: set sandbox = "network" in the recipe, or pass --skip-test-step'
    )
  end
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
  steps = {
    configure = function(ctx, super)
      ctx.state.source_dir = ctx.srcdir
      place_submodules(ctx)
      if uses_cmake(ctx) then
        add_cmake_options(ctx)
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
      for _, word in ipairs(ebb.words(params.buildopts)) do
        table.insert(word:find("^[%w_]+$") and goals or settings, word)
      end
      goals[1] = goals[1] or "all"
      goals[#goals + 1] = params.with_gipaw and "gipaw" or nil
      for _, goal in ipairs(goals) do
        make.parallel(ctx, params.prebuildopts, "make " .. goal, options.quoted(settings))
      end
    end,

    test = function(ctx)
      if ctx.params.runtest then
        checks.allow_ranks(ctx)
        ctx.env.OMP_NUM_THREADS = "1"
        ctx.env.OMPI_MCA_hwloc_base_binding_policy = ctx.params.test_mpi_socket_binding and "socket" or "none"
        local total, failed = run_test_suite(ctx)
        if not ctx.rehearsal then
          judge_tests(ctx, total, failed)
        end
      end
    end,

    install = function(ctx, super)
      if uses_cmake(ctx) then
        super()
      else
        ctx:copy("bin", ctx.installdir .. "/bin", { follow_links = true })
      end
      for _, folder in ipairs({ "pseudo", "atomic/examples/pseudo-LDA-0.5", "EPW/examples/sic/pp" }) do
        local file = ("%s/%s/%s"):format(ctx.state.source_dir, folder, PSEUDOPOTENTIAL)
        if ctx:stat(file) or ctx.rehearsal then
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
    local commands = { ctx:stat(pseudopotential) and { shell = compute, stdin = SILICON } or nil }
    return { files = { "bin/pw.x" }, dirs = {}, commands = commands }
  end,
}
