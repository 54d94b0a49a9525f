-- Each compiler family's commands, and its flags for the options in toolchains/options.lua.

local tables = require("lib.tables")

---@class Compiler
---@field family string
---@field c string
---@field cxx string
---@field fortran string
---@field flags table<string, string>  By option; `no_NAME` is for an option set to false
---@field c_flags? string  Always given to C and C++
---@field is_cray? boolean  The commands are Cray's drivers, which bring MPI and BLAS, and choose the CPU by themselves
---@field libs string[]  Always linked
---@field fortran_libs string[]  Needed to link Fortran code from C

local COMMON = {
  noopt = "-O0",
  lowopt = "-O1",
  defaultopt = "-O2",
  opt = "-O3",
  debug = "-g",
  pic = "-fPIC",
  shared = "-shared",
  static = "-static",
  verbose = "-v",
  openmp = "-fopenmp",
  unroll = "-funroll-loops",
  lto = "-flto",
  i8 = "-fdefault-integer-8",
  r8 = "-fdefault-real-8 -fdefault-double-8",
}

local GCC_X86 = {
  ieee = "-mieee-fp -fno-trapping-math",
  strict = "-mieee-fp -mno-recip",
  precise = "-mno-recip",
  loose = "-fno-math-errno -mrecip -mno-ieee-fp",
  veryloose = "-fno-math-errno -mrecip=all -mno-ieee-fp",
}

---@param ctx Context
---@return Compiler
local function gcc(ctx)
  return {
    family = "GCC",
    c = "gcc",
    cxx = "g++",
    fortran = "gfortran",
    libs = { "m", "pthread" },
    fortran_libs = { "gfortran" },
    flags = tables.merged(COMMON, {
      defaultopt = "-O2 -ftree-vectorize",
      vectorize = "-ftree-vectorize",
      no_vectorize = "-fno-tree-vectorize",
      ieee = "-fno-trapping-math",
      strict = "-ffp-contract=off",
      defaultprec = "-fno-math-errno",
      loose = "-fno-math-errno",
      veryloose = "-fno-math-errno -freciprocal-math",
    }, ctx:expand("%(arch)s") == "x86_64" and GCC_X86 or {}),
  }
end

---@return Compiler
local function llvm()
  return {
    family = "LLVM",
    c = "clang",
    cxx = "clang++",
    fortran = "flang",
    -- Both warnings would fail the feature tests of builds that were written for GCC.
    c_flags = "-Wno-unused-command-line-argument -Wno-error=int-conversion",
    libs = { "m", "pthread" },
    fortran_libs = {},
    flags = tables.merged(COMMON, {
      vectorize = "-fvectorize",
      no_vectorize = "-fno-vectorize",
      ieee = "-ffp-contract=off",
      strict = "-fno-fast-math",
      precise = "-fno-fast-math",
      loose = "-ffp-contract=fast",
      veryloose = "-ffast-math",
    }),
  }
end

---@return Compiler
local function rocm()
  return tables.merged(llvm(), { c = "amdclang", cxx = "amdclang++", fortran = "amdflang" })
end

--- Whether to use oneAPI's compiler for a language: as the recipe says, or else from the version that made it usual.
---@param ctx Context
---@param option string
---@param since string
---@return boolean
local function uses_oneapi(ctx, option, since)
  for _, name in ipairs({ "oneapi", option }) do
    if ctx.toolchain.options[name] ~= nil then
      return ctx.toolchain.options[name]
    end
  end
  local module = ctx.deps["intel-compilers"]
  return module ~= nil and ebb.compare_versions(module.version, since) >= 0
end

---@param ctx Context
---@return Compiler
local function intel(ctx)
  local new_c, new_fortran = uses_oneapi(ctx, "oneapi_c_cxx", "2022.2"), uses_oneapi(ctx, "oneapi_fortran", "2024")
  local new = new_c or new_fortran
  return {
    family = "Intel",
    c = new_c and "icx" or "icc",
    cxx = new_c and "icpx" or "icpc",
    fortran = new_fortran and "ifx" or "ifort",
    libs = { "iomp5", "pthread" },
    fortran_libs = {},
    flags = tables.merged(COMMON, {
      openmp = "-qopenmp",
      unroll = "-unroll",
      lto = "-ipo",
      i8 = "-i8",
      r8 = "-r8",
      vectorize = "-vec",
      no_vectorize = "-no-vec",
      ieee = "-fltconsistency",
      strict = "-fp-speculation=strict -fp-model strict",
      precise = "-fp-model precise",
      defaultprec = "-ftz -fp-speculation=safe -fp-model " .. (new and "precise" or "source"),
      loose = new and "-fp-model fast" or "-fp-model fast=1",
      veryloose = new and "-fp-model fast" or "-fp-model fast=2",
    }),
  }
end

---@return Compiler
local function nvhpc()
  return {
    family = "NVHPC",
    c = "nvc",
    cxx = "nvc++",
    fortran = "nvfortran",
    libs = { "m", "pthread" },
    fortran_libs = {},
    flags = tables.merged(COMMON, {
      openmp = "-mp",
      no_openmp = "-nomp",
      unroll = "-Munroll",
      lto = "-Mipa",
      i8 = "-i8",
      r8 = "-r8",
      vectorize = "-Mvect",
      no_vectorize = "-Mnovect",
      ieee = "-Kieee",
      strict = "-Mnoflushz -Kieee",
      precise = "-Mnoflushz",
      defaultprec = "-Mflushz",
      loose = "-Mfprelaxed",
      veryloose = "-Mfprelaxed -Mfpapprox",
    }),
  }
end

-- Every other compiler sits on top of GCCcore, so GCC is what is left when the toolchain has none of these modules.
local BY_MODULE = {
  { "intel-compilers", intel },
  { "iccifort", intel },
  { "icc", intel },
  { "nvidia-compilers", nvhpc },
  { "NVHPC", nvhpc },
  { "rocm-compilers", rocm },
  { "llvm-compilers", llvm },
  { "Clang", llvm },
}

-- The compiler behind Cray's drivers, by the end of the toolchain's name. Cray's own C compiler is Clang.
local BEHIND_CRAY =
  { GNU = gcc, Intel = intel, Nvidia = nvhpc, PGI = nvhpc, CCE = llvm, Cray = llvm, AMD = llvm, AOCC = llvm }

---@param ctx Context
---@param behind fun(ctx: Context): Compiler
---@return Compiler
local function cray(ctx, behind)
  local compiler = behind(ctx)
  compiler.c, compiler.cxx, compiler.fortran, compiler.is_cray = "cc", "CC", "ftn", true
  compiler.fortran_libs = {}
  compiler.flags =
    tables.merged(compiler.flags, { shared = "", verbose = "-craype-verbose", ["mpich-mt"] = "-craympich-mt" })
  return compiler
end

local compilers = {}

---@param ctx Context
---@return Compiler
function compilers.of(ctx)
  local behind = BEHIND_CRAY[ctx.toolchain.name:match("^cpe(.+)") or ctx.toolchain.name:match("^Cray(.+)")]
  if behind then
    return cray(ctx, behind)
  end
  for _, entry in ipairs(BY_MODULE) do
    local module = ctx.deps[entry[1]]
    if module and module.toolchain then
      return entry[2](ctx)
    end
  end
  if ctx.toolchain.name == "system" and not ctx:which("gcc") and ctx:which("clang") then
    return llvm()
  end
  return gcc(ctx)
end

return compilers
