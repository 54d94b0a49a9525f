//! A failure says what went wrong.

use crate::common::{Run, Site};

fn make(site: &Site, files: &[(&str, &str)], more: &str) -> Run {
    site.tarball("app-1", files);
    site.recipe("app", "1", &format!("easyblock = 'MakeCp'\nsources = {{ SOURCE_TAR_GZ }}\nfiles_to_copy = {{ 'Makefile' }}\nsanity_check_paths = {{ files = {{ 'Makefile' }}, dirs = {{}} }}\n{more}"));
    site.ebb(&["app-1", "--parallel=2", "--rebuild"])
}

#[test]
fn the_first_real_error_is_shown_with_the_step_the_command_and_the_log() {
    let site = Site::new();
    let makefile = "all: bad noise\nbad:\n\t$(CC) -c bad.c || (touch failed; false)\nnoise:\n\t@until [ -e failed ]; do sleep 0.01; done; printf '\\377\\n'; seq -f 'noise %g' 500\n";
    let run = make(&site, &[("Makefile", makefile), ("bad.c", "int main(void) { return undeclared; }\n")], "");
    let run = run.exits(16).says("build step").says("command: make").says("bad.c:1:25: error:").lacks("noise 250");
    let log = run.stderr.lines().find_map(|line| line.trim().strip_prefix("log: ")).unwrap();
    assert!(site.read(log).contains("noise 250"));
}

#[test]
fn known_failures_are_explained() {
    let site = Site::new();
    let files = [
        ("header.c", "#include <absent/thing.h>\n"),
        ("main.c", "int main(void) { return 0; }\n"),
        ("trap.c", "int main(void) { __builtin_trap(); }\n"),
    ];
    for (command, explanation) in [
        ("$(CC) -c header.c", "the header absent/thing.h is missing"),
        ("$(CC) main.c -labsent", "the library absent is missing"),
        ("$(CC) trap.c && ./a.out", "hit an illegal instruction"),
        ("echo x | cat > /dev/full", "is full"),
        ("git ls-remote http://127.0.0.1:1/x", "tried to download"),
        ("mkdir -p third/core; $(MAKE) -f third/core/Makefile", "third/core is an empty folder"),
        ("mkdir dep; printf '[submodule]\\n path = dep\\n' > .gitmodules; false", "dep is an empty folder"),
        ("mkdir a b; printf ' path = %s\\n' a b > .gitmodules; false", "a, b are each an empty folder"),
    ] {
        let makefile = format!("all:\n\t{command}\n");
        make(&site, &[&files[..], &[("Makefile", &makefile)]].concat(), "").exits(16).says(explanation);
    }
}

#[test]
fn a_compiler_that_was_killed_is_tried_once_more_with_fewer_jobs() {
    let site = Site::new();
    // gcc runs its compiler proper through this, and reports the kill in its own words.
    let killer = ("killer", "#!/bin/sh\nkill -9 $$\n");
    let compile = "$(CC) -wrapper ./killer -c -x c /dev/null";
    let only_in_parallel = format!("all:\n\t$(if $(findstring -j,$(MAKEFLAGS)),{compile},true)\n");
    make(&site, &[killer, ("Makefile", &only_in_parallel)], "").ok().says("once more with 1 of 2 jobs");
    let run =
        make(&site, &[killer, ("Makefile", &format!("all:\n\t{compile}\n"))], "").exits(16).says("lack of memory");
    assert_eq!(run.stderr.matches("once more").count(), 1);
}

#[test]
fn an_import_that_crashes_lists_the_libraries_that_it_loaded() {
    let site = Site::new();
    let files = [
        ("Makefile", "all:\n\t$(CXX) -shared -fPIC -o libthrow.so throw.cc\n"),
        (
            "throw.cc",
            "#include <stdexcept>\nstatic int x = (throw std::runtime_error(\"two versions of one registry\"), 0);\n",
        ),
    ];
    let extension = r#"files_to_copy = { 'Makefile', 'libthrow.so' }
        exts_defaultclass = 'EasyBlock'
        exts_list = { 'throw' }
        exts_filter = { [[python3 -c 'import ctypes; ctypes.CDLL("%(installdir)s/lib%(ext_name)s.so")']], '' }"#;
    let run = make(&site, &files, extension).exits(45).says("cannot import throw").says("two versions of one registry");
    run.says("these libraries loaded").says("/libstdc++.so.6").says("/app/1/libthrow.so\n");
}

#[test]
fn the_shell_of_a_failed_step_has_its_folder_and_environment_and_spares_the_working_install() {
    let site = Site::new();
    make(&site, &[("Makefile", "all:\n")], "").ok();
    let run = make(&site, &[("Makefile", "all:\n\tfalse\n")], "toolchainopts = { pic = true }").exits(16);
    let script = run.stderr.lines().find_map(|line| line.split_once("environment, run ")).unwrap().1;
    let installed = site.at("prefix/software/app/1/Makefile");
    site.sh(&format!("{script} -c 'basename $PWD; echo $CFLAGS; echo broken > {installed}'"))
        .ok()
        .prints("app-1\n")
        .prints("-fPIC");
    assert_eq!(site.read(&installed), "all:\n");
}

#[test]
fn a_faulty_easyblock_is_named_with_its_line() {
    let site = Site::new();
    site.recipe("app", "1", "easyblock = 'Faulty'");
    for (text, code, message) in [
        ("return { steps = {\n build = function(ctx) ctx:shh('x') end } }", 16, "Faulty.lua:2:"),
        ("return { steps = {\n build = function(ctx) ctx:run({ 'true' }, { cdw = '.' }) end } }", 16, "the option cdw"),
        ("return { steps = { biuld = function() end } }", 1, "did you mean `build`?"),
        ("return { parent = 'ConfigureMaek' }", 1, "did you mean ConfigureMake?"),
        ("return {", 1, "Faulty.lua:1:"),
    ] {
        site.write("Faulty.lua", text);
        site.ebb(&["app-1", "--include-easyblocks=Faulty.lua"]).exits(code).says(message);
    }
}

#[test]
fn credentials_reach_no_log_or_record() {
    let site = Site::new();
    let command = "echo https://me:hunter2@example.org/x";
    crate::support::scripted(&site, "app", command, &format!("sanity_check_commands = {{ '{command}' }}"));
    site.ebb(&["app-1"]).ok().lacks("hunter2");
    site.sh("! grep -r hunter2 prefix").ok();
}
