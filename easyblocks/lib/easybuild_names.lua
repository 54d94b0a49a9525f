-- The names that EasyBuild 5.4.1 knows. They tell a parameter that we lack from a misspelling or a helper variable.
-- Lists of names are strings of words. What an easyblock of ours declares always comes first.
return {
  -- General parameters.
  parameters = [[
    accept_eula allow_append_abs_path allow_prepend_abs_path allow_system_deps amdgcn_capabilities
    banned_linked_shared_libs bin_lib_subdirs bitbucket_account block build_info_msg builddependencies
    buildininstalldir buildopts buildstats check_readelf_rpath checksums citing cleanupoldbuild cleanupoldinstall
    configopts cuda_compute_capabilities cuda_sanity_ignore_files data_sources dependencies deprecated description
    docpaths docurls dontcreateinstalldir download_instructions easyblock easybuild_version enhance_sanity_check
    examples extension_name exts_classmap exts_default_options exts_defaultclass exts_download_dep_fail exts_filter
    exts_formatter exts_list fix_bash_shebang_for fix_perl_shebang_for fix_python_shebang_for github_account group
    hidden hiddendependencies homepage include_modpath_extensions installopts keeppreviousinstall keepsymlinks key
    license_file license_server license_server_port maxparallel modaliases modaltsoftname moddependpaths modextrapaths
    modextrapaths_append modextravars modloadmsg modluafooter modtclfooter module_depends_on module_only
    module_search_path_headers moduleclass moduleforceunload moduleloadnoconflict modulename modunloadmsg multi_deps
    multi_deps_load_default name onlytcmod osdependencies patches postinstallcmds postinstallmsgs postinstallpatches
    prebuildopts preconfigopts preinstallopts pretestopts recursive_module_unload required_linked_shared_libs runtest
    sanity_check_commands sanity_check_paths site_contacts skip skip_mod_files_sanity_check skipsteps software_license
    software_license_urls source_deps source_urls sources start_dir stop testopts tests toolchain toolchainopts
    unpack_options unwanted_env_vars upstream_contacts usage version versionprefix versionsuffix whatis]],

  -- Those that cannot change what is installed. They are accepted and left out.
  harmless = [[
    accept_eula bin_lib_subdirs build_info_msg buildstats check_readelf_rpath cleanupoldbuild cuda_sanity_ignore_files
    deprecated easybuild_version exts_download_dep_fail module_depends_on skip_mod_files_sanity_check
    software_license_urls]],

  -- The easyblocks that build otherwise under --sysroot, where ebb's own do not.
  read_sysroot = "EB_CMake EB_GCC EB_Java EB_LLVM EB_Perl EB_Python EB_ROOT EB_WRF",

  -- Those that are on unless a recipe turns them off. Any other one means nothing when it is false or empty.
  on_by_default = [[
    check_readelf_rpath cleanupoldbuild cleanupoldinstall include_modpath_extensions keepsymlinks
    multi_deps_load_default]],

  toolchain_options = [[
    32bit basic-block-vectorize cstd cuda_gencode debug defaultopt defaultprec dynamic error-unknown-option
    extra_cflags extra_cxxflags extra_f90flags extra_fcflags extra_fflags f2c i8 ieee intel-static
    lld_undefined_version loop loop-vectorize loose lowopt lto mpich-mt no-icc no_int_conversion_error no_unused_args
    noopt oneapi oneapi_c_cxx oneapi_fortran openmp opt optarch packed-linker-options pic precise r8 rpath
    search_path_cpp_headers search_path_linker shared static strict unroll usempi vectorize verbose veryloose]],

  -- Templates that single easyblocks define.
  templates = "cudaarch cudnnarch excluded_tests jdkarch mapped_arch orcaarch source target",

  -- Older and alternative spellings.
  renamed = {
    build_deps = "builddependencies",
    build_in_install_dir = "buildininstalldir",
    build_opts = "buildopts",
    build_stats = "buildstats",
    clean_up_old_build = "cleanupoldbuild",
    clean_up_old_install = "cleanupoldinstall",
    configure_opts = "configopts",
    deps = "dependencies",
    do_not_create_install_dir = "dontcreateinstalldir",
    doc_paths = "docpaths",
    doc_urls = "docurls",
    env_mod_aliases = "modaliases",
    env_mod_alt_soft_name = "modaltsoftname",
    env_mod_category = "moduleclass",
    env_mod_depends_on = "module_depends_on",
    env_mod_extra_paths = "modextrapaths",
    env_mod_extra_vars = "modextravars",
    env_mod_force_unload = "moduleforceunload",
    env_mod_load_msg = "modloadmsg",
    env_mod_load_no_conflict = "moduleloadnoconflict",
    env_mod_lua_footer = "modluafooter",
    env_mod_tcl_footer = "modtclfooter",
    env_mod_unload_msg = "modunloadmsg",
    exts_class_map = "exts_classmap",
    exts_default_class = "exts_defaultclass",
    exts_default_opts = "exts_default_options",
    hidden_deps = "hiddendependencies",
    include_modulepath_exts = "include_modpath_extensions",
    install_opts = "installopts",
    keep_previous_install = "keeppreviousinstall",
    keep_symlinks = "keepsymlinks",
    license = "license_file",
    makeopts = "buildopts",
    max_parallel = "maxparallel",
    modulepath_prepend_paths = "moddependpaths",
    only_toolchain_env_mod = "onlytcmod",
    os_deps = "osdependencies",
    parallel = "maxparallel",
    post_install_cmds = "postinstallcmds",
    post_install_msgs = "postinstallmsgs",
    post_install_patches = "postinstallpatches",
    pre_build_opts = "prebuildopts",
    pre_configure_opts = "preconfigopts",
    pre_install_opts = "preinstallopts",
    pre_test_opts = "pretestopts",
    premakeopts = "prebuildopts",
    recursive_env_mod_unload = "recursive_module_unload",
    run_test = "runtest",
    sanity_check_cmds = "sanity_check_commands",
    skip_fortran_mod_files_sanity_check = "skip_mod_files_sanity_check",
    skip_steps = "skipsteps",
    test_opts = "testopts",
    toolchain_opts = "toolchainopts",
    unpack_opts = "unpack_options",
    version_prefix = "versionprefix",
    version_suffix = "versionsuffix",
  },

  -- Each easyblock's parents and the parameters that it adds to theirs.
  easyblocks = {
    BinariesTarball = "Tarball",
    Binary = "extract_sources install_cmd install_cmds prepend_to_path staged_install",
    BuildEnv = "Bundle build_env_vars python_executable",
    Bundle = [[
      altroot altversion components default_component_specs default_easyblock sanity_check_all_components
      sanity_check_components]],
    Cargo = "crates enable_tests lto offline options",
    CargoMesonNinja = "Cargo MesonNinja",
    CargoPythonBundle = "Cargo PythonBundle",
    CargoPythonPackage = "Cargo PythonPackage",
    CMakeMake = [[
      ConfigureMake abs_path_compilers allow_system_boost build_shared_libs generator install_libdir
      install_target_subdir separate_build_dir srcdir]],
    CMakeMakeCp = "CMakeMake MakeCp",
    CMakeNinja = "CMakeMake MesonNinja",
    CMakePythonPackage = "CMakeMake PythonPackage",
    CmdCp = "MakeCp cmds_map",
    Conda = "Binary channels environment_file remote_environment requirements",
    ConfigureMake = [[
      build_cmd build_cmd_targets build_type configure_cmd configure_cmd_prefix configure_without_installdir host_type
      install_cmd prefix_opt tar_config_opts test_cmd unrecognized_configure_options]],
    ConfigureMakePythonPackage = "ConfigureMake PythonPackage",
    CrayToolchain = "Bundle",
    Dataset = "Binary cleanup_data_sources data_install_path object_storage_ignore_dirs",
    EB_ABAQUS = "Binary with_fe_safe with_tosca",
    EB_ADF = "",
    EB_Advisor = "IntelBase",
    EB_AEDT = "PackedBinary",
    EB_Amber = "CMakeMake patchlevels patchruns static",
    EB_Anaconda = "Binary",
    EB_ANSYS = "PackedBinary",
    EB_ant = "PackedBinary",
    EB_AOCC = "PackedBinary clangversion",
    EB_AOCL_minus_LAPACK = [[
      CMakeMake max_failing_lapack_tests_num_errors max_failing_lapack_tests_other_errors run_lapack_tests
      run_long_tests]],
    EB_AOMP = "Binary components",
    EB_Armadillo = "CMakeMake",
    EB_Bandicoot = "CMakeMake",
    EB_Bazel = "static",
    EB_BerkeleyGW = "ConfigureMake unpacked with_scalapack",
    EB_binutils = "ConfigureMake install_libiberty use_debuginfod",
    EB_BLAT = "MakeCp",
    EB_BLIS = "ConfigureMake cpu_architecture enable_cblas enable_shared threading_implementation",
    EB_Boost = [[
      boost_mpi boost_multi_thread build_toolset mpi_launcher only_python_bindings single_threaded tagged_layout
      toolset use_glibcxx11_abi]],
    EB_Bowtie = "ConfigureMake",
    EB_Bowtie2 = "MakeCp",
    EB_BWA = "ConfigureMake",
    EB_bzip2 = "ConfigureMake with_shared_libs",
    EB_CBLAS = "ConfigureMake",
    EB_CGAL = "CMakeMake",
    EB_Chimera = "PackedBinary",
    EB_Clang = [[
      CMakeMake amd_gfx_list assertions bootstrap build_extra_clang_tools build_lld build_lldb build_targets
      default_cuda_capability default_openmp_runtime enable_rtti libcxx llvm_projects llvm_runtimes python_bindings
      skip_all_tests skip_sanitizer_tests static_analyzer usepolly]],
    EB_Clang_minus_AOMP = "Bundle gfx_list",
    EB_CMake = "ConfigureMake use_openssl",
    EB_code_minus_server = "PackedBinary",
    EB_COMSOL = "PackedBinary",
    EB_CP2K = [[
      extracflags extradflags ignore_regtest_fails library maxtasks modinc modincprefix omp_num_threads plumed type
      typeopt]],
    EB_CPLEX = "Binary",
    EB_CRISPR_minus_DAV = "Binary",
    EB_cryptography = "PythonPackage",
    EB_CUDA = "Binary host_compilers",
    EB_CUDAcompat = "Binary compatible_driver_versions nv_version",
    EB_cuDNN = "Tarball",
    EB_Cufflinks = "ConfigureMake",
    EB_DB = "ConfigureMake",
    EB_dm_minus_reverb = "PythonPackage",
    EB_DualSPHysics = "CMakeMakeCp",
    EB_EasyBuildMeta = "PythonPackage",
    EB_Eigen = "CMakeMake",
    EB_ELPA = [[
      ConfigureMake auto_detect_cpu_features use_avx use_avx2 use_avx512f use_sse4_2 use_vsx with_generic_kernel
      with_shared with_single]],
    EB_ELSI = "CMakeMake build_internal_pexsi",
    EB_ESMF = "ConfigureMake disable_lapack",
    EB_ESPResSo = "CMakeNinja",
    EB_Extrae = "ConfigureMake",
    EB_fastStructure = "CmdCp",
    EB_FDTD_underscore_Solutions = "PackedBinary",
    EB_Ferret = "ConfigureMake",
    EB_FFTW = [[
      ConfigureMake auto_detect_cpu_features use_altivec use_asimd use_avx use_avx2 use_avx512 use_fma use_fma4
      use_neon use_sse use_sse2 use_sve use_vsx with_double_prec with_long_double_prec with_mpi with_openmp
      with_quad_prec with_shared with_single_prec with_threads]],
    EB_FFTW_period_MPI = "EB_FFTW",
    EB_flex = "ConfigureMake",
    EB_FlexiBLAS = "CMakeMake backends blas_auto_detect enable_lapack flexiblas_default",
    EB_flook = "ConfigureMake",
    EB_FLUENT = "PackedBinary subdir_version",
    EB_FreeSurfer = "Tarball license_text",
    EB_freetype = "ConfigureMake",
    EB_FSL = "",
    EB_g2clib = "ConfigureMake",
    EB_g2lib = "ConfigureMake",
    EB_GAMESS_minus_US = "ddi_comm hyperthreading maxcpus maxnodes scratch_dir user_scratch_dir",
    EB_GATE = "CMakeMake default_platform",
    EB_GCC = [[
      ConfigureMake clooguseisl generic languages multilib pplwatchdog prefer_lib_subdir profiled rename_include_fixed
      use_gold_linker withamdgcn withcloog withisl withlibiberty withlto withnvptx withppl]],
    EB_Gctf = "",
    EB_Geant4 = [[
      CMakeMake G4ABLAVersion G4EMLOWVersion G4NDLVersion G4RadioactiveDecayVersion PhotonEvaporationVersion]],
    EB_GHC = "ConfigureMake",
    EB_gnupg_minus_bundle = "Bundle unix_socket_compliant_buildpath",
    EB_Go = "ConfigureMake",
    EB_GROMACS = [[
      CMakeMake double_precision ignore_plumed_version_check mpi_numprocs mpiexec mpiexec_numproc_flag mpisuffix
      plumed python_pkg single_precision]],
    EB_Gurobi = "Tarball copy_license_file",
    EB_Hadoop = "Tarball build_native_libs extra_native_libs",
    EB_HDF5 = "ConfigureMake",
    EB_HPCC = "EB_HPL",
    EB_HPCG = "ConfigureMake",
    EB_HPL = "ConfigureMake",
    EB_Hypre = "ConfigureMake",
    EB_icc = "IntelBase",
    EB_iccifort = "EB_icc EB_ifort",
    EB_ifort = "EB_icc IntelBase",
    EB_imkl = "IntelBase flexiblas interfaces",
    EB_imkl_minus_FFTW = "EB_imkl",
    EB_impi = [[
      IntelBase libfabric_configopts libfabric_rebuild ofi_internal rebuild_f08_bindings set_mpi_wrapper_aliases_gcc
      set_mpi_wrapper_aliases_intel set_mpi_wrappers_all set_mpi_wrappers_compiler]],
    EB_Inspector = "IntelBase",
    EB_intel_minus_compilers = "IntelBase",
    EB_ipp = "IntelBase",
    EB_itac = "IntelBase preferredmpi",
    EB_Java = "PackedBinary",
    EB_jaxlib = "PythonPackage use_mkl_dnn",
    EB_Kokkos = "CMakeMake enable_multiple_cmake_languages enable_sycl kokkos_arch",
    EB_LAMMPS = "CMakeMake general_packages kokkos kokkos_arch sanity_check_test_inputs user_packages",
    EB_LAPACK = "ConfigureMake supply_blas test_only",
    EB_libdrm = "ConfigureMake",
    EB_Libint = "CMakeMake libint_compiler_configopts with_fortran",
    EB_libQGLViewer = "ConfigureMake",
    EB_libxml2 = "ConfigureMake PythonPackage",
    EB_LLVM = [[
      CMakeMake amd_gfx_list assertions bootstrap build_bolt build_clang_extras build_lld build_lldb build_openmp
      build_openmp_library_aliases build_openmp_offload build_openmp_tools build_runtimes build_targets debug_tests
      disable_werror enable_rtti full_llvm install_libcxx_modules minimal python_bindings skip_all_tests
      skip_sanitizer_tests test_suite_ignore_patterns test_suite_ignore_timeouts test_suite_include_benchmarks
      test_suite_max_failed test_suite_timeout_single test_suite_timeout_total use_pic use_polly usepolly]],
    EB_Lua = "ConfigureMake",
    EB_Mamba = "EB_Anaconda",
    EB_Maple = "Binary",
    EB_Mathematica = "Binary activation_key",
    EB_MATLAB = "PackedBinary java_options",
    EB_MCR = "PackedBinary java_options",
    EB_Mesa = "MesonNinja",
    EB_Metagenome_Atlas = "PythonPackage",
    EB_MetalWalls = "MakeCp",
    EB_METIS = "ConfigureMake",
    EB_Molpro = "Binary ConfigureMake precompiled_binaries",
    EB_MotionCor2 = "PackedBinary",
    EB_MPICH = "ConfigureMake debug device mpi_abi",
    EB_MrBayes = "ConfigureMake",
    EB_MRtrix = "",
    EB_MUMmer = "ConfigureMake",
    EB_MUMPS = "ConfigureMake",
    EB_MXNet = "MakeCp install_r_ext",
    EB_NAMD = "MakeCp charm_arch charm_extra_cxxflags charm_opts cuda namd_basearch namd_cfg_opts",
    EB_NCCL = "ConfigureMake",
    EB_NCL = "",
    EB_netCDF = "CMakeMake",
    EB_netcdf4_minus_python = "PythonPackage",
    EB_netCDF_minus_Fortran = "ConfigureMake",
    EB_NEURON = "CMakeMake paranrn",
    EB_Nim = "",
    EB_nose = "PythonPackage",
    EB_numexpr = "PythonPackage",
    EB_numpy = "FortranPythonPackage blas_test_time_limit ignore_test_result",
    EB_NVHPC = "NvidiaBase",
    EB_nvidia_minus_compilers = "NvidiaBase",
    EB_NWChem = "ConfigureMake armci_network lib_defines max_fail_ratio modules msg_comms target",
    EB_OCaml = "ConfigureMake",
    EB_Octave = "ConfigureMake blas_lapack_mt",
    EB_OpenBabel = "CMakeMake with_python_bindings",
    EB_OpenBLAS = [[
      ConfigureMake enable_ilp64 ilp64_lib_suffix ilp64_symbol_suffix max_failing_lapack_tests_num_errors
      max_failing_lapack_tests_other_errors run_lapack_tests]],
    EB_OpenCV = "CMakeMake cpu_dispatch",
    EB_OpenFOAM = "sanity_check_motorbike sanity_check_oversubscribe",
    EB_OpenMPI = "ConfigureMake",
    EB_OpenSSL = "ConfigureMake ssl_certificates",
    EB_OpenSSL_wrapper = "Bundle minimum_openssl_version wrap_system_openssl",
    EB_optiSLang = "PackedBinary",
    EB_ORCA = "MakeCp PackedBinary",
    EB_PALM = "",
    EB_Paraver = "ConfigureMake",
    EB_ParMETIS = "",
    EB_PDT = "ConfigureMake",
    EB_Perl = "ConfigureMake use_perl_threads",
    EB_PETSc = [[
      ConfigureMake download_deps download_deps_shared download_deps_static papi_inc papi_lib petsc_arch shared_libs
      sourceinstall test_parallel with_papi]],
    EB_pocl = "CMakeNinja",
    EB_PSI = "CMakeMake",
    EB_psmpi = "EB_MPICH cuda mpich_opts msa pmix pscom_allin_path threaded",
    EB_pybind11 = "CMakePythonPackage",
    EB_Python = [[
      ConfigureMake ebpythonprefixes install_pip optimized patch_ctypes_ld_library_path ulimit_unlimited use_lto]],
    EB_PyTorch = [[
      PythonPackage allow_extra_failures allow_missing_failures build_type custom_opts excluded_tests
      max_failed_tests]],
    EB_PyZMQ = "PythonPackage",
    EB_QEMU = "MesonNinja targets targets_exclude",
    EB_QScintilla = "ConfigureMake",
    EB_Qt = "ConfigureMake check_qtwebengine disable_advanced_kernel_features platform",
    EB_QuantumESPRESSO = [[
      abs_path_compilers allow_system_boost build_cmd build_cmd_targets build_shared_libs build_type configure_cmd
      configure_cmd_prefix configure_without_installdir generator host_type hybrid install_cmd install_libdir
      install_target_subdir prefix_opt separate_build_dir srcdir tar_config_opts test_cmd test_mpi_socket_binding
      test_suite_allow_failures test_suite_max_failed test_suite_nprocs test_suite_targets test_suite_threshold
      unrecognized_configure_options with_ace with_cuda with_d3q with_epw with_fox with_gipaw with_qmcpack
      with_scalapack with_wannier90]],
    EB_QuantumESPRESSOcmake = [[
      CMakeMake test_mpi_socket_binding test_suite_allow_failures test_suite_max_failed test_suite_nprocs
      test_suite_threshold with_cuda with_d3q with_fox with_gipaw with_qmcpack with_scalapack]],
    EB_QuantumESPRESSOconfig = [[
      ConfigureMake hybrid test_suite_allow_failures test_suite_max_failed test_suite_targets test_suite_threshold
      with_ace with_epw with_fox with_gipaw with_scalapack with_wannier90]],
    EB_RepeatMasker = "Tarball",
    EB_RepeatModeler = "Tarball",
    EB_reticulate = "RPackage",
    EB_Rmpi = "RPackage",
    EB_ROCm_minus_LLVM = "EB_LLVM",
    EB_ROOT = "CMakeMake",
    EB_Rosetta = "",
    EB_Rserve = "RPackage",
    EB_Ruby = "ConfigureMake",
    EB_Rust = "ConfigureMake channel",
    EB_SAMtools = "ConfigureMake",
    EB_ScaLAPACK = "CMakeMake",
    EB_Scipion = "options",
    EB_scipy = "FortranPythonPackage MesonNinja PythonPackage enable_slow_tests ignore_test_result",
    EB_Score_minus_P = [[
      ConfigureMake enable_compiler_plugin enable_debug enable_detailed_tests enable_fortran enable_mpi_f08
      enable_post_install_tests]],
    EB_SCOTCH = "threadedmpi",
    EB_Sentaurus = "Binary siteid",
    EB_SEPP = "PythonPackage",
    EB_Siesta = "ConfigureMake with_transiesta with_utils",
    EB_SLEPc = "ConfigureMake petsc_arch sourceinstall",
    EB_STAR_minus_CCM_plus_ = "",
    EB_Stata = "PackedBinary",
    EB_SuiteSparse = "ConfigureMake cmake_options",
    EB_SuperLU = "CMakeMake",
    EB_SWIG = "ConfigureMake",
    EB_sympy = "PythonPackage",
    EB_tbb = "ConfigureMake IntelBase with_python",
    EB_TensorFlow = [[
      PythonPackage bazel_startup_opts jvm_max_memory path_filter test_max_parallel test_script test_tag_filters_cpu
      test_tag_filters_gpu test_targets testopts_gpu with_jemalloc with_mkl_dnn with_xla]],
    EB_tensorflow_minus_compression = "PythonPackage",
    EB_TensorRT = "Binary PythonPackage",
    EB_Term_colon__colon_ReadLine_colon__colon_Gnu = "PerlModule",
    EB_TINKER = "",
    EB_Tkinter = "EB_Python",
    EB_torchvision = "PythonPackage",
    EB_Tornado = "PackedBinary",
    EB_Trilinos = "CMakeMake all_exts build_tests forward_deps openmp shared_libs skip_exts verbose",
    EB_Trinity = "RSEMmod bwapluginver withsampledata",
    EB_UCX_Plugins = "ConfigureMake",
    EB_Velvet = "ConfigureMake",
    EB_VEP = "species",
    EB_VMD = "ConfigureMake",
    EB_VSCode = "Tarball",
    EB_VTune = "IntelBase",
    EB_WIEN2k = "mpi_remote nmatmax nume remote taskset testdata use_remote wien_granularity wien_mpirun",
    EB_WPS = "buildtype testdata",
    EB_WRF = "buildtype rewriteopts",
    EB_wxPython = "PythonPackage",
    EB_XALT = [[
      ConfigureMake config_py executable_tracking file_prefix gpu_tracking logging_url mysql scalar_sampling
      static_cxx syshost transmission]],
    EB_XCrySDen = "ConfigureMake",
    EB_Xmipp = "SCons",
    EB_XML = "RPackage",
    FortranPythonPackage = "PythonPackage",
    GoPackage = "forced_deps modulename",
    IntelBase = "components license_activation requires_runtime_license serial_number",
    JAR = "Binary",
    JuliaBundle = "Bundle JuliaPackage",
    JuliaPackage = "download_pkg_deps options",
    MakeCp = "ConfigureMake files_to_copy with_configure",
    MesonNinja = "build_cmd build_dir build_type configure_cmd install_cmd ndebug separate_build_dir",
    ModuleRC = "check_version",
    NvidiaBase = [[
      PackedBinary default_cuda_version module_add_cuda module_add_math_libs module_add_nccl module_add_nvshmem
      module_add_profilers module_byo_compilers module_nvhpc_own_mpi]],
    OCamlPackage = "options",
    OctavePackage = "options",
    PackedBinary = "Binary",
    PerlBundle = "Bundle options prefix_opt",
    PerlModule = "ConfigureMake options",
    PythonBundle = [[
      Bundle buildcmd check_ldshared click_autocomplete_bins download_dep_fail dummy_package install_src
      install_target max_py_majver max_py_minver options pip_ignore_installed pip_no_build_isolation pip_no_index
      pip_verbose req_py_majver req_py_minver sanity_check_pip_list sanity_pip_check testinstall ulimit unpack_sources
      unversioned_packages use_pip use_pip_editable use_pip_extras use_pip_for_deps use_pip_requirement zipped_egg]],
    PythonPackage = [[
      buildcmd check_ldshared click_autocomplete_bins download_dep_fail dummy_package install_src install_target
      max_py_majver max_py_minver options pip_ignore_installed pip_no_build_isolation pip_no_index pip_verbose
      req_py_majver req_py_minver sanity_check_pip_list sanity_pip_check testinstall ulimit unpack_sources
      unversioned_packages use_pip use_pip_editable use_pip_extras use_pip_for_deps use_pip_requirement zipped_egg]],
    ROCmComponent = "CMakeMake compiler_toolchain hip_platform ignore_system_rocm",
    RPackage = "exts_subdir options unpack_sources",
    Rpm = "Binary force makesymlinks postinstall preinstall",
    RubyGem = "gem_file options",
    SCons = "prefix_arg",
    SystemCompiler = "Bundle generate_standalone_module",
    SystemCompilerGCC = "EB_GCC SystemCompiler",
    SystemMPI = "Bundle ConfigureMake EB_impi generate_standalone_module",
    Tarball = "install_type options preinstall_cmd",
    Toolchain = "Bundle set_env_external_modules",
    VersionIndependentPythonPackage = "PythonPackage",
    VSCPythonPackage = "VersionIndependentPythonPackage",
    Waf = "",
  },
}
