//! A recipe for each built-in easyblock. They are only rehearsed, so their sources and dependencies need not exist.

pub struct Sample {
    pub easyblock: &'static str,
    /// The software's name and version.
    pub software: &'static str,
    pub toolchain: &'static str,
    /// Names and versions, as in `zlib/1.3`.
    pub dependencies: &'static str,
    /// The rest of the recipe.
    pub more: &'static str,
}

pub const SYSTEM: &str = "toolchain = SYSTEM";
pub const GCC: &str = "toolchain = { name = 'GCC', version = '12.2.0' }; toolchainopts = { pic = true }";
pub const FOSS: &str = "toolchain = { name = 'foss', version = '2022b' }";
pub const MPI: &str =
    "toolchain = { name = 'foss', version = '2022b' }; toolchainopts = { usempi = true, openmp = true }";

/// Where each of the recipe's own options lands.
const OPTIONS: &str = "preconfigopts = 'PRECONFIG=1'; configopts = '--config'; prebuildopts = 'PREBUILD=1'
    buildopts = 'BUILD=1'; pretestopts = 'PRETEST=1'; testopts = 'TEST=1'; runtest = 'check'
    preinstallopts = 'PREINSTALL=1'; installopts = 'INSTALL=1'";
const COPIED: &str = "files_to_copy = { 'README', { { 'tool*' }, 'bin' } }";
const CRATES: &str = "crates = { { 'word', '1.0.0' } }";
const EXTENSIONS: &str =
    "sources = {}; exts_list = { { 'first', '1.0' }, { 'second', '2.0', { installopts = 'INSTALL=1' } } }";
const PYTHON: &str = "Python/3.11.5";

#[rustfmt::skip]
const ROWS: &[[&str; 5]] = &[
    ["Bazel", "bazel/1", GCC, "Bazel/7.4", "bazel_targets = { '//:tool' }; files_to_copy = { 'bazel-bin/tool' }"],
    ["BinariesTarball", "binaries/1", SYSTEM, "", ""],
    ["Binary", "binary/1", SYSTEM, "", ""],
    ["Binary", "binary/2", SYSTEM, "", "extract_sources = true; install_cmd = './setup %(installdir)s'"],
    ["BuildEnv", "buildenv/1", FOSS, "", "sources = {}"],
    ["Bundle", "bundle/1", GCC, "zlib/1.3", "sources = {}; default_easyblock = 'ConfigureMake'
        components = { { 'part', '2', { sources = { 'part-2.tar.gz' }, start_dir = 'part-2' } } }"],
    ["CMakeMake", "cmake/1", GCC, "CMake/3.29.3 zlib/1.3", OPTIONS],
    ["CMakeMake", "cmake/2", MPI, "CMake/3.29.3", "build_shared_libs = true; runtest = true; srcdir = 'src'"],
    ["CMakeMakeCp", "cmakecp/1", GCC, "CMake/3.29.3", COPIED],
    ["CMakeNinja", "cmakeninja/1", GCC, "CMake/3.29.3 Ninja/1.11", OPTIONS],
    ["CMakePythonPackage", "cmakepython/1", GCC, "CMake/3.29.3 Python/3.11.5", ""],
    ["Cargo", "cargo/1", GCC, "Rust/1.78", CRATES],
    ["CargoPythonBundle", "cargobundle/1", GCC, "Rust/1.78 Python/3.11.5",
        "sources = {}; crates = { { 'word', '1.0.0' } }; exts_list = { { 'first', '1.0' } }"],
    ["CargoPythonPackage", "cargopython/1", GCC, "Rust/1.78 Python/3.11.5", CRATES],
    ["CmdCp", "cmdcp/1", GCC, "", COPIED],
    ["ConfigureMake", "configure/1", GCC, "zlib/1.3", OPTIONS],
    ["EasyBlock", "root/1", SYSTEM, "", "patches = { 'fix.patch' }; postinstallcmds = { 'touch done' }"],
    ["GoPackage", "go/1", SYSTEM, "Go/1.22", "modulename = 'example.org/go'"],
    ["JAR", "jar/1", SYSTEM, "Java/17", "sources = { 'tool.jar' }"],
    ["MakeCp", "makecp/1", GCC, "", COPIED],
    ["MesonNinja", "meson/1", GCC, "Meson/1.4 Ninja/1.11", OPTIONS],
    ["ModuleRC", "Java/21", SYSTEM, "Java/21.0.2", "sources = {}"],
    ["PackedBinary", "packed/1", SYSTEM, "", ""],
    ["PerlBundle", "perlbundle/1", GCC, "Perl/5.38.2", EXTENSIONS],
    ["PerlModule", "perlmodule/1", GCC, "Perl/5.38.2", OPTIONS],
    ["PythonBundle", "pythonbundle/1", GCC, PYTHON, EXTENSIONS],
    ["PythonPackage", "python/1", GCC, PYTHON, "runtest = 'pytest'; testinstall = true; installopts = '--install'"],
    ["PythonPackage", "python/2", GCC, PYTHON, "use_pip = false"],
    ["RPackage", "rpackage/1", FOSS, "R/4.4.1", "preinstallopts = 'PREINSTALL=1'; installopts = '--install'"],
    ["SCons", "scons/1", GCC, "SCons/4.7", "buildopts = 'BUILD=1'; installopts = 'INSTALL=1'"],
    ["SystemCompiler", "GCCcore/system", SYSTEM, "", "sources = {}"],
    ["SystemCompilerGCC", "GCC/system", SYSTEM, "", "sources = {}"],
    ["Tarball", "tarball/1", SYSTEM, "", ""],
    ["Toolchain", "chain/1", SYSTEM, "zlib/1.3", "sources = {}"],

    ["EB_Boost", "Boost/1.85.0", MPI, "zlib/1.3 bzip2/1.0.7", "boost_mpi = true"],
    ["EB_CMake", "CMake/3.30.1", GCC, "zlib/1.3 ncurses/6.5", ""],
    ["EB_Eigen", "Eigen/3.4.1", GCC, "CMake/3.29.3", ""],
    ["EB_FFTW", "FFTW/3.3.9", GCC, "", ""],
    ["EB_FFTW_period_MPI", "FFTW.MPI/3.3.9", FOSS, "", ""],
    ["EB_FlexiBLAS", "FlexiBLAS/3.4.4", GCC, "CMake/3.29.3 OpenBLAS/0.3.27 BLIS/1.0", ""],
    ["EB_GCC", "GCCcore/13.3.0", SYSTEM, "binutils/2.42",
        "sources = { 'gcc-13.3.0.tar.gz', 'gmp-6.3.0.tar.gz', 'mpfr-4.2.1.tar.gz', 'mpc-1.3.1.tar.gz' }
        languages = { 'c', 'c++', 'fortran' }"],
    ["EB_HDF5", "HDF5/1.14.3", MPI, "zlib/1.3 Szip/2.1", ""],
    ["EB_HPCC", "HPCC/1.4.3", FOSS, "", ""],
    ["EB_MXNet", "MXNet/1.9.0", FOSS, "CMake/3.29.3 Python/3.11.5 R/4.4.1", ""],
    ["EB_OpenBLAS", "OpenBLAS/0.3.28", GCC, "", "run_lapack_tests = true"],
    ["EB_OpenMPI", "OpenMPI/4.1.6", GCC, "UCX/1.16 hwloc/2.10", ""],
    ["EB_OpenMPI", "OpenMPI/5.0.3", GCC, "UCX/1.16 PMIx/5.0", ""],
    ["EB_Perl", "Perl/5.40.0", GCC, "", "exts_list = { { 'First::Module', '1.0' } }"],
    ["EB_Python", "Python/3.12.3", GCC, "OpenSSL/3 Tcl/8.6.14 Tk/8.6.14", "exts_list = { { 'first', '1.0' } }"],
    ["EB_QuantumESPRESSO", "QuantumESPRESSO/6.8", MPI, "", ""],
    ["EB_QuantumESPRESSO", "QuantumESPRESSO/7.4", MPI, "CMake/3.29.3 HDF5/1.14.0 libxc/6.2", ""],
    ["EB_R", "R/4.4.2", FOSS, "X11/20240607 cairo/1.18 Tcl/8.6.14 Tk/8.6.14", "exts_list = { 'base', { 'first', '1.0' } }"],
    ["EB_ScaLAPACK", "ScaLAPACK/2.2.1", FOSS, "CMake/3.29.3", ""],
    ["EB_TensorFlow", "TensorFlow/2.18.0", FOSS, "Bazel/7.4 Python/3.11.5 zlib/1.3", ""],
    ["EB_binutils", "binutils/2.43", GCC, "zlib/1.3", ""],
    ["EB_bzip2", "bzip2/1.0.6", GCC, "", ""],
    ["EB_flex", "flex/2.6.3", GCC, "", ""],
];

pub fn all() -> Vec<Sample> {
    let sample = |&[easyblock, software, toolchain, dependencies, more]: &[&'static str; 5]| Sample {
        easyblock,
        software,
        toolchain,
        dependencies,
        more,
    };
    ROWS.iter().map(sample).collect()
}
