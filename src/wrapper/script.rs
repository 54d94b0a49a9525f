//! The file that stands for a compiler. It is no link, since CMake's FindCUDA and others follow those to their end.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use crate::env::is_executable;
use crate::error::{Error, OnPath, Result};
use crate::process::{own_binary, quote};

/// ebb's first argument as a wrapper. The script's path follows, and then the compiler's arguments.
pub const ROLE: &str = "--internal-wrapper";
const PASS_ON: &str = " \"$0\" \"$@\"\n";
/// Linux before 5.1 cuts a script's first line off here.
const LONGEST_LINE: usize = 127;

pub struct Script {
    text: String,
    /// The binary's, since ccache and make take a newer file for another compiler.
    modified: SystemTime,
    must_run: bool,
}

pub fn is_wrapper(content: &[u8]) -> bool {
    content.strip_suffix(PASS_ON.as_bytes()).is_some_and(|rest| rest.ends_with(ROLE.as_bytes()))
}

impl Script {
    pub fn new(must_run: bool) -> Result<Self> {
        let binary = own_binary()?;
        let modified = binary.metadata().and_then(|meta| meta.modified()).ok().filter(|_| is_executable(&binary));
        let modified = modified.ok_or_else(|| {
            Error::new(format!("the compiler wrappers need {}, which is gone", binary.display()))
                .help("leave the ebb binary in place while it runs, and run the same command again")
        })?;
        let binary = binary.to_string_lossy();
        let mut first = format!("#!{binary} {ROLE}\n");
        if first.len() > LONGEST_LINE || binary.contains(char::is_whitespace) {
            first = "#!/bin/sh\n".to_owned();
        }
        // The second line also serves a build that hands the script to a shell.
        let text = format!("{first}exec {} {ROLE}{PASS_ON}", quote(&binary));
        Ok(Self { text, modified, must_run })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut file = match OpenOptions::new().write(true).create_new(true).mode(0o755).open(path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => return Ok(()),
            file => file.on("create", path)?,
        };
        file.write_all(self.text.as_bytes()).and_then(|()| file.set_modified(self.modified)).on("write", path)?;
        // A shell would pass over it, and so over the target's flags.
        if self.must_run && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_err() {
            return Err(Error::new(format!("the file system of {} lets no program run", path.display()))
                .help("give --buildpath a folder that is not mounted noexec"));
        }
        Ok(())
    }
}
