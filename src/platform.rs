//! What an install takes from the machine that built it.

use std::sync::OnceLock;

use etc_os_release::OsRelease;
use serde::{Deserialize, Serialize};

use crate::env::Env;
use crate::process::Cmd;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Platform {
    /// Such as `debian 12`.
    pub os: String,
    /// Such as `glibc 2.36`.
    pub libc: String,
    /// The first line of `gcc --version`.
    pub compiler: String,
}

static HERE: OnceLock<Platform> = OnceLock::new();

impl Platform {
    /// This machine's, in the environment that the user started ebb in.
    pub fn here() -> &'static Self {
        HERE.get_or_init(Self::detect)
    }

    /// For a process whose parent has found out already.
    pub fn set_as_here(self) {
        let _ = HERE.set(self);
    }

    fn detect() -> Self {
        let mut env = Env::current();
        env.set("LC_ALL", "C");
        let first_line = |commands: &[[&str; 2]]| {
            let answer = commands.iter().find_map(|command| Cmd::args(*command, &env).text().ok());
            answer.and_then(|text| Some(text.lines().next()?.trim().to_owned())).unwrap_or_else(|| "none".into())
        };
        let release = OsRelease::open().ok();
        let version = release.as_ref().and_then(OsRelease::version_id).unwrap_or("rolling");
        Self {
            os: format!("{} {version}", release.as_ref().map_or("linux", OsRelease::id)),
            libc: first_line(&[["/usr/bin/getconf", "GNU_LIBC_VERSION"], ["ldd", "--version"]]),
            compiler: first_line(&[["gcc", "--version"], ["cc", "--version"]]),
        }
    }

    /// By the names that they have in a cache's keys.
    pub fn inputs(&self) -> [(String, String); 3] {
        [("operating system", &self.os), ("libc", &self.libc), ("system compiler", &self.compiler)]
            .map(|(name, value)| (name.to_owned(), value.clone()))
    }
}

/// Who runs this process, and on which machine.
pub fn user_and_host() -> (String, String) {
    let user = std::env::var("USER").or_else(|_| std::env::var("LOGNAME"));
    let user = user.unwrap_or_else(|_| format!("user {}", rustix::process::getuid().as_raw()));
    (user, rustix::system::uname().nodename().to_string_lossy().into_owned())
}
