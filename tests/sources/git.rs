//! Tarballs made from git, over each transport.

use std::net::TcpListener;
use std::os::fd::OwnedFd;

use crate::common::Site;
use crate::servers::{Daemon, Web, make_certificates};
use crate::{SHELF, sha256};

/// What EasyBuild 5.4.1 makes of `repositories.sh`; `tests/long/git-tarball.sh` runs it again.
const EASYBUILD: &str = include_str!("easybuild.sha256");
const GIT: &str = "git -c user.name=Test -c user.email=test@example.org";

fn easybuilds(name: &str) -> &'static str {
    EASYBUILD.lines().find_map(|line| line.strip_suffix(name)).unwrap().trim()
}

fn site_with_repositories() -> Site {
    let site = Site::new();
    site.sh(concat!("'", env!("CARGO_MANIFEST_DIR"), "/tests/sources/repositories.sh' git")).ok();
    site
}

impl Site {
    /// `base` stands for the folder `git`.
    fn package_from_git(&self, filename: &str, base: &str, options: &str) -> &Self {
        let config = format!("url = '{base}/team', repo_name = 'top', {options}");
        self.package(&format!("sources = {{ {{ filename = '{filename}', git_config = {{ {config} }} }} }}"))
    }

    #[track_caller]
    fn assert_gives_easybuilds_tarball(&self, base: &str, env: &[(&str, &str)]) {
        self.sh("rm -rf prefix").ok();
        self.package_from_git("recursive.tar.xz", base, "tag = 'v1', recursive = true");
        self.fetch_with(&[], env).ok().lacks("s3cret");
        assert_eq!(sha256(self.shelved("recursive.tar.xz")), easybuilds("recursive.tar.xz"));
    }

    /// Tags a new commit of the top repository `new`, after `script` has changed its working copy.
    fn tag_new(&self, script: &str) {
        self.sh(&format!("cd git/work/team/top; {script}; {GIT} commit -qm new; git tag -f new; git push -qf ../../../team/top.git new")).ok();
    }
}

#[test]
fn tarballs_have_easybuilds_checksums_whatever_the_users_settings() {
    let site = site_with_repositories();
    site.write("home/.gitconfig", "[core]\nautocrlf = true\nsymlinks = false\nfilemode = false\neol = crlf\n");
    site.write("home/.config/git/attributes", "* text eol=crlf ident\n");
    let base = format!("file://{}", site.at("git"));
    site.assert_gives_easybuilds_tarball(&base, &[]);
    for (filename, stored, options) in [
        ("recursive", "recursive.tar.xz", "tag = 'v1', recursive = true"),
        ("flat.tar", "flat.tar", "tag = 'v2', clone_into = 'renamed'"),
        ("chosen.tar", "chosen.tar", "tag = 'v1', recurse_submodules = { 'third_party' }"),
    ] {
        site.sh("rm -rf prefix").ok();
        site.package_from_git(filename, &site.at("git"), options).fetch(&["--offline"]).ok();
        assert_eq!(sha256(site.shelved(stored)), easybuilds(stored), "{stored}");
    }
    site.package_from_git("same.tar.gz", &base, "tag = 'v1'").fetch(&[]).ok();
    let first = site.shelved("same.tar.gz");
    site.fetch(&["--force-download"]).ok();
    assert_eq!(site.shelved("same.tar.gz"), first);
}

#[test]
fn over_http_with_redirects_and_credentials() {
    let site = site_with_repositories();
    let server = Daemon::git_http(&site, &[]);
    let host = format!("127.0.0.1:{}", server.port);
    site.assert_gives_easybuilds_tarball(&format!("http://{host}/git"), &[("PATH", "/nowhere")]);
    site.assert_gives_easybuilds_tarball(&format!("http://{host}/moved"), &[]);
    site.assert_gives_easybuilds_tarball(&format!("http://user:s3cret@{host}/private"), &[]);
    assert_eq!(site.sh("grep -rl s3cret prefix || true").stdout, "");

    site.package_from_git("a.tar", &format!("http://{host}/private"), "tag = 'v1'").fetch(&[]).exits(41).says("401");
    site.package_from_git("a.tar", &format!("http://user:s3cret@{host}/private/gone"), "tag = 'v1'");
    site.fetch(&[]).exits(41).says("404").lacks("s3cret");
    site.write("home/.git-credentials", format!("http://user:s3cret@{host}\n"));
    site.write("home/.gitconfig", "[credential]\nhelper = store\n");
    site.assert_gives_easybuilds_tarball(&format!("http://{host}/private"), &[]);

    site.sh("for each in git/*/*.git; do git -C $each update-server-info; done").ok();
    site.assert_gives_easybuilds_tarball(&format!("http://{host}/dumb"), &[]);
}

#[test]
fn over_https() {
    let site = site_with_repositories();
    make_certificates(&site);
    let server = Daemon::git_http(&site, &["server.pem", "server.key"]);
    let base = format!("https://127.0.0.1:{}/git", server.port);
    site.package_from_git("a.tar", &base, "tag = 'v1'").fetch(&[]).exits(41).says("certificate");
    for variable in ["SSL_CERT_FILE", "GIT_SSL_CAINFO"] {
        site.assert_gives_easybuilds_tarball(&base, &[(variable, &site.at("ca.pem"))]);
    }
}

#[test]
fn over_gits_own_protocol() {
    let site = site_with_repositories();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let base = format!("git://{}", listener.local_addr().unwrap());
    let mut daemon = site.command("git");
    daemon.args([
        "daemon",
        "--inetd",
        "--export-all",
        "--log-destination=none",
        &format!("--base-path={}", site.at("git")),
    ]);
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            daemon.stdin(OwnedFd::from(socket.try_clone().unwrap())).stdout(OwnedFd::from(socket.try_clone().unwrap()));
            daemon.output().unwrap();
            let _ = socket.shutdown(std::net::Shutdown::Both);
        }
    });
    site.assert_gives_easybuilds_tarball(&base, &[]);
}

#[test]
fn over_ssh() {
    let site = site_with_repositories();
    // Stands in for the connection alone: the real git-upload-pack answers.
    let script =
        "#!/bin/bash\necho \"$@\" >> asked\nexport GIT_TRACE_PACKET=$PWD/packets\ncd git\nexec sh -c \"${!#}\"\n";
    let ssh = site.write("my ssh", script);
    site.write("home/.gitconfig", "[uploadpack]\nallowReachableSHA1InWant = true\n");
    let env = [("GIT_SSH", ssh.to_str().unwrap())];
    site.assert_gives_easybuilds_tarball("git@host.invalid:.", &env);
    site.assert_gives_easybuilds_tarball(&format!("ssh://git@host.invalid:2222{}", site.at("git")), &env);
    let asked = site.read("asked");
    // One shallow fetch for each of four repositories, twice.
    assert_eq!((asked.lines().count(), site.read("packets").matches("< deepen 1").count()), (8, 8));
    assert!(
        asked.contains("git@host.invalid git-upload-pack './other/leaf.git'")
            && asked.contains("-p 2222 git@host.invalid"),
        "{asked}"
    );
    site.package_from_git("a.tar", "git@host.invalid:gone", "tag = 'v1'")
        .fetch_with(&[], &env)
        .exits(41)
        .says("not appear to be a git repository");
    site.package_from_git("a.tar", "-oOption=x:y", "tag = 'v1'").fetch_with(&[], &env).exits(41).says("not an ssh URL");
}

#[test]
fn a_changed_tag_commit_or_option_never_reuses_a_tarball_and_a_tag_wins_over_a_branch() {
    let site = site_with_repositories();
    let server = Daemon::git_http(&site, &[]);
    let base = format!("http://127.0.0.1:{}/git", server.port);
    let id = |name: &str| site.sh(&format!("git -C git/team/top.git rev-parse '{name}^0'")).stdout.trim().to_owned();
    let leaf = "prefix/software/pkg/1.0/third_party/middle/deps/leaf/leaf.txt";
    for (options, release, has_leaf) in [
        ("tag = 'v1'".to_owned(), "one", false),
        (format!("commit = '{}'", id("main")), "branch", false),
        (format!("commit = '{}'", &id("v2")[..8]), "two", false),
        ("tag = 'v1', recursive = true".to_owned(), "one", true),
    ] {
        site.package_from_git("pkg.tar.gz", &base, &options).build().ok();
        assert_eq!((site.installed("release").trim(), site.has(leaf)), (release, has_leaf), "{options}");
    }
    let receipt = site.installed("easybuild/ebb-receipt.json");
    assert!(receipt.contains(&id("refs/tags/v1")) && receipt.contains("third_party/middle/deps/leaf"), "{receipt}");

    site.package_from_git("pkg.tar.gz", &base, "tag = 'main'").fetch(&[]).exits(41).says("has no tag main");
    let old = sha256(site.shelved("pkg.tar.gz"));
    site.package_from_git("pkg.tar.gz", &base, "tag = 'v2'");
    site.sh(&format!("echo 'checksums = {{ \"{old}\" }}' >> recipes/pkg-1.0.lua")).ok();
    site.fetch(&[]).exits(42);
    site.package_from_git("pkg.tar.gz", &base, "tag = 'v1', recursive = true").fetch(&["--offline"]).ok();
}

#[test]
fn a_submodule_commit_that_no_branch_holds_is_fetched_or_named() {
    let site = site_with_repositories();
    let server = Daemon::git_http(&site, &[]);
    let commit = format!("cd git/work/other/side; echo stray > side.txt; {GIT} commit -qam stray; git rev-parse HEAD");
    let id = site.sh(&commit).ok().stdout.trim().to_owned();
    site.tag_new(&format!("git update-index --cacheinfo 160000,{id},side"));
    let bases = [format!("http://127.0.0.1:{}/git", server.port), site.at("git")];
    let fetch =
        |base| site.package_from_git("pkg.tar", base, "tag = 'new', recursive = true").fetch(&["--force-download"]);
    for base in &bases {
        fetch(base).exits(41).says(&format!("commit {id}")).says("submodule side");
    }
    for change in [
        "-C git/work/other/side push -q ../../../other/side.git HEAD:refs/pull/1/head",
        "-C git/other/side.git update-ref -d refs/pull/1/head",
    ] {
        site.sh(&format!("rm -rf prefix; git {change}")).ok();
        for base in &bases {
            fetch(base).ok();
            site.sh(&format!("tar -xOf {SHELF}/pkg.tar top/side/side.txt")).ok().prints("stray");
        }
    }
}

#[test]
fn instead_of_applies_to_submodules() {
    let site = site_with_repositories();
    let upstream = Web::with_files(&[]);
    site.write("home/.gitconfig", format!("[url \"{}/\"]\ninsteadOf = {}/\n", site.at("git"), upstream.url));
    site.assert_gives_easybuilds_tarball(&upstream.url, &[]);

    site.tag_new(&format!(
        "git config -f .gitmodules 'submodule.name of side.url' {}; git add .gitmodules",
        upstream.at("far/side.git")
    ));
    let mirror = format!("url.{}/.insteadOf", site.at("git/other"));
    let env = [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", &mirror), ("GIT_CONFIG_VALUE_0", &upstream.at("far/"))];
    site.package_from_git("pkg.tar", &upstream.url, "tag = 'new', recursive = true")
        .fetch_with(&["--offline"], &env)
        .ok();
    site.sh(&format!("tar -tf {SHELF}/pkg.tar top/side/side.txt")).ok();
    assert_eq!(upstream.requests().len(), 0);
}

#[test]
fn a_remote_repository_cannot_pull_in_a_local_one() {
    let site = site_with_repositories();
    let server = Daemon::git_http(&site, &[]);
    site.tag_new(&format!(
        "git config -f .gitmodules 'submodule.name of side.url' {}; git add .gitmodules",
        site.at("git/other/side.git")
    ));
    let base = format!("http://127.0.0.1:{}/git", server.port);
    site.package_from_git("pkg.tar", &base, "tag = 'new', recursive = true")
        .fetch(&[])
        .exits(41)
        .says("protocol.file.allow");
    let skip = r#"tag = 'new', recursive = true, extra_config_params = { 'submodule."name of side".update=none' }"#;
    site.package_from_git("pkg.tar", &base, skip).fetch(&[]).ok();
    site.package_from_git("pkg.tar", &base, "tag = 'new', extra_config_params = { 'core.eol=crlf' }")
        .fetch(&[])
        .exits(41)
        .says("core.eol");
}

#[test]
fn lfs_pointers_are_refused() {
    let site = site_with_repositories();
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 4\n", sha256("data"));
    site.write("git/work/team/top/nested/model.bin", pointer);
    site.tag_new("echo '*.bin filter=lfs -text' >> .gitattributes; git add -A");
    site.package_from_git("pkg.tar", &site.at("git"), "tag = 'new'")
        .fetch(&[])
        .exits(41)
        .says("top/nested/model.bin is a Git LFS pointer");
    assert!(!site.has(&format!("{SHELF}/pkg.tar")));
    site.package_from_git("pkg.tar", &site.at("git"), "tag = 'new', extra_config_params = { 'lfs.fetchexclude=*' }")
        .fetch(&[])
        .ok();
}

#[test]
fn submodules_nest_only_so_deep() {
    let site = Site::new();
    site.sh(&format!(
        "git init -q git/team/top; cd git/team/top; {GIT} commit -q --allow-empty -m 0
         printf '[submodule \"s\"]\\npath = s\\nurl = ../top.git\\n' > .gitmodules; git add .gitmodules
         for depth in $(seq 17); do
           git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),s; {GIT} commit -qm $depth; git tag v$depth
         done"
    ))
    .ok();
    site.package_from_git("pkg.tar", &site.at("git"), "tag = 'v16', recursive = true").fetch(&[]).ok();
    site.package_from_git("pkg.tar", &site.at("git"), "tag = 'v17', recursive = true")
        .fetch(&[])
        .exits(41)
        .says("more than 16 deep");
}

#[test]
fn a_kept_git_folder_works_with_real_git() {
    let site = site_with_repositories();
    let server = Daemon::git_http(&site, &[]);
    for base in [format!("http://user:s3cret@127.0.0.1:{}/private", server.port), site.at("git")] {
        site.sh("rm -rf prefix top").ok();
        site.package_from_git("pkg.tar", &base, "tag = 'v1', recursive = true, keep_git_dir = true").fetch(&[]).ok();
        let script = format!(
            "tar -xf {SHELF}/pkg.tar; cd top; git fsck; git describe; git submodule status --recursive | grep -c '^ '; git diff --stat"
        );
        assert_eq!(site.sh(&script).ok().stdout, "v1\n3\n");
        assert_eq!(site.sh("grep -rl s3cret top || true").stdout, "");
    }
}

#[test]
fn an_annotated_tags_id_names_its_commit_and_the_last_entry_for_a_submodule_wins() {
    let site = site_with_repositories();
    site.tag_new(
        "path=$(git config -f .gitmodules --get-regexp 'path$' | head -1 | cut -d' ' -f2)
        { printf '[submodule \"old\"]\\npath = %s\\nurl = ../gone.git\\n' $path; cat .gitmodules; } >new; mv new .gitmodules
        git add .gitmodules",
    );
    let id = site.sh(&format!("cd git/team/top.git; {GIT} tag -am note noted new; git rev-parse noted")).ok().stdout;
    let server = Daemon::git_http(&site, &[]);
    for base in [site.at("git"), format!("http://127.0.0.1:{}/git", server.port)] {
        site.sh("rm -rf prefix").ok();
        site.package_from_git("a.tar", &base, &format!("commit = '{}', recursive = true", id.trim())).fetch(&[]).ok();
    }
}

#[test]
fn a_repository_with_sha256_ids_is_refused_by_name() {
    let site = Site::new();
    site.sh(&format!(
        "git init -q --object-format=sha256 git/team/top.git; cd $_; {GIT} commit -qm a --allow-empty; git tag v1"
    ))
    .ok();
    site.package_from_git("a.tar", &site.at("git"), "tag = 'v1'")
        .fetch(&[])
        .exits(41)
        .says("names its commits by SHA-256");
}
