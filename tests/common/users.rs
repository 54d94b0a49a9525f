//! Who runs a test's commands. `with_test_users` in tests/lib.sh gives these numbers their names.

use std::io::Error;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The group `apps`, which owns a site's folders. It is nobody's primary group.
pub const APPS: u32 = 5000;
const USERS: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    /// The default: `builder`, a member of `apps` and `users`.
    Builder,
    /// `colleague`, in the same groups.
    Colleague,
    /// `outsider`, a member of `users` alone.
    Outsider,
    Root,
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl User {
    /// Also the number of the user's primary group.
    pub fn id(self) -> u32 {
        match self {
            Self::Builder => 5001,
            Self::Colleague => 5002,
            Self::Outsider => 5003,
            Self::Root => 0,
        }
    }

    fn groups(self) -> &'static [u32] {
        match self {
            Self::Builder | Self::Colleague => &[APPS, USERS],
            Self::Outsider => &[USERS],
            Self::Root => &[],
        }
    }

    /// Makes `command` run as this user. Whoever runs the tests without root stands in for the builder.
    pub fn switch(self, command: &mut Command) {
        if !is_root() {
            return assert_eq!(self, Self::Builder, "this test needs root; run it through tests/run");
        }
        let (id, groups) = (self.id(), self.groups());
        // SAFETY: the closure only makes system calls, with pointers to live values.
        unsafe {
            command.pre_exec(move || {
                // Only its owner can open a pipe again as /dev/stdout.
                for descriptor in 0..3 {
                    let mut stat: libc::stat = std::mem::zeroed();
                    if libc::fstat(descriptor, &mut stat) == 0 && stat.st_mode & libc::S_IFMT == libc::S_IFIFO {
                        libc::fchown(descriptor, id, id);
                    }
                }
                let failed = libc::setgroups(groups.len(), groups.as_ptr()) | libc::setgid(id) | libc::setuid(id);
                if failed == 0 { Ok(()) } else { Err(Error::last_os_error()) }
            })
        };
    }

    /// The same as the start of a command line, for a command that begins as root.
    pub fn setpriv(self) -> String {
        format!("setpriv --reuid={0} --regid={0} --init-groups", self.id())
    }
}
