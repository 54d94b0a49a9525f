"""Simulation codes, performance tools and sequence aligners."""

import glob

from cases import FEWER_FILES, OTHER_COMMANDS, USED, Case

SERIAL_INSTALL = {"The install is one job": [r"word: -(-j|2) IN make install -j 2 FOR "]}
SAME_VARIABLES = "The make that builds, tests and installs gets the same variables"
LOADED = "Rehearsing: `eb -x` knows no indirect dependency"
DEFAULT = "An option that only one tool spells out has the value that the build takes anyway"
TOOLCHAIN_FLAGS = r"(-O2|-fPIC|-fno-math-errno|-ftree-vectorize|-march=nehalem)"
INTEL_FLAGS = r"(-ftz|-fp-speculation=safe|-fp-model|source|precise)"


def find_in_python(pattern, **options):
    """`glob`, where the Python dependency has its headers and its library."""
    return [pattern.replace("*", "")] if str(pattern).startswith("$EBROOTPYTHON/") else list(glob.iglob(pattern, **options))


def inner_easyblock(wrapper, *arguments, **options):
    """EasyBuild's easyblock hands all to another, whose commands would be recorded as those of a component."""
    outer = object.__new__(wrapper)
    wrapper.__init__(outer, *arguments, **options)
    return outer.ebclass


CASES = {
    "EB_GROMACS": Case(
        answers={
            r"\bcmake ": "Using external FFT library - FFTW3\nLooking for dgemm_ - found\nLooking for cheev_ - found",
            "plumed-patch -l": "gromacs-2023.3 gromacs-2024.3",
        },
        stubs={"gromacs.EB_GROMACS.get_lib_subdirs": ["lib"]},
        known={
            **SERIAL_INSTALL,
            **USED,
            "The check asks for the force fields too": [r"check dirs: \+share/gromacs/top "],
            "The kernels are the target's, where EasyBuild leaves them to the build host": [r"word: \+-DGMX_SIMD=SSE4.1 "],
            "Each tool adds its own name to the version": [r"word: (--DGMX_VERSION_STRING_OF_FORK=EasyBuild-|\+-DGMX_VERSION_STRING_OF_FORK=ebb)"],
            "PLUMED is not asked for its versions if the recipe ignores the answer": [r"command: -plumed-patch -l "],
            "Each build starts with a new environment": [r"variable OMP_NUM_THREADS: -1 "],
            "The Python is named, so CMake searches no virtual environment": [r"word: --DPython3_FIND_VIRTUALENV=STANDARD "],
            "The tests choose their own numbers of ranks, and mpirun takes CMake's -n": [r"word: --D(NUMPROC|MPIEXEC_NUMPROC_FLAG)="],
            DEFAULT: [
                r"word: --DGMX_X11=OFF ",
                r"word: \+-DGMX_PYTHON_PACKAGE=OFF .* OF GROMACS-(LS|2021.0)-",
                r"word: \+-DBUILD_SHARED_LIBS=OFF .* OF GROMACS-LS-",
            ],
            LOADED: [r"word: \+-DGMX_HWLOC=ON "],
            "Rehearsing: `eb -x` does not look mpirun up": [r"word: [-+]-DMPIEXEC_EXECUTABLE=\S*mpirun .* FOR .*-DMPIEXEC_EXECUTABLE="],
            "Rehearsing: `eb -x` finds no folder for the BLAS": [r"word: (-|\+)-DGMX_(BLAS|LAPACK)_USER=(\$EBROOTFLEXIBLAS/lib/)?libflexiblas.so IN .* FOR .*-DGMX_\2_USER="],
        },
    ),
    "EB_LAMMPS": Case(
        answers={"archspec": "sandybridge", "LDLIBRARY": "libpython.so", "INCLUDEPY": "$EBROOTPYTHON/include/python"},
        stubs={
            "lammps.get_gpu_info": {},
            "lammps.get_ld_preload_value_cuda_stubs": "$EBROOTCUDA/stubs/lib64/libcuda.so",
            "lammps.glob.glob": find_in_python,
        },
        known={
            "The check runs two examples, and loads the library from Python": [
                r"check command: [-+]",
                r"check dirs: -lib/python[\d.]+/site-packages ",
            ],
            "The CPU is the target, so the build host is not asked, and Kokkos needs no name for it": [
                r"command: -python -c 'from archspec",
                r"word: (--DKokkos_ARCH_SNB|\+-DKokkos_ARCH_NATIVE)=ON .* OF LAMMPS-23Jun2022",
            ],
            "The Python module is copied, without a virtual environment or a second library": [r"command: -python \S+/python/install.py "],
            "Builds have no network, and MDI is fetched beforehand if it is no dependency": [
                r"word: (\+-DDOWNLOAD_(POTENTIALS|MDI)|--DDOWNLOAD_MDI_DEFAULT)=OFF ",
                r"word: \+-DDOWNLOAD_MDI=ON .* OF LAMMPS-23Jun2022",
            ],
            "Only the tests and the check load the stub for CUDA's driver, and LDFLAGS lets programs link to it": [
                r"variable LD_PRELOAD: -\S+/libcuda.so ",
                r"variable LDFLAGS: \+-Wl,-rpath-link,\$EBROOTCUDA/stubs/lib64 ",
            ],
            "Eigen's headers are included as Eigen/NAME": [r"word: [-+]-DEIGEN3_INCLUDE_DIR=\$EBROOTEIGEN/include(/Eigen)? IN .* FOR .*-DEIGEN3_INCLUDE_DIR="],
            "A value is written in other words": [
                r"word: [-+]-DEigen3_DIR=\$EBROOTEIGEN/share/eigen3/cmake/? .* FOR .*-DEigen3_DIR=",
            ],
            DEFAULT: [
                r"word: --D(BUILD_DOC=OFF|FFT_PACK=array) ",
                r"word: \+-D(ENABLE_TESTING|Kokkos_ENABLE_CUDA|BUILD_OMP|Kokkos_ENABLE_OPENMP|PKG_OPENMP)=OFF ",
            ],
            "Rehearsing: the answers about Python have no version": [r"word: [-+]-DPYTHON_(INCLUDE_DIR|LIBRARY)=.* FOR .*-DPYTHON_INCLUDE_DIR=.*-DPYTHON_LIBRARY="],
        },
    ),
    "EB_Kokkos": Case(
        known={
            "The check takes a shared library too, and does not start the script hpcbind": [
                r"check files: [-+]lib/libkokkoscore.a ",
                r"check command: -hpcbind --help ",
            ],
            DEFAULT: [r"word: \+-DKokkos_ENABLE_(CUDA|THREADS)=OFF "],
        }
    ),
    "EB_OpenFOAM": Case(
        files={
            "INSTALL/OpenFOAM-%(version)s/tutorials/incompressible/simpleFoam/motorBike/": "",
            "INSTALL/OpenFOAM-%(version)s/tutorials/incompressibleFluid/motorBike/motorBike/": "",
        },
        known={
            **OTHER_COMMANDS,
            "The check asks for programs that all versions have, and for no scripts or dummies": [
                r"check (files|dirs): -",
                r"check files: \+\S+/(decomposePar|potentialFoam) ",
            ],
            "A fresh source needs no cleaning": [r"word: -(cd|\$WM_PROJECT_DIR|&&|-|wclean|wcleanAll|wcleanPlatform|-platform|-all) IN source "],
            "The scripts are named from the folder that the build is in": [
                r"word: (-INSTALL/[^/]+/etc/bashrc|\+etc/bashrc;) ",
                r"word: (-INSTALL/[^/]+|\+\.)/Allwmake(\.firstInstall)? ",
            ],
            "The plugins are built by a command of their own": [
                r"word: -(bash|-log|INSTALL/[^/]+/Allwmake-plugins) IN .*/Allwmake-plugins -log FOR .*/Allwmake -log OF ",
                r"command: \+source etc/bashrc; bash ./Allwmake-plugins -log ",
            ],
            "The linker is chosen in wmake's rules alone": [r"variable C(XX)?FLAGS: --fuse-ld=bfd "],
            "foam-extend gets the variables of the others too": [
                r"variable (METIS|SCOTCH)_ROOT: \+.* OF OpenFOAM-Extend",
                r"module: \+setenv\(WM_LABEL_SIZE, 32\) .* OF OpenFOAM-Extend",
            ],
            LOADED: [r"variable BOOST_ROOT: \+"],
        },
    ),
    "EB_QuantumESPRESSO": Case(
        files={
            "SOURCE/make.inc": "",
            "SOURCE/install/make_wannier90.inc": "",
            "SOURCE/upflib/": "",
            "SOURCE/../qe-%(version)s/external/d3q/.git/": "",
            "SOURCE/../qe-%(version)s/external/qe-gipaw/.git/": "",
        },
        answers={"ctest": "100% tests passed, 0 tests failed out of 1", "run-tests": "All done. 1 out of 1 tests passed."},
        stubs={"quantumespresso.EB_QuantumESPRESSO.__new__": inner_easyblock, "quantumespresso.shutil.move": None},
        known={
            **USED,
            **FEWER_FILES,
            "Each target has a make of its own, since two would share folders": [
                r"word: -(gwl|xspectra|couple|epw|gipaw) IN make all gwl xspectra couple epw gipaw FOR make all ",
                r"command: \+make (gwl|xspectra|couple|epw|gipaw) ",
            ],
            "Wannier90 is built where buildopts asks for it; EasyBuild drops that target": [r"command: \+make w90 "],
            "configure is given the libraries and flags that EasyBuild writes into make.inc afterwards": [
                r"word: \+(BLAS|LAPACK|SCALAPACK|FFT)_LIBS=-l(flexiblas|gfortran|scalapack|fftw3|fftw3_omp|pthread) ",
                r"word: \+FFTW_INCLUDE=\$EBROOTFFTW/include ",
                rf"word: \+(FFLAGS|LDFLAGS)=({TOOLCHAIN_FLAGS}|{INTEL_FLAGS}|-[fq]openmp|-fallow-argument-mismatch|-assume|byterecl) ",
                r"variable F90FLAGS: -.* FOR None OF QuantumESPRESSO-7.[123]-",
            ],
            "configure is given the compilers behind MPI's wrappers": [r"variable (CC|FC|F90): (-mpi\w+|\+(gcc|gfortran|icc|icx|ifort)) "],
            "The programs are copied, so configure needs no prefix": [r"word: ---prefix=INSTALL IN ./configure"],
            "ELPA is linked dynamically": [r"word: [-+]--with-elpa-lib=(\S+)\.(a|so) IN .*\1\.a.* FOR .*\1\.so"],
            "A value is written in other words": [r"word: [-+]--with-(libxc|scalapack)(=yes)? IN .* FOR .*--with-\1 "],
            "The tests get their folder, their ranks and their binding without shell text, and one thread": [
                r"word: -(cd|\S+/test-suite|&&|NPROCS=1) IN cd \S+ && NPROCS=1 make run-tests-",
                r"folder: \S+ for \S+/test-suite IN cd \S+/test-suite ",
                r"word: -(export|&&|OMPI_MCA_hwloc_base_bind_to_socket=1|PRTE_MCA_rmaps_default_mapping_policy=package) IN export .*ctest ",
                r"variable (NPROCS|OMP_NUM_THREADS): \+1 ",
                r"variable (OMPI_MCA_hwloc_base_binding_policy: \+socket|PRTE_MCA_rmaps_default_mapping_policy: \+package) ",
            ],
            DEFAULT: [r"word: (--DQE_ENABLE_TEST=ON|\+-DQE_ENABLE_PLUGINS=) "],
        },
    ),
    "EB_ESMF": Case(
        known={
            **FEWER_FILES,
            "The settings are not printed before the build": [r"command: -make info "],
            "Of the folders in LDFLAGS, LAPACK's flags name only its own": [r"variable ESMF_LAPACK_LIBS: --L\$EBROOT(?!FLEXIBLAS)\w+/lib "],
            "MKL is linked dynamically": [r"variable ESMF_LAPACK_LIBS: (--Wl,(--(start|end)-group|-Bstatic|-Bdynamic)|\+-L\$EBROOTIMKL/\S+) "],
            "They repeat the toolchain's flags, and so its differences for Intel's compilers and MPI": [
                r"variable ESMF_(CXX|F90)COMPILEOPTS: --(march=nehalem|mt_mpi) .* OF \S+-intel-"
            ],
            "A variable that the recipe sets too is set once": [r"module: -setenv\(ESMFMKFILE, INSTALL/lib/esmf.mk\) .* OF ESMF-8.6.1-foss"],
        }
    ),
    "EB_OpenCV": Case(
        # EasyBuild refuses every --optarch but the build host's and GENERIC.
        stubs={"opencv.build_option": None, "opencv.get_cpu_features": ["sse4_2"], "opencv.get_software_libdir": "lib"},
        known={
            **OTHER_COMMANDS,
            "The check asks for fewer files, and for the library in lib": [r"check (files|dirs): -", r"check files: \+lib/libopencv_core.so "],
            "OpenCV 4 installs its Java classes in share/java": [r"module: -prepend_path\(CLASSPATH, INSTALL/share/OpenCV/java\)"],
            "The Python module is asked for by the option that OpenCV 4 reads": [
                r"word: (--DBUILD_(NEW_)?PYTHON_SUPPORT|\+-DBUILD_opencv_python3)=ON IN .* FOR .*-DBUILD_opencv_python3=ON"
            ],
            "What the configuration would download is fetched beforehand": [r"word: \+-DOPENCV_DOWNLOAD_PATH=BUILD/downloads "],
            DEFAULT: [r"word: \+-DWITH_GTK_2_X=OFF "],
        },
    ),
    "EB_OpenBabel": Case(stubs={"openbabel.glob.glob": find_in_python}, known=USED),
    "EB_Score_minus_P": Case(
        stubs={"score_p.get_software_libdir": "lib"},
        known={
            "An extension gets the toolchain's LIBS again": [r"variable LIBS: \+.* OF Score-P-10"],
            LOADED: [
                r"word: \+--with-llvm=\$EBROOTLLVM/bin ",
                r"word: (\+--with-libbfd-(include|lib)=\$EBROOTBINUTILS/\w+|---without-libbfd) .* OF Score-P-(8|9.0)",
            ],
        },
    ),
    "EB_PDT": Case(files={"INSTALL/x86_64/bin/": "", "INSTALL/x86_64/lib/": ""}, known=SERIAL_INSTALL),
    "EB_flook": Case(
        known={
            SAME_VARIABLES: [r"word: \+VENDOR=gnu IN make install", r"word: \+PREFIX=INSTALL IN make liball"],
            "make gets the values of the flags, and not their names": [
                r"word: -([CF]FLAGS)=\$\1 IN .* FOR .* \1=",
                rf"word: \+[CF]FLAGS={TOOLCHAIN_FLAGS} ",
            ],
        }
    ),
    "EB_BLAT": Case(
        known={
            **USED,
            "MACHTYPE is the target's, and holds for the tests too": [r"variable MACHTYPE: \+x86_64 ", r"word: -MACHTYPE=x86_64 "],
            SAME_VARIABLES: [r"word: \+BINDIR=\S+ IN .*make test "],
        }
    ),
    "EB_Bowtie": Case(
        known={
            **USED,
            **FEWER_FILES,
            SAME_VARIABLES: [r"word: \+prefix=INSTALL IN make -j", r"word: \+(CC=gcc|CPP=g\+\+|CXX=g\+\+) IN make install "],
        }
    ),
    "EB_Bowtie2": Case(known={**USED, "The check asks for fewer files, and not for the documents": [r"check (files|dirs): -"]}),
    "EB_BWA": Case(
        files={"SOURCE/bwa.h": ""},
        known={
            **OTHER_COMMANDS,
            **FEWER_FILES,
            "The compiler and its flags have values even where the toolchain sets none": [
                r"word: (-CC=\$CC|\+CC=gcc|-CFLAGS=\$CFLAGS|\+CFLAGS=\$\{CFLAGS:--O2\}) IN .* FOR .* CC=gcc CFLAGS="
            ],
        },
    ),
    "EB_SAMtools": Case(
        known={
            **USED,
            **FEWER_FILES,
            "SAMtools has no C++": [rf"word: -(CXX=g\+\+|CXXFLAGS={TOOLCHAIN_FLAGS}) "],
            "ncurses is named without pkgconf, which the recipes do not list": [r"word: [-+]CURSES_LIB=.* FOR .*CURSES_LIB=-lncursesw"],
            SAME_VARIABLES: [rf"word: \+(CC=gcc|CFLAGS={TOOLCHAIN_FLAGS}) IN make install "],
        }
    ),
    "EB_SEPP": Case(
        known={
            "The install is on PYTHONPATH already": [r"word: -PYTHONPATH=\S+ IN \S+ INSTALL/bin/config_(sepp|upp) "],
            "Rehearsing: the source's folder gets the recipe's spelling of the name": [r"folder: BUILD/sepp-(\S+) for BUILD/SEPP-\1 "],
        }
    ),
}
