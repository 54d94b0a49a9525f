//! The source folders: what is reused, what is not, and checksums.

use std::process::Stdio;

use crate::common::{Run, Site};
use crate::servers::Web;
use crate::{SHELF, TARBALL, sha256};

#[test]
fn two_urls_with_one_file_name_never_share_an_entry() {
    let site = Site::new();
    let (a, b) = (site.tarball_with("from a"), site.tarball_with("from b"));
    let web = Web::with_files(&[("/a/pkg-1.0.tar.gz", &a), ("/b/pkg-1.0.tar.gz", &b)]);
    for place in ["a", "b", "a", "b"] {
        site.package_from(&[&web.at(place)], None).build().ok();
        assert_eq!(site.installed("content"), format!("from {place}"));
    }
    assert_eq!(web.requests().len(), 2);
    assert_eq!(site.shelved(TARBALL), a);
    site.package_from(&[&web.at("c")], None).fetch(&["--offline"]).exits(41);
}

#[test]
fn two_sources_of_one_recipe_may_have_one_name() {
    let site = Site::new();
    let (a, b) = (site.tarball_with("from a"), site.tarball_with("from b"));
    let web = Web::with_files(&[("/a/v1.tar.gz", &a), ("/b/v1.tar.gz", &b)]);
    let source = |place: &str, more: &str| {
        format!("{{ filename = 'v1.tar.gz', source_urls = {{ '{}' }}, {more} }}", web.at(place))
    };
    site.package(&format!("sources = {{ {}, {} }}", source("a", ""), source("b", "extract_into = 'sub'"))).build().ok();
    assert_eq!([site.installed("content"), site.installed("sub/content")], ["from a", "from b"]);
}

#[test]
fn a_new_url_with_an_old_checksum_fails_unless_nothing_answers() {
    let site = Site::new();
    let (old, new) = (site.tarball_with("old"), site.tarball_with("new"));
    let web = Web::with_files(&[("/old/pkg-1.0.tar.gz", &old), ("/new/pkg-1.0.tar.gz", &new)]);
    site.package_from(&[&web.at("old")], Some(&sha256(&old))).fetch(&[]).ok();
    site.package_from(&[&web.at("new")], Some(&sha256(&old))).fetch(&[]).exits(42);
    site.package_from(&[&web.at("gone")], Some(&sha256(&old))).fetch(&[]).ok();
    site.fetch(&["--offline"]).ok();
}

#[test]
fn a_corrupt_file_is_fetched_again_and_set_aside() {
    for is_pinned in [true, false] {
        let site = Site::new();
        let file = site.tarball_with("right");
        let web = Web::with_files(&[("/pkg-1.0.tar.gz", &file)]);
        site.package_from(&[&web.url], Some(sha256(&file)).filter(|_| is_pinned).as_deref()).fetch(&[]).ok();
        let corrupt = &file[..file.len() / 2];
        site.write(&format!("{SHELF}/{TARBALL}"), corrupt);
        site.fetch(&["--offline"]).exits(42).says(&format!("{SHELF}/{TARBALL}: "));
        assert_eq!(site.shelved(TARBALL), corrupt);
        site.fetch(&[]).ok().says("set the old file aside");
        assert_eq!(site.shelved(TARBALL), file);
        assert_eq!(site.shelved(&format!("{TARBALL}.bad-{}", &sha256(corrupt)[..8])), corrupt);
    }
}

#[test]
fn a_file_placed_by_hand_is_used_wherever_easybuild_would_find_it() {
    let site = Site::new();
    let file = site.tarball_with("by hand");
    let web = Web::with_files(&[]);
    site.package_from(&[&web.url], Some(&sha256(&file)));
    let folders = ["--sourcepath=first:second", "--robot-paths=recipes:more"];
    for root in ["recipes", "more", "first", "second"] {
        for below in ["", "pkg/", "p/pkg/"] {
            let path = site.write(&format!("{root}/{below}{TARBALL}"), &file);
            site.fetch(&folders).ok();
            std::fs::remove_file(path).unwrap();
        }
    }
    assert_eq!(web.requests().len(), 0);
    site.fetch(&folders).exits(41).says(&site.at("first/p/pkg"));
}

#[test]
fn downloads_go_where_easybuild_looks() {
    let site = Site::new();
    let web = Web::new(|request| request.ok(b"data"));
    site.recipe(
        "4ti2",
        "1.0",
        &format!(
            "easyblock = 'Bundle'
             exts_defaultclass = 'PythonPackage'
             exts_default_options = {{ source_urls = {{ '{}' }} }}
             exts_list = {{
               {{ 'one', '1', {{ source_tmpl = 'one.whl' }} }},
               {{ 'two', '1', {{ sources = {{ {{ filename = 'two.whl', download_filename = 'v1.whl', alt_location = 'Other' }} }} }} }},
             }}",
            web.url
        ),
    );
    site.ebb(&["--fetch", "--sourcepath=first:second", "4ti2-1.0"]).ok();
    assert!(
        site.has("first/0/4ti2/extensions/one.whl")
            && site.has("first/o/Other/extensions/two.whl")
            && !site.has("second")
    );
    assert!(web.requests().iter().any(|head| head.starts_with("get /v1.whl ")));
    // EasyBuild downloads to one folder and looks in another.
    site.sh("mkdir second; mv first/0 second/4").ok();
    site.ebb(&["--fetch", "--offline", "--sourcepath=first:second", "4ti2-1.0"]).ok();
}

#[test]
fn force_download_takes_sources_or_patches_and_keeps_the_old_file_if_it_fails() {
    let site = Site::new();
    let web = Web::new(|request| match request.number {
        ..=6 => {
            let text = format!("answer {}", request.number);
            request.ok(text.as_bytes());
        }
        _ => request.answer("404 Not Found", "", b""),
    });
    site.package(&format!(
        "source_urls = {{ '{}' }}\nsources = {{ 'data.txt' }}\npatches = {{ 'fix.patch' }}",
        web.url
    ));
    site.fetch(&[]).ok();
    site.fetch(&["--force-download"]).ok();
    site.fetch(&["--force-download=patches"]).ok();
    assert_eq!([site.shelved("data.txt"), site.shelved("fix.patch")], [b"answer 3", b"answer 4"]);
    site.fetch(&["--force-download=all"]).ok();
    assert_eq!(web.requests().len(), 6);
    let last = site.shelved("data.txt");
    site.fetch(&["--force-download"]).exits(41);
    assert_eq!(site.shelved("data.txt"), last);
}

#[test]
fn racing_runs_and_several_targets_fetch_a_file_once() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let served = file.clone();
    let web = Web::new(move |request| {
        std::thread::sleep(std::time::Duration::from_millis(500));
        request.ok(&served);
    });
    site.package_from(&[&web.url], Some(&sha256(&file)));
    let start = || {
        site.ebb_command(&["--fetch", "--arch=native,x86_64", "pkg-1.0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in [start(), start(), start(), start()] {
        Run::from(child.wait_with_output().unwrap()).ok();
    }
    assert_eq!(web.requests().len(), 1);
}

#[test]
fn each_checksum_is_bound_to_its_file() {
    let site = Site::new();
    for name in ["main.txt", "main.patch", "ext.whl", "ext.patch"] {
        site.write(&format!("recipes/{name}"), name);
    }
    let with = |sums: [&str; 4]| {
        let [a, b, c, d] = sums.map(sha256);
        site.package(&format!(
            "sources = {{ 'main.txt' }}\npatches = {{ 'main.patch' }}\nchecksums = {{ '{a}', '{b}' }}
             exts_list = {{ {{ 'ext', '1', {{ easyblock = 'PythonPackage', source_tmpl = 'ext.whl', patches = {{ 'ext.patch' }},
               checksums = {{ '{c}', '{d}' }} }} }} }}"
        ))
    };
    with(["main.txt", "main.patch", "ext.whl", "ext.patch"])
        .fetch(&["--offline", "--enforce-checksums"])
        .ok()
        .lacks("warning");
    with(["main.patch", "main.txt", "ext.whl", "ext.patch"])
        .fetch(&["--offline"])
        .exits(42)
        .says("mismatch for main.txt")
        .says("main.patch");
    with(["main.txt", "main.patch", "main.txt", "ext.patch"])
        .fetch(&["--offline"])
        .exits(42)
        .says("mismatch for ext.whl");
    with(["main.txt", "main.patch", "ext.whl", "ext.whl"])
        .fetch(&["--offline"])
        .exits(42)
        .says("mismatch for ext.patch");
}

#[test]
fn every_kind_of_checksum_is_checked_and_a_missing_one_can_be_refused() {
    let site = Site::new();
    site.write("recipes/data.txt", "data");
    let with = |checksum: &str| site.package(&format!("sources = {{ 'data.txt' }}\nchecksums = {{ {checksum} }}"));
    for kind in ["md5", "sha1", "sha256", "sha512"] {
        let [right, wrong] = ["data", "other"]
            .map(|text| site.sh(&format!("printf {text} | {kind}sum | cut -d' ' -f1")).stdout.trim().to_owned());
        with(&format!("{{ '{kind}', '{right}' }}")).fetch(&[]).ok();
        with(&format!("{{ '{kind}', '{wrong}' }}"))
            .fetch(&[])
            .exits(42)
            .says(&format!("expected {kind} {wrong}, got {right}"));
    }
    with(&format!("{{ '{}', '{}' }}", sha256("other"), sha256("data"))).fetch(&[]).ok();
    with("{ 'size', 5 }").fetch(&[]).exits(42);
    with("").fetch(&[]).ok().says("warning").says("no checksum for data.txt");
    site.fetch(&["--enforce-checksums"]).exits(42).says("data.txt");
}

#[test]
fn an_embedded_source_is_its_folder_and_serves_a_copy_of_its_recipe_too() {
    let site = Site::new();
    site.ebb(&["--fetch", "--offline", "--enforce-checksums", "libmatmul-1.0-GCC-system"]).ok();
    let original = concat!(env!("CARGO_MANIFEST_DIR"), "/sources/libmatmul-1.0");
    site.sh(&format!("tar -xf $(find prefix/sources -name libmatmul-1.0.tar); diff -r libmatmul-1.0 '{original}'"))
        .ok();
    site.package("sources = { 'libmatmul-1.0.tar' }").build().ok();
    assert!(site.has("prefix/software/pkg/1.0/matmul.c"));
}
