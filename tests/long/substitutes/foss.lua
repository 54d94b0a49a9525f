-- What `tests/run --long foss` changes in the graph of foss/2025a. hook.lua explains the rows.

local SAME = "Upstream's own tarball"
local REPACKED = "The same version, in another tarball"
local NEAR = "The nearest version"
local TIME = "To save time"

local DOUBLE_ONLY = { with_single_prec = false, with_long_double_prec = false, with_quad_prec = false, runtest = false }

-- Their speed decides how long the other builds take.
local TOOLS = { Bison = true, M4 = true, Perl = true, Python = true, binutils = true, make = true }

local function optimise_less(recipe)
  if recipe.toolchain.name:lower() ~= "system" then
    recipe.toolchainopts = recipe.toolchainopts or {}
    recipe.toolchainopts.lowopt, recipe.toolchainopts.noopt = TOOLS[recipe.name], not TOOLS[recipe.name] or nil
  end
end

local function without_flexiblas(recipe)
  for index, dependency in ipairs(recipe.dependencies or {}) do
    if dependency[1] == "FlexiBLAS" then
      recipe.dependencies[index] = { "OpenBLAS", "0.3.29", "", { "GCC", "14.2.0" } }
    end
  end
end

local function only_numpy_and_scipy(recipe, drop)
  drop(recipe.exts_list, { "versioneer", "bottleneck", "tzdata", "pandas", "mpmath", "deap" })
end

return {
  { "M4", "m4=1.4.19-8", "Version 1.4.19, in another tarball" },
  { "Bison", "bison_without_manual", REPACKED },
  { "flex", "flex=2.6.4-8.2", SAME },
  { "zlib", "zlib=1:1.3.dfsg+really1.3.1-1+deb13u1", REPACKED },
  { "binutils/2.42", "binutils=2.43.1-5", NEAR },
  { "binutils/2.45", "binutils=2.44-3", NEAR },
  { "binutils", nil, TIME, add = { configopts = "--disable-gold --disable-gprofng --disable-nls CFLAGS='-O1 -fPIC'" } },
  {
    "GCCcore",
    { "gcc14_without_manuals", "gmp-6.3.0", "mpfr-4.2.2", "mpc-1.3.1" },
    REPACKED .. ". Debian has no nvptx-tools, and its GCC lacks files that the patches change",
    set = { patches = {}, withnvptx = false },
    add = { configopts = "MAKEINFO=missing" },
  },
  {
    "GCCcore",
    nil,
    TIME,
    set = { bootstrap = false, withisl = false },
    add = {
      configopts = "--disable-libsanitizer --disable-libstdcxx-pch --disable-libitm --disable-nls --disable-analyzer "
        .. "CFLAGS=-O1 CXXFLAGS=-O1",
    },
  },
  { "help2man", "help2man_native", SAME },
  {
    "Perl",
    "perl=5.40.1-6+deb13u1",
    NEAR .. ". Its extensions are newer versions of what Perl itself has, and nobody serves them",
    set = { exts_list = {}, runtest = false, sanity_check_paths = { files = { "bin/perl" }, dirs = { "lib/perl5" } } },
  },
  { "Perl/5.42.0", nil, TIME, set = { configopts = "-Dccflags=-fPIC -Doptimize=-O0" } },
  { "Autoconf", "autoconf=2.72-3.1", REPACKED },
  { "Automake", "automake-1.17", "Version 1.17, in another tarball" },
  { "Automake/1.18.1", nil, "Version 1.17 refuses the Perl that the recipe names", set = { preconfigopts = "" } },
  { "libtool", "libtool=2.5.4-4", REPACKED },
  { "numactl", "numactl=2.0.19-1", SAME },
  { "ncurses", "ncurses=6.5+20250216-2", NEAR, add = { configopts = "--without-tests --without-manpages" } },
  {
    "gettext",
    "gettext=0.23.1-2",
    NEAR,
    add = { configopts = "--disable-java --disable-csharp --config-cache CFLAGS=-O0 CXXFLAGS=-O0" },
  },
  { "XZ", "xz-utils=5.8.1-1+deb13u1", NEAR },
  { "libxml2", "libxml2", NEAR .. ". Debian leaves out the data of its tests", set = { runtest = false } },
  { "xorg-macros", "xorg_macros", NEAR },
  { "bzip2", "bzip2=1.0.8-6", SAME },
  { "pkgconf", "pkgconf_with_autogen", NEAR },
  { "libreadline", "readline=8.2-6", SAME },
  {
    "Tcl",
    "tcl8.6=8.6.16+dfsg-1",
    REPACKED .. ", without its bundled packages",
    set = { runtest = false, sanity_check_paths = { files = { "bin/tclsh", "lib/libtcl8.6.so" }, dirs = {} } },
  },
  {
    "SQLite",
    "sqlite3=3.46.1-7+deb13u2",
    NEAR,
    set = { sanity_check_commands = { "sqlite3 --version | grep ^3.46" } },
    add = { configopts = "--disable-tcl" },
  },
  { "libffi", "libffi=3.4.4-1", NEAR, add = { configopts = "CFLAGS='-O1 -Wno-implicit-function-declaration'" } },
  { "OpenSSL", "openssl=3.5.7-1~deb13u2", SAME, part = "OpenSSL" },
  { "UnZip", "unzip=6.0-28", SAME },
  { "Python", "python3.13", NEAR },
  {
    "Python",
    nil,
    TIME,
    set = { optimized = false, use_lto = false },
    add = { configopts = "--disable-test-modules --without-static-libpython OPT=-DNDEBUG" },
  },
  { "Ninja", "ninja-build=1.12.1-1", SAME },
  { "Meson", "meson=1.7.0-1", NEAR },
  {
    "libpciaccess",
    "libpciaccess=0.17-3",
    NEAR .. ", which builds no static library",
    set = { sanity_check_paths = { files = { "include/pciaccess.h", "lib/libpciaccess.so" }, dirs = {} } },
  },
  { "hwloc", "hwloc=2.12.0-4", NEAR .. ", to which the patches do not apply", set = { patches = {} } },
  { "libevent", "libevent=2.1.12-stable-8", SAME },
  { "UCX", "ucx_with_packaging", NEAR .. ", which has the fixes of the patches", set = { patches = {} } },
  { "libfabric", "libfabric=2.1.0-1.1", NEAR .. ", to which the patch does not apply", set = { patches = {} } },
  {
    "libfabric",
    nil,
    TIME,
    add = { configopts = "--disable-efa --disable-opx --disable-psm2 --disable-psm3 --disable-cxi --disable-lpp" },
  },
  { "PMIx", "pmix_from_openmpi", REPACKED },
  { "PRRTE", "prrte_from_openmpi", REPACKED },
  { "OpenMPI", "openmpi=5.0.7-1", REPACKED },
  { "OpenMPI", nil, "Nobody serves UCC", without = { "UCC" } },
  {
    "OpenMPI",
    nil,
    TIME .. ". Its patches for CUDA have the build system made anew",
    set = { patches = {}, preconfigopts = "", configopts = "--with-show-load-errors=no --without-xpmem" },
    add = { configopts = "--disable-io-romio --disable-oshmem --enable-mpi-fortran=usempi" },
  },
  { "make", "make_without_manual", REPACKED },
  {
    "OpenBLAS",
    "openblas_with_lapack",
    REPACKED .. ", with Netlib's LAPACK, to which the patches do not apply",
    set = { patches = {}, run_lapack_tests = false },
    add = { buildopts = "NO_LAPACKE=1 NO_STATIC=1" },
  },
  { "OpenBLAS", nil, TIME, set = { enable_ilp64 = false }, add = { buildopts = "COMMON_OPT=-O0" } },
  { "libidn2", "libidn2=2.3.3-1", NEAR },
  { "libunistring", "libunistring=1.3-2", SAME, set = { maxparallel = 2 } },
  { "libpsl", "libpsl_with_list", NEAR, add = { preconfigopts = "./autogen.sh &&" } },
  { "*", nil, "Nobody serves libiconv, and glibc has iconv", without = { "libiconv" } },
  { "cURL", "curl=8.14.1-2+deb13u5", NEAR },
  { "lz4", "lz4=1.10.0-4", SAME },
  { "gzip", "gzip=1.13-1+deb13u1", REPACKED },
  { "zstd", "libzstd=1.5.7+dfsg-1", NEAR, set = { runtest = false } },
  { "libarchive", "libarchive=3.7.4-4+deb13u1", NEAR },
  { "CMake", "cmake=3.31.6-2", NEAR },
  {
    "CMake",
    nil,
    "cURL 8.14 has numbers where it expects an enumeration",
    set = { toolchainopts = { extra_cxxflags = "-fpermissive" } },
  },
  { "BLIS", "blis=1.1-2", SAME },
  { "*", nil, "Nobody serves FlexiBLAS or AOCL-BLAS, so OpenBLAS is linked directly", edit = without_flexiblas },
  { "FFTW", "fftw3=3.3.10-1", SAME },
  { "FFTW.MPI", "fftw3=3.3.10-1", SAME },
  { "FFTW", nil, TIME, set = DOUBLE_ONLY },
  { "FFTW.MPI", nil, TIME, set = DOUBLE_ONLY },
  { "ScaLAPACK", "scalapack=2.2.2-1", SAME .. ". The recipe names FlexiBLAS's library", set = { configopts = "" } },

  { "pybind11", "pybind11=2.13.6-2", SAME, set = { runtest = false }, without = { "Catch2", "Eigen" } },
  {
    "SciPy-bundle",
    nil,
    TIME,
    set = { runtest = false },
    without = { "hypothesis", "spin" },
    edit = only_numpy_and_scipy,
  },
  { "*", nil, "It needs Rust, and serves only the tests here", without = { "Python-bundle-PyPI" } },
  { "*", nil, TIME, edit = optimise_less },
}
