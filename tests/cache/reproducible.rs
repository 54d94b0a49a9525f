use crate::{site, stamp};

#[test]
fn the_files_that_differ_are_named_and_the_install_stays() {
    let site = site();
    let run = site.ebb(&["tool-1", "-r", "--check-reproducible"]).exits(1);
    run.prints("tool/1 is not reproducible").prints("stamp").lacks("bin/tool").lacks("easybuild/");
    let installed = stamp(&site);
    let rows = site.ebb(&["base-1", "tool-1", "--check-reproducible", "--json"]).exits(1).json();
    assert_eq!((&rows[0]["reproducible"], &rows[1]["differ"]), (&true.into(), &serde_json::json!(["stamp"])));
    assert_eq!(stamp(&site), installed);
    site.ebb(&["--verify", "tool/1"]).ok();

    site.recipe("base", "1", "easyblock = \"Bundle\"\npostinstallcmds = { \"true\" }");
    site.ebb(&["base-1", "--check-reproducible"]).exits(1).says("base/1 is stale").says("--rebuild");
}

#[test]
fn dates_and_build_folders_stay_out_of_compiled_code() {
    let site = site();
    let program = "#include <stdio.h>\nint main(void) { puts(__DATE__ __TIME__ __FILE__); }\n";
    site.tarball(
        "hello-1",
        &[("hello.c", program), ("Makefile", "hello:\n\tgcc -g -o $@ $(CURDIR)/hello.c; sleep 1\n")],
    );
    let body = r#"easyblock = "MakeCp"
        sources = { "hello-1.tar.gz" }
        files_to_copy = { { { "hello" }, "bin" } }
        sanity_check_paths = { files = { "bin/hello" }, dirs = {} }"#;
    site.recipe("hello", "1", body);
    site.ebb(&["hello-1"]).ok();
    site.ebb(&["hello-1", "--check-reproducible", "--buildpath=somewhere/else"]).ok().prints("hello/1 is reproducible");
}

#[test]
fn cmakes_own_rpath_leaves_no_trace_of_the_build_folder() {
    let site = site();
    let project = "cmake_minimum_required(VERSION 3.10)\nproject(linked C)\nadd_library(part SHARED part.c)\n\
        add_executable(whole whole.c)\ntarget_link_libraries(whole part)\ninstall(TARGETS whole part)\n";
    let (part, whole) = ("int part(void) { return 0; }", "int part(void); int main(void) { return part(); }");
    site.tarball("linked-1", &[("CMakeLists.txt", project), ("part.c", part), ("whole.c", whole)]);
    let body = r#"easyblock = "CMakeMake"
        sources = { "linked-1.tar.gz" }
        sanity_check_commands = { "whole" }"#;
    site.recipe("linked", "1", body);
    site.ebb(&["linked-1"]).ok();
    site.ebb(&["linked-1", "--check-reproducible", "--buildpath=somewhere/else"]).ok();
}
