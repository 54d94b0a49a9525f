-- LIBBLAS, LIBLAPACK, LIBSCALAPACK, LIBFFT and their kin.

local flags = require("lib.toolchain.flags")
local mpi = require("lib.toolchain.mpi")
local tables = require("lib.tables")

---@class MathsLibrary
---@field libs string[]
---@field threaded string[]
---@field lib_dir string
---@field include_dir string

local BLAS = {
  { module = "FlexiBLAS", library = "flexiblas", include = "include/flexiblas", has_lapack = true },
  { module = "OpenBLAS", library = "openblas", include = "include", has_lapack = true },
  { module = "BLIS", library = "blis", include = "include/blis" },
}

---@param root string
---@param libs string[]
---@param threaded string[]
---@param include? string
---@return MathsLibrary
local function library(root, libs, threaded, include)
  local include_dir = root .. "/" .. (include or "include")
  return { libs = libs, threaded = threaded, lib_dir = root .. "/lib", include_dir = include_dir }
end

--- `libs` in `root`, followed by the library that they call.
---@param root string
---@param libs string[]
---@param base MathsLibrary
---@return MathsLibrary
local function on_top_of(root, libs, base)
  return library(root, tables.appended(libs, base.libs), tables.appended(libs, base.threaded))
end

---@param ctx Context
---@param compiler Compiler
---@return table<string, MathsLibrary>
local function mkl(ctx, compiler)
  local root = ctx.env.MKLROOT or ctx.deps.imkl.root .. "/mkl/latest"
  local size = ctx.toolchain.options.i8 and "ilp64" or "lp64"
  local gnu = compiler.family == "GCC"
  local interface = (gnu and "mkl_gf_" or "mkl_intel_") .. size
  local blas = library(
    root,
    tables.appended({ interface, "mkl_sequential", "mkl_core" }, compiler.fortran_libs),
    tables.appended(
      { interface, gnu and "mkl_gnu_thread" or "mkl_intel_thread", "mkl_core", gnu and "gomp" or "iomp5", "pthread" },
      compiler.fortran_libs
    )
  )
  local found = { BLAS = blas, LAPACK = blas, FFT = library(root, blas.libs, blas.threaded, "include/fftw") }
  local implementation = mpi.of(ctx)
  if implementation then
    local blacs = ("mkl_blacs_%s_%s"):format(implementation.module == "OpenMPI" and "openmpi" or "intelmpi", size)
    found.BLACS = library(root, { blacs }, { blacs })
    found.SCALAPACK = on_top_of(root, { "mkl_scalapack_" .. size, blacs }, blas)
  end
  if ctx:stat(root .. "/lib/intel64") then
    for _, each in pairs(found) do
      each.lib_dir = root .. "/lib/intel64"
    end
  end
  return found
end

--- The libraries that come with NVIDIA's compilers, and the ScaLAPACK that comes with their MPI.
---@param ctx Context
---@return table<string, MathsLibrary>
local function nvhpc(ctx)
  local sdk = ctx.deps.NVHPC
  local root = ("%s/Linux_%s/%s/compilers"):format(sdk.root, ctx.target.family, sdk.version)
  local blas = library(root, { "blas" }, { "blas" })
  local size = ctx.toolchain.options.i8 and "_ilp64" or "_lp64"
  local libs = { "scalapack" .. size, "lapack" .. size, "blas" .. size }
  local scalapack = library(ctx.env.HPCX_MPI_DIR or root, libs, libs)
  return { BLAS = blas, LAPACK = on_top_of(root, { "lapack" }, blas), SCALAPACK = scalapack }
end

---@param ctx Context
---@param compiler Compiler
---@return table<string, MathsLibrary>
local function linear_algebra(ctx, compiler)
  local deps = ctx.deps
  if ctx.toolchain.name == "NVHPC" and deps.NVHPC and deps["nvidia-compilers"] then
    return nvhpc(ctx)
  end
  if deps.imkl and deps.imkl.toolchain then
    return mkl(ctx, compiler)
  end
  for _, kind in ipairs(BLAS) do
    if deps[kind.module] then
      local libs = tables.appended({ kind.library }, compiler.fortran_libs)
      local blas = library(deps[kind.module].root, libs, tables.appended(libs, { "pthread" }), kind.include)
      local lapack = kind.has_lapack and blas or deps.libFLAME and on_top_of(deps.libFLAME.root, { "flame" }, blas)
      local scalapack = deps.ScaLAPACK and on_top_of(deps.ScaLAPACK.root, { "scalapack" }, lapack or blas)
      return { BLAS = blas, LAPACK = lapack, SCALAPACK = scalapack }
    end
  end
  return deps.imkl and mkl(ctx, compiler) or {}
end

---@param ctx Context
---@return MathsLibrary?
local function fftw(ctx)
  local options = ctx.toolchain.options
  if not ctx.deps.FFTW then
    return nil
  end
  local with_mpi = options.usempi and ctx.deps["FFTW.MPI"]
  return library(
    (with_mpi or ctx.deps.FFTW).root,
    { options.usempi and "fftw3_mpi" or "fftw3", options.usempi and "fftw3" or nil },
    options.openmp and { "fftw3_omp", "fftw3", "pthread" } or { "fftw3", "pthread" }
  )
end

---@param set table<string, string>
---@param name string
---@param found MathsLibrary
local function add_folders_and_files(set, name, found)
  set[name .. "_LIB_DIR"], set[name .. "_INC_DIR"] = found.lib_dir, found.include_dir
  for kind, form in pairs({ SHARED = "lib%s.so", STATIC = "lib%s.a" }) do
    set[("%s_%s_LIBS"):format(name, kind)] = flags.libraries(found.libs, form, ",")
    local threaded = name:match("^FFT") and "%s_%s_LIBS_MT" or "%s_MT_%s_LIBS"
    set[threaded:format(name, kind)] = flags.libraries(found.threaded, form, ",")
  end
end

local maths = {}

---@param ctx Context
---@param compiler Compiler
---@param set table<string, string>
function maths.add_variables(ctx, compiler, set)
  local found = linear_algebra(ctx, compiler)
  found.FFT = fftw(ctx) or found.FFT
  -- MKL's headers must declare the same width of integers as the library that is linked.
  if found.BLAS and found.BLAS.libs[1]:find("_ilp64$") then
    set.CFLAGS, set.CXXFLAGS = set.CFLAGS .. " -DMKL_ILP64", set.CXXFLAGS .. " -DMKL_ILP64"
  end
  for name, each in pairs(found) do
    set["LIB" .. name], set["LIB" .. name .. "_MT"] = flags.libraries(each.libs), flags.libraries(each.threaded)
    add_folders_and_files(set, name, each)
  end
  if found.LAPACK then
    set.LIBLAPACK_ONLY, set.LIBLAPACK_MT_ONLY = set.LIBLAPACK, set.LIBLAPACK_MT
    add_folders_and_files(set, "BLAS_LAPACK", found.LAPACK)
  end
  if found.SCALAPACK then
    set.LIBSCALAPACK_ONLY = flags.libraries(tables.appended({ found.SCALAPACK.libs[1] }, compiler.fortran_libs))
    set.LIBSCALAPACK_MT_ONLY = set.LIBSCALAPACK_ONLY
  end
  if found.FFT then
    add_folders_and_files(set, "FFTW", found.FFT)
  end
end

return maths
