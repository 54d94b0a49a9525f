//! Intel's and AMD's software, on stand-ins for their installers. `tests/long/intel.sh` has the real compilers.
#![cfg(target_arch = "x86_64")]

use crate::common::{Site, run};
use crate::{HAS_BIN, build, installed, package, using};

const ACCEPTED: &str = "--accept-eula-for=Intel-oneAPI";
const GCC: &str = "toolchain = { name = 'GCC', version = 'system' }";

/// The recipe `NAME-VERSION`, whose installer notes its arguments and then runs `script` in the install.
fn oneapi(site: &Site, software: &str, script: &str, body: &str) {
    let (name, version) = software.split_once('-').unwrap();
    let installer = format!("#!/bin/bash -e\nmade=$(mkdir -pv \"$8\"); cd \"$8\"; echo \"$*\" > arguments\n{script}\n");
    site.write(&format!("recipes/{name}.sh"), installer);
    site.recipe(name, version, &format!("sources = {{ '{name}.sh' }}\n{body}"));
}

#[test]
fn a_tool_of_intels_needs_its_agreement_and_hides_its_libraries() {
    let site = Site::new();
    // Its installer wants to make the install's folder itself.
    let script = "test \"$made\"; mkdir -p vtune/2025.4/{bin64,lib64,include}; cd vtune/2025.4; touch lib64/libz.a include/x.h\n\
        for name in vtune amplxe-runss; do cp /bin/true bin64/$name; done";
    oneapi(&site, "VTune-2025.4.0", script, "components = { 'one', 'two' }; installopts = '--more'");
    site.ebb(&["VTune-2025.4.0"]).exits(18).says(ACCEPTED);
    assert!(!site.has("prefix/software/VTune/2025.4.0"));

    site.ebb(&[ACCEPTED, "VTune-2025.4.0"]).ok();
    let install = site.at("prefix/software/VTune/2025.4.0");
    let expected = format!("-a --action install --silent --eula accept --install-dir {install} --components one:two");
    assert_eq!(site.read("prefix/software/VTune/2025.4.0/arguments"), format!("{expected} --more\n"));
    using(&site, "VTune", "command -v vtune; env").prints("2025.4/bin64/vtune").lacks("lib64").lacks("LICENSE");
}

#[test]
fn itac_is_moved_to_the_top_of_its_install() {
    let site = Site::new();
    let script = "mkdir -p itac/2021.6.0/{bin,include,lib,slib}; cd itac/2021.6.0\n\
        touch bin/x include/VT.{h,inc} {,s}lib/libVT.a";
    oneapi(&site, "itac-2021.6.0", script, "preferredmpi = 'impi5'; dontcreateinstalldir = true");
    site.ebb(&[ACCEPTED, "itac-2021.6.0"]).ok();
    assert!(!site.has("prefix/software/itac/2021.6.0/itac"));
    using(&site, "itac", "ls $VT_SLIB_DIR; env").prints("libVT.a").prints("VT_MPI=impi5").lacks("CPATH");
}

#[test]
fn a_licence_reaches_the_build_and_intels_module() {
    let site = Site::new();
    let script = "mkdir bin; echo \"$LM_LICENSE_FILE\" > bin/licence";
    let recipe =
        |more: &str| oneapi(&site, "tool-2021", script, &format!("easyblock = 'IntelBase'\n{HAS_BIN}\n{more}"));
    let mut install = site.ebb_command(&[ACCEPTED, "tool-2021"]);
    install.env_remove("LM_LICENSE_FILE").env_remove("INTEL_LICENSE_FILE");
    recipe("");
    run(&mut install).exits(14).says("tool needs a licence");
    recipe("license_server_port = 27000");
    run(&mut install).exits(14).says("but no license_server");

    recipe("license_file = '/a.lic'; license_server = 'keys.example.org'; license_server_port = 27000");
    run(&mut install).ok();
    assert_eq!(site.read("prefix/software/tool/2021/bin/licence"), "/a.lic:27000@keys.example.org\n");
    using(&site, "tool", "echo $INTEL_LICENSE_FILE").prints("/a.lic:27000@keys.example.org");
}

#[test]
fn the_older_installer_gets_the_components_that_match() {
    let site = Site::new();
    let script = "#!/bin/sh\ninstall -D \"$2\" \"$(sed -n 's/^PSET_INSTALL_DIR=//p' \"$2\")/bin/answers\"\n";
    let offered = "<Abbr>intel-mkl-core</Abbr><Abbr>other-intel-mkl</Abbr>\n<Abbr>intel-mkl-f95</Abbr>";
    let files = [("install.sh", script), ("pset/mediaconfig.xml", offered)];
    let body = |pattern: &str| format!("components = {{ '{pattern}' }}; requires_runtime_license = false\n{HAS_BIN}");
    package(&site, "old", "IntelBase", &files, &body("absent"));
    build(&site, "old").exits(18).says(ACCEPTED);
    site.ebb(&[ACCEPTED, "old-1"]).exits(18).says("no component absent");

    package(&site, "old", "IntelBase", &files, &body("intel-mkl"));
    site.ebb(&[ACCEPTED, "old-1"]).ok();
    assert!(site.read("prefix/software/old/1/bin/answers").contains("\nCOMPONENTS=intel-mkl-core;intel-mkl-f95\n"));
}

#[test]
fn mkls_interfaces_are_built_with_and_without_pic_outside_its_install() {
    let site = Site::new();
    let makefile = "libintel64:\n\ttouch litter; echo $(compiler) $(PRECISION) $(CFLAGS) > $(INSTALL_DIR)/lib.a\n";
    let paths = ["2xc", "2xf", "3xc", "3xf"].map(|name| format!("mkl/latest/interfaces/fftw{name}/makefile"));
    let files = Vec::from_iter(paths.iter().map(|path| (path.as_str(), makefile)).chain([("README", "")]));
    package(&site, "imkl", "Tarball", &files, "sanity_check_paths = { files = {}, dirs = { 'mkl' } }");
    site.recipe("imkl-FFTW", "1", &format!("{GCC}\ndependencies = {{ {{ 'imkl', '1', '', SYSTEM }} }}"));
    site.ebb(&["--robot", "recipes/imkl-FFTW-1.lua"]).ok();
    let library = |name: &str| site.read(&format!("prefix/software/imkl-FFTW/1-GCC-system/lib/libfftw{name}.a"));
    assert_eq!(library("2xf_single_gnu_pic"), "gnu MKL_SINGLE -fPIC\n");
    assert_eq!(library("3xc_gnu"), "gnu\n");
}

#[test]
fn tbb_is_installed_from_its_release_folder() {
    let site = Site::new();
    let makefile = "all:\n\tmkdir -p build/linux_release; cd build/linux_release; touch junk.o; \
        for name in tbb tbbmalloc; do $(compiler) -shared -x c /dev/null -o lib$$name.so; done\n";
    let header = "namespace tbb { template <class F> void parallel_for(int a, int b, F f) { while (a < b) f(a++); } }";
    package(&site, "tbb", "EB_tbb", &[("Makefile", makefile), ("include/tbb/parallel_for.h", header)], "");
    build(&site, "tbb").ok();
    let expected = ["build/linux_release", "include/tbb/parallel_for.h", "lib/libtbb.so", "lib/libtbbmalloc.so"];
    assert_eq!(installed(&site, "tbb"), expected);
}

#[test]
fn aocc_needs_its_agreement_and_its_drivers_name_the_toolchains_gcc() {
    let site = Site::new();
    // A script could not see the name that it is called by.
    let driver = "#include <stdio.h>\nint main(int _, char **words) { printf(\"%s %s\\n\", words[0], words[1]); }";
    site.write("driver.c", driver);
    site.sh("mkdir -p aocc/bin && cd aocc/bin && gcc ../../driver.c -o clang-14 && ln -s clang-14 clang++ && \
         ln -s clang-14 flang && tar -C ../.. -cf ../../aocc.tar aocc")
        .ok();
    site.write("recipes/aocc.tar", std::fs::read(site.path("aocc.tar")).unwrap());
    let checks = format!("{HAS_BIN}\nsanity_check_commands = {{ 'flang' }}");
    for (version, driver) in [("4", "clang++"), ("5", "flang")] {
        let body = format!("{GCC}\nsources = {{ 'aocc.tar' }}; clangversion = '14.0.6'\n{checks}");
        let recipe = site.recipe("AOCC", version, &body).display().to_string();
        site.ebb(&["--robot", &recipe]).exits(18).says("--accept-eula-for=AOCC");
        site.ebb(&["--accept-eula-for=AOCC", &recipe]).ok();
        using(&site, &format!("AOCC/{version}-GCC-system"), driver).prints(&format!("/{driver} --gcc-toolchain=/usr"));
    }
    let settings = site.read("prefix/software/AOCC/5-GCC-system/bin/clang++.cfg");
    assert!(settings.starts_with("--gcc-install-dir=/usr/lib/gcc/x86_64-"), "{settings}");
}

#[test]
fn a_rocm_component_gets_the_sites_gpus_or_else_the_recipes() {
    let site = Site::new();
    let lists = "cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n\
        file(WRITE ${CMAKE_INSTALL_PREFIX}/bin/said \"${HIP_PLATFORM} ${GPU_TARGETS}\")\ninstall(CODE \"\")\n";
    let recipe = |more: &str| {
        let body = format!("amdgcn_capabilities = {{ 'gfx908' }}\n{HAS_BIN}\n{more}");
        package(&site, "roc", "ROCmComponent", &[("CMakeLists.txt", lists)], &body);
    };
    recipe("hip_platform = 'nvidia'");
    build(&site, "roc").exits(15).says("CUDA is not loaded");

    site.recipe("ROCm-LLVM", "1", "easyblock = 'Bundle'");
    recipe("dependencies = { { 'ROCm-LLVM', '1' } }");
    site.ebb(&["-x", "roc-1"]).ok().prints("-DGPU_TARGETS=gfx908");
    site.ebb(&["--robot", "--easyblock-setting=rocm.gpus=gfx90a;gfx942", "roc-1"]).ok();
    assert_eq!(site.read("prefix/software/roc/1/bin/said"), "amd gfx90a;gfx942");
}
