//! Perl, Rust, Go and Ruby, and Python through make.

use std::path::Path;

use crate::common::{self, Run, Site};
use crate::{build, package, using};

const MAKEFILE_PL: &str = "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Tiny::First', VERSION => '1');\n";

#[test]
fn a_perl_module_runs_its_tests_unless_told_not_to() {
    let site = Site::new();
    let files = [
        ("Makefile.PL", MAKEFILE_PL),
        ("lib/Tiny/First.pm", "package Tiny::First; sub answer { 42 } 1;\n"),
        ("t/fails.t", "use Test::More tests => 1; fail;\n"),
    ];
    let body = "options = { modulename = 'Tiny::First' }\n";
    package(&site, "first", "PerlModule", &files, body);
    build(&site, "first").exits(17).says("make test");
    package(&site, "first", "PerlModule", &files, &format!("{body}runtest = false"));
    build(&site, "first").ok();
    using(&site, "first", "perl -MTiny::First -e 'print Tiny::First::answer'").prints("42");
    using(&site, "first", "echo [$LD_LIBRARY_PATH]").prints("[]");

    site.tarball("tested", &files);
    let extension =
        |more: &str| format!("exts_list = {{ {{ 'Tiny::First', '1', {{ source_tmpl = 'tested.tar.gz', {more} }} }} }}");
    let other = "easyblock = 'Bundle'\nexts_defaultclass = 'PerlModule'";
    for (easyblock, more, code) in
        [("easyblock = 'PerlBundle'", "", 19), (other, "runtest = 'test'", 19), (other, "", 0)]
    {
        site.recipe("bundle", "1", &format!("{easyblock}\n{}", extension(more)));
        build(&site, "bundle").exits(code);
    }
}

#[test]
fn a_perl_bundle_takes_both_build_systems_in_order() {
    let site = Site::new();
    site.tarball("first", &[("Makefile.PL", MAKEFILE_PL), ("lib/Tiny/First.pm", "sub answer { 42 } 1;\n")]);
    let script = "use Tiny::First; use Module::Build;\n\
        Module::Build->new(module_name => 'Tiny::Second', dist_version => 1)->create_build_script;\n";
    site.tarball("second", &[("Build.PL", script), ("lib/Tiny/Second.pm", "use Tiny::First; 1;\n")]);
    let body = "easyblock = 'PerlBundle'\nexts_list = { { 'Tiny::First', '1', { source_tmpl = 'first.tar.gz' } },
        { 'Tiny::Second', '1', { source_tmpl = 'second.tar.gz' } } }";
    let without_source = "'PerlModule'\nexts_defaultclass = 'PerlModule'\noptions = { modulename = 'Tiny::Second' }";
    for body in [body, &body.replace("'PerlBundle'", without_source)] {
        site.recipe("bundle", "1", body);
        site.ebb(&["bundle-1", "--rebuild"]).ok();
        using(&site, "bundle", "perl -MTiny::Second -e 'print answer()'").prints("42");
    }
}

fn manifest(name: &str, dependencies: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n[dependencies]\n{dependencies}\n")
}

/// Makes the crate `word`, as a registry would serve it.
fn word_crate(site: &Site) {
    let code = "pub const WORD: &str = if cfg!(target_feature = \"sse4.2\") { \"tuned\" } else { \"plain\" };\n";
    site.tarball("word-1.0.0", &[("Cargo.toml", &manifest("word", "")), ("src/lib.rs", code)]);
}

fn ebb_with_cargo(site: &Site, args: &[&str]) -> Run {
    let path = format!("{}:{}", Path::new(env!("CARGO")).parent().unwrap().display(), common::PATH);
    common::run(site.ebb_command(args).env("PATH", path))
}

#[test]
#[cfg(target_arch = "x86_64")]
fn cargo_builds_for_the_target_from_listed_crates_and_git_workspaces() {
    let site = Site::new();
    word_crate(&site);
    site.write(
        "many.git/Cargo.toml",
        "[workspace]\nmembers = [\"sub/part\"]\n[workspace.package]\nversion = \"1.0.0\"\n",
    );
    site.write("many.git/sub/part/Cargo.toml", "[package]\nname = \"part\"\nversion.workspace = true\n");
    site.write("many.git/sub/part/src/lib.rs", "pub const PART: u8 = 7;\n");
    let git = "cd many.git; git init -qb main; git add .; git -c user.name=t -c user.email=t@example.org commit -qm t";
    let commit = site.sh(&format!("{git}; git rev-parse HEAD")).ok().stdout.trim().to_owned();
    let url = format!("file://{}", site.at("many.git"));
    let lock = format!(
        "version = 3\n[[package]]\nname = \"part\"\nversion = \"1.0.0\"\nsource = \"git+{url}?branch=main#{commit}\"\n"
    );
    let manifest = manifest("tool", &format!("word = \"1\"\npart = {{ git = \"{url}\", branch = \"main\" }}"));
    let code = "fn main() { println!(\"{} {}\", word::WORD, part::PART); }\n";
    let body = format!("crates = {{ {{ 'word', '1.0.0' }}, {{ 'part', '1.0.0', '{url}', '{commit}' }} }}");
    package(&site, "tool", "Cargo", &[("Cargo.toml", &manifest), ("Cargo.lock", &lock), ("src/main.rs", code)], &body);
    ebb_with_cargo(&site, &["--fetch", "tool-1"]).ok();
    site.sh("rm -rf many.git").ok();
    ebb_with_cargo(&site, &["--offline", "--arch=nehalem", "tool-1"]).ok();
    site.with_modules("prefix/nehalem", "module load tool; tool").ok().prints("tuned 7");
}

#[test]
fn python_packages_reach_the_crates_of_their_recipe() {
    let site = Site::new();
    word_crate(&site);
    let setup = "import os, setuptools\nassert os.system('cargo run > rusty.py') == 0\n\
        setuptools.setup(name='rusty', version='1', py_modules=['rusty'])\n";
    let code = "fn main() { println!(\"LENGTH = {}\", word::WORD.len()); }\n";
    let files = [("setup.py", setup), ("Cargo.toml", &manifest("rusty", "word = \"1\"")), ("src/main.rs", code)];
    let crates = "crates = { { 'word', '1.0.0' } }";
    package(&site, "rusty", "CargoPythonPackage", &files, crates);
    site.recipe(
        "bundle",
        "1",
        &format!("easyblock = 'CargoPythonBundle'\n{crates}\nexts_list = {{ {{ 'rusty', '1' }} }}"),
    );
    ebb_with_cargo(&site, &["--offline", "rusty-1", "bundle-1"]).ok();
    for module in ["rusty", "bundle"] {
        using(&site, module, "python3 -c 'import rusty; print(rusty.LENGTH)'").prints("5");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn go_gets_its_modules_before_the_build_and_the_targets_level() {
    let site = Site::new();
    let module = "module example.org/word\n";
    site.write("example.org/word@v1.0.0/go.mod", module);
    site.write("example.org/word@v1.0.0/word.go", "package word\nconst Word = \"fetched\"\n");
    site.write("proxy/example.org/word/@v/v1.0.0.mod", module);
    site.write("proxy/example.org/word/@v/v1.0.0.info", r#"{"Version":"v1.0.0"}"#);
    let zip = "import glob, zipfile\nwith zipfile.ZipFile('proxy/example.org/word/@v/v1.0.0.zip', 'w') as archive:\n \
        for name in glob.glob('example.org/*/*'): archive.write(name)";
    site.sh(&format!("python3 -c \"{zip}\"")).ok();
    let code = "package main\nimport \"example.org/word\"\nfunc main() { println(word.Word) }\n";
    let body = "modulename = 'example.org/tool'\nforced_deps = { { 'example.org/word', 'v1.0.0' } }";
    package(&site, "tool", "GoPackage", &[("main.go", code)], body);
    let mut command = site.ebb_command(&["--arch=nehalem", "tool-1"]);
    common::run(command.env("GOPROXY", format!("file://{}", site.at("proxy"))).env("GOSUMDB", "off")).ok();
    let script = "module load tool; tool; go version -m $EBROOTTOOL/bin/tool";
    site.with_modules("prefix/nehalem", script).ok().says("fetched").prints("GOAMD64=v2");
}

#[test]
fn a_gem_is_made_from_its_source_and_found_through_its_module() {
    let site = Site::new();
    let description = "Gem::Specification.new('tiny', '1') { |gem| gem.summary = 'A test'; gem.authors = ['ebb']
        gem.files = ['lib/tiny.rb']; gem.executables = ['tiny'] }\n";
    let files =
        [("tiny.gemspec", description), ("lib/tiny.rb", "ANSWER = 42\n"), ("bin/tiny", "require 'tiny'; p ANSWER\n")];
    package(&site, "tiny", "RubyGem", &files, "");
    build(&site, "tiny").ok();
    using(&site, "tiny", "tiny; ruby -rtiny -e 'p ANSWER + 1'").prints("42\n43");
}

#[test]
fn a_python_script_configures_a_makefile() {
    let site = Site::new();
    let script = "import sys\nfolder = '%s/lib/python%d.%d/site-packages' % (sys.argv[1], *sys.version_info[:2])\n\
        open('Makefile', 'w').write('all:\\n\\techo ANSWER=42 >tiny.py\\ninstall:\\n\\tinstall -Dt %s tiny.py' % folder)\n";
    let files = [("configure.py", script)];
    package(&site, "tiny", "ConfigureMakePythonPackage", &files, "");
    build(&site, "tiny").exits(15).says("configopts names no script");
    package(&site, "tiny", "ConfigureMakePythonPackage", &files, "configopts = 'configure.py %(installdir)s'");
    build(&site, "tiny").ok();
    using(&site, "tiny", "python3 -c 'import tiny; print(tiny.ANSWER)'").prints("42");
}
