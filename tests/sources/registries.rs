//! Registry URLs, resolved through the settings of the real pip, cargo, R and Perl.

use crate::common::Site;
use crate::servers::{Daemon, Web, make_certificates};
use crate::{TARBALL, sha256};

#[test]
fn pypi_is_the_index_that_pip_uses() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let page = b"<a href=\"../../files/my_pkg-0.9.tar.gz\">old</a>\n<a data-x='1' href='../../files/my_pkg-1.0.tar.gz#sha256=00'>new</a>";
    let web = Web::with_files(&[("/simple/my-pkg/", page), ("/files/my_pkg-1.0.tar.gz", &file)]);
    site.package(&format!(
        "source_urls = {{ 'pypi://My.Pkg' }}\nsources = {{ 'My.Pkg-1.0.tar.gz' }}\nchecksums = {{ '{}' }}",
        sha256(&file)
    ));
    site.fetch_with(&[], &[("PATH", "/nowhere")]).exits(41).says("--registry=pypi=URL");
    site.fetch_with(&[], &[("PIP_INDEX_URL", &web.at("empty"))]).exits(41).says("empty/my-pkg/: HTTP 404");
    site.write(
        "home/.config/pip/pip.conf",
        format!("[global]\nindex-url = {}\nextra-index-url =\n  {}\n", web.at("empty"), web.at("simple/")),
    );
    site.fetch(&[]).ok();
    site.fetch_with(&["--force-download", &format!("--registry=pypi={}", web.at("simple"))], &[("PATH", "/nowhere")])
        .ok();
    site.write("wheels/My.Pkg-1.0.tar.gz", &file);
    site.fetch_with(&["--force-download"], &[("PIP_NO_INDEX", "1"), ("PIP_FIND_LINKS", &site.at("wheels"))]).ok();
    assert_eq!(web.requests().iter().filter(|head| head.contains("/files/")).count(), 2);
}

#[test]
fn pips_own_default_is_used_when_nothing_is_set() {
    let site = Site::new();
    // The proxy refuses, so the request goes no further than loopback.
    let proxy = Web::with_files(&[]);
    site.package_from(&["pypi://pkg"], None);
    site.fetch_with(&[], &[("PIP_CONFIG_FILE", "/dev/null"), ("https_proxy", &proxy.url)])
        .exits(41)
        .says("/simple/pkg/");
    assert!(proxy.requests()[0].starts_with("connect "));
}

#[test]
fn a_pip_that_cannot_list_its_settings_names_its_index_in_its_help() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let page = format!("<a href='../../{TARBALL}'>it</a>");
    let web = Web::with_files(&[("/simple/pkg/", page.as_bytes()), (&format!("/{TARBALL}"), &file)]);
    let help = format!("-i, --index-url <url>  Base URL of Python Package Index (default {}).", web.at("simple"));
    site.write("old/pip", format!("#!/bin/sh\ncase $1 in config) exit 1;; download) echo '{help}';; esac\n"));
    site.package_from(&["pypi://pkg"], Some(&sha256(&file)));
    site.fetch_with(&[], &[("PATH", &site.at("old"))]).ok();
}

#[test]
fn crates_come_from_the_registry_that_cargo_uses() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let files = Web::with_files(&[("/dl/3/p/pkg/1.0.0", &file), ("/plain/pkg/1.0.0/download", &file)]);
    let config = |path: &str| format!("{{\"dl\": \"{}\"}}", files.at(path));
    let (templated, plain) = (config("dl/{prefix}/{crate}/{version}"), config("plain"));
    let index =
        Web::with_files(&[("/index/config.json", templated.as_bytes()), ("/other/config.json", plain.as_bytes())]);
    let settings = format!(
        "[source.crates-io]\nreplace-with = 'site'\n[source.site]\nregistry = 'sparse+{}'\n",
        index.at("index/")
    );
    site.write("home/.cargo/config.toml", settings);
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().to_str().unwrap();
    site.package_from(&["crate://pkg/1.0.0"], Some(&sha256(&file))).fetch_with(&[], &[("PATH", toolchain)]).ok();
    site.fetch(&["--force-download", &format!("--registry=crate={}", index.at("other"))]).ok();
    assert_eq!(files.requests().len(), 2);

    site.package(&format!("sources = {{ 'crate://%(name)s/1.0.0' }}\nchecksums = {{ '{}' }}", sha256(&file)));
    site.fetch(&[&format!("--registry=crate={}", index.at("other"))]).ok();
    assert_eq!(site.shelved("pkg-1.0.0.tar.gz"), file);
}

#[test]
fn cran_is_the_mirror_that_r_uses_and_its_archive() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let web = Web::with_files(&[
        ("/cran/src/contrib/Archive/pkg/pkg_1.0.tar.gz", &file),
        ("/cran/src/base/R-1/pkg-1.0.tar.gz", &file),
    ]);
    site.write("home/.Rprofile", format!("options(repos = c(CRAN = '{}'))\n", web.at("cran")));
    site.package("sources = { { filename = 'pkg_1.0.tar.gz', source_urls = { CRAN_SOURCE } }, { filename = 'pkg-1.0.tar.gz', source_urls = { R_SOURCE } } }");
    site.fetch(&[]).ok();
    assert_eq!([site.shelved("pkg_1.0.tar.gz"), site.shelved(TARBALL)], [file.clone(), file]);
}

#[test]
fn cpan_is_the_mirror_that_perl_uses() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let web = Web::with_files(&[("/cpan/authors/id/A/AB/ABC/pkg-1.0.tar.gz", &file)]);
    site.write(
        "home/.cpan/CPAN/MyConfig.pm",
        format!("$CPAN::Config = {{ urllist => [q[{}]] }};\n1;\n", web.at("cpan/")),
    );
    site.package_from(&["cpan://authors/id/A/AB/ABC"], Some(&sha256(&file))).fetch(&[]).ok();
    assert_eq!(site.shelved(TARBALL), file);
}

#[test]
fn pips_login_and_a_pages_base_are_followed() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let page = format!("<base href='/files/'><a data-requires-python=\">=3\" href='{TARBALL}'>it</a>");
    let web = Web::new(move |request| match request.head.contains("authorization: basic bwu6bwfkzsu0mcb1ca==") {
        false => request.answer("401 Unauthorized", "", b""),
        true if request.head.contains("/simple/pkg/") => request.ok(page.as_bytes()),
        true if request.head.contains("/files/pkg") => request.ok(&file),
        true => request.answer("404 Not Found", "", b""),
    });
    let index = [("PIP_INDEX_URL", &*web.at("simple"))];
    site.package_from(&["pypi://pkg"], None).fetch_with(&[], &index).exits(41).says("401");
    site.write("home/.netrc", "machine 127.0.0.1 login me password \"made%40 up\"\n");
    site.fetch_with(&[], &index).ok().lacks("made");
    site.sh("! grep -r made prefix").ok();
    // Only pip's own requests get its login.
    site.package_from(&[&web.at("files")], None).fetch(&["--force-download"]).says("401");
}

#[test]
fn pips_certificate_is_trusted_for_its_index() {
    let site = Site::new();
    make_certificates(&site);
    site.write(&format!("git/{TARBALL}"), site.tarball_with("right"));
    site.write("git/links.html", format!("<a href='{TARBALL}'>it</a>"));
    let server = Daemon::git_http(&site, &["server.pem", "server.key"]);
    let settings =
        format!("[global]\nno-index = true\nfind-links = https://127.0.0.1:{}/dumb/links.html\n", server.port);
    site.write("home/.config/pip/pip.conf", &settings);
    site.package_from(&["pypi://pkg"], None).fetch(&[]).exits(41).says("SSL_CERT_FILE");
    site.write("home/.config/pip/pip.conf", format!("{settings}cert = {}\n", site.at("ca.pem")));
    site.fetch(&[]).ok();
}

#[test]
fn a_crate_may_be_named_by_its_checksum_or_lie_where_easybuild_keeps_all_crates() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let files = Web::with_files(&[(&format!("/{}", sha256(&file)), &file)]);
    let config = format!("{{\"dl\": \"{}\"}}", files.at("{sha256-checksum}"));
    let index = Web::with_files(&[("/config.json", config.as_bytes())]);
    let registry = format!("--registry=crate={}", index.url);
    site.package_from(&["crate://pkg/1.0.0"], None).fetch(&[&registry]).exits(41).says("names crates by their sha256");
    site.package_from(&["crate://pkg/1.0.0"], Some(&sha256(&file))).fetch(&[&registry]).ok();
    site.sh("rm -r prefix").ok();
    site.write(&format!("prefix/sources/c/crates.example/{TARBALL}"), &file);
    site.fetch(&["--offline"]).ok();
}
