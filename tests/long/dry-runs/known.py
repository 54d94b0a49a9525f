"""The differences between `eb -x` and `ebb -x` that are meant, or that come only from rehearsing."""

import re

# Commands that change nothing, or that the other tool does without a program.
ONLY_THEIRS = [r"^ninja$", r"^gcc --version$", r"^python -V; ", r"^ulimit -s( -H)?$", r"^python -c .?import sys; print\(sys.path\)", r"^R RHOME$", r"^rustc --print cfg$", r"^go (version|env)$"]
ONLY_OURS = [r"^python -m compileall "]

# Each tool's own, and those that loading the dependencies would set.
NOT_COMPARED = re.compile(
    r"EB(ROOT|VERSION|VAR|DEVEL).*|EASYBUILD_.*|LMOD.*|MODULEPATH|UPSTREAM|USER|HOME|TMPDIR|TMP|TEMP|PWD|TZ|TERM|SHELL"
    r"|SOURCE_DATE_EPOCH|GIT_CEILING_DIRECTORIES|CCACHE_EXTRAFILES|PATH|CPATH|CMAKE_(PREFIX|INCLUDE|LIBRARY)_PATH|(LD_)?LIBRARY_PATH"
)

# Each reason, with patterns for `KIND: DIFFERENCE IN CONTEXT OF RECIPE`. `-` is only EasyBuild's, and `+` only ebb's.
KNOWN = {
    "ebb writes no module that recreates the build's environment": [r"module: -setenv\(EBDEVEL"],
    "ebb keeps the system's data folders in sight": [r"module: \+append_path\(XDG_(DATA|CONFIG)_DIRS, /(usr|etc)/"],
    "Each tool keeps the builder's settings and caches out in its own way": [
        r"variable (PIP_\w+|PYTHONDONTWRITEBYTECODE|PYTHONNOUSERSITE|XDG_\w+_HOME|R_USER_\w+|R_\w+_USER|CUDA_CACHE_\w+):",
        r"variable (PERL_MM_USE_DEFAULT|GO\w+|CARGO_HOME|CARGO_BUILD_JOBS|RUSTC|RUSTDOC|RUSTFMT|RUST_LOG|RUST_BACKTRACE):",
    ],
    "pip installs into a folder that is then merged, with no index, and bytecode is made afterwards": [
        r"word: \+--(root=\S+|no-compile|no-warn-script-location|verbose|no-index) IN .*pip install",
        r"word: ---no-build-isolation IN .*--no-build-isolation.*--no-build-isolation.* FOR",
    ],
    "A script of ebb's stands before pip, and starts it only where it is needed": [
        r"word: (--m|-pip|\+\S+/quick_pip\.py) IN .*-m pip install .* FOR .*quick_pip\.py install"
    ],
    "R's installer gets one thread of OpenBLAS": [r"variable OPENBLAS_NUM_THREADS: \+1 "],
    "A trial install lies in the build folder, and its paths are in the environment": [
        r"word: .* IN export PYTHONPATH=TEMP",
        r"variable (EB_PYTHONPACKAGE_TEST_INSTALLDIR|PYTHONPATH): .*(TEMP|trial-install)",
    ],
    "Builds are reproducible": [r"word: \+(-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON|--built-timestamp=|00:00:00|UTC)"],
    "The sanity check loads an R package, so its install does not": [r"word: \+--no-(test-load|staged-install) "],
    "Only what is logged differs": [r"word: --DCMAKE_MESSAGE_LOG_LEVEL=", r"word: [-+](-x|-v|-p|2) IN .*go install"],
    "A Perl module goes where its module looks": [r"word: \+INSTALLDIRS=site", r"variable INSTALLDIRS"],
    "The toolchain's own dependencies are in CPPFLAGS and LDFLAGS too": [
        r"variable (CPPFLAGS|LDFLAGS): [-+]-[IL]\$EBROOT\w+/(include|lib) ",
        r"word: \+(CPPFLAGS|LDFLAGS)=-[IL]\$EBROOT\w+/(include|lib) ",
    ],
    "What is installed so far is on the search paths": [r"variable (PYTHONPATH|PERL5LIB|R_LIBS|R_LIBS_SITE): [-+]INSTALL"],
    "MKL is linked dynamically, and without the FFTW wrappers, whose functions it has itself": [
        r"variable (LIB|BLAS|LAPACK|BLACS|SCALAPACK|FFT)\w*: .* IN .*mkl.* OF ",
        r"module: [-+]pushenv\((LIB|BLAS|LAPACK|BLACS|SCALAPACK|FFT)\w*, .*mkl",
    ],
    "C++ needs MKL's wide integers as much as C does": [r"variable CXXFLAGS: \+-DMKL_ILP64 "],
    "Rust code is built for the target, not for the build host": [r"variable RUSTFLAGS: [-+]target-cpu="],
    "cargo keeps no list of installs, and takes its number of jobs from the environment": [
        r"word: (\+--no-track|\+--force|--j|-2) IN .*cargo (build|install|test)"
    ],
    "`runtest = True` runs the tests of a CMakeNinja package, where EasyBuild only builds again": [r"word: .* IN .*ninja.* FOR .*ctest --no-tests", r"command: \+.*ctest --no-tests"],
    "Meson is always called as `meson setup`": [r"word: \+setup IN .*meson"],
    "CMake is told of a Python that is an indirect dependency too": [r"word: \+-DP(YTHON|ython3?)_EXECUTABLE="],
    "A variable that a step sets for its tool lasts only while that part is built": [
        r"variable (CTEST_OUTPUT_ON_FAILURE|LDSHARED|Python3_ROOT_DIR): -.* FOR None OF ",
        r"variable (RUSTFLAGS|CARGO_NET_OFFLINE): -.* FOR None OF HERRO-",
    ],
    "A Python package gets its variables also where the recipe skips the configure step": [r"variable (LDSHARED|Python3_ROOT_DIR): \+"],
    "Intel MPI's wrappers are told of the compilers by I_MPI_ variables alone": [r"variable MPICH_\w+: -i", r"module: -pushenv\(MPICH_\w+, i"],
    "A test suite's ranks start whoever builds, without ssh, and on whichever cores are idle": [
        r"variable (OMPI_ALLOW_RUN_AS_ROOT(_CONFIRM)?|OMPI_MCA_(mpi_yield_when_idle|plm_rsh_agent|rmaps_base_oversubscribe)): \+",
        r"variable (PRTE_MCA_rmaps_default_mapping_policy: \+oversubscribe|OMPI_MCA_hwloc_base_binding_policy: \+none) ",
    ],
    "Intel's classic compilers get their own spelling of -fopenmp": [r"variable \w+(FLAGS|OPTS): (--f|\+-q)openmp .* OF \S+-intel-2022a"],
    "Intel MPI's wrappers drop -mt_mpi": [r"variable \w+FLAGS: --mt_mpi "],
    "MPICH's wrappers refuse to run with the former name of MPICH_FC": [r"variable MPICH_F90: -", r"module: -pushenv\(MPICH_F90, "],
    "After a last extension that is only copied, postinstallcmds start in its folder, and not where the tool was started": [
        r"folder: BUILD for BUILD/\S+ IN .*INSTALL.* OF (MitoHiFi|PoPoolation2|BindCraft|TEtrimmer|Cellformer)-"
    ],
    "NVIDIA's compilers get their own spelling of -unroll": [r"variable \w+FLAGS: (--unroll|\+-Munroll) .* OF .*(nvidia|NVHPC|nvompi)"],
    "A limit on cores holds for Ninja's install too": [r"word: \+(-j|1) IN ninja install FOR "],
    "Each gem is checked, also in a bundle that has no exts_filter": [r"check command: \+gem list --installed "],
    "A gem is installed from where it lies": [r"word: [-+](BUILD|SOURCES)/\S+\.gem IN gem install"],
    "A Python of the host's is left to find its own packages": [r"variable PYTHONPATH: -/usr/local/lib/python[\d.]+/site-packages "],
    "Rehearsing: the flags for a CPU are asked of the compiler, and Intel's, AMD's and NVIDIA's are not there": [
        r"variable \w+FLAGS: --march=nehalem .* OF .*(intel|iimpi|iimkl|iom|NVHPC|nvidia|nvompi|ROCm|rompi)",
        r"word: --DCMAKE_CUDA_COMPILER=nvcc ",
    ],
    "NVHPC's own BLAS and ScaLAPACK get no variables, and its builds get the usual LIBS": [
        r"variable (LIB|BLAS|LAPACK|SCALAPACK)\w*: .* OF .*(NVHPC|nvidia|nvompi)",
        r"module: \+pushenv\(LIBS, .* OF buildenv-default-nvompi",
    ],
    "FFTW and BLAS get their variables as plain dependencies too": [
        r"variable (LIB|FFT|BLAS|LAPACK)\w*: \+.* IN None FOR .*(fftw3|blas)"
    ],
    "Each build of a package or component starts in a new easybuild_obj": [r"folder: BUILD/easybuild_obj_\d+ for BUILD/easybuild_obj "],
    "Extensions are unpacked in the build folder, also under buildininstalldir": [r"folder: INSTALL/\S+ for BUILD/"],
    "A package that is built several times gets its extensions once, at the end": [r"command: -.*(pip install|unittest) .* OF gemmi-", r"word: [-+]--prefix=.* OF gemmi-"],
    "setup.py installs plain folders, not eggs": [r"word: \+--(root=/|install-\w+=\S+|no-compile|single-version-externally-managed|record\S*) IN .*setup.py install"],
    "A Python bundle is checked for site-packages, not for bin and lib": [
        r"check dirs: (\+lib/python[\d.]+/site-packages|-bin|-lib or lib64) IN  OF (Spyder|OpenStackClient)"
    ],
    "A value that is only passed on is written in other words": [
        r"word: [-+](am_cv_prog_tar_ustar=|--library=INSTALL/? )",
        r"word: \+--no-build-isolation .* OF libxml2-python",
        r"module: [-+]setenv\((EBROOT(GCC|LLVMMINCOMPILERS)|XLA_FLAGS), ",
    ],
    "Rehearsing: `eb -x` runs without RPATH, and knows no installed module": [
        r"word: (\+true;|-false;) IN .*if false; then",
        r"word: \+(-DBOOST_ROOT=|-DBoost_NO_SYSTEM_PATHS=)",
        r"(their error|module): .* OF (GCCcore-system|Java-8|STAR-CCM\+-2302-r8).eb",
        r"module: [-+]pushenv\(\w+_(DIR|SHARED|STATIC), |module: [-+]pushenv\((CPPFLAGS|LDFLAGS|\w+FLAGS), .* OF buildenv",
    ],
    "Rehearsing: `eb -x` neither unpacks nor stages": [
        r"command: \+(perl Makefile.PL|make).* OF LCov",
        r"folder: BUILD/\S+ for BUILD/easybuild_vendor/",
        r"word: .* FOR .*BUILD/staged",
        r"folder: BUILD for BUILD/\S+ IN .* OF pfind-",
        r".* OF (singularity-hpc-0.1.33|glslang-SPIRV-15.3.0)-",
        r"module: \+prepend_path\(CLASSPATH, INSTALL/\S+\.jar\)",
    ],
    "Rehearsing: `eb -x` lists each standard path, whether or not it would exist": [
        r"module: -prepend_path\((ACLOCAL_PATH, INSTALL/share/aclocal|CLASSPATH, INSTALL/\*.jar|GI_TYPELIB_PATH, INSTALL/lib(64)?/girepository-\*"
        r"|PATH, INSTALL/s?bin|PKG_CONFIG_PATH, INSTALL/(lib|lib64|share)/pkgconfig|(CMAKE_|LD_)?LIBRARY_PATH, INSTALL/lib(64)?"
        r"|MANPATH, INSTALL/(share/)?man|XDG_DATA_DIRS, INSTALL/share|CPATH, INSTALL/include|CMAKE_PREFIX_PATH, INSTALL)\)",
    ],
    "Rehearsing: no file is there to find": [
        r"their error: .*(No files matching|Gem file not found)",
        r"(their error|command): .* OF Transrate-",
        r"module: [-+]prepend_path\(PYTHONPATH, INSTALL/lib/python[\d.]+/site-packages\)",
        r"variable \w+_(INC|LIB)_DIR: \+\$EBROOT",
        r"(module|check dirs): .*(SITELIB|SITEARCH|perl/5|lib/perl5 )",
    ],
    "Rehearsing: `eb -x` stops at a missing licence": [r"(their error|folder|module): .* OF IntelClusterChecker-"],
    "Rehearsing: `eb -x` shows no import check and no pip check": [r"check command: \+(python -s -B -|R --no-save|R -q|perl -e|perldoc -lm|python -c .?import)"],
    "A wheel or gem is not unpacked, so its commands start in an empty folder": [r"folder: \S+ for BUILD/\w+ IN .*SOURCES/"],
}
