local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")
local tables = require("lib.tables")
local toolchain = require("lib.toolchain")

-- OpenBLAS's names for CPUs that have kernels of their own.
local BY_NAME = {
  bulldozer = "BULLDOZER", piledriver = "PILEDRIVER", steamroller = "STEAMROLLER", excavator = "EXCAVATOR",
  zen = "ZEN", zen2 = "ZEN", zen3 = "ZEN",
  a64fx = "A64FX", thunderx2 = "THUNDERX2T99",
  neoverse_n1 = "NEOVERSEN1", neoverse_n2 = "NEOVERSEN2", neoverse_v1 = "NEOVERSEV1",
  power9le = "POWER9", power10le = "POWER10",
}
-- For the others: the first of these features that the target has, or else the family's oldest CPU.
local BY_FEATURE = {
  { "avx512_bf16", "COOPERLAKE" },
  { "avx512vl", "SKYLAKEX" },
  { "avx2", "HASWELL" },
  { "avx", "SANDYBRIDGE" },
  { "sse4_2", "NEHALEM" },
  { "ssse3", "CORE2" },
  { "sve", "ARMV8SVE" },
}
local BY_FAMILY = { x86_64 = "GENERIC", aarch64 = "ARMV8", ppc64le = "POWER8", riscv64 = "RISCV64_GENERIC" }

---@param ctx Context
---@return string
local function kernels(ctx)
  local target = ctx.target
  local known = ctx:read("TargetList.txt")
  local candidates = { BY_NAME[target.name] }
  for _, pair in ipairs(BY_FEATURE) do
    candidates[#candidates + 1] = target.features[pair[1]] and pair[2] or nil
  end
  for _, name in ipairs(candidates) do
    if not known or known:find("\n" .. name .. "%s") then
      return name
    end
  end
  return BY_FAMILY[target.family]
    or ctx:fail("OpenBLAS's name for " .. target.name .. " is unknown", "put TARGET=NAME in buildopts")
end

--- What sets each library apart. The usual one comes last, so that its headers and CMake files are those that stay.
---@param ctx Context
---@return table[]
local function libraries(ctx)
  local params, headers = ctx.params, ctx.installdir .. "/include/openblas"
  local symbol, name = params.ilp64_symbol_suffix, params.ilp64_lib_suffix
  return tables.items({
    params.enable_ilp64 and symbol ~= ""
      and { INTERFACE64 = true, SYMBOLSUFFIX = symbol, OPENBLAS_INCLUDE_DIR = headers .. symbol },
    params.enable_ilp64 and name ~= ""
      and { INTERFACE64 = true, LIBPREFIX = "libopenblas" .. name, OPENBLAS_INCLUDE_DIR = headers .. name },
    {},
  })
end

--- Runs tests and gives what they print. Those of the BLAS report a wrong result in words, and still succeed.
---@param ctx Context
---@param goal string
---@return string
local function run_tests(ctx, goal)
  local params = ctx.params
  local given = options.make(ctx, shell.join(params.buildopts, params.testopts))
  local output = ctx:sh(shell.join(params.pretestopts, shell.either(params.test_cmd, "make"), goal, given)).output
  local _, fault = ebb.match(output, [[(?m)^[ *]*(FATAL ERROR.*)]])
  if fault then
    ctx:fail("a test of OpenBLAS says: " .. fault)
  end
  return output
end

---@param ctx Context
local function run_lapack_tests(ctx)
  local params, output = ctx.params, run_tests(ctx, "lapack-test")
  local _, numerical, other = ebb.match(output, [[ALL PRECISIONS\s+\d+\s+(\d+)\s+\(\S+\)\s+(\d+)]])
  ctx:expect(numerical, "LAPACK's tests printed no summary", "they need python on PATH")
  for kind, failed in ebb.sorted_pairs({ num = numerical, other = other }) do
    local limit = ("max_failing_lapack_tests_%s_errors"):format(kind)
    if tonumber(failed) > params[limit] then
      ctx:fail(("%s of LAPACK's tests failed, and %s is %d"):format(failed, limit, params[limit]))
    end
  end
end

---@type Easyblock
return {
  doc = "Builds OpenBLAS and its LAPACK with the kernels of the target.",
  parent = "ConfigureMake",
  revision = 1,
  parameters = {
    enable_ilp64 = { type = "boolean", default = true, doc = "Also build libraries with 64-bit integers" },
    ilp64_lib_suffix = { type = "string", default = "64", doc = "Ends the name of the one with the usual symbols" },
    ilp64_symbol_suffix = { type = "string", default = "64_", doc = "Ends the name and the symbols of the other" },
    run_lapack_tests = { type = "boolean", default = false, doc = "Also run LAPACK's test suite" },
    max_failing_lapack_tests_num_errors = { type = "integer", default = 0, doc = "How many may be inexact" },
    max_failing_lapack_tests_other_errors = { type = "integer", default = 0, doc = "How many may fail otherwise" },
  },
  defaults = { build_cmd = "make shared", runtest = "tests" },
  takes = { configure_options = false },

  environment = function(ctx)
    -- GCC's vectoriser is known to break LAPACK and some kernels, which are vectorised by hand anyway.
    local plain = toolchain.is_gcc(ctx, toolchain.compiler(ctx, "CC")) and "-fno-tree-vectorize"
    return plain and { CFLAGS = { ctx.env.CFLAGS, plain }, FFLAGS = { ctx.env.FFLAGS, plain } } or {}
  end,

  make_options = function(ctx)
    local target = not shell.mentions(ctx.params.buildopts, "TARGET=") and kernels(ctx) or nil
    return tables.merged(ctx:each(libraries(ctx)), {
      TARGET = target,
      -- The kernels for any CPU of a family are slow, so that library holds all and chooses when it runs.
      DYNAMIC_ARCH = (target == "GENERIC" or target == "ARMV8" and ctx.target.name == "aarch64") or nil,
      CC = toolchain.compiler(ctx, "CC"),
      FC = toolchain.compiler(ctx, "FC"),
      BINARY = 64,
      USE_THREAD = true,
      USE_OPENMP = true,
      -- By default, it never uses more threads than the build host has cores, and runs that many compilers.
      NUM_THREADS = 256,
      MAKE_NB_JOBS = -1,
    })
  end,

  -- Every call of make needs the recipe's buildopts too, or it would configure again, for the build host.
  steps = {
    configure = options.no_configure,

    -- From 0.3.23, `shared` makes the others in turn. Named as goals, they would write one archive at the same time.
    build = function(ctx, super)
      if ctx:version_is("<0.3.23") and not ctx.given.build_cmd then
        ctx.params.build_cmd = "make libs netlib shared"
      end
      super()
    end,

    test = function(ctx)
      local goal = ctx.params.runtest
      ctx.env.OMP_NUM_THREADS = tostring(math.min(ctx.parallel, 2))
      if goal then
        run_tests(ctx, "tests")
      end
      if type(goal) == "string" and goal ~= "tests" and goal ~= "" then
        run_tests(ctx, goal)
      end
      if ctx.params.run_lapack_tests then
        run_lapack_tests(ctx)
      end
    end,

    install = function(ctx, super)
      local params = ctx.params
      params.installopts = shell.join(params.buildopts, "PREFIX=" .. ebb.quote(ctx.installdir), params.installopts)
      super()
      local described = ctx.installdir .. "/lib/pkgconfig/openblas64.pc"
      if ctx:each(libraries(ctx)).LIBPREFIX and ctx:stat(described) then
        ctx:substitute(described, [[^(Libs: .*-l\S*openblas)\S*]], "${1}" .. params.ilp64_lib_suffix)
      end
    end,
  },

  sanity = function(ctx)
    -- A suffix renames the library or its functions.
    local params = ctx.params
    local is_plain = not shell.mentions(params.buildopts, "SUFFIX=")
    local function wide(suffix)
      return is_plain and params.enable_ilp64 and suffix ~= "" and "openblas" .. suffix
    end
    return {
      headers = { "cblas.h", "openblas_config.h" },
      libraries = { is_plain and "openblas", wide(params.ilp64_lib_suffix), wide(params.ilp64_symbol_suffix) },
      commands = { is_plain and checks.matrix_product("-lopenblas") },
    }
  end,
}
