use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::mpsc;

use crate::common::{Run, Site, wait_until};
use crate::{empty_the_tree, pull, push, site, stamp};

/// Real nginx with WebDAV on loopback, serving the site's `served/`.
struct Nginx {
    process: Child,
    address: String,
}

impl Nginx {
    fn start(site: &Site, settings: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        site.sh("mkdir -p served/cache nginx").ok();
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path nginx/{kind};"));
        let server = format!("server {{ listen {address}; root served; {settings} }}");
        let http = format!("http {{ access_log off; {} {server} }}", temporary.concat());
        site.write("nginx.conf", format!("daemon off; master_process off; pid nginx/pid; events {{}} {http}"));
        let args = ["-p", &site.at(""), "-c", "nginx.conf", "-e", "nginx/log"];
        let process = site.command("nginx").args(args).spawn().expect("nginx is needed");
        wait_until("nginx listens", || TcpStream::connect(&address).is_ok());
        Self { process, address }
    }

    fn url(&self) -> String {
        format!("http://{}/cache", self.address)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn a_tree_is_filled_from_a_server_that_wants_a_password() {
    let site = site();
    site.write("passwords", "builder:{PLAIN}s3cret\n");
    let server = Nginx::start(&site, "dav_methods PUT; auth_basic cache; auth_basic_user_file passwords;");
    let url = server.url().replace("//", "//builder:s3cret@");
    push(&site, &url, &[]).ok().says("pushed tool/1").lacks("s3cret");
    let built = stamp(&site);
    empty_the_tree(&site);
    pull(&site, &server.url(), &["-D"]).ok().says("401").lacks("hit");
    pull(&site, &url, &["-D", "--offline"]).ok().says("--offline").lacks("hit");
    pull(&site, &url, &["-D", "--prefix=other"]).ok().prints("cache miss: prefix changed");
    pull(&site, &format!("{url}/"), &[]).ok();
    assert_eq!(stamp(&site), built);
    site.ebb(&["--verify", "tool/1"]).ok();
    site.sh("! grep -r s3cret prefix").ok();
}

#[test]
fn racing_pushes_of_different_builds_leave_one_whole_entry() {
    let site = site();
    let server = Nginx::start(&site, "dav_methods PUT;");
    // Each racer has a tree of its own at the same path, as separate machines would.
    site.sh("mkdir prefix").ok();
    for cache in [server.url(), site.at("folder")] {
        let racer = |_| {
            let ebb = format!("$0 tool-1 -r --rebuild --push --signing-key=ours.key --binary-cache={cache}");
            let script = format!("mount -t tmpfs none prefix && {ebb} >&2 && cat prefix/software/tool/1/stamp");
            let mut command = site.command("unshare");
            command.args(["--map-root-user", "--mount", "sh", "-c", &script, crate::common::EBB]);
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let racers: Vec<_> = (0..4).map(racer).collect();
        let finish = |racer: Child| {
            Run::from(racer.wait_with_output().unwrap()).ok().lacks("building from source").says("pushed tool/1").stdout
        };
        let stamps: Vec<_> = racers.into_iter().map(finish).collect();
        pull(&site, &cache, &[]).ok();
        assert!(stamps.contains(&stamp(&site)));
        site.sh("rm -r prefix/*").ok();
    }
}

#[test]
fn a_cache_that_is_down_or_refuses_fails_a_push_and_stops_no_build() {
    let site = site();
    let read_only = Nginx::start(&site, "");
    let url = read_only.url();
    push(&site, &url, &[]).exits(1).says("2 installs were not pushed").says("405");
    drop(read_only);
    empty_the_tree(&site);
    let run = push(&site, &url, &[]).exits(1);
    assert_eq!(run.stderr.matches("going on without the binary cache").count(), 1, "{run}");
    assert!(site.has("prefix/modules/all/tool/1.lua"));
    empty_the_tree(&site);
    pull(&site, &url, &[]).ok();
    let redirecting = Nginx::start(
        &site,
        "location = /ok { return 200; } location / { if ($request_method = PUT) { return 303 /ok; } }",
    );
    push(&site, &redirecting.url(), &[]).exits(1).says("redirected a PUT");
    let failing = Nginx::start(&site, "return 503;");
    pull(&site, &failing.url(), &["-D"]).ok().says("503").prints("(module: tool/1) cache miss");
}

/// An empty cache that never answers `method`. Gives its URL, and the connections that it keeps waiting.
fn stalling(method: &'static str) -> (String, mpsc::Receiver<TcpStream>) {
    let (listener, (sender, stalled)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/cache", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: String =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            if head.starts_with(method) {
                sender.send(stream).unwrap();
            } else {
                stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").unwrap();
            }
        }
    });
    (url, stalled)
}

#[test]
fn a_cache_that_stalls_is_waited_for_once() {
    let site = site();
    let (url, stalled) = stalling("PUT");
    push(&site, &url, &["--download-timeout=2"]).exits(1).says("timed out").says("2 installs were not pushed");
    assert!(site.has("prefix/modules/all/tool/1.lua"));
    assert_eq!(stalled.try_iter().count(), 1);
}

#[test]
fn ctrl_c_does_not_wait_for_a_silent_cache() {
    let site = site();
    let (url, stalled) = stalling("GET");
    let mut command = site.ebb_command(&["base-1", "--download-timeout=9999", &format!("--binary-cache={url}")]);
    let mut run = command.stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    let _waiting = stalled.recv().unwrap();
    site.sh(&format!("kill -INT {}", run.id())).ok();
    wait_until("the run ends", || run.try_wait().unwrap().is_some());
    assert_eq!(run.wait().unwrap().code(), Some(130));
}
