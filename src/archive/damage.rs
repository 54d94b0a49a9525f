//! The error for an archive that is broken, rather than beyond a limit or of a kind that we lack.

use crate::error::{Error, Exit};

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    // Parsers quote the bytes that they stumbled over.
    let cause: String = cause.to_string().chars().filter(|c| !c.is_control()).take(200).collect();
    Error::new(format!("it is not an archive, or damaged, or cut short ({cause})"))
        .help("--force-download fetches it again")
        .exit(Exit::Extract)
}

/// For an error of `check`, whose other errors have no exit code of their own.
pub fn is_damage(error: &Error) -> bool {
    error.exit == Exit::Extract
}
