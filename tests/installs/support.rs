use std::process::{Child, Command, Stdio};

use crate::common::{EBB, Run, Site, wait_until};

/// Writes a recipe whose whole build is this shell text, run where `$I` is the install folder.
pub fn scripted(site: &Site, name: &str, script: &str, more: &str) {
    let install = format!("postinstallcmds = {{ [=====[set -e; I='%(installdir)s'\n{script}]=====] }}");
    site.recipe(name, "1", &format!("easyblock = \"Bundle\"\n{install}\n{more}"));
}

/// A recipe for `tool/1`, whose program prints `word`. `then` runs after that is installed.
pub fn tool(site: &Site, word: &str, then: &str) {
    let script = format!(
        "mkdir \"$I/bin\"; printf '#!/bin/sh\\necho {word}\\n' > \"$I/bin/tool\"; chmod +x \"$I/bin/tool\"\n{then}"
    );
    scripted(
        site,
        "tool",
        &script,
        &format!("modextravars = {{ WORD = \"{word}\" }}\nsanity_check_commands = {{ \"tool | grep -x {word}\" }}"),
    );
}

/// Both the module and the program of `tool/1` are those of the build that says `word`.
#[track_caller]
pub fn assert_serves(site: &Site, word: &str) {
    site.with_modules("prefix", "module load tool/1; echo $WORD $(tool)").ok().prints(&format!("{word} {word}\n"));
}

#[track_caller]
pub fn assert_tidy(site: &Site) {
    let left = site
        .sh("find prefix/software prefix/modules -name '*~' -not -name '*-previous~' -o -path '*/journals/*'")
        .ok()
        .stdout;
    assert_eq!(left, "", "a transaction left something behind");
}

/// Shell text that says that the build got here, and waits for `open_gate`.
pub fn gate(site: &Site) -> String {
    format!("touch \"$TMPDIR/waiting\"; until [ -e '{}' ]; do sleep 0.02; done", site.at("gate"))
}

pub fn wait_at_gate(site: &Site) {
    wait_until("the build reaches its gate", || site.sh("ls prefix/build/.*/waiting").code == 0);
}

pub fn open_gate(site: &Site) {
    site.write("gate", "");
}

/// The binary, run through the command `before`.
pub fn as_user(site: &Site, before: &[&str], args: &[&str]) -> Command {
    let mut command = site.command("env");
    command.args(before).arg(EBB).args(args);
    command
}

pub fn user_ebb(site: &Site, args: &[&str]) -> Run {
    site.ebb(args)
}

/// Runs what follows where the kernel refuses every new mount namespace.
pub const WITHOUT_NAMESPACES: &[&str] =
    &["unshare", "--map-root-user", "sh", "-c", "echo 0 > /proc/sys/user/max_mnt_namespaces && exec \"$@\"", "-"];

/// Makes a program that runs what follows as on a network file system: with no `flock` and no atomic exchange.
pub fn limited_file_system(site: &Site) -> String {
    site.write("limited.c", include_str!("limited_file_system.c"));
    site.sh("cc -o limited limited.c").ok();
    site.at("limited")
}

pub fn start(command: &mut Command) -> Child {
    std::os::unix::process::CommandExt::process_group(command, 0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

pub fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

/// The ids of the processes below `root`.
pub fn descendants(site: &Site, root: u32) -> Vec<u32> {
    let children = site.sh(&format!("pgrep -P {root} || true")).stdout;
    let children = children.lines().map(|line| line.parse().unwrap());
    children.flat_map(|child| [vec![child], descendants(site, child)].concat()).collect()
}

pub fn is_running(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
