//! A working install is never lost. Everything here runs as an ordinary user.

use crate::common::{Site, run, wait_until};
use crate::support::*;

const MODES: [&str; 2] = ["--swap=auto", "--swap=move-aside"];

fn with_old_install() -> Site {
    let site = Site::new();
    tool(&site, "old", "");
    user_ebb(&site, &["tool-1"]).ok().lacks("without a sandbox");
    site
}

#[test]
fn the_old_install_serves_until_the_new_one_is_checked() {
    let site = with_old_install();
    tool(&site, "new", &gate(&site));
    let rebuild = start(&mut as_user(&site, &[], &["tool-1", "--rebuild"]));
    wait_at_gate(&site);
    assert_serves(&site, "old");
    open_gate(&site);
    finish(rebuild).ok();
    assert_serves(&site, "new");
    assert_tidy(&site);
}

#[test]
fn a_failed_rebuild_leaves_the_old_install() {
    let site = with_old_install();
    for (before, mode) in [(&[][..], MODES[0]), (&[], MODES[1]), (WITHOUT_NAMESPACES, MODES[0])] {
        for (failure, code) in [("false", 21), ("rm \"$I/bin/tool\"", 45)] {
            tool(&site, "new", failure);
            run(&mut as_user(&site, before, &["tool-1", "--rebuild", mode])).exits(code);
            assert_serves(&site, "old");
            assert_tidy(&site);
        }
    }
    user_ebb(&site, &["--verify"]).ok();
}

#[test]
fn a_failed_first_install_leaves_nothing() {
    let site = Site::new();
    tool(&site, "new", "false");
    for mode in MODES {
        user_ebb(&site, &["tool-1", mode]).exits(21);
        assert!(!site.has("prefix/software/tool") && !site.has("prefix/modules/all/tool"));
    }
}

#[test]
fn without_namespaces_the_rebuild_says_so_and_works() {
    let site = with_old_install();
    tool(&site, "new", "");
    run(&mut as_user(&site, WITHOUT_NAMESPACES, &["tool-1", "--rebuild"]))
        .ok()
        .says("without a sandbox")
        .says("moved aside");
    assert_serves(&site, "new");
    assert_tidy(&site);
}

#[test]
fn a_signal_to_ebb_ends_every_child_and_restores_the_old_install() {
    let site = with_old_install();
    for (signal, mode, options) in
        [("KILL", MODES[0], "--sandbox"), ("KILL", MODES[1], "--disable-sandbox"), ("INT", MODES[1], "--sandbox")]
    {
        tool(&site, "new", &format!("setsid sleep 1000 & {}", gate(&site)));
        let rebuild = start(&mut as_user(&site, &[], &["tool-1", "--rebuild", mode, options]));
        wait_at_gate(&site);
        let children = descendants(&site, rebuild.id());
        site.sh(&format!("kill -{signal} -- -{}", rebuild.id())).ok();
        if signal == "INT" {
            finish(rebuild).exits(130).says("interrupted")
        } else {
            finish(rebuild).exits(-1)
        };
        wait_until("every child has ended", || !children.iter().copied().any(is_running));
        assert_serves(&site, "old");
        assert_tidy(&site);
        site.sh("rm prefix/build/.*/waiting").ok();
    }
}

#[test]
fn after_a_crash_of_every_process_the_next_run_restores_the_old_install() {
    let site = with_old_install();
    for mode in MODES {
        tool(&site, "new", &gate(&site));
        let rebuild = start(&mut as_user(&site, &[], &["tool-1", "--rebuild", mode]));
        wait_at_gate(&site);
        let all = [vec![rebuild.id()], descendants(&site, rebuild.id())].concat();
        let ids = all.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
        site.sh(&format!("kill -STOP {ids} || true; kill -KILL {ids} || true")).ok();
        finish(rebuild);
        wait_until("every process has ended", || !all.iter().copied().any(is_running));
        user_ebb(&site, &["tool-1"]).ok().says("settled the interrupted install of tool/1");
        assert_serves(&site, "old");
        assert_tidy(&site);
        site.sh("rm prefix/build/.*/waiting").ok();
    }
}

#[test]
fn a_daemon_does_not_outlive_a_good_build() {
    let site = Site::new();
    tool(&site, "new", &format!("setsid sleep 1000 & {}", gate(&site)));
    let build = start(&mut as_user(&site, &[], &["tool-1", "--disable-sandbox"]));
    wait_at_gate(&site);
    let children = descendants(&site, build.id());
    open_gate(&site);
    finish(build).ok();
    assert!(!children.into_iter().any(is_running));
}

#[test]
fn a_full_disk_is_explained_and_costs_nothing() {
    let site = Site::new();
    tool(&site, "new", "head -c 20M /dev/zero > \"$I/large\"");
    site.sh("mv recipes/tool-1.lua large.lua; mkdir prefix").ok();
    tool(&site, "old", "");
    let script = "mount -t tmpfs -o size=4m tmpfs prefix; \"$0\" tool-1
        for mode in auto move-aside; do
            code=0; \"$0\" large.lua --rebuild --swap=$mode || code=$?; test $code = 21
            prefix/software/tool/1/bin/tool; grep -q old prefix/modules/all/tool/1.lua
        done
        \"$0\" tool-1 --rebuild";
    let small_disk = ["unshare", "--map-root-user", "--mount", "bash", "-ec", script];
    let result = run(&mut as_user(&site, &small_disk, &[])).ok().says("is full");
    assert_eq!(result.stdout.matches("\nold\n").count(), 2, "{result}");
}

#[test]
fn the_second_run_waits_says_for_whom_and_reuses_the_result() {
    for has_flock in [true, false] {
        let site = Site::new();
        let limited = limited_file_system(&site);
        let before = if has_flock { vec![] } else { vec![limited.as_str()] };
        tool(&site, "one", &format!("date +%s%N > \"$I/stamp\"; {}", gate(&site)));
        let first = start(&mut as_user(&site, &before, &["tool-1"]));
        wait_at_gate(&site);
        let log = std::fs::File::create(site.path("second.log")).unwrap();
        let mut second =
            as_user(&site, &before, &["tool-1"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        wait_until("the second run waits", || site.read("second.log").contains(&format!("(pid {})", first.id())));
        open_gate(&site);
        finish(first).ok();
        assert!(second.wait().unwrap().success());
        assert!(!site.read("second.log").contains("postproc"), "{}", site.read("second.log"));
        assert_serves(&site, "one");
    }
}

#[test]
fn a_file_system_without_flock_or_exchange_takes_rebuilds_and_dead_holders() {
    let site = with_old_install();
    let limited = limited_file_system(&site);
    tool(&site, "new", &gate(&site));
    let crashed = start(&mut as_user(&site, &[&limited], &["tool-1", "--rebuild"]));
    wait_at_gate(&site);
    let worker = descendants(&site, crashed.id())[0];
    site.sh(&format!("kill -STOP {0} {worker}; kill -KILL {0} {worker}", crashed.id())).ok();
    finish(crashed);
    site.sh("ls prefix/software/.ebb/locks/tool@1.*.lease").ok();
    open_gate(&site);
    run(&mut as_user(&site, &[&limited], &["tool-1", "--rebuild"])).ok();
    assert_serves(&site, "new");
    assert_tidy(&site);
}

#[test]
fn queries_need_no_write_access() {
    let site = with_old_install();
    site.sh("chmod -R a-w prefix").ok();
    for query in [
        &["tool-1", "-Dr"][..],
        &["--list-installed"],
        &["--verify"],
        &["tool-1", "-x"],
        &["tool-1", "--sanity-check-only"],
        &["tool-1"],
    ] {
        user_ebb(&site, query).ok().prints("tool/1");
    }
    site.sh("chmod -R u+w prefix").ok();
}

#[test]
fn installs_are_readable_by_all_whatever_the_umask() {
    let site = Site::new();
    tool(&site, "old", "mkdir -m 700 \"$I/share\"; (umask 077; echo x > \"$I/share/data\")");
    run(&mut as_user(&site, &["sh", "-c", "umask 077; exec \"$@\"", "-"], &["tool-1", "--arch=x86_64"])).ok();
    let closed =
        site.sh("find prefix ! -type l \\( ! -perm -o=r -o -type d ! -perm -o=x -o -perm /go=w \\)").ok().stdout;
    assert_eq!(closed, "");
}

#[test]
fn a_read_only_install_of_a_group_can_be_rebuilt_and_removed() {
    let site = Site::new();
    let group = if rustix::process::geteuid().is_root() {
        "users".to_owned()
    } else {
        site.sh("id -gn").stdout.trim().to_owned()
    };
    let option = format!("--group={group}");
    for (word, mode) in [("old", MODES[0]), ("new", MODES[0]), ("newer", MODES[1])] {
        tool(&site, word, "");
        user_ebb(&site, &["tool-1", "--rebuild", "--read-only-installdir", &option, mode]).ok();
        site.sh("cd prefix/software/tool/1; stat -c '%a %G' . bin/tool easybuild/ebb-receipt.json")
            .prints(&format!("550 {group}\n550 {group}\n440 {group}\n"));
        assert_serves(&site, word);
    }
    user_ebb(&site, &["tool-1", "--module-only"]).ok();
    user_ebb(&site, &["--uninstall", "tool/1"]).ok();
    assert!(!site.has("prefix/software/tool"));
    user_ebb(&site, &["tool-1", "--group=no-such-group"]).exits(2).says("no group no-such-group");
}

#[test]
fn umask_decides_the_modes() {
    let site = Site::new();
    tool(&site, "old", "");
    for (umask, modes) in [("--umask=027", "750\n750\n640\n"), ("--umask=002", "755\n755\n664\n")] {
        user_ebb(&site, &["tool-1", "--rebuild", umask]).ok();
        site.sh("cd prefix; stat -c %a software/tool/1 software/tool/1/bin/tool modules/all/tool/1.lua").prints(modes);
    }
}
