//! Python packages, with Debian's Python, whose pip has an install layout of its own.

use crate::common::{self, Site};
use crate::{HAS_BIN, assert_reproducible, build, installed, package, using};

/// Makes `NAME-1.tar.gz`, a project whose module holds `code`, and whose setup.py first runs `prologue`.
fn project(site: &Site, name: &str, code: &str, prologue: &str, arguments: &str) {
    let setup = format!(
        "{prologue}\nfrom setuptools import *\nsetup(**{{**dict(name='{name}', version='1', py_modules=['{name}']), \
         **dict({arguments})}})\n"
    );
    let native = "#include <Python.h>\nstatic PyModuleDef module = {PyModuleDef_HEAD_INIT, \"native\",\n\
        #if defined __SSE4_2__ && !defined __AVX__\n\"for nehalem\"\n#endif\n};\n\
        PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&module); }\n";
    site.tarball(&format!("{name}-1"), &[("setup.py", &setup), (&format!("{name}.py"), code), ("native.c", native)]);
}

fn python_package(site: &Site, name: &str, body: &str) {
    site.recipe(name, "1", &format!("easyblock = 'PythonPackage'\nsources = {{ SOURCE_TAR_GZ }}\n{body}"));
}

/// Makes `NAME-1-py3-none-any.whl`, which needs no build and so installs quickly.
fn wheel(site: &Site, name: &str, code: &str, metadata: &str) -> String {
    let info = format!("wheel-{name}/{name}-1.dist-info");
    site.write(&format!("wheel-{name}/{name}.py"), code);
    site.write(&format!("{info}/METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: 1\n{metadata}\n"));
    site.write(&format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    site.write(&format!("{info}/entry_points.txt"), format!("[console_scripts]\n{name}-tool = {name}:main\n"));
    site.write(&format!("{info}/RECORD"), "");
    let file = format!("{name}-1-py3-none-any.whl");
    site.sh(&format!("cd wheel-{name} && python3 -m zipfile -c ../recipes/{file} *")).ok();
    file
}

#[test]
fn a_repository_around_the_prefix_takes_nothing_out_of_a_package() {
    let site = Site::new();
    site.sh("git init -q $EBB_PREFIX && cd $EBB_PREFIX && echo '*' > .gitignore").ok();
    for (name, backend, table) in
        [("poem", "poetry.core.masonry.api", "tool.poetry"), ("egg", "hatchling.build", "project")]
    {
        let project = format!(
            "[build-system]\nrequires = []\nbuild-backend = '{backend}'\n\
             [{table}]\nname = '{name}'\nversion = '1'\ndescription = ''\nauthors = []\n"
        );
        let (top, inner) = (format!("{name}/__init__.py"), format!("{name}/inner.py"));
        site.tarball(&format!("{name}-1"), &[("pyproject.toml", &project), (&top, ""), (&inner, "")]);
        let finds_none = "for own in . $TMPDIR %(installdir)s; do git -C $own rev-parse && exit 1; done; true";
        python_package(&site, name, &format!("postinstallcmds = {{ '{finds_none}' }}"));
        build(&site, name).ok();
        let files = installed(&site, name);
        assert!(files.iter().any(|file| file.ends_with(&inner)), "{files:?}");
    }
}

#[test]
fn a_package_gets_the_plain_layout_and_the_same_bytes_every_time() {
    let site = Site::new();
    let arguments =
        "ext_modules=[Extension('native', ['native.c'])], entry_points={'console_scripts': ['go=pkg:main']}";
    project(&site, "pkg", "import native\ndef main(): print('ran' in {'ran', 'b', 'c'})", "", arguments);
    python_package(&site, "pkg", "");
    build(&site, "pkg").ok();
    let files = installed(&site, "pkg");
    assert!(files.iter().all(|file| file == "bin/go" || file.contains("/site-packages/")), "{files:?}");
    assert!(files.iter().any(|file| file.ends_with(".pyc")), "{files:?}");
    using(&site, "pkg", "go").prints("True");
    assert_reproducible(&site, "pkg");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn compiled_modules_get_the_targets_flags() {
    let site = Site::new();
    project(&site, "pkg", "", "", "ext_modules=[Extension('native', ['native.c'])]");
    let test = r#"runtest = [[cd / && %(python)s -c 'import native; assert native.__doc__ == "for nehalem"']]"#;
    python_package(&site, "pkg", &format!("testinstall = true\n{test}"));
    site.ebb(&["--offline", "--arch=nehalem", "pkg-1"]).ok();
}

#[test]
fn each_package_of_a_bundle_can_use_the_earlier_ones() {
    let site = Site::new();
    let file = wheel(&site, "first", "VALUE = 41", "");
    project(&site, "second", "import first", "import first", "install_requires=['first', 'promised']");
    project(&site, "third", "import second", "import second", "");
    let body = format!(
        "easyblock = 'PythonBundle'\nexts_list = {{ {{ 'first', '1', {{ source_tmpl = '{file}' }} }}, {{ 'second', '1' }},
         {{ 'third', '1', {{ use_pip = false }} }}, {{ 'promised', '1', {{ dummy_package = true, nosource = true }} }} }}"
    );
    site.recipe("bundle", "1", &body);
    build(&site, "bundle").ok();
    using(&site, "bundle", "python3 -c 'import third; print(third.second.first.VALUE + 1)'").prints("42");
}

#[test]
fn bash_completes_a_command_that_uses_click() {
    let site = Site::new();
    let code = "import click\n@click.command()\n@click.option('--temperature')\ndef main(): pass";
    let file = wheel(&site, "pkg", code, "");
    let bundle = |command: &str| {
        let entry = format!("'pkg', '1', {{ source_tmpl = '{file}', click_autocomplete_bins = {{ '{command}' }} }}");
        site.recipe("bundle", "1", &format!("easyblock = 'PythonBundle'\nexts_list = {{ {{ {entry} }} }}"));
        build(&site, "bundle")
    };
    bundle("absent").says("the package has no command `absent`");
    bundle("pkg-tool").ok();
    let press_tab = "set +eu; . /usr/share/bash-completion/bash_completion; __load_completion pkg-tool
        COMP_WORDS=(pkg-tool --te) COMP_CWORD=1; _pkg_tool_completion pkg-tool; echo ${COMPREPLY[*]}";
    using(&site, "bundle", press_tab).prints("--temperature");
}

#[test]
fn a_later_version_replaces_an_earlier_one_in_the_same_install() {
    let site = Site::new();
    project(&site, "pkg", "", "open('dropped.py', 'w')", "version='0.9', py_modules=['pkg', 'dropped']");
    let file = wheel(&site, "pkg", "", "");
    let list = format!(
        "{{ 'pkg', '0.9', {{ source_tmpl = 'pkg-1.tar.gz' }} }}, {{ 'pkg', '1', {{ source_tmpl = '{file}' }} }}"
    );
    site.recipe("bundle", "1", &format!("easyblock = 'PythonBundle'\nexts_list = {{ {list} }}"));
    build(&site, "bundle").ok();
    site.sh("ls prefix/software/bundle/1/lib/*/site-packages").prints("pkg-1.dist-info").lacks("0.9").lacks("dropped");
}

#[test]
fn pip_check_counts_our_packages_and_not_the_hosts() {
    let site = Site::new();
    site.sh("python3 -m venv --without-pip --system-site-packages host").ok();
    let folder = site.sh("echo host/lib/python*/site-packages").ok().stdout;
    let broken = "Metadata-Version: 2.1\nName: broken\nVersion: 1\nRequires-Dist: absent\n";
    site.write(&format!("{}/broken-1.dist-info/METADATA", folder.trim()), broken);
    site.sh("host/bin/python3 -m pip check").exits(1).prints("broken 1 requires absent");

    let build = |name: &str, metadata: &str, body: &str| {
        let file = wheel(&site, name, "", metadata);
        site.recipe(name, "1", &format!("easyblock = 'PythonPackage'\nsources = {{ '{file}' }}\n{body}"));
        let path = format!("{}:{}", site.at("host/bin"), common::PATH);
        common::run(site.ebb_command(&["--offline", &format!("{name}-1")]).env("PATH", path))
    };
    build("content", "", "").ok();
    build("needy", "Requires-Dist: lacking", "").exits(45).says("needy 1 requires lacking");
    build("needy", "Requires-Dist: lacking", "sanity_pip_check = false").ok();
}

#[test]
fn the_builders_own_packages_do_not_leak_in() {
    let site = Site::new();
    site.sh("mkdir -p $(python3 -m site --user-site) own; touch $(python3 -m site --user-site)/mine.py own/mine.py")
        .ok();
    site.sh("python3 -c 'import mine'").ok();
    let file = wheel(&site, "pkg", "import mine", "");
    site.recipe("pkg", "1", &format!("easyblock = 'PythonPackage'\nsources = {{ '{file}' }}"));
    let mut command = site.ebb_command(&["--offline", "pkg-1"]);
    command.env("PYTHONPATH", site.path("own")).env("PYTHONUSERBASE", site.path("home/.local"));
    common::run(&mut command).exits(45).says("No module named 'mine'");
}

#[test]
fn a_python_without_pip_still_installs_and_checks() {
    let site = Site::new();
    crate::sample::python_without_pip(&site);
    // Checks leave a venv on PATH out, and this one is to stand for the system's Python.
    site.write("system/python3", format!("#!/bin/sh\nexec '{}' \"$@\"\n", site.at("bare/bin/python3")));
    let build = |metadata: &str| {
        let file = wheel(&site, "pkg", "def main(): print('tool ran')", metadata);
        site.recipe("pkg", "1", &format!("easyblock = 'PythonPackage'\nsources = {{ '{file}' }}"));
        common::run(
            site.ebb_command(&["--offline", "pkg-1"]).env("PATH", format!("{}:{}", site.at("system"), common::PATH)),
        )
    };
    build("Requires-Dist: lacking (>=1)").exits(45).says("pkg requires lacking");
    build("Requires-Dist: lacking; extra == 'more'").ok().says("has no pip");
    using(&site, "pkg", "pkg-tool").prints("tool ran");
}

#[test]
fn a_lost_version_and_an_unfit_python_are_named() {
    let site = Site::new();
    project(&site, "pkg", "", "", "version='0.0.0'");
    python_package(&site, "pkg", "");
    build(&site, "pkg").exits(18).says("installed itself as version 0.0.0");
    python_package(&site, "pkg", "req_py_majver = 3\nreq_py_minver = 99");
    build(&site, "pkg").exits(14).says("needs a Python, and none fits: python3 is 3.");
}

#[test]
fn cmake_python_package_is_imported_as_its_check() {
    let site = Site::new();
    let lists =
        "cmake_minimum_required(VERSION 3.16)\nproject(pkg NONE)\ninstall(FILES other.py DESTINATION ${SITE})\n";
    let files = [("CMakeLists.txt", lists), ("other.py", "")];
    let body = "configopts = '-DSITE=lib/python%(pyshortver)s/site-packages'\n";
    package(&site, "pkg", "CMakePythonPackage", &files, body);
    build(&site, "pkg").exits(45).says("No module named 'pkg'");
    package(&site, "pkg", "CMakePythonPackage", &files, &format!("{body}options = {{ modulename = 'other' }}"));
    build(&site, "pkg").ok();
}

#[test]
fn scripts_start_the_loaded_python_when_it_is_a_dependency() {
    let site = Site::new();
    let venv = "install_cmd = 'python3 -m venv --without-pip --system-site-packages %(installdir)s'";
    site.write("recipes/nothing", "");
    site.recipe("Python", "3", &format!("easyblock = 'Binary'\nsources = {{ 'nothing' }}\n{venv}\n{HAS_BIN}"));
    let file = wheel(&site, "pkg", "import sys\ndef main(): print(sys.prefix)", "");
    let body =
        format!("easyblock = 'PythonPackage'\nsources = {{ '{file}' }}\ndependencies = {{ {{ 'Python', '3' }} }}");
    site.recipe("pkg", "1", &body);
    build(&site, "pkg").ok();
    assert!(site.read("prefix/software/pkg/1/bin/pkg-tool").starts_with("#!/usr/bin/env python\n"));
    using(&site, "pkg", "pkg-tool").prints("software/Python/3");
}

#[test]
fn bindings_and_start_dir_stay_in_the_source_when_the_build_has_its_own_folder() {
    let site = Site::new();
    let files = [
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.10)\nproject(core NONE)\ninstall(FILES note DESTINATION .)",
        ),
        ("note", "read me"),
        ("python/setup.py", "import setuptools; setuptools.setup(name='bound', version='1', py_modules=['bound'])"),
        ("python/bound.py", "VALUE = 42"),
    ];
    let body = |before: &str| {
        format!(
            "exts_list = {{ {{ 'bound', '1', {{ easyblock = 'PythonPackage', nosource = true, start_dir = 'python',
               preinstallopts = '{before} &&' }} }} }}
             postinstallcmds = {{ 'cp %(start_dir)s/note %(installdir)s/copy' }}
             sanity_check_paths = {{ files = {{ 'note', 'copy' }}, dirs = {{}} }}"
        )
    };
    package(&site, "core", "CMakeMake", &files, &body("true"));
    build(&site, "core").ok();
    using(&site, "core", "python3 -c 'import bound; print(bound.VALUE)'").prints("42");

    let rebuild = |before| {
        site.recipe("core", "1", &format!("easyblock = 'CMakeMake'\nsources = {{ SOURCE_TAR_GZ }}\n{}", body(before)));
        site.ebb(&["--offline", "--rebuild", "core-1"])
    };
    rebuild("false").exits(19);
    rebuild("true").ok().says("resuming at extension 1");
}

#[test]
fn a_package_that_was_built_beside_one_that_failed_is_kept() {
    let site = Site::new();
    let good = format!("{{ 'good', '1', {{ source_tmpl = '{}' }} }}", wheel(&site, "good", "", ""));
    let bad = format!("{{ 'bad', '1', {{ source_tmpl = '{}' }} }}", wheel(&site, "bad", "", ""));
    site.sh("cd wheel-bad; rm *-info/WHEEL ../recipes/bad-1-*.whl; python3 -m zipfile -c ../recipes/bad-1-py3-none-any.whl *").ok();
    site.recipe("all", "1", &format!("easyblock = 'PythonBundle'; exts_list = {{ {good}, {bad} }}"));
    site.ebb(&["all-1", "--offline", "--parallel=2"]).exits(19).says("bad 1 (2/2)");
    site.recipe("all", "1", &format!("easyblock = 'PythonBundle'; exts_list = {{ {good} }}"));
    build(&site, "all").ok().says("resuming after the extensions");
    using(&site, "all", "python3 -c 'import good'");
}

#[test]
fn a_package_is_known_by_its_own_name_whatever_it_is_listed_as() {
    let site = Site::new();
    let project = |listed: &str, name: &str, version: &str, needs: &str, prologue: &str| {
        let toml = format!(
            "[build-system]\nrequires = ['setuptools', {needs}]\n[project]\nname = '{name}'\nversion = '{version}'\ndependencies = []\n"
        );
        let setup = format!("{prologue}\nimport setuptools\nsetuptools.setup(py_modules=['{name}'])");
        site.tarball(
            &format!("{listed}-1"),
            &[("pyproject.toml", &toml), ("setup.py", &setup), (&format!("{name}.py"), "")],
        );
    };
    project("python-helper", "helper", "1", "", "import time; time.sleep(1)");
    project("User", "user", "1", "'helper'", "import helper");
    let list = "{ 'python-helper', '1', { modulename = 'helper' } }, { 'User', '1', { modulename = '%(namelower)s' } }";
    let filter = "exts_filter = { 'python3 -c \"import %(ext_name)s\"', '' }";
    site.recipe("bundle", "1", &format!("easyblock = 'PythonBundle'\n{filter}\nexts_list = {{ {list} }}"));
    site.ebb(&["bundle-1", "--parallel=2"]).ok();
    project("python-helper", "helper", "0.0.0", "", "");
    site.ebb(&["bundle-1", "--rebuild"]).exits(19).says("python-helper 1 installed helper as version 0.0.0");
}

#[test]
fn setup_py_sees_the_folder_that_it_installs_to_and_copied_scripts_find_a_python() {
    let site = Site::new();
    let prologue = "from setuptools.command.install import install\nclass Noting(install):\n def run(self):\n  \
        install.run(self); open(self.install_lib + '/pkg.py', 'w').write('print(%r)' % self.install_data)";
    project(&site, "pkg", "", prologue, "cmdclass={'install': Noting}");
    let scripts =
        r#"cd %(installdir)s; mkdir bin; cd bin; echo '#!/gone/python' >old; echo text >README; echo pass >a.py"#;
    python_package(&site, "pkg", &format!("use_pip = false\npostinstallcmds = {{ [[{scripts}]] }}"));
    build(&site, "pkg").ok();
    using(&site, "pkg", "python3 -c 'import pkg'; cd $EBROOTPKG/bin; cat old a.py README").prints(&format!(
        "{}\n#!/usr/bin/env python3\n#!/usr/bin/env python3\npass\ntext\n",
        site.at("prefix/software/pkg/1")
    ));
}

#[test]
fn the_files_are_those_that_pip_itself_would_install() {
    let site = Site::new();
    let where_it_runs = "import sys; open('plain.py', 'w').write(repr([__file__[0], sys.argv[0][0]]))";
    project(&site, "plain", "", where_it_runs, "python_requires='>=3.6'");
    project(&site, "compiled", "", "", "ext_modules=[Extension('native', ['native.c'])]");
    project(&site, "command", "", "", "entry_points={'console_scripts': ['go=command:main']}");
    project(&site, "data", "", "", "data_files=[('share', ['native.c'])]");
    let command = "from setuptools.command.egg_info import egg_info\n\
        class Own(egg_info):\n  def run(self): open('made.py', 'w').close(); super().run()";
    project(&site, "early", "", command, "py_modules=['early', 'made'], cmdclass={'egg_info': Own}");
    let file = wheel(&site, "ready", "", "");
    site.sh(&format!(
        "cd wheel-ready; rm */entry_points.txt; chmod +x ready.py; python3 -m zipfile -c ../recipes/{file} *"
    ))
    .ok();
    let list = "{ 'plain', '1' }, { 'compiled', '1' }, { 'command', '1' }, { 'data', '1' }, { 'early', '1' }";
    let body = format!(
        "easyblock = 'PythonBundle'\nexts_list = {{ {list}, {{ 'ready', '1', {{ source_tmpl = '{file}' }} }} }}"
    );
    let files = |more: &str| {
        site.recipe("bundle", "1", &format!("{body}\n{more}"));
        site.ebb(&["--offline", "--rebuild", "bundle-1"]).ok();
        let listing =
            "cd prefix/software/bundle/1; find bin lib share -type f -printf '%m ' -exec sha256sum {} ';' | sort -k3";
        (site.sh(listing).ok().stdout, site.read("prefix/software/bundle/1/easybuild/ebb-build.log"))
    };
    let ((quickly, log), (by_pip, pips_log)) =
        (files(""), files("exts_default_options = { installopts = '--no-input' }"));
    assert_eq!((log.matches("\nunpacked ").count(), pips_log.contains("quick_pip")), (3, false), "{log}");
    assert_eq!(quickly, by_pip);
}

#[test]
fn a_package_for_another_python_or_with_a_wrong_requirement_is_refused() {
    let site = Site::new();
    project(&site, "future", "", "", "python_requires='>=4'");
    python_package(&site, "future", "");
    build(&site, "future").exits(18).says("requires a different Python");
    project(&site, "first", "", "", "");
    project(&site, "second", "", "", "install_requires=['first>=2', 'absent; python_version < \"3\"']");
    site.recipe("bundle", "1", "easyblock = 'PythonBundle'\nexts_list = { { 'first', '1' }, { 'second', '1' } }");
    build(&site, "bundle").exits(45).says("second 1 has requirement first>=2").lacks("absent");
}

/// Each build of the project writes another number into its module.
fn stamped_project(site: &Site, name: &str, arguments: &str) {
    project(site, name, "", &format!("import time; open('{name}.py', 'w').write(str(time.time_ns()))"), arguments);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_mixed_bundle_builds_its_pure_wheels_once_for_all_targets() {
    let site = Site::new();
    stamped_project(&site, "pure", "");
    stamped_project(&site, "mixed", "ext_modules=[Extension('native', ['native.c'])]");
    project(&site, "placed", "", "import os; open('placed.py', 'w').write(repr(os.environ['PYTHONPATH']))", "");
    let list = "{ 'mixed', '1' }, { 'pure', '1' }, { 'placed', '1' }, { 'probed', '1', { buildcmd = 'cc -E native.c -w -M -MG' } }";
    stamped_project(&site, "probed", "");
    site.recipe("bundle", "1", &format!("easyblock = 'PythonBundle'\nexts_list = {{ {list} }}"));
    site.ebb(&["--offline", "--disable-emulation", "--arch=nehalem,haswell", "bundle-1"]).ok();
    let versions =
        |name: &str| site.sh(&format!("sort -u prefix/*/software/bundle/1/lib/*/*/{name}.py | wc -l")).ok().stdout;
    assert_eq!(["pure", "mixed", "placed", "probed"].map(versions), ["1\n", "2\n", "2\n", "2\n"]);
}

#[test]
fn a_changed_extension_is_rebuilt_with_those_that_need_it_and_no_others() {
    let site = Site::new();
    stamped_project(&site, "early", "");
    project(&site, "changed", "", "open('dropped.py', 'w')", "py_modules=['changed', 'dropped']");
    stamped_project(&site, "user", "install_requires=['changed']");
    stamped_project(&site, "other", "");
    stamped_project(&site, "gone", "");
    let bundle = |last: &str| {
        let list = format!("{{ 'early', '1' }}, {{ 'changed', '1' }}, {{ 'user', '1' }}, {{ 'other', '1' }}, {last}");
        site.recipe("bundle", "1", &format!("easyblock = 'PythonBundle'\nexts_list = {{ {list} }}"));
    };
    let stamps = || {
        ["early", "user", "other"]
            .map(|name| site.sh(&format!("cat prefix/software/bundle/1/lib/*/*/{name}.py")).ok().stdout)
    };
    bundle("{ 'gone', '1' }");
    build(&site, "bundle").ok();
    let before = stamps();
    project(&site, "changed", "NEW = 1", "", "");
    bundle("");
    site.write("prefix/software/bundle/1/by-hand", "");
    site.ebb(&["--offline", "--rebuild-stale"]).ok().says("building 2 of 4 extensions");
    let after = stamps();
    assert_eq!([0, 1, 2].map(|at| before[at] == after[at]), [true, false, true]);
    using(&site, "bundle", "python3 -c 'import changed; changed.NEW'");

    let kept = installed(&site, "bundle");
    site.ebb(&["--offline", "--rebuild", "bundle-1"]).ok();
    assert_eq!(kept, installed(&site, "bundle"));
    assert!(stamps().iter().all(|stamp| !after.contains(stamp)));
}
