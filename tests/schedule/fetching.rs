//! Sources in a run: beside builds, alone, and not at all.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::*;

fn with_source(site: &Site, name: &str, needs: &[&str], url: &str) {
    package(site, name, needs, "", &format!("sources = {{ '{name}.txt' }}\nsource_urls = {{ '{url}' }}"));
}

#[test]
fn later_sources_download_while_builds_run() {
    let site = site();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    package(&site, "base", &[], "arrive building; await served", "");
    with_source(&site, "top", &["base"], &format!("http://{}", server.local_addr().unwrap()));
    let child = start(&mut site.ebb_command(&["top-1", "-r", "--parallel=1"]));
    let (mut stream, _) = server.accept().unwrap();
    BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
    await_mark(&site, "building");
    stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello").unwrap();
    arrive(&site, "served");
    finish(child).ok().says("downloading top.txt");
}

#[test]
fn ctrl_c_ends_a_stalled_download() {
    let site = site();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    with_source(&site, "a", &[], &format!("http://{}", server.local_addr().unwrap()));
    let child = start(&mut site.ebb_command(&["a-1"]));
    let _connection = server.accept().unwrap();
    site.sh(&format!("kill -INT {}", child.id())).ok();
    finish(child).exits(130).lacks("timed out");
}

#[test]
fn a_failed_download_stops_only_its_dependents() {
    let site = site();
    with_source(&site, "lost", &[], &format!("file://{}", site.at("nowhere")));
    package(&site, "top", &["lost"], "", "");
    package(&site, "other", &[], "", "");
    let run = site.ebb(&["top-1", "other-1", "-r"]).exits(41);
    assert_eq!(["lost/1", "top/1", "other/1"].map(|module| row(&run, module)), ["failed", "skipped", "built"]);
}

#[test]
fn fetch_needs_no_dependency_and_no_such_cpu() {
    let site = site();
    site.write("upstream/a.txt", "hello");
    with_source(&site, "a", &["absent"], &format!("file://{}", site.at("upstream")));
    let run = site.ebb(&["a-1", "--fetch", "--arch=neoverse_v1,bulldozer"]).ok().says("fetched 1 file for 1 recipe");
    assert_eq!(std::fs::read_to_string(run.stdout.trim()).unwrap(), "hello");
    assert!(order(&site).is_empty() && !site.has("prefix/bulldozer"));
}

#[test]
fn offline_lists_every_missing_source_before_anything_starts() {
    let site = site();
    package(&site, "base", &[], "", "");
    with_source(&site, "one", &["base"], "http://127.0.0.1:9");
    with_source(&site, "two", &["one"], "http://127.0.0.1:9");
    for action in ["--arch=x86_64,nehalem", "--fetch"] {
        site.ebb(&["two-1", "-r", "--offline", action])
            .exits(41)
            .says("2 source files")
            .says("one.txt")
            .says("two.txt");
    }
    assert_eq!(order(&site), "");
}

#[test]
fn an_easyblocks_own_downloads_come_with_fetch_and_before_a_build() {
    let site = site();
    let easyblock = r#"return { doc = "Downloads", parent = "Script", steps = {
        prefetch = function(ctx) ctx:run({ "touch", ctx.download_cache .. "/got" }, { cwd = ctx.builddir }) end,
        configure = function(ctx) ctx:run({ "ls", ctx.download_cache .. "/got" }, { cwd = ctx.builddir }) end,
    } }"#;
    site.write("easyblocks/Downloading.lua", easyblock);
    ["a", "b"].iter().for_each(|name| package(&site, name, &[], "", "easyblock = 'Downloading'"));
    site.ebb(&["a-1", "--offline"]).exits(15);
    site.ebb(&["a-1", "--fetch"]).ok();
    site.ebb(&["a-1", "--offline"]).ok();
    site.ebb(&["b-1"]).ok();

    let group = site.sh("id -Gn | tr ' ' '\\n' | tail -1").ok().stdout.trim().to_owned();
    package(&site, "d", &[], "", "");
    package(&site, "c", &["d"], "", &format!("easyblock = 'Downloading'\ngroup = '{group}'"));
    site.ebb(&["c-1", "-r", "--fetch"]).exits(41).says("c/1 has more to download, but d/1 is not installed");
    site.sh("$EBB d-1; $EBB c-1 --fetch").ok();
    let access = site.sh("stat -c '%G %A' prefix/sources/c/c/downloads-1").ok().stdout;
    assert!(access.starts_with(&group) && access.ends_with("---\n"), "{access}");
}

#[test]
fn a_cached_install_needs_no_source_and_one_that_fails_is_built() {
    let site = site();
    site.write("upstream/a.txt", "hello");
    let source = format!("sources = {{ 'a.txt' }}\nsource_urls = {{ 'file://{}' }}", site.at("upstream"));
    let check = format!("sanity_check_commands = {{ 'test ! -e {}' }}", site.at("meet/broken"));
    package(&site, "a", &[], "rm -f $MEET/broken", &format!("{source}\n{check}"));
    site.sh("$EBB --generate-key=k; $EBB a-1 --binary-cache=cache --signing-key=k.key --push").ok();
    let again = "rm -r prefix; $EBB a-1 --binary-cache=cache --trusted-key=k.pub";
    assert_eq!(row(&site.sh(&format!("{again} --offline")).ok(), "a/1"), "from cache");
    arrive(&site, "broken");
    assert_eq!(row(&site.sh(again).ok().says("building from source"), "a/1"), "built");
}

#[test]
fn a_target_that_this_cpu_cannot_run_is_refused_before_anything_starts() {
    let site = site();
    package(&site, "a", &[], "", "");
    site.ebb(&["a-1", "--arch=x86_64,mic_knl"]).says("mic_knl").says("--job");
    assert_eq!(order(&site), "");
}
