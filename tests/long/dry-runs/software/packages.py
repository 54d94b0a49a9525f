"""Packages for Python, R and Perl."""

import os
from types import SimpleNamespace

from cases import Case

INDIRECT = "Rehearsing: `eb -x` does not see the dependencies of dependencies."
OTHER_CHECKS = "The check looks at other files of the same install."
TRIAL = "The package's own test function runs in a trial install, in place of the developers' scripts."
WRAPPER = "The compiler is named by the path of its wrapper."
WHEELS = "Rehearsing: no wheel is there to find."

SUITE_WORDS = r"env|-u|LDFLAGS|python|-s|-B|-c|import|sys,|numpy|scipy|as|it;|sys\.exit\(not|it\.test\((fast|full),|extra_argv=\S+"
NUMPY_SETTINGS = r"setup-args=-D(allow-noblas=false|(blas|lapack)(-order)?=(flexiblas|mkl))|compile-args=-j2"
DISTUTILS = {
    "Before Meson, the BLAS and the number of jobs are named in variables, and LDFLAGS add to the linker's own flags.": [
        r"variable NPY_((BLAS|LAPACK)_ORDER|NUM_BUILD_JOBS|DISTUTILS_APPEND_FLAGS): \+",
        r"word: -(unset|LDFLAGS|&&) IN .*unset LDFLAGS && .*(setup\.py build|pip install) .* FOR ",
    ],
}


def indirect_root(name):
    return "$EBROOT" + name.upper()


def with_toolchain_variables(extension):
    super(type(extension), extension).pre_install_extension()
    extension.toolchain.variables = extension.master.toolchain.variables


def no_failed_tests(_):
    return {"test_nn": SimpleNamespace(num_tests=1, errors=0, failures=0, get_errored_tests=list, get_failed_tests=list)}


def in_order(names):
    return sorted(set(names))


def unpack_mxnet(block):
    super(type(block), block).extract_step()
    block.mxnet_src_dir = block.src[0]["finalpath"]
    # Otherwise it only names its steps.
    block.py_ext.dry_run = False


CASES = {
    "EB_numpy": Case(
        answers={"-m timeit": "3 loops, best of 3: 20 msec per loop"},
        stubs={"numpy.EB_numpy.pre_install_extension": with_toolchain_variables},
        known=DISTUTILS
        | {
            TRIAL: [
                r"folder: (BUILD/(numpy/)?numpy-[\d.]+|TEMP) for BUILD/(numpy/)?trial-install ",
                rf"word: (\+({SUITE_WORDS})|-(spin|test|--no-build|--verbose|--|export|&&|\S*PATH=\S+)) IN .* spin test .* FOR env -u ",
                r"word: [-+](--prefix=\S+-install|export|&&|\S*PATH=\S+) IN .*--prefix=\S+/build-install .* FOR ",
                r"command: -export PYTHONPATH=.* spin test --no-build --verbose IN numpy ",
                r"variable EB_PYTHONPACKAGE_TEST_INSTALLDIR: -BUILD/numpy/",
            ],
            "The check asks NumPy for its BLAS, and does not time a product in a second trial install.": [
                r"command: -export PYTHONPATH=.* (-m pip install --prefix=(TEMP|\S+/build-install) |-m timeit ).* IN (numpy|the main package) OF ",
                r"check command: -python -c .*HAVE_CBLAS",
            ],
            "Rehearsing: `eb -x` finds no folder of NumPy's.": [r"module: \+prepend_path\((CPATH|LIBRARY_PATH), \S+/numpy/core/(include|lib)\)"],
            "In site.cfg, FlexiBLAS passes for OpenBLAS and not for ATLAS.": [r"variable ATLAS: -1 "],
            "pip's option for Meson's settings is spelled out.": [rf"word: (?:--C|\+--config-settings=)({NUMPY_SETTINGS}) IN .* FOR .*=\1"],
            "Every loop is compiled for the target, once for the trial install and the real one.": [
                r"word: \+--config-settings=(setup-args=-Dcpu-(baseline=detect|dispatch=none)|builddir=BUILD/numpy/numpy-obj) "
            ],
            "Nothing is run whose result goes unused: pip builds 1.26 anew with Meson.": [
                r"command: -python setup.py config IN ",
                r"command: -unset LDFLAGS && python setup.py build --fcompiler=gnu95 IN numpy OF SciPy-bundle-(2023\.11|2024\.05)-",
            ],
        },
    ),
    "EB_scipy": Case(
        known=DISTUTILS
        | {
            TRIAL: [
                r"folder: BUILD/(scipy/scipy-[\d.]+|easybuild_obj_\d) for BUILD/scipy/trial-install ",
                rf"word: \+({SUITE_WORDS}) IN .* FOR env -u LDFLAGS .*import sys, scipy as it",
                r"word: -(unset|export|PYTHONPATH=\S+|&&|cd|\.\.|touch|\S+/(\.coveragerc|runtests\.py|dev\.py)|TEMP/install\S*|-v|--no-build|--parallel|2|-m|full"
                r"|--install-prefix|test|pytest|import|numpy;|scipy;|scipy\.test\S+) IN .* FOR env -u LDFLAGS .*import sys, scipy as it",
            ],
            "The tests that download their data are left out.": [r"word: \+--ignore-glob=/\*/scipy/datasets/\* "],
            "The trial install is staged, so Meson configures once.": [
                r"command: -meson setup --prefix (INSTALL|TEMP/install) .* IN scipy OF ",
                r"variable DESTDIR: \+BUILD/scipy/trial-install ",
            ],
            "SciPy has a build folder of its own, since extensions build side by side.": [r"folder: (BUILD|TEMP/build)/easybuild_obj(_\d)? for BUILD/scipy/scipy-obj "],
            "Meson is told which Python to use and where its packages go, and the toolchain's flags decide on debugging.": [
                r"word: \+(--native-file|python\.ini|-Dbuildtype=plain|-Dpython\.(plat|pure)libdir=INSTALL/\S+) IN meson setup ",
                r"word: (---|\+-D)optimization=\w+ IN meson setup .*--optimization=(\d) .* FOR .* -Doptimization=\2 ",
            ],
            "Meson installs SciPy without its subprojects, as SciPy's own wheels do.": [
                r"word: (\+(meson|--skip-subprojects|--no-rebuild)|-(ninja|-j|2|unset|LDFLAGS|&&)) IN .* FOR meson install "
            ],
        },
    ),
    "EB_pybind11": Case(
        known={
            "CMake is given both folders and installs by itself, and the tests are compiled only when they are to run.": [
                r"word: (\+(-S|\.|-B|BUILD/(pybind11/)?easybuild_obj|-DPYBIND11_TEST=ON)|-BUILD/(pybind11/)?pybind11-[\d.]+) IN cmake .* FOR cmake -S ",
                r"folder: BUILD/easybuild_obj for BUILD/(pybind11/)?(pybind11-[\d.]+|easybuild_obj) ",
                r"command: (\+cmake --install \S+|-make (check|install)) IN (the main package|pybind11) ",
                r"word: \+check IN make -j 2 FOR ",
            ],
            "It installs no library, and only its tests look for Boost, which they find on CMAKE_PREFIX_PATH.": [
                r"word: --D(CMAKE_INSTALL_LIBDIR=lib|BOOST_ROOT=\S+|Boost_NO_SYSTEM_PATHS=ON) IN cmake .* FOR cmake -S "
            ],
            "The same Python is named in other words.": [r"word: --D(PYTHON|Python2?)_EXECUTABLE=python IN cmake .* FOR cmake -S "],
            OTHER_CHECKS: [r"check (dirs|files): (-(include/)?pybind11|\+include/pybind11/pybind11\.h|\+lib/python[\d.]+/site-packages) IN  OF pybind11-"],
            "After a last extension that is a wheel, postinstallcmds start in its empty folder.": [r"folder: BUILD for BUILD/SimNIBS IN .* INSTALL/"],
        },
    ),
    "EB_sympy": Case(known={OTHER_CHECKS: [r"check dirs: (-lib/python[\d.]+/site-packages/sympy|\+lib/python[\d.]+/site-packages) IN  OF sympy-"]}),
    "EB_cryptography": Case(
        known={
            "The flag for threads is in the variable, and not before the command.": [
                r"variable CFLAGS: \+-pthread ",
                r"word: -CFLAGS=(\$CFLAGS|-pthread) IN ",
            ],
            "The crates are downloaded beforehand, and the OpenSSL among the dependencies is named to them.": [
                r"variable (CARGO_NET_OFFLINE: \+true|OPENSSL_DIR: \+\$EBROOTOPENSSL) "
            ],
        },
    ),
    "EB_netcdf4_minus_python": Case(known={INDIRECT: [r"variable (HDF5_DIR: \+\$EBROOTHDF5|SZIP_DIR: \+\$EBROOTSZIP) "]}),
    "EB_TensorFlow": Case(
        files={
            "SOURCE/configure.py": "",
            "SOURCE/$EBROOTCUDA/targets/any/include/cublas_api.h": "".join(f"#define CUBLAS_VER_{part} 1\n" for part in ("MAJOR", "MINOR", "PATCH")),
            "SOURCE/bazel-bin/tensorflow/tools/pip_package/wheel_house/tensorflow-2.whl": "",
            "BUILD/tensorflow-2.whl": "",
        },
        stubs={
            "tensorflow.EB_TensorFlow.obtain_file": os.devnull,
            "tensorflow.EB_TensorFlow.python_pkg_exists": True,
            "tensorflow.EB_TensorFlow.get_installed_python_packages": [],
            "tensorflow.det_binutils_bin_path": "$EBROOTBINUTILS/bin",
            "tensorflow.get_software_libdir": None,
            "tensorflow.nub": in_order,
        },
        known={
            "Bazel runs offline, without a server or the builder's settings, and within the build's share of the machine.": [
                r"word: \+(--|--batch|--no(home|system)_rc|--(color|curses)=no|--spawn_strategy=local|--local_(cpu|ram)_resources=\d+"
                r"|--experimental_repository_disable_download|--repository_cache=\S+) IN .*bazel ",
                r"word: ---(subcommands|local_startup_timeout_secs=300|host_jvm_args=-Xms512m) ",
            ],
            "Bazel's actions get a fixed environment with the dependencies' paths, and need no home or pip.": [
                r"word: \+(--incompatible_strict_action_env|--(host_)?action_env=(CPATH|(LD_)?LIBRARY_PATH|(PYTHON)?PATH|EBB_BUILD_KEY|SOURCE_DATE_EPOCH)=\S+) ",
                r"word: ---((host_)?action|test)_env=(HOME=TEMP-tf-home |PIP_\w+=\w+ |PYTHONPATH IN .* FOR .*action_env=PYTHONPATH=)",
            ],
            "The toolchain's flags go to Bazel itself, and not through configure.": [
                r"variable CC_OPT_FLAGS: (\+-Wno-sign-compare|--(O2|fPIC|fno-math-errno|ftree-vectorize)) ",
                r"word: \+--copt=-(O2|fno-math-errno|ftree-vectorize|march=nehalem) ",
            ],
            WRAPPER: [r"variable GCC_HOST_COMPILER_PATH: (-gcc|\+\S+/wrappers/gcc) ", r"word: \+--repo_env=CC=\S+/wrappers/gcc "],
            "These go on Bazel's command line for every version, and not into its settings file for some.": [
                r"word: \+--repo_env=((HERMETIC|TF)_PYTHON_VERSION=[\d.]+|WHEEL_NAME=tensorflow) ",
                r"variable (TF_PYTHON_VERSION: \+[\d.]+|TF_NEED_(CLANG|TENSORRT): \+0) ",
            ],
            "XNNPACK's kernels for instructions that the compiler does not know are left out.": [r"word: \+--define=xnn_enable_\w+=false "],
            "configure finds cuBLAS, cuDNN and NCCL below TF_CUDA_PATHS.": [
                r"variable ((CUDNN|NCCL)_INSTALL_PATH|TF_CUBLAS_VERSION): -",
                r"variable TF_CUDA_PATHS: \S+ IN \$EBROOTCUDA FOR \$EBROOTCUDA,?\$EBROOTCUDNN,?\$EBROOTNCCL ",
            ],
            "configure asks nothing about OpenCL, and about CUDA's compiler only with CUDA.": [r"variable TF_(NEED_OPENCL|CUDA_CLANG): -0 "],
            "The wheel is made in a folder of its own, and installed like any other.": [
                r"command: [-+]bazel-bin/\S+/build_pip_package BUILD(/TensorFlow/wheel_house)? ",
                r"word: (\+(python|\S+/quick_pip\.py|--no-build-isolation)|-pip|[-+]BUILD/\S*tensorflow(-2)?\.whl) IN pip install ",
            ],
            "test_script runs in the test step, on a trial install.": [
                r"command: \+python (\S+/quick_pip\.py install --prefix=BUILD/TensorFlow/trial-install |SOURCES/TensorFlow-2.x_mnist-test\.py )"
            ],
            "Rehearsing: ebb does not show the questions that it asks of a program.": [r"command: -nvidia-smi --list-gpus "],
            "Rehearsing: `eb -x` knows neither its Python's path nor protobuf's headers.": [
                r"variable (PYTHON_BIN_PATH: (-python|\+\$EBROOTPYTHON/bin/python)|PROTOBUF_INCLUDE_PATH: \+\$EBROOTPROTOBUF/include) "
            ],
            "Rehearsing: no source says that opt_einsum can no longer be replaced.": [
                r"variable TF_SYSTEM_LIBS: \S+ IN (\S+),(\S+) FOR \1,opt_einsum_archive,\2 OF TensorFlow-2\.1[5-9]"
            ],
        },
    ),
    "EB_MXNet": Case(
        files={f"SOURCE/{folder}/": "" for folder in ("bin", "include", "lib", "python")},
        stubs={"mxnet.EB_MXNet.extract_step": unpack_mxnet},
        known={
            OTHER_CHECKS: [r"check files: (\+include/mxnet/c_api\.h|-lib/libmxnet\.a) "],
            "Links that lead nowhere are not installed, and the names that NumPy dropped are replaced.": [r"command: \+find (include -xtype l|python/mxnet) "],
            "pip is given the package's folder.": [r"folder: BUILD/MXNet-[\d.]+/python for BUILD/MXNet-[\d.]+ ", r"word: (\+\./python|-\.) IN .*pip install"],
            "R's path is set only if the R package is installed.": [r"module: -prepend_path\(R_LIBS, INSTALL\)"],
            "The flags reach the makefile only as ADD_CFLAGS and ADD_LDFLAGS, with the dependencies' folders and a header that GCC 13 needs.": [
                r"variable CFLAGS: -\S+ IN .* FOR None ",
                r"word: (\+ADD_CFLAGS=(-I\$EBROOT\w+/include|-include|cstdint)|[-+]ADD_LDFLAGS=-L\$EBROOT\w+/lib) ",
            ],
            "The toolchain's BLAS and LAPACK are among the linker's flags.": [
                r"word: (\+ADD_LDFLAGS=-l(flexiblas|gfortran)|-ADD_CFLAGS=-lflexiblas|\+USE_BLAS=toolchain|-USE_BLAS=flexiblas) "
            ],
            "The target and the dependencies decide what the makefile would ask of the build host.": [
                r"word: \+USE_((CUDA|F16C|GPERFTOOLS|JEMALLOC)=0|(LAPACK|MKLDNN|OPENCV|OPENMP|SSE)=1) "
            ],
            "The makefile would clone intgemm while it builds.": [r"word: \+USE_INTGEMM=0 "],
        },
    ),
    "EB_PyTorch": Case(
        stubs={"pytorch.get_test_results": no_failed_tests},
        known={
            "Failures are counted from the output, and not from reports in XML.": [r"command: -python -c 'import xmlrunner' "],
            "Rehearsing: `eb -x` leaves a pattern for Python's version.": [
                r"module: [-+]prepend_path\((CMAKE_PREFIX_PATH, INSTALL/lib/python[\d.*]+/site-packages/torch|(LD_)?LIBRARY_PATH, INSTALL/lib/python[\d.*]+/site-packages/torch/lib)\)"
            ],
            "PyTorch's folders add to the standard paths.": [r"module: \+prepend_path\(CMAKE_PREFIX_PATH, INSTALL\)"],
            "The number of jobs is in the environment, and the build is quiet by default.": [r"variable MAX_JOBS: \+2 ", r"word: -(MAX_JOBS=2|VERBOSE=0) "],
            "The variables for the tests are set for their command alone.": [r"variable (OMP_NUM_THREADS: -4|SANDCASTLE: -1|SKIP_TEST_BOTTLENECK: -1) "],
            "Each build has a home of its own.": [r"variable TRITON_HOME: -"],
            "CMake is given CUDA's own compiler, from whose path it finds the toolkit.": [r"word: \+CMAKE_CUDA_COMPILER=\$EBROOTCUDA/bin/nvcc "],
            "What no dependency provides is turned off in every version.": [r"word: \+USE_(CUDSS|GFLAGS|GLOG|ROCM|SYSTEM_EIGEN_INSTALL|SYSTEM_UCC|UCC)=0 .* OF PyTorch-(1\.|2\.[0-6]\.)"],
        },
    ),
    "EB_torchvision": Case(
        known={
            INDIRECT: [r"variable TORCHVISION_INCLUDE: \+\$EBROOTLIB(JPEGMINTURBO|WEBP)/include "],
            "The variable for the tests is set only if the recipe has any.": [r"variable CIRCLECI: -true "],
            "Ninja would take all of the machine's cores.": [r"variable MAX_JOBS: \+2 "],
            "The check asks whether the operators were built with CUDA, which needs no GPU.": [r"check command: -python -c .import torch, torchvision if torch\.cuda"],
        },
    ),
    "EB_jaxlib": Case(
        stubs={"jaxlib.det_binutils_bin_path": "$EBROOTBINUTILS/bin"},
        known={
            WRAPPER: [r"variable GCC_HOST_COMPILER_PATH: (-gcc|\+\S+/wrappers/gcc) "],
            "A variable that a step sets for its tool lasts only while that part is built.": [r"variable GCC_HOST_COMPILER_PREFIX: -\S+ IN \S+ FOR None "],
            "Bazel runs without a server or a sandbox of its own, and does not log each command.": [
                r"word: (\+--bazel_startup_options=--batch|\+--bazel_options=--spawn_strategy=local|---bazel_options=--subcommands) ",
                r"word: [-+]--bazel_startup_options=--output_user_root=BUILD/(bazel-root|tmp\w+-bazel) ",
            ],
            "A stray comma makes runtest a tuple, which EasyBuild passes over.": [r"command: \+(pytest -n 2 tests|python \S+ install --prefix=BUILD/jax/trial-install) .* OF jax-0\.8\.1-"],
        },
    ),
    "EB_TensorRT": Case(
        files={
            "INSTALL/graphsurgeon/graphsurgeon-0-py2.py3-none-any.whl": "",
            "INSTALL/uff/uff-0-py2.py3-none-any.whl": "",
            **{f"INSTALL/python/tensorrt-%(version)s-cp3{minor}-none-linux_x86_64.whl": "" for minor in (10, 11, 12)},
        },
        known={
            OTHER_CHECKS: [r"check files: (\+include/NvInfer\.h|\+lib/libnvinfer\.so|-lib/libnvinfer_static\.a) "],
            "The import is checked as for any Python package.": [r"check command: -python -c 'import tensorrt' "],
            WHEELS: [r"word: (\+|-INSTALL/)(python/tensorrt|uff/uff|graphsurgeon/graphsurgeon)-\S+\.whl "],
        },
    ),
    "EB_EasyBuildMeta": Case(
        files={
            **{f"BUILD/easybuild-{part}/setup.py": "" for part in ("framework", "easyblocks", "easyconfigs")},
            **{f"INSTALL/lib/python3.11/site-packages/easybuild_{part}/": "" for part in ("framework", "easyblocks", "easyconfigs")},
        },
        known={
            "The check lists one easyblock's parameters, and reads the list.": [r"check command: [-+](EASYBUILD_DEPRECATED=1.0 )?eb "],
            "Rehearsing: the names of the sources' folders are made up.": [r"folder: BUILD/easybuild-(framework for BUILD/EasyBuild|(easy\w+) for BUILD/easybuild[-_]\2)-"],
            "It runs on the Python on PATH, where EasyBuild hands on its own.": [r"module: [-+]setenv\(EB_INSTALLPYTHON, /\S+/python3?\)"],
        },
    ),
    "EB_XML": Case(
        stubs={"xml.get_software_root": indirect_root},
    ),
    "EB_Rserve": Case(known={"The thread library is in the variable LIBS itself.": [r"word: -(--configure-vars=LIBS=\$LIBS|-lpthread) IN R CMD INSTALL BUILD/Rserve/"]}),
    "EB_Rmpi": Case(
        known={
            "Rehearsing: `eb -x` gives an extension's toolchain no folders of MPI.": [
                r"word: [-+]--configure-args=--with-Rmpi-(include|libpath)=(\$EBROOTOPENMPI/(include|lib))? IN .* FOR .*-include=\S+/include .*-libpath=\S+/lib "
            ]
        }
    ),
    "EB_reticulate": Case(
        known={"Rehearsing: `eb -x` drops what an extension adds to the module.": [r"module: \+setenv\(RETICULATE_PYTHON, \$EBROOTPYTHON/bin/python\)"]}
    ),
    "EB_Term_colon__colon_ReadLine_colon__colon_Gnu": Case(
        known={
            "Only readline and ncurses are searched, since it links to nothing else.": [
                r"word: (---prefix=\$EBROOT\S+|\+--prefix=\$EBROOTLIBREADLINE:\$EBROOTNCURSES) IN .*Makefile\.PL"
            ],
            "The check asks which implementation Term::ReadLine takes.": [r"check command: \+TERM=xterm perl -MTerm::ReadLine "],
        }
    ),
}
