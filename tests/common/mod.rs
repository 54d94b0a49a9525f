//! A scratch site for running the real binary in.
#![allow(dead_code, reason = "each test binary uses its own part")]
#![allow(clippy::disallowed_methods, reason = "tests start programs directly")]

mod users;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;
pub use users::User;
use users::is_root;

pub const EBB: &str = env!("CARGO_BIN_EXE_ebb");
pub const PATH: &str = "/usr/bin:/bin:/usr/sbin";
pub const LMOD_INIT: &str = "/usr/share/lmod/lmod/init/bash";

/// Makes paths longer than a socket's may be, once a build has added its own folders.
const LONG_NAME: &str = "a-shared-file-system-with-a-long-name-of-its-own";
/// It leaves the usual modes, and names a group that no test user is in.
const DEFAULT_ACL: &str = "user::rwx,group::rwx,group:staff:r-x,mask::r-x,other::r-x";

/// A folder that is the working folder of its commands and holds `prefix/`, `home/` and `recipes/`.
pub struct Site {
    root: PathBuf,
    /// The path by which `prefix/` is reached in place of `root`.
    storage: PathBuf,
    tmp: PathBuf,
    _scratch: TempDir,
}

impl Site {
    /// As at a computing centre: commands run as an ordinary user with `TMPDIR` set. The prefix is long and lies behind
    /// a symbolic link, in a folder that is set-gid for a secondary group and has a default ACL.
    pub fn new() -> Self {
        let scratch = scratch();
        let (root, storage) = (scratch.path().join("site"), scratch.path().join(LONG_NAME));
        std::os::unix::fs::symlink("site", &storage).unwrap();
        let site = Self::lay_out(scratch, root, storage);
        if is_root() {
            chown(&site.root, None, Some(users::APPS)).unwrap();
        }
        site.sh(&format!("chmod g+s . && setfacl --default --set {DEFAULT_ACL} .")).ok();
        site
    }

    /// An ordinary user's own folder, for tests of the umask and of groups: it passes on neither a group nor an ACL.
    pub fn plain() -> Self {
        let scratch = scratch();
        let root = scratch.path().join("site");
        Self::lay_out(scratch, root.clone(), root)
    }

    /// An empty file system at `path`, which only this thread and its commands see. It needs root.
    pub fn mounted_at(path: &str) -> Self {
        use rustix::mount::{MountFlags, MountPropagationFlags as Propagation, mount, mount_change};
        // SAFETY: only unsharing the file table can break other code's assumptions.
        let unshared = unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWNS) };
        unshared.expect("this test needs root; run it through tests/run");
        mount_change("/", Propagation::PRIVATE | Propagation::REC).unwrap();
        mount("tmpfs", path, "tmpfs", MountFlags::empty(), c"mode=755").unwrap();
        Self::lay_out(scratch(), path.into(), path.into())
    }

    fn lay_out(scratch: TempDir, root: PathBuf, storage: PathBuf) -> Self {
        let site = Self { root, storage, tmp: scratch.path().join("tmp"), _scratch: scratch };
        for folder in [&site.path("home"), &site.path("recipes"), &site.tmp] {
            site.make_folders(folder);
        }
        site.hand_over(&site.root);
        fs::set_permissions(&site.tmp, fs::Permissions::from_mode(0o1777)).unwrap();
        site
    }

    fn make_folders(&self, folder: &Path) {
        if !folder.is_dir() {
            self.make_folders(folder.parent().unwrap());
            fs::create_dir_all(folder).unwrap();
            self.hand_over(folder);
        }
    }

    /// Gives what root has just made the owner and group that it would have if the builder had made it.
    fn hand_over(&self, path: &Path) {
        if is_root() {
            let group = (path.metadata().unwrap().gid() == 0).then_some(User::Builder.id());
            chown(path, Some(User::Builder.id()), group).unwrap();
        }
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        let relative = relative.as_ref();
        if relative.starts_with("prefix") { &self.storage } else { &self.root }.join(relative)
    }

    /// The commands' `TMPDIR`.
    pub fn tmp(&self) -> &Path {
        &self.tmp
    }

    /// The same as text, for use in recipes and flags.
    pub fn at(&self, relative: &str) -> String {
        self.path(relative).display().to_string()
    }

    /// Writes a file, executable if it starts with `#!`.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        self.make_folders(path.parent().unwrap());
        fs::write(&path, &content).unwrap();
        self.hand_over(&path);
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        path
    }

    pub fn read(&self, relative: &str) -> String {
        let bytes = fs::read(self.path(relative)).unwrap_or_else(|cause| panic!("{relative}: {cause}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn has(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    /// Writes `recipes/NAME-VERSION.lua` for the SYSTEM toolchain; `body` comes last and may override anything.
    pub fn recipe(&self, name: &str, version: &str, body: &str) -> PathBuf {
        let head = format!("name = {name:?}\nversion = {version:?}\nhomepage = \"https://example.org\"");
        let text = format!("{head}\ndescription = \"A test\"\ntoolchain = SYSTEM\n{body}\n");
        self.write(&format!("recipes/{name}-{version}.lua"), text)
    }

    /// Makes `recipes/TOP.tar.gz`, whose top folder holds these files.
    pub fn tarball(&self, top: &str, files: &[(&str, &str)]) -> PathBuf {
        let _ = fs::remove_dir_all(self.path(format!("unpacked/{top}")));
        for (name, content) in files {
            self.write(&format!("unpacked/{top}/{name}"), content);
        }
        self.sh(&format!("tar -C unpacked -czf 'recipes/{top}.tar.gz' '{top}'")).ok();
        self.path(format!("recipes/{top}.tar.gz"))
    }

    /// Any program, with nothing of the tester's environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        self.command_as(User::Builder, program)
    }

    pub fn command_as(&self, user: User, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        user.switch(&mut command);
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear().env("TMPDIR", &self.tmp);
        command.env("PATH", PATH).env("HOME", self.path("home")).env("LANG", "C.UTF-8");
        command.env("XDG_CONFIG_DIRS", self.path("xdg"));
        command.env("EBB_PREFIX", self.path("prefix")).env("EBB_ROBOT_PATHS", self.path("recipes"));
        command
    }

    pub fn ebb_command(&self, args: &[&str]) -> Command {
        // `--long aarch64` names a script that starts another CPU family's binary.
        let mut command = self.command(std::env::var("TEST_PROGRAM").unwrap_or(EBB.to_owned()));
        command.args(args);
        command
    }

    pub fn ebb(&self, args: &[&str]) -> Run {
        run(&mut self.ebb_command(args))
    }

    pub fn ebb_as(&self, user: User, args: &[&str]) -> Run {
        run(self.command_as(user, EBB).args(args))
    }

    /// Runs shell text, which stops at the first failure. `$EBB` is the binary.
    pub fn sh(&self, script: &str) -> Run {
        self.sh_as(User::Builder, script)
    }

    pub fn sh_as(&self, user: User, script: &str) -> Run {
        run(self.command_as(user, "bash").env("EBB", EBB).args(["-ec", script]))
    }

    /// Runs shell text with real Lmod on the modules of `tree`: `prefix`, or such as `prefix/haswell`.
    pub fn with_modules(&self, tree: &str, script: &str) -> Run {
        self.sh(&format!("export MODULEPATH='{}/modules/all'\nset +e; . {LMOD_INIT}; set -e\n{script}", self.at(tree)))
    }
}

fn scratch() -> TempDir {
    let scratch = tempfile::Builder::new().prefix("ebb-test-").tempdir().unwrap();
    fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o755)).unwrap();
    scratch
}

pub fn run(command: &mut Command) -> Run {
    Run::from(command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}")))
}

/// Waits for something that another process does.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Run {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit code{self}");
        self
    }

    /// Standard output holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "standard output lacks {text:?}{self}");
        self
    }

    /// Standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "standard error lacks {text:?}{self}");
        self
    }

    /// Neither output holds `text`.
    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "the output has {text:?}{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("not JSON: {cause}{self}"))
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n--- standard output\n{}--- standard error\n{}", self.stdout, self.stderr)
    }
}
