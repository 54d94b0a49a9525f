//! What a build can reach and see.

use std::net::TcpListener;

use crate::common::{Site, User, run};
use crate::support::*;

#[test]
fn a_build_has_no_network_unless_the_recipe_or_the_site_allows_it() {
    let site = Site::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("exec 3<>/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    scripted(&site, "net", &connect, "");
    user_ebb(&site, &["net-1"]).exits(21).says("tried to download");
    for option in ["--disable-sandbox", "--sandbox-network"] {
        user_ebb(&site, &["net-1", "--rebuild", option]).ok();
    }
    for setting in ["sandbox = false", "sandbox = \"network\""] {
        scripted(&site, "net", &connect, setting);
        user_ebb(&site, &["net-1", "--rebuild"]).ok();
    }
}

#[test]
fn without_network_namespaces_only_that_part_is_lost() {
    let site = Site::new();
    scripted(&site, "app", "touch \"$I/old\"", "");
    site.ebb(&["app-1"]).ok();
    // The old install stays where it is meanwhile, so its module does too.
    let script = format!("! touch '{}'; test -e '{}'", site.at("outside"), site.at("prefix/modules/all/app/1.lua"));
    scripted(&site, "app", &script, "");
    let limited = "unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_net_namespaces; $EBB app-1 --rebuild'";
    site.sh(limited).ok().says("no network namespace").lacks("moved aside");
    assert!(!site.has("outside") && !site.has("prefix/software/app/1/old"));
    let receipt = site.sh("cat prefix/software/app/1/easybuild/ebb-receipt.json").ok().json();
    assert_eq!(receipt["checks"]["sandbox"], serde_json::json!({ "writes_confined": true, "network": true }));
}

#[test]
fn a_question_is_answered_where_no_thread_can_be_had() {
    let site = Site::new();
    scripted(&site, "app", "", "");
    site.sh("exec prlimit --nproc=1 $EBB -Dr app-1").ok().prints("module: app/1");
    site.sh("exec prlimit --nproc=1 $EBB --fetch app-1").ok();
    site.sh("exec prlimit --nproc=1 $EBB app-1").exits(1).says("ulimit -u");
}

#[test]
fn compilers_and_tests_may_use_huge_pages() {
    let site = Site::new();
    let check = "#!/bin/sh\n! grep 'THP_enabled:.0' /proc/self/status\n";
    site.write("bin/icx", check);
    scripted(&site, "pages", &format!("sh '{}'; icx", site.at("bin/icx")), "");
    site.sh("chmod +x bin/icx; PATH=$PWD/bin:$PATH $EBB pages-1").ok();
}

#[test]
fn a_build_has_its_own_loopback() {
    let site = Site::new();
    scripted(
        &site,
        "net",
        "python3 -c \"import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())\"",
        "",
    );
    user_ebb(&site, &["net-1"]).ok();
}

#[test]
fn a_build_writes_only_to_its_own_folders() {
    for user in [User::Builder, User::Root] {
        let ebb = |site: &Site, args: &[&str]| site.ebb_as(user, args);
        let site = Site::new();
        tool(&site, "old", "");
        ebb(&site, &["tool-1"]).ok();
        site.sh("mkdir -m 777 outside").ok();
        for path in ["outside/file", "prefix/software/tool/1/bin/tool", "prefix/modules/all/file", "prefix/file"] {
            scripted(&site, "rogue", &format!("echo x > '{}'", site.at(path)), "");
            ebb(&site, &["rogue-1"]).exits(21).says("outside its build and install folders");
        }
        assert_serves(&site, "old");

        let private = format!("{}.private", site.tmp().parent().unwrap().display());
        scripted(
            &site,
            "rogue",
            &format!("touch {private} /dev/shm/x /var/tmp/x ~/x $TMPDIR/x '{}'", site.at("outside/file")),
            "",
        );
        ebb(&site, &["rogue-1", &format!("--sandbox-writable={}", site.at("outside"))]).ok();
        assert!(site.has("outside/file") && !std::path::Path::new(&private).exists());
    }
}

#[test]
fn the_builders_own_settings_stay_out() {
    let site = Site::new();
    scripted(&site, "env", "env > \"$I/env\"; cat > \"$I/input\"", "");
    let personal = [
        "SLURM_JOB_ID",
        "PMIX_RANK",
        "PYTHONPATH",
        "R_LIBS",
        "LD_LIBRARY_PATH",
        "CFLAGS",
        "MAKEFLAGS",
        "BASH_ENV",
        "WANTED",
    ];
    let mut command = site.ebb_command(&["env-1", "--pass-env-vars=WANTED"]);
    run(command.envs(personal.map(|name| (name, "personal")))).ok();
    let env = site.read("prefix/software/env/1/env");
    assert_eq!(env.lines().filter(|line| line.contains("personal")).collect::<Vec<_>>(), ["WANTED=personal"]);
    assert!(!env.contains(&site.at("home")) && env.contains("SOURCE_DATE_EPOCH="), "{env}");
    assert_eq!(site.read("prefix/software/env/1/input"), "");
}

#[test]
fn an_installer_may_make_the_install_folder_itself() {
    let site = Site::new();
    site.recipe("own", "0", "easyblock = 'Bundle'\npostinstallcmds = { 'echo earlier >%(installdir)s/file' }");
    site.ebb(&["own-0"]).ok();
    for (number, flag) in ["--swap=auto", "--swap=auto", "--swap=move-aside", "--disable-sandbox"].iter().enumerate() {
        let replace = format!("rm -rf \"$I\"; mkdir \"$I\"; echo {number} $(cat \"$I/../0/file\") >\"$I/file\"");
        scripted(&site, "own", &replace, "");
        site.ebb(&["own-1", "--rebuild", flag]).ok();
        assert_eq!(site.read("prefix/software/own/1/file"), format!("{number} earlier\n"));
    }
    // The old install outlives a build that removes its folder and fails, and nothing can be put beside it.
    scripted(&site, "own", "rm -rf \"$I\"; false", "dontcreateinstalldir = true");
    site.ebb(&["own-1", "--rebuild"]).exits(21).says("a command failed");
    scripted(&site, "own", "touch \"$I/../beside\"", "");
    site.ebb(&["own-1", "--rebuild"]).exits(18).says("own/beside, outside its install");
    scripted(&site, "own", "rm \"$I/../0/file\"", "");
    site.ebb(&["own-1", "--rebuild"]).exits(21).says("Read-only file system");
    assert_eq!(
        site.sh("cd prefix/software/own; ls -A; cat */file").stdout,
        ".1.ebb-previous~\n0\n1\nearlier\n3 earlier\n"
    );
    assert_tidy(&site);
}

#[test]
fn folders_may_have_spaces_and_accents_or_be_links() {
    let site = Site::new();
    tool(&site, "old", "");
    site.sh("mkdir 'mes données'; ln -s 'mes données' prefix").ok();
    site.ebb(&["tool-1", "--buildpath=à faire/b"]).ok();
    site.ebb(&["tool-1", "--rebuild", "--prefix=mes données"]).ok();
    site.sh(&format!(
        "set +e; . {}; set -e; module use \"$PWD/mes données/modules/all\"; module load tool; tool",
        crate::common::LMOD_INIT
    ))
    .ok()
    .prints("old");
}
