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
    ["ConfigureMakePythonPackage", "configurepython/1", GCC, PYTHON, "configopts = 'configure.py --config'"],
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
    ["RubyGem", "gem/1", GCC, "Ruby/3.3", "sources = { 'gem-1.gem' }"],
    ["RubyGem", "gem/2", GCC, "Ruby/3.3", "preinstallopts = 'touch gem.gemspec &&'"],
    ["SCons", "scons/1", GCC, "SCons/4.7", "buildopts = 'BUILD=1'; installopts = 'INSTALL=1'"],
    ["SystemCompiler", "GCCcore/system", SYSTEM, "", "sources = {}"],
    ["SystemCompilerGCC", "GCC/system", SYSTEM, "", "sources = {}"],
    ["Tarball", "tarball/1", SYSTEM, "", ""],
    ["Toolchain", "chain/1", SYSTEM, "zlib/1.3", "sources = {}"],

    ["EB_Anaconda", "Miniconda3/25.7", SYSTEM, "", "sources = { 'Miniconda3.sh' }"],
    ["EB_Armadillo", "Armadillo/12.8.0", FOSS, "CMake/3.29.3", ""],
    ["EB_BLAT", "BLAT/3.7", GCC, "", "files_to_copy = { 'bin' }"],
    ["EB_BLIS", "BLIS/1.1", GCC, "", ""],
    ["EB_BWA", "BWA/0.7.19", GCC, "", ""],
    ["EB_Bazel", "Bazel/7.7.0", GCC, "Java/21", "runtest = true; testopts = '-- //examples/...'"],
    ["EB_Boost", "Boost/1.85.0", MPI, "zlib/1.3 bzip2/1.0.7", "boost_mpi = true"],
    ["EB_Bowtie", "Bowtie/1.3.1", GCC, "", ""],
    ["EB_Bowtie2", "Bowtie2/2.5.4", GCC, "", ""],
    ["EB_CGAL", "CGAL/4.14.3", GCC, "CMake/3.29.3 GMP/6.3 MPFR/4.2", ""],
    ["EB_CMake", "CMake/3.30.1", GCC, "zlib/1.3 ncurses/6.5", ""],
    ["EB_Clang", "Clang/17.0.6", GCC, "CMake/3.29.3 hwloc/2.10", "llvm_projects = { 'lld' }; libcxx = true"],
    ["EB_DB", "DB/18.1.40", GCC, "", ""],
    ["EB_ELPA", "ELPA/2025.06.002", MPI, "", ""],
    ["EB_ESMF", "ESMF/8.9.0", MPI, "netCDF/4.9.2", ""],
    ["EB_EasyBuildMeta", "EasyBuild/5.4.0", GCC, "Python/3.11.5",
        "sources = { 'easybuild_framework-5.4.0.tar.gz', 'easybuild_easyconfigs-5.4.0.tar.gz' }"],
    ["EB_Eigen", "Eigen/3.4.1", GCC, "CMake/3.29.3", ""],
    ["EB_FFTW", "FFTW/3.3.9", GCC, "", ""],
    ["EB_FFTW_period_MPI", "FFTW.MPI/3.3.9", FOSS, "", ""],
    ["EB_FlexiBLAS", "FlexiBLAS/3.4.4", GCC, "CMake/3.29.3 OpenBLAS/0.3.27 BLIS/1.0", ""],
    ["EB_GCC", "GCCcore/13.3.0", SYSTEM, "binutils/2.42",
        "sources = { 'gcc-13.3.0.tar.gz', 'gmp-6.3.0.tar.gz', 'mpfr-4.2.1.tar.gz', 'mpc-1.3.1.tar.gz' }
        languages = { 'c', 'c++', 'fortran' }"],
    ["EB_GROMACS", "GROMACS/2025.2", MPI, "CMake/3.29.3 PLUMED/2.9", "double_precision = false"],
    ["EB_HDF5", "HDF5/1.14.3", MPI, "zlib/1.3 Szip/2.1", ""],
    ["EB_HPCC", "HPCC/1.4.3", FOSS, "", ""],
    ["EB_HPL", "HPL/2.3", MPI, "", ""],
    ["EB_Hypre", "Hypre/2.33.0", FOSS, "", ""],
    ["EB_Java", "Java/21.0.8", SYSTEM, "", "sources = { 'jdk_%(jdkarch)s.tar.gz' }"],
    ["EB_Kokkos", "Kokkos/5.1.1", GCC, "CMake/3.29.3 CUDA/12.9", "cuda_compute_capabilities = { '10.0', '8.9' }"],
    ["EB_LAMMPS", "LAMMPS/22Jul2025", MPI, "CMake/3.29.3 Python/3.11.5", "general_packages = { 'KSPACE', 'VTK' }"],
    ["EB_LLVM", "LLVM/16.0.6", GCC, "CMake/3.29.3 zlib/1.3", "minimal = true; build_shared_libs = true"],
    ["EB_LLVM", "LLVM/20.1.8", GCC, "CMake/3.29.3", "build_lld = true; build_runtimes = true; python_bindings = true"],
    ["EB_Lua", "Lua/5.4.8", GCC, "", ""],
    ["EB_METIS", "METIS/5.1.0", GCC, "", "configopts = { '', 'shared=1' }"],
    ["EB_MPICH", "MPICH/4.3.2", GCC, "UCX/1.16 hwloc/2.10", ""],
    ["EB_MUMPS", "MUMPS/5.8.1", MPI, "SCOTCH/7.0 METIS/5.1", ""],
    ["EB_MUMPS", "MUMPS/5.7.3", FOSS, "SCOTCH/7.0 METIS/5.1", ""],
    ["EB_MXNet", "MXNet/1.9.0", FOSS, "CMake/3.29.3 Python/3.11.5 R/4.4.1", ""],
    ["EB_Mamba", "Miniforge3/25.3", SYSTEM, "", "sources = { 'Miniforge3.sh' }"],
    ["EB_Mesa", "Mesa/24.1.3", GCC, "Meson/1.4 Ninja/1.11", ""],
    ["EB_OpenBLAS", "OpenBLAS/0.3.28", GCC, "", "run_lapack_tests = true"],
    ["EB_OpenBabel", "OpenBabel/3.1.1", GCC, "CMake/3.29.3 Python/3.11.5 Eigen/3.4", ""],
    ["EB_OpenCV", "OpenCV/4.12.0", FOSS, "CMake/3.29.3 Python/3.11.5 libpng/1.6", ""],
    ["EB_OpenFOAM", "OpenFOAM/v2406", FOSS, "SCOTCH/7.0", ""],
    ["EB_OpenMPI", "OpenMPI/4.1.6", GCC, "UCX/1.16 hwloc/2.10", ""],
    ["EB_OpenMPI", "OpenMPI/5.0.3", GCC, "UCX/1.16 PMIx/5.0", ""],
    ["EB_OpenSSL", "OpenSSL/1.1.1n", GCC, "", ""],
    ["EB_OpenSSL_wrapper", "OpenSSL/3", SYSTEM, "",
        "sources = {}; wrap_system_openssl = false
        components = { { 'OpenSSL', '3.5.7', { sources = { 'openssl-3.5.7.tar.gz' } } } }"],
    ["EB_PDT", "PDT/3.25.2", GCC, "", ""],
    ["EB_PETSc", "PETSc/3.24.0", MPI, "SCOTCH/7.0 Hypre/2.32 SuiteSparse/7.8", "shared_libs = true"],
    ["EB_ParMETIS", "ParMETIS/4.0.3", MPI, "CMake/3.29.3", ""],
    ["EB_Perl", "Perl/5.40.0", GCC, "", "exts_list = { { 'First::Module', '1.0' } }"],
    ["EB_Python", "Python/3.12.3", GCC, "OpenSSL/3 Tcl/8.6.14 Tk/8.6.14", "exts_list = { { 'first', '1.0' } }"],
    ["EB_Qt", "Qt5/5.15.16", GCC, "", "check_qtwebengine = true"],
    ["EB_QuantumESPRESSO", "QuantumESPRESSO/6.8", MPI, "", ""],
    ["EB_QuantumESPRESSO", "QuantumESPRESSO/7.4", MPI, "CMake/3.29.3 HDF5/1.14.0 libxc/6.2", ""],
    ["EB_R", "R/4.4.2", FOSS, "X11/20240607 cairo/1.18 Tcl/8.6.14 Tk/8.6.14", "exts_list = { 'base', { 'first', '1.0' } }"],
    ["EB_Rmpi", "Rmpi/0.6", FOSS, "R/4.4.1", ""],
    ["EB_Rserve", "Rserve/1.8", FOSS, "R/4.4.1", ""],
    ["EB_Ruby", "Ruby/3.4.7", GCC, "zlib/1.3", "exts_list = { { 'first', '1.0' } }"],
    ["EB_Rust", "Rust/1.85.1", GCC, "Ninja/1.11", ""],
    ["EB_SAMtools", "SAMtools/1.22.1", GCC, "ncurses/6.5", ""],
    ["EB_SAMtools", "SAMtools/0.1.20", GCC, "ncurses/6.5", ""],
    ["EB_SCOTCH", "SCOTCH/7.0.8", FOSS, "", ""],
    ["EB_SEPP", "SEPP/4.5.6", GCC, "Python/3.11.5", ""],
    ["EB_SLEPc", "SLEPc/3.24.0", MPI, "PETSc/3.24", ""],
    ["EB_SWIG", "SWIG/4.3.1", GCC, "", ""],
    ["EB_ScaLAPACK", "ScaLAPACK/2.2.1", FOSS, "CMake/3.29.3", ""],
    ["EB_Score_minus_P", "Score-P/9.4", FOSS, "OTF2/3.1 PAPI/7.1", ""],
    ["EB_SuiteSparse", "SuiteSparse/5.13.0", FOSS, "METIS/5.1", ""],
    ["EB_SuiteSparse", "SuiteSparse/7.10.1", FOSS, "", ""],
    ["EB_SuperLU", "SuperLU_DIST/9.1.0", FOSS, "CMake/3.29.3 ParMETIS/4.0", ""],
    ["EB_TensorFlow", "TensorFlow/2.18.0", FOSS, "Bazel/7.4 Python/3.11.5 zlib/1.3", ""],
    ["EB_Term_colon__colon_ReadLine_colon__colon_Gnu", "Term-ReadLine-Gnu/1.47", GCC, "Perl/5.38.2 libreadline/8.2",
        ""],
    ["EB_Tkinter", "Tkinter/3.10.8", GCC, "Python/3.10.8 Tcl/8.6.14 Tk/8.6.14", ""],
    ["EB_VSCode", "code-cli/1.105.1", SYSTEM, "", "sources = { 'cli_%(mapped_arch)s.tar.gz' }"],
    ["EB_XML", "XML/3.99", FOSS, "R/4.4.1 zlib/1.3", ""],
    ["EB_binutils", "binutils/2.43", GCC, "zlib/1.3", ""],
    ["EB_bzip2", "bzip2/1.0.6", GCC, "", ""],
    ["EB_code_minus_server", "code-server/4.105.1", SYSTEM, "", "sources = { 'server-%(mapped_arch)s.tar.gz' }"],
    ["EB_cryptography", "cryptography/38.0.3", GCC, "Python/3.11.5 Rust/1.78", ""],
    ["EB_flex", "flex/2.6.3", GCC, "", ""],
    ["EB_flook", "flook/0.8.4", GCC, "", ""],
    ["EB_freetype", "freetype/2.13.3", GCC, "", ""],
    ["EB_gnupg_minus_bundle", "gnupg-bundle/1", GCC, "",
        "sources = {}; default_easyblock = 'ConfigureMake'
        components = { { 'gpgme', '1.24', { sources = { 'gpgme-1.24.tar.gz' } } } }"],
    ["EB_jaxlib", "jaxlib/0.7.0", GCC, "Python/3.11.5 Bazel/7.4", ""],
    ["EB_libxml2", "libxml2/2.13.4", GCC, "zlib/1.3 XZ/5.6", ""],
    ["EB_netCDF", "netCDF/4.9.3", MPI, "CMake/3.29.3 HDF5/1.14.0 cURL/8.7", ""],
    ["EB_netCDF_minus_Fortran", "netCDF-Fortran/4.6.2", MPI, "netCDF/4.9.2", ""],
    ["EB_netcdf4_minus_python", "netcdf4-python/1.7.2", MPI, "Python/3.11.5 netCDF/4.9.2", ""],
    ["EB_numexpr", "numexpr/2.11.0", GCC, "Python/3.11.5 imkl/2024.2", ""],
    ["EB_numpy", "numpy/1.25.1", FOSS, "Python/3.11.5", "runtest = false"],
    ["EB_numpy", "numpy/2.3.1", FOSS, "Python/3.11.5", "testopts = '-- -k fast'"],
    ["EB_pocl", "pocl/7.1", GCC, "CMake/3.29.3 Ninja/1.11 LLVM/20.1", ""],
    ["EB_pybind11", "pybind11/3.0.0", GCC, "Python/3.11.5 CMake/3.29.3", ""],
    ["EB_reticulate", "reticulate/1.44", FOSS, "R/4.4.1 Python/3.11.5", ""],
    ["EB_scipy", "scipy/1.8.1", FOSS, "Python/3.11.5", ""],
    ["EB_scipy", "scipy/1.16.0", FOSS, "Python/3.11.5 Meson/1.4 Ninja/1.11", "enable_slow_tests = true"],
    ["EB_sympy", "sympy/1.14.0", GCC, "Python/3.11.5", ""],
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
