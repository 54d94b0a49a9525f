//! What sites' recipes use, and ebb builds by itself.

use crate::common::Site;

#[test]
fn multi_deps_builds_once_for_each_version_and_loads_with_either() {
    let site = Site::new();
    for version in ["1.1", "2.2"] {
        site.recipe("Java", version, "easyblock = \"Bundle\"");
    }
    site.tarball("app-1", &[("Makefile", "all:\n\ttest ! -e built\n\ttouch built\n")]);
    let body = "multi_deps = {'Java': ['2.2', '1.1']}\nsources = [SOURCE_TAR_GZ]\nskipsteps = ['configure']\n\
        install_cmd = 'mkdir -p %(installdir)s/bin && echo $EBVERSIONJAVA > %(installdir)s/bin/for-%(javaver)s'\n\
        sanity_check_paths = {'files': ['bin/for-%(javaver)s'], 'dirs': []}\n\
        sanity_check_commands = ['grep -x $EBVERSIONJAVA %(installdir)s/bin/for-%(javaver)s']";
    site.eb_recipe("app", "1", "ConfigureMake", body);
    site.does("app-1 -rx").ok().prints("for-2.2").prints("for-1.1");
    site.does("app-1 -r").ok();
    for (before, version) in [("", "2.2"), ("Java/1.1", "1.1")] {
        let script = format!("module load {before} app/1; echo is $EBVERSIONJAVA; cat $EBROOTAPP/bin/for-{version}");
        site.with_modules("prefix", &script).ok().prints(&format!("is {version}\n{version}"));
    }
    site.does("--uninstall Java/2.2").exits(1).says("app/1");
    site.sh("echo wrong > prefix/software/app/1/bin/for-1.1 || echo wrong > $EBB_PREFIX/software/app/1/bin/for-1.1")
        .ok();
    site.does("app-1 --sanity-check-only").exits(45);

    let body = "builddependencies = [[('Java', '1.1')], [('Java', '2.2')]]\nskipsteps = ['configure', 'build']\n\
        installopts = ['first', 'second']\ninstall_cmd = 'echo >> %(installdir)s/made $EBVERSIONJAVA'\n\
        sanity_check_paths = {'files': ['made'], 'dirs': []}";
    site.eb_recipe("lists", "1", "ConfigureMake", body);
    site.does("lists-1").ok();
    assert_eq!(site.read("prefix/software/lists/1/made"), "1.1 first\n2.2 second\n");
    site.with_modules("prefix", "module load lists/1; module -t list").ok().lacks("Java");
}

#[test]
fn external_modules_have_roots_and_templates() {
    let site = Site::new();
    site.write("vendor/py/7.lua", "setenv('VENDOR_PY', '/opt/py')");
    site.write(
        "vendor/cray-mylib/3.lua",
        "setenv('CRAY_MYLIB_PREFIX', '/opt/my')\nsetenv('CRAY_MYLIB_VERSION', '3.0')",
    );
    site.write("metadata.cfg", "[py]\nname = Python\nprefix = VENDOR_PY/inner\n\n[py/7]\nversion = 3.9.4\n");
    let body = "dependencies = [('py/7', EXTERNAL_MODULE), ('cray-mylib/3', EXTERNAL_MODULE)]\n\
        versionsuffix = '-py%(pyshortver)s'\n\
        postinstallcmds = ['echo $EBROOTPYTHON $EBVERSIONPYTHON $EBROOTMYLIB $EBVERSIONMYLIB > %(installdir)s/seen']";
    site.eb_recipe("app", "1", "Bundle", body);
    let vendor = site.at("vendor");
    site.with(&[("MODULEPATH", &vendor)], "app-1").exits(1).says("%(pyshortver)s");
    site.with(&[("MODULEPATH", &vendor)], "app-1 --external-modules-metadata=meta*.cfg").ok();
    assert_eq!(site.read("prefix/software/app/1-py3.9/seen"), "/opt/py/inner 3.9.4 /opt/my 3.0\n");
    site.write("metadata.cfg", "[py]\nnames = Python\n");
    site.does("app-1 --external-modules-metadata=metadata.cfg")
        .exits(2)
        .says("metadata.cfg: cannot read `names` in [py]");
}

#[test]
fn a_cray_toolchain_gives_its_drivers() {
    let site = Site::new();
    site.write("vendor/cpeGNU/24.03.lua", "setenv('EBROOTCPEGNU', '/opt/cray')");
    let body = "toolchain = {'name': 'cpeGNU', 'version': '24.03'}\ntoolchainopts = {'dynamic': True, 'usempi': True}\n\
        postinstallcmds = ['echo $CC $CXX $FC $MPICC $CRAYPE_LINK_TYPE $CRAY_CPU_TARGET $CFLAGS > %(installdir)s/seen']";
    site.eb_recipe("app", "1", "Bundle", body);
    site.with(&[("MODULEPATH", &site.at("vendor"))], "app-1 --optarch=-march=haswell").ok();
    let seen = site.read("prefix/software/app/1-cpeGNU-24.03/seen");
    assert_eq!(seen, "cc CC ftn cc dynamic haswell -O2 -ftree-vectorize -fno-math-errno\n");
    assert_eq!(site.does("app-1 -D --json --optarch=x86-milan").ok().json()[0]["target"], "zen3");
}

#[test]
fn a_recipe_may_read_the_environment_and_name_a_source_by_its_path() {
    let site = Site::new();
    site.tarball("app-1", &[("bin/app", "#!/bin/sh\n"), ("README", "")]);
    site.sh("mkdir licensed; mv recipes/app-1.tar.gz licensed").ok();
    let body = "import os\nfrom os.path import basename, splitext\n\
        sources = [os.path.join(os.environ['STORE'], 'app-1.tar.gz')]\ndocurls = 'https://example.org'\n\
        modextravars = {'A': os.getenv('UNSET', 'none') + splitext(basename(sources[0]))[1], 'B': str('STORE' in os.environ),\n\
        'C': os.path.normpath('/a/./b/../c//') + os.path.dirname('x/y')}\nsanity_check_paths = {'files': ['bin/app'], 'dirs': []}";
    site.eb_recipe("app", "1", "Tarball", body);
    site.does("app-1").exits(1).says("app-1.eb:9").says("the variable STORE is not set");
    site.with(&[("STORE", "/nowhere")], "app-1").exits(41).says("/nowhere/app-1.tar.gz");
    let store = site.at("licensed");
    site.with(&[("STORE", &store)], "app-1 --offline").ok();
    assert!(!site.has("prefix/sources/a/app/app-1.tar.gz"));
    site.with_modules("prefix", "module load app/1; echo $A $B $C").ok().prints("none.gz True /a/cx");
    site.with(&[("STORE", &store), ("UNSET", "none")], "app-1 -D").ok().prints("setting environment UNSET added");
    site.with(&[("STORE", &store)], "app-1.eb --convert").exits(1).says("reads the variable STORE");
    site.eb_recipe("bad", "1", "Bundle", "import os\nx = os.listdir('/')");
    site.does("bad-1").exits(1).says("`os.listdir` is not supported");
    site.eb_recipe("old", "1", "PythonPackage", "req_py_majver = '3'\nversion = 2");
    site.does("recipes/old-1.eb -D").ok().prints("old/2");
}

#[test]
fn banned_and_required_libraries_are_checked() {
    let site = Site::new();
    let build = "postinstallcmds = ['mkdir %(installdir)s/bin', \
        'echo \"int main(){}\" | gcc -xc - -Wl,--no-as-needed -lm -o %(installdir)s/bin/app']\n";
    site.eb_recipe("app", "1", "Bundle", &format!("{build}banned_linked_shared_libs = ['m']"));
    site.does("app-1").exits(45).says("bin/app loads m, which is banned");
    site.eb_recipe("app", "1", "Bundle", &format!("{build}required_linked_shared_libs = ['libm.so']"));
    site.does("app-1 --required-linked-shared-libs=z").exits(45).says("does not load z");
    site.does("app-1 --banned-linked-shared-libs=mpi").ok();
}
