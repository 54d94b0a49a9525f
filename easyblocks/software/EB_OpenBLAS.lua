local checks = require("lib.checks")
local options = require("lib.options")
local shell = require("lib.shell")

-- OpenBLAS's names for CPUs that have kernels of their own.
local BY_NAME = {
  bulldozer = "BULLDOZER",
  piledriver = "PILEDRIVER",
  steamroller = "STEAMROLLER",
  excavator = "EXCAVATOR",
  zen = "ZEN",
  zen2 = "ZEN",
  zen3 = "ZEN",
  a64fx = "A64FX",
  neoverse_n1 = "NEOVERSEN1",
  neoverse_n2 = "NEOVERSEN2",
  neoverse_v1 = "NEOVERSEV1",
  thunderx2 = "THUNDERX2T99",
  power9le = "POWER9",
  power10le = "POWER10",
}
-- For the others: the first of these features that the target has, or else the family's oldest CPU.
local BY_FEATURE = {
  { "avx512_bf16", "COOPERLAKE" },
  { "avx512vl", "SKYLAKEX" },
  { "avx2", "HASWELL" },
  { "avx", "SANDYBRIDGE" },
  { "sse4_2", "NEHALEM" },
  { "ssse3", "CORE2" },
}
local BY_FAMILY = { x86_64 = "GENERIC", aarch64 = "ARMV8", ppc64le = "POWER8", riscv64 = "RISCV64_GENERIC" }

---@param ctx Context
---@return string
local function kernels(ctx)
  local target = ctx.target
  local known = ctx:read("TargetList.txt") or ""
  local candidates = { BY_NAME[target.name] }
  for _, pair in ipairs(BY_FEATURE) do
    candidates[#candidates + 1] = target.features[pair[1]] and pair[2] or nil
  end
  for _, name in ipairs(candidates) do
    if ctx.rehearsal or known:find("\n" .. name .. "%s") then
      return name
    end
  end
  return BY_FAMILY[target.family]
    or ctx:fail("OpenBLAS's name for " .. target.name .. " is unknown", "put TARGET=NAME in buildopts")
end

--- Every call of make needs the same settings, or it would configure again, for the build host.
---@param ctx Context
---@return string[]
local function settings(ctx)
  return options.list(
    not shell.mentions(ctx.params.buildopts, "TARGET=") and "TARGET=" .. kernels(ctx),
    "CC=" .. (ctx.env.CC or "gcc"),
    "FC=" .. (ctx.env.FC or "gfortran"),
    "BINARY=64",
    "USE_THREAD=1",
    "USE_OPENMP=1",
    -- By default, it never uses more threads than the build host has cores, and runs that many compilers.
    "NUM_THREADS=256",
    "MAKE_NB_JOBS=-1"
  )
end

---@param ctx Context
local function run_lapack_tests(ctx)
  local params = ctx.params
  local output = ctx:sh(shell.join(params.pretestopts, "make lapack-test", params.testopts)).output
  local _, numerical, other = ebb.match(output, [[ALL PRECISIONS\s+\d+\s+(\d+)\s+\(\S+\)\s+(\d+)]])
  if not numerical and not ctx.rehearsal then
    ctx:fail("LAPACK's tests printed no summary", "they need python on PATH")
  end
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
    run_lapack_tests = { type = "boolean", default = false, doc = "Also run LAPACK's test suite" },
    max_failing_lapack_tests_num_errors = { type = "integer", default = 0, doc = "How many may be inexact" },
    max_failing_lapack_tests_other_errors = { type = "integer", default = 0, doc = "How many may fail otherwise" },
  },
  defaults = { build_cmd = "make libs netlib shared", runtest = "tests" },
  steps = {
    configure = options.no_configure,

    build = function(ctx, super)
      -- GCC's vectoriser is known to break LAPACK and some kernels, which are vectorised by hand anyway.
      if (ctx.env.CC or "gcc") == "gcc" then
        ctx.env.CFLAGS = shell.join(ctx.env.CFLAGS, "-fno-tree-vectorize")
        ctx.env.FFLAGS = shell.join(ctx.env.FFLAGS, "-fno-tree-vectorize")
      end
      local params = ctx.params
      options.add(ctx, "buildopts", table.unpack(settings(ctx)))
      params.testopts = shell.join(params.buildopts, params.testopts)
      params.installopts = shell.join(params.buildopts, "PREFIX=" .. ebb.quote(ctx.installdir), params.installopts)
      super()
    end,

    test = function(ctx, super)
      ctx.env.OMP_NUM_THREADS = tostring(math.min(ctx.parallel, 2))
      super()
      if ctx.params.run_lapack_tests then
        run_lapack_tests(ctx)
      end
    end,
  },

  sanity = function(ctx)
    -- A suffix renames the library or its functions.
    local renamed = shell.mentions(ctx.params.buildopts, "SUFFIX=")
    return {
      files = options.list("include/cblas.h", "include/openblas_config.h", not renamed and "lib/libopenblas.so"),
      dirs = {},
      commands = { not renamed and checks.matrix_product("-lopenblas") or nil },
    }
  end,
}
