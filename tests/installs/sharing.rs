//! Several builders and several nodes in one tree.

use std::process::{Child, Command};

use crate::common::{EBB, Site, User, wait_until};
use crate::support::*;

/// ebb as on another node, which sees none of this one's processes and has no `flock` in common with it.
fn on_node(site: &Site, args: &[&str]) -> Command {
    let node =
        ["unshare", "--map-current-user", "--keep-caps", "--uts", "sh", "-c", "hostname other; exec \"$@\"", "-"];
    as_user(site, &[&node[..], &[&limited_file_system(site)]].concat(), &[args, &["--disable-sandbox"]].concat())
}

fn backdate_leases(site: &Site) {
    site.sh("touch -d '-400 seconds' prefix/{software,modules}/.ebb/locks/*.lease").ok();
}

/// Starts ebb, and gives it once it has said that it waits.
fn start_waiting(site: &Site, mut command: Command, log: &str) -> Child {
    let file = std::fs::File::create(site.path(log)).unwrap();
    let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
    wait_until("it waits", || site.read(log).contains("waiting for"));
    child
}

#[test]
fn another_node_leaves_a_live_build_alone_whatever_its_clock_says() {
    let site = Site::new();
    tool(&site, "new", &gate(&site));
    scripted(&site, "other", "", "");
    let build = start(&mut site.ebb_command(&["tool-1"]));
    wait_at_gate(&site);
    backdate_leases(&site);
    finish(start(&mut on_node(&site, &["other-1"]))).ok().lacks("settled");
    open_gate(&site);
    finish(build).ok();
    assert_serves(&site, "new");
}

#[test]
fn a_frozen_holder_loses_its_lease_and_publishes_nothing() {
    let site = Site::new();
    tool(&site, "frozen", &gate(&site));
    let frozen = start(&mut site.ebb_command(&["tool-1"]));
    wait_at_gate(&site);
    let worker = descendants(&site, frozen.id())[0];
    site.sh(&format!("kill -STOP {worker}")).ok();
    wait_until("it is stopped", || {
        !site.sh(&format!("grep -L stopped /proc/{worker}/task/*/status || true")).stdout.contains("status")
    });
    backdate_leases(&site);
    tool(&site, "new", "");
    finish(start(&mut on_node(&site, &["tool-1", "--buildpath=elsewhere"]))).ok().says("settled");
    open_gate(&site);
    site.sh(&format!("kill -CONT {worker}")).ok();
    finish(frozen).exits(1).says("lost its lease");
    assert_serves(&site, "new");
    site.ebb(&["--verify"]).ok();
    assert_tidy(&site);
}

#[test]
fn a_rebuild_and_an_uninstall_wait_in_turn_and_leave_no_module_without_its_dependency() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(&site, "base", "", "");
    scripted(&site, "top", "", "dependencies = { { 'tool', '1' }, { 'base', '1' } }");
    site.ebb(&["top-1", "-r"]).ok();
    tool(&site, "new", &gate(&site));
    let slow = start(&mut site.ebb_command(&["tool-1", "--rebuild"]));
    wait_at_gate(&site);
    let mut rebuild = start_waiting(&site, site.ebb_command(&["top-1", "--rebuild"]), "top.log");
    site.ebb(&["--uninstall", "base/1", "top/1"]).ok();
    open_gate(&site);
    finish(slow).ok();
    assert_eq!(rebuild.wait().unwrap().code(), Some(31), "{}", site.read("top.log"));
    site.sh("rm gate").ok();

    scripted(&site, "user", &gate(&site), "dependencies = { { 'tool', '1' } }");
    let build = start(&mut site.ebb_command(&["user-1"]));
    wait_at_gate(&site);
    let mut uninstall = start_waiting(&site, on_node(&site, &["--uninstall", "tool/1"]), "uninstall.log");
    open_gate(&site);
    finish(build).ok();
    assert_eq!(uninstall.wait().unwrap().code(), Some(1), "{}", site.read("uninstall.log"));
    assert_serves(&site, "new");
}

#[test]
fn a_damaged_journal_is_set_aside_and_the_old_install_comes_back() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(&site, "other", "", "");
    site.ebb(&["tool-1"]).ok();
    let moved_aside = "cd prefix; mv software/tool/{1,.1.ebb-old~}; mkdir -p software/tool/1/half
        mv modules/all/tool/{1.lua,.1.lua.ebb-old~}; : > software/.ebb/journals/tool@1.json";
    site.sh(moved_aside).ok();
    site.ebb(&["--verify"]).exits(1).says("tool/1 is moved aside");
    site.ebb(&["other-1"]).ok().says("tool@1.json is damaged").says("set aside");
    assert_serves(&site, "old");
    site.ebb(&["tool-1", "--rebuild"]).ok().lacks("damaged");
}

#[test]
fn an_uninstall_that_was_cut_off_is_finished() {
    let site = Site::new();
    tool(&site, "old", "");
    scripted(&site, "other", "", "");
    site.ebb(&["tool-1"]).ok();
    site.sh("cd prefix; : > software/.ebb/journals/tool@1.uninstall; rm modules/all/tool/1.lua").ok();
    site.ebb(&["other-1"]).ok().says("settled");
    assert!(!site.has("prefix/software/tool"));
    assert_tidy(&site);
}

#[test]
fn uninstalling_needs_no_room_and_few_open_files() {
    let site = Site::new();
    let names: Vec<String> = (0..12).map(|number| format!("p{number}")).collect();
    names.iter().for_each(|name| scripted(&site, name, "", ""));
    let all = |separator: &str| names.iter().map(|name| format!("{name}{separator}1 ")).collect::<String>();
    let script = format!(
        "mkdir prefix; mount -t tmpfs -o size=4m tmpfs prefix; \"$0\" {}; cat /dev/zero > prefix/fill || true
        ulimit -Sn 16; \"$0\" --uninstall {}; test -z \"$(ls prefix/software)\"",
        all("-"),
        all("/")
    );
    finish(start(&mut as_user(&site, &["unshare", "--map-root-user", "--mount", "bash", "-ec", &script], &[]))).ok();
}

#[test]
fn colleagues_share_a_tree_and_their_leftovers_block_nothing() {
    let site = Site::plain();
    site.sh("chgrp apps .; chmod 2775 .").ok();
    let build = |user, options: &str| site.sh_as(user, &format!("umask 002; '{EBB}' tool-1 --rebuild {options}"));
    tool(&site, "failed", "false");
    build(User::Builder, "--umask=002").exits(21);
    tool(&site, "old", "");
    build(User::Colleague, "--read-only-installdir").ok().says("another user's");
    site.sh("stat -c %a prefix/software prefix/software/tool prefix/software/tool/1").ok().prints("2775\n2775\n2555\n");
    tool(&site, "new", "");
    build(User::Builder, "").ok();
    site.ebb(&["--gc"]).ok().says("safe to delete");
    assert_serves(&site, "new");
    site.sh_as(User::Colleague, &format!("umask 002; '{EBB}' --uninstall tool/1")).ok();
    site.ebb(&["--list-installed"]).ok().lacks("tool");
}

#[test]
fn what_was_closed_stays_closed_through_failures_and_rebuilds() {
    let site = Site::new();
    let is_open = || site.sh_as(User::Outsider, "grep -rqs SECRET prefix/software prefix/build").code == 0;
    for closing in ["--group=apps", "--umask=027"] {
        tool(&site, "old", "echo SECRET | tee data > \"$I/data\"; false");
        site.ebb(&["tool-1", closing]).exits(21);
        assert!(!is_open());
        for (word, args) in
            [("old", &["tool-1", closing][..]), ("new", &["--rebuild-stale"]), ("new", &["tool-1", "-f"])]
        {
            tool(&site, word, "echo SECRET > \"$I/data\"");
            site.ebb(args).ok();
            assert!(!is_open(), "after {args:?}");
        }
        site.ebb(&["tool-1", "--rebuild", "--group=", "--umask=022"]).ok();
        site.sh("stat -c %a prefix/software/tool/1/data").ok().prints("644");
        site.ebb(&["tool-1", "--rebuild"]).ok();
        site.ebb(&["tool-1", "--rebuild", closing]).ok();
        assert!(!is_open(), "an earlier install or the history is open");
        site.ebb(&["--uninstall", "tool/1"]).ok();
    }
}

#[test]
fn an_install_stays_closed_when_only_its_folder_or_only_its_record_tells() {
    let site = Site::plain();
    let access = || site.sh("stat -c '%a %G' prefix/software/tool/1").ok().stdout;
    tool(&site, "old", "");
    site.ebb(&["tool-1"]).ok();
    site.ebb(&["tool-1", "--group=users"]).ok().prints("it is not closed to the group users");
    site.sh("cd prefix/software/tool/1; chgrp -R apps .; chmod -R o= .").ok();
    site.ebb(&["tool-1", "--rebuild", "--umask=022"]).ok();
    assert_eq!(access(), "750 apps\n");
    site.ebb(&["tool-1", "--rebuild", "--umask=077"]).ok();
    site.sh("rm -r prefix/software/tool").ok();
    site.ebb(&["--rebuild-stale"]).ok();
    assert_eq!(access(), "700 apps\n");
}
