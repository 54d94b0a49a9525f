//! NVIDIA's software and PyTorch, on stand-ins with their layout. `tests/run --long nvidia` has the real programs.

use crate::common::{Run, Site, run};
use crate::using;

const EXTRACT: i32 = 43;
const TEST: i32 = 17;
const INSTALL: i32 = 18;
const SUCCEEDS: &str = "#!/bin/sh\n";

/// Makes `recipes/vendor.run`, which unpacks the folder `payload`, once `script` has run there.
fn run_file(site: &Site, script: &str) {
    site.write("head", include_str!("nvidia/run-file.sh"));
    let library = "library() { gcc -shared -x c /dev/null -o \"$@\"; }";
    site.sh(&format!(
        "{library}\nmkdir -p payload; cd payload\n{script}\n(cat ../head; tar -c .) >../recipes/vendor.run"
    ))
    .ok();
}

#[test]
fn nothing_with_a_licence_agreement_installs_unless_that_is_accepted() {
    let site = Site::new();
    site.tarball("vendor", &[("file", "")]);
    for (name, agreement) in [
        ("CUDA", "CUDA"),
        ("cuDNN", "cuDNN"),
        ("CUDAcompat", "NVIDIA-driver"),
        ("nvidia-compilers", "NVHPC"),
        ("NVHPC", "NVHPC"),
    ] {
        site.recipe(name, "1", "sources = { 'vendor.tar.gz' }");
        let done = site.ebb(&["--accept-eula-for=other", &format!("{name}-1")]).exits(EXTRACT);
        done.says(&format!("--accept-eula-for={agreement}\n"));
        assert!(!site.has(&format!("prefix/software/{name}/1")));
    }
}

#[test]
fn cuda_gets_stubs_for_linking_and_its_installers_log_is_kept() {
    let site = Site::new();
    let recipe = "accept_eula = true; sources = { 'vendor.run' }";
    site.recipe("CUDA", "12.6.0", &format!("{recipe}; installopts = '--bad'"));
    site.write("payload/cuda-installer", include_str!("nvidia/cuda-installer.sh"));
    for program in ["nvcc", "ptxas", "nvlink", "fatbinary"] {
        site.write(&format!("payload/toolkit/bin/{program}"), SUCCEEDS);
    }
    site.write("payload/toolkit/pkgconfig/cudart-12.6.pc", "cudaroot=/usr/local/cuda-12.6\n");
    run_file(
        &site,
        "cd toolkit; mkdir -p targets/any/{include,lib/stubs} extras/CUPTI/{include,lib64}
        ln -s targets/any/include include; ln -s targets/any/lib lib64
        touch include/cuda{,_runtime}.h extras/CUPTI/include/cupti.h extras/CUPTI/lib64/libcupti.so
        touch lib64/libcu{dart,blas,fft,rand,sparse}.so lib64/stubs/libcublas.so
        library lib64/stubs/libcuda.so -Wl,-soname,libcuda.so.1; cd ..",
    );
    site.ebb(&["CUDA-12.6.0"]).exits(INSTALL).says("cuda-installer failed with exit code 1");
    site.sh("grep 'Unknown option: --bad' prefix/build/CUDA-*/build.log").ok();

    site.recipe("CUDA", "12.6.0", recipe);
    site.ebb(&["CUDA-12.6.0"]).ok();
    let script = "gcc -print-file-name=libcuda.so.1; cd $CUDA_HOME; ls stubs/lib; cat pkgconfig/cudart.pc
        readlink include/cupti.h; [[ $LD_LIBRARY_PATH != *stubs* ]]";
    using(&site, "CUDA", script)
        .prints("/12.6.0/stubs/lib64/")
        .prints("\nlibcuda.so\nlibcuda.so.1\ncudaroot=/")
        .prints("\n../../../extras/CUPTI/include/cupti.h")
        .lacks("libcublas")
        .lacks("/usr/local");
}

#[test]
fn downloads_are_named_for_the_targets_family() {
    let site = Site::new();
    for (name, version, on_x86, on_arm) in
        [("CUDA", "12.6", "", "_sbsa"), ("cuDNN", "8.2.1", "x64", "aarch64sbsa"), ("cuDNN", "9.5", "x86_64", "sbsa")]
    {
        let template = format!("%({}arch)s", name.to_lowercase());
        site.recipe(name, version, &format!("accept_eula = true; sources = {{ 'for{template}.tgz' }}"));
        let done = site.ebb(&["-x", "--arch=haswell,neoverse_v1", &format!("{name}-{version}")]).ok();
        done.prints(&format!("for{on_x86}.tgz")).prints(&format!("for{on_arm}.tgz"));
    }
}

#[test]
fn the_drivers_libraries_get_their_names_and_a_driver_that_is_too_old_is_refused() {
    let site = Site::new();
    let recipe = "accept_eula = true; sources = { 'vendor.run' }; nv_version = '515.65.01'
        compatible_driver_versions = { '450.36.06', '470.57.02' }";
    site.recipe("CUDAcompat", "11.7", recipe);
    run_file(&site, "touch lib{cuda,nvidia-ptxjitcompiler}.so.515.65.01 libnvidia-nvvm.so.4.0.0");
    let with_driver = |version: &str| {
        site.write("home/bin/nvidia-smi", format!("#!/bin/sh\necho {version}\n"));
        run(site.ebb_command(&["CUDAcompat-11.7"]).env("PATH", format!("{}:/usr/bin:/bin", site.at("home/bin"))))
    };
    with_driver("470.42.01").exits(TEST).says("this machine's driver, 470.42.01");
    with_driver("470.103.01").ok();
    using(&site, "CUDAcompat", "cd $LD_LIBRARY_PATH; readlink libcuda.so{,.1} libnvidia-nvvm.so; [ ! $LIBRARY_PATH ]")
        .prints("libcuda.so.1\nlibcuda.so.515.65.01\nlibnvidia-nvvm.so.4\n");
}

#[test]
fn one_sdk_gives_the_compilers_and_then_a_toolchain_on_top_of_them() {
    let site = Site::new();
    let sdk = format!("Linux_{}/25.3", std::env::consts::ARCH);
    let compiler = "#!/bin/sh\nprintf '#!/bin/sh\\n' >check; chmod +x check\n";
    let programs = "compilers/bin/nvc compilers/bin/nvc++ compilers/bin/nvfortran comm_libs/mpi/bin/mpicc \
        comm_libs/mpi/bin/mpifort comm_libs/mpi/bin/mpirun";
    let others = "compilers/lib/libblas.so compilers/include/omp.h cuda/12.8/lib64/libcudart.so cuda/bin/nvcc \
        comm_libs/12.8/hpcx/latest/ompi/lib/libmpi.so comm_libs/nccl/lib/libnccl.so math_libs/include/cublas.h \
        math_libs/lib64/libcublas.so math_libs/lib64/libcufftw.so profilers/Nsight_Compute/ncu";
    let place = |path: &str| format!("install_components/{sdk}/{path}");
    let mut files = Vec::from_iter(programs.split(' ').map(|path| (place(path), compiler)));
    files.extend(others.split(' ').map(|path| (place(path), "")));
    files.push((place("compilers/bin/makelocalrc"), "#!/bin/sh\necho \"$*\" >\"$2/localrc\"\n"));
    files.push(("install".into(), "#!/bin/sh\ncd install_components && exec ./install\n"));
    let installer = "#!/bin/sh\nDESIREDCUDA=$(false)\ncp -a Linux_* \"$NVHPC_INSTALL_DIR\"\n\
        echo \"CUDA $DESIREDCUDA for $NVHPC_STDPAR_CUDACC\" >\"$NVHPC_INSTALL_DIR/chosen\"\n";
    files.push(("install_components/install".into(), installer));
    site.tarball("sdk", &Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), *text))));
    let source = "accept_eula = true; sources = { 'sdk.tar.gz' }";
    site.recipe("nvidia-compilers", "25.3", &format!("{source}; default_cuda_version = '11.0'"));
    site.ebb(&["nvidia-compilers-25.3"]).exits(INSTALL).says("does not come with CUDA 11.0");
    site.recipe("nvidia-compilers", "25.3", &format!("{source}; default_cuda_version = '12.8'"));
    let toolchain = format!("{source}; dependencies = {{ {{ 'nvidia-compilers', '25.3' }} }}");
    site.recipe("NVHPC", "25.3", &toolchain);
    site.ebb(&["--robot", "--cuda-compute-capabilities=8.0", "NVHPC-25.3"]).ok();

    let has = |name: &str, path: &str| site.has(&format!("prefix/software/{name}/25.3/{sdk}/{path}"));
    for (path, in_compilers, in_toolchain) in [
        ("compilers/bin/localrc", true, true),
        ("cuda/12.8/lib64", true, false),
        ("comm_libs/12.8/hpcx", false, true),
        ("math_libs", false, true),
        ("profilers", false, false),
    ] {
        assert_eq!((has("nvidia-compilers", path), has("NVHPC", path)), (in_compilers, in_toolchain), "{path}");
    }
    using(&site, "NVHPC", "cat $NVHPC/chosen $(dirname $(which nvc))/localrc; echo $CUDA_HOME $OPAL_PREFIX")
        .prints("CUDA 12.8 for 80")
        .prints("-gcc /usr/bin/gcc")
        .prints(&format!("/nvidia-compilers/25.3/{sdk}/cuda "))
        .prints(&format!("/NVHPC/25.3/{sdk}/comm_libs/12.8/hpcx/latest/ompi\n"));

    let user = "easyblock = 'Bundle'; toolchain = { name = 'NVHPC', version = '25.3' }; postinstallcmds = { 'true' }";
    site.recipe("app", "1", user);
    site.ebb(&["-x", "--json", "recipes/app-1.lua"]).ok().prints(r#""LIBLAPACK":"-llapack -lblas""#);
    site.recipe("NVHPC", "25.3", &format!("{toolchain}; module_add_nccl = false"));
    site.ebb(&["-x", "NVHPC-25.3"]).exits(EXTRACT).says("module_add_nccl cannot be false");
}

#[test]
fn tensorrt_takes_the_wheel_for_its_python_from_its_archive() {
    let site = Site::new();
    site.recipe("TensorRT", "10.7.0", "sources = { SOURCE_TAR_GZ }");
    site.write("top/bin/trtexec", SUCCEEDS);
    site.write("wheel/tensorrt.py", "");
    site.write("wheel/tensorrt-10.7.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tensorrt\nVersion: 10.7.0\n");
    site.write("wheel/tensorrt-10.7.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
    site.write("wheel/tensorrt-10.7.0.dist-info/RECORD", "");
    // As in NVIDIA's archive, `lib` is a link.
    site.sh("cd top; mkdir -p include python targets/any/lib; ln -s targets/any/lib lib
        touch include/NvInfer.h lib/libnvinfer.so python/tensorrt-10.7.0-cp27-none-any.whl
        tag=$(python3 -c 'import sys; print(\"%d%d\" % sys.version_info[:2])')
        python3 -m zipfile -c python/tensorrt-10.7.0-cp$tag-none-any.whl ../wheel/*
        tar -C .. -czf ../recipes/TensorRT-10.7.0.tar.gz top")
        .ok();
    site.ebb(&["--offline", "TensorRT-10.7.0"]).ok();
    using(&site, "TensorRT", "trtexec; python3 -c 'import tensorrt'");
}

/// Runs PyTorch's test step with a command that prints `output` and ends with `code`.
fn judged(site: &Site, output: &str, code: i32, limits: &str) -> Run {
    site.tarball("PyTorch-1", &[("output", output)]);
    let steps = "skipsteps = { 'build', 'install', 'sanitycheck' }; testinstall = false; custom_opts = { 'BLAS=None' }";
    site.recipe(
        "PyTorch",
        "1",
        &format!("sources = {{ SOURCE_TAR_GZ }}; {steps}; {limits}\nruntest = 'cat output; exit {code}'"),
    );
    site.ebb(&["--rebuild", "PyTorch-1"])
}

/// What run_test.py prints for a suite from 1.13 on, without its closing list.
fn logged(suite: &str, log: &str) -> String {
    let heading = format!("PRINTING LOG FILE of {suite} (a.log)");
    format!("Running {suite} ... [today]\n{heading}\n{log}\nFINISHED {heading}\n")
}

#[test]
fn pytorchs_failed_tests_are_counted_in_each_of_its_formats() {
    let site = Site::new();
    let retried = "=== 1 failed, 2 rerun in 1.00s ===\n=== 9 passed in 2.00s ===\n\
        The following tests failed consistently: ['test/a.py::A::test_a', 'test/a.py::A::test_b[1, 2]']";
    let separate = "FAILED (failures=1)\nOK\nAssertionError: 3 unit test(s) failed:\n\tA.test_a";
    let output = [
        "Running plain ... [today]\nFAILED (failures=3, errors=1, skipped=9, expected failures=6)\nplain failed!\n"
            .into(),
        "Running passes ... [today]\nAllocation failed!\nOK (expected failures=2)\n".into(),
        logged("flaky", "=== 1 failed in 1.00s ===\n=== 1 passed in 1.00s ==="),
        logged("dir/separate", separate),
        logged("shards", "=== 1 failed, 7 xfailed in 63.43s (0:01:03) ==="),
        // Suites run side by side.
        logged("shards", "=== 2 passed, 4 errors in 3.43s ===\ndir/separate failed!\nRunning next ... [today]"),
        logged("retried 2/3", retried),
        "shards failed!\nretried 2/3 failed!\n".into(),
        "plain failed!\ndir/separate failed!\nshards failed!\nretried 2/3 failed!\n".into(),
    ]
    .concat();
    let counts = "14 of PyTorch's tests failed, in plain (4), dir/separate (3), shards (5), retried 2/3 (2)";
    judged(&site, &output, 1, "max_failed_tests = 13").exits(TEST).says(&format!("{counts}; the recipe allows 13"));
    judged(&site, &output, 1, "max_failed_tests = 14").ok().says(&format!("{counts}; the recipe allows 14"));
}

#[test]
fn a_suite_of_pytorchs_that_did_not_run_to_its_end_is_not_taken_for_one_failure() {
    let site = Site::new();
    let failed = "killed failed! Received signal: SIGSEGV\nimport failed!\ncollect failed!\nsilent failed!\n";
    let output = [
        logged("killed", "=== 1 failed in 1.00s ==="),
        logged("import", "=== 1 error in 1.00s ===\nNo stepcurrent file found. Either pytest didn't get to run"),
        logged("collect", "!!! Interrupted: 1 error during collection !!!\n=== 1 error in 1.00s ==="),
        logged("silent", "OK"),
        failed.repeat(2),
    ]
    .concat();
    let named = "did not run to their end: killed (SIGSEGV), import, collect, silent\n";
    judged(&site, &output, 1, "").exits(TEST).says(named);
    judged(&site, &output, 1, "allow_missing_failures = 3").exits(TEST).says(named);
    judged(&site, &output, 1, "allow_missing_failures = 4").ok().says(named);
}

#[test]
fn a_run_of_pytorchs_tests_that_was_cut_short_fails_however_few_had_failed() {
    let site = Site::new();
    let first = logged("first", "FAILED (errors=1)") + "first failed!\n";
    for (output, code) in [("", 1), (&first, 1), (&first.repeat(2), 1), (&format!("{first}first failed!\n"), 137)] {
        judged(&site, output, code, "").exits(TEST).says(&format!("exit code {code} before they had listed"));
    }
    judged(&site, "", 0, "max_failed_tests = 0").ok();
}
