//! Getting a file from servers, good and bad.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::{Run, Site, wait_until};
use crate::servers::{Daemon, Web, make_certificates};
use crate::{SHELF, TARBALL, sha256};

const PAGE: &[u8] = b"<!DOCTYPE html>\n<html>Please log in</html>";

#[test]
fn follows_redirects_and_retries_a_busy_server_without_any_certificates() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let served = file.clone();
    let web = Web::new(move |request| match (request.path.as_str(), request.number) {
        (_, 1) => request.answer("503 Busy", "", b""),
        (_, 2) => drop(request),
        ("/new", _) => request.ok(&served),
        _ => request.answer("302 Found", "Location: /new\r\n", b""),
    });
    site.package_from(&[&web.url], Some(&sha256(&file).to_uppercase()));
    site.fetch_with(&[], &[("SSL_CERT_FILE", "/dev/null"), ("SSL_CERT_DIR", &site.at("home"))]).ok().lacks("warning");
    assert_eq!(site.shelved(TARBALL), file);
}

#[test]
fn a_wrong_file_moves_on_to_the_next_url_and_the_error_lists_each_answer() {
    let site = Site::new();
    let (right, other) = (site.tarball_with("right"), site.tarball_with("another project"));
    let web = Web::with_files(&[
        ("/page/pkg-1.0.tar.gz", PAGE),
        ("/other/pkg-1.0.tar.gz", &other),
        ("/right/pkg-1.0.tar.gz", &right),
    ]);
    let [page, wrong, gone, good] = ["page", "other", "gone", "right"].map(|path| web.at(path));
    site.package_from(&[&page, &wrong, &gone], Some(&sha256(&right)))
        .fetch(&[])
        .exits(42)
        .says(&format!("{page}/{TARBALL}: a web page"))
        .says(&format!("{wrong}/{TARBALL}: expected sha256 {}, got {}", sha256(&right), sha256(&other)))
        .says(&format!("{gone}/{TARBALL}: HTTP 404"));
    assert!(!site.has(&format!("{SHELF}/{TARBALL}")));
    site.package_from(&[&gone], None).fetch(&[]).exits(41);
    site.package_from(&[&page, &wrong, &gone, &good], Some(&sha256(&right))).fetch(&[]).ok();
    assert_eq!(site.shelved(TARBALL), right);
}

#[test]
fn without_a_checksum_a_page_or_a_cut_archive_is_still_no_source() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let served = file.clone();
    let web = Web::new(move |request| match request.path.split('/').nth(1) {
        Some("page") => request.ok(PAGE),
        Some("text") => request.ok(b"{\"error\": \"quota\"}"),
        Some("empty") => request.ok(b""),
        Some("cut") => request.begin("200 OK", "", &served[..served.len() - 6]),
        _ => request.ok(&served),
    });
    let urls = ["page", "text", "empty", "cut", "right"].map(|path| web.at(path));
    site.package_from(&urls.each_ref().map(String::as_str), None)
        .fetch(&[])
        .ok()
        .says("has no checksum for pkg-1.0.tar.gz");
    assert_eq!(site.shelved(TARBALL), file);
}

#[test]
fn a_broken_download_stays_out_of_the_cache_and_the_next_run_resumes_it() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let (served, mended) = (file.clone(), Arc::new(AtomicBool::new(false)));
    let is_mended = mended.clone();
    let web = Web::new(move |request| match request.range_start() {
        None => request.begin("200 OK", &format!("ETag: \"a\"\r\nContent-Length: {}\r\n", served.len()), &served[..60]),
        Some(start) if is_mended.load(Ordering::SeqCst) => {
            let range = format!("Content-Range: bytes {start}-{}/{}\r\n", served.len() - 1, served.len());
            request.answer("206 Partial Content", &range, &served[start..]);
        }
        Some(_) => request.answer("403 Forbidden", "", b""),
    });
    site.package_from(&[&web.url], None).fetch(&[]).exits(41);
    assert!(!site.has(&format!("{SHELF}/{TARBALL}")));
    mended.store(true, Ordering::SeqCst);
    site.fetch(&[]).ok();
    assert_eq!(site.shelved(TARBALL), file);
    let last = web.requests().pop().unwrap();
    assert!(last.contains("range: bytes=60-") && last.contains("if-range: \"a\""), "{last}");
    site.sh("test -z \"$(find prefix -name '*.part*')\"").ok();
}

#[test]
fn a_wrong_beginning_is_not_resumed_for_ever() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let served = file.clone();
    let web = Web::new(move |request| match (request.number, request.range_start()) {
        (1, _) => request.begin("200 OK", &format!("Content-Length: {}\r\n", served.len()), &[7; 60]),
        (_, Some(start)) => {
            request.answer("206 Partial", &format!("Content-Range: bytes {start}-999/*\r\n"), &served[start..])
        }
        (_, None) => request.ok(&served),
    });
    site.package_from(&[&web.url], Some(&sha256(&file))).fetch(&[]).ok();
    assert_eq!(web.requests().len(), 3);
}

#[test]
fn a_stalled_server_times_out_and_a_slow_one_does_not() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let web = Web::new(|request| {
        if request.path.starts_with("/body") {
            request.begin("200 OK", "Content-Length: 100\r\n", b"");
        }
        request.stall();
    });
    site.package_from(&[&web.at("head"), &web.at("body")], None)
        .fetch(&["--download-timeout=0.3"])
        .exits(41)
        .says("head/pkg-1.0.tar.gz: timed out")
        .says("body/pkg-1.0.tar.gz: timed out");

    // It takes longer in all than any timeout that ebb sets.
    let served = file.clone();
    let web = Web::new(move |request| {
        request.begin("200 OK", &format!("Content-Length: {}\r\n", served.len()), b"");
        for byte in &served {
            std::thread::sleep(std::time::Duration::from_secs(8) / served.len() as u32);
            request.send(&[*byte]);
        }
    });
    site.package_from(&[&web.url], Some(&sha256(&file))).fetch(&["--download-timeout=2"]).ok();
    assert_eq!(web.requests().len(), 1);
}

#[test]
fn ctrl_c_ends_the_wait_for_a_server() {
    let site = Site::new();
    let web = Web::new(|request| request.stall());
    site.package_from(&[&web.url], None);
    let mut command = site.ebb_command(&["--fetch", "--download-timeout=100000", "pkg-1.0"]);
    let mut child = command.stderr(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    wait_until("the request arrives", || !web.requests().is_empty());
    site.sh(&format!("kill -INT {}", child.id())).ok();
    wait_until("ebb ends", || child.try_wait().unwrap().is_some());
    Run::from(child.wait_with_output().unwrap()).exits(130).says("interrupted");
}

#[test]
fn content_encoding_does_not_change_the_bytes() {
    let site = Site::new();
    let file = site.tarball_with("right");
    site.write("file", &file);
    site.sh("gzip -k file; echo text > notes; gzip notes").ok();
    for (name, sent, expected) in [
        (TARBALL, file.clone(), &file[..]),
        (TARBALL, site.bytes("file.gz"), &file),
        ("notes.txt", site.bytes("notes.gz"), b"text\n"),
    ] {
        let web = Web::new(move |request| request.answer("200 OK", "Content-Encoding: gzip\r\n", &sent));
        for checksums in [String::new(), format!("checksums = {{ '{}' }}", sha256(expected))] {
            site.sh("rm -rf prefix").ok();
            site.package(&format!("source_urls = {{ '{}' }}\nsources = {{ '{name}' }}\n{checksums}", web.url))
                .fetch(&[])
                .ok();
            assert_eq!(site.shelved(name), expected);
        }
        assert!(web.requests()[0].contains("accept-encoding: identity"));
    }
}

#[test]
fn proxies_are_used_and_no_proxy_is_obeyed() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let origin = Web::with_files(&[]);
    let proxy = Web::with_files(&[(&origin.at(TARBALL), &file)]);
    site.package_from(&[&origin.url], Some(&sha256(&file)));
    site.fetch_with(&[], &[("http_proxy", &proxy.url), ("no_proxy", "127.0.0.1")]).exits(41);
    site.fetch_with(&[], &[("http_proxy", &proxy.url)]).ok();
    assert_eq!((origin.requests().len(), proxy.requests().len()), (1, 1));
}

#[test]
fn a_socks_proxy_is_used_and_resolves_the_name() {
    use std::io::{Read, Write};
    let site = Site::new();
    let file = site.tarball_with("right");
    let origin = Web::with_files(&[(&format!("/{TARBALL}"), &file)]);
    let address = origin.url.trim_start_matches("http://").trim_end_matches('/').to_owned();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    let relay = std::thread::spawn(move || {
        let (mut client, mut message) = (listener.accept().unwrap().0, [0; 300]);
        assert!(client.read(&mut message).unwrap() > 0);
        client.write_all(&[5, 0]).unwrap();
        let length = client.read(&mut message).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        let mut server = std::net::TcpStream::connect(address).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::thread::spawn(move || std::io::copy(&mut server, &mut client));
        String::from_utf8_lossy(&message[..length]).into_owned()
    });
    site.package_from(&["http://known-to-the-proxy.invalid"], Some(&sha256(&file)));
    site.fetch_with(&[], &[("all_proxy", &proxy)]).ok();
    assert!(relay.join().unwrap().contains("known-to-the-proxy.invalid"));
}

#[test]
fn https_needs_a_trusted_certificate_for_the_right_name() {
    let site = Site::new();
    make_certificates(&site);
    let file = site.tarball_with("right");
    site.write(&format!("git/{TARBALL}"), &file);
    let trust = site.at("ca.pem");
    for certificate in [["server.pem", "server.key"], ["ca.pem", "ca.key"]] {
        let server = Daemon::git_http(&site, &certificate);
        site.sh("rm -rf prefix").ok();
        site.package_from(&[&format!("https://localhost:{}/dumb", server.port)], None);
        site.fetch_with(&[], &[("SSL_CERT_FILE", &trust)]).exits(41).says("not valid for name");
        site.package_from(&[&format!("https://127.0.0.1:{}/dumb", server.port)], None);
        site.fetch(&[]).exits(41).says("SSL_CERT_FILE");
        site.fetch_with(&[], &[("SSL_CERT_FILE", &trust)]).ok();
        assert_eq!(site.shelved(TARBALL), file);
    }
}

#[test]
fn ftp_and_file_urls() {
    let site = Site::new();
    let file = site.tarball_with("right");
    site.write(&format!("ftp/pub dir/{TARBALL}"), &file);
    let script = "
from pyftpdlib import authorizers, handlers, servers
handlers.FTPHandler.authorizer = users = authorizers.DummyAuthorizer()
users.add_anonymous('ftp')
users.add_user('user', 's3@cret', 'ftp/pub dir')
server = servers.FTPServer(('127.0.0.1', 0), handlers.FTPHandler)
print(server.address[1], flush=True)
server.serve_forever()";
    let server = Daemon::python(&site, &["-c", script]);
    let host = format!("127.0.0.1:{}", server.port);
    site.package_from(&[&format!("ftp://{host}/gone")], None).fetch(&[]).exits(41).says("550");
    let folder = format!("file://{}", site.at("ftp/pub dir"));
    for url in
        [format!("ftp://{host}/pub%20dir"), format!("ftp://user:s3%40cret@{host}"), folder.replace(' ', "%20"), folder]
    {
        site.sh("rm -rf prefix").ok();
        site.package_from(&[&url], Some(&sha256(&file))).fetch(&[]).ok();
        assert_eq!(site.shelved(TARBALL), file);
    }
}

#[test]
fn credentials_reach_the_server_and_no_message_or_file() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let served = file.clone();
    let web = Web::new(move |request| {
        // user:s3cret
        let is_known = request.head.contains(&"authorization: Basic dXNlcjpzM2NyZXQ=".to_lowercase());
        if is_known && request.path.starts_with("/right") {
            request.ok(&served)
        } else {
            request.answer("401 No", "", b"")
        }
    });
    let url = |path: &str| web.at(path).replace("://", "://user:s3cret@");
    site.package_from(&[&url("wrong?token=s3cret&file=")], None).fetch(&[]).exits(41).says("401").lacks("s3cret");
    site.fetch(&["--offline"]).exits(41).lacks("s3cret");
    site.package_from(&[&url("wrong"), &url("right")], Some(&sha256(&file))).build().ok().lacks("s3cret");
    assert!(site.installed("easybuild/ebb-receipt.json").contains(&web.at("right")));
    assert_eq!(site.sh("grep -rl s3cret prefix || true").stdout, "");
}

#[test]
fn mirrors_come_after_the_recipes_urls_and_instructions_explain_the_rest() {
    let site = Site::new();
    let file = site.tarball_with("right");
    let web = Web::with_files(&[("/second/p/pkg/pkg-1.0.tar.gz", &file)]);
    site.package(&format!("sources = {{ '{TARBALL}' }}\ndownload_instructions = 'Ask the vendor for %(name)s.'"));
    site.fetch(&[]).exits(41).says("Ask the vendor for pkg.").says(&site.at(&format!("{SHELF}/{TARBALL}")));
    site.package_from(&[&web.at("own")], Some(&sha256(&file)));
    site.fetch(&[&format!("--extra-source-urls={}|{}/", web.at("first"), web.at("second"))]).ok();
    let asked: Vec<String> = web.requests().iter().map(|head| head.split('/').nth(1).unwrap().to_owned()).collect();
    assert_eq!(asked, ["own", "first", "second"]);
    site.fetch(&["--offline"]).ok();
}

#[test]
fn offline_lists_everything_that_is_missing_and_asks_no_server() {
    let site = Site::new();
    let web = Web::with_files(&[]);
    site.write("recipes/here.txt", "here");
    site.package(&format!(
        "source_urls = {{ '{0}' }}
         sources = {{ 'a.tar.gz', 'here.txt', {{ filename = 'b.tar.xz', git_config = {{ url = '{0}', repo_name = 'b', tag = 'v1' }} }} }}
         patches = {{ 'c.patch' }}",
        web.url
    ));
    site.fetch(&["--offline"]).exits(41).says("a.tar.gz").says("b.tar.xz").says("c.patch").lacks("here.txt (");
    site.fetch(&["--offline", "--force-download"]).exits(2);
    assert_eq!(web.requests().len(), 0);
}
