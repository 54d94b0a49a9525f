//! How our transports tell a fetch what went wrong. Only an error's class, code and message pass through libgit2.

use git2::{Error, ErrorClass, ErrorCode};

/// The server cannot be talked to, so that asking it in another way is useless.
pub fn unreachable(message: impl ToString) -> Error {
    Error::new(ErrorCode::GenericError, ErrorClass::Http, message.to_string().replace('\0', ""))
}

pub fn is_unreachable(cause: &Error) -> bool {
    cause.class() == ErrorClass::Http || cause.code() == ErrorCode::Timeout
}

/// The server offers plain files, which only git itself can fetch.
pub fn dumb_server() -> Error {
    Error::new(ErrorCode::GenericError, ErrorClass::Callback, "the server does not speak git's smart protocol")
}

pub fn is_dumb_server(cause: &Error) -> bool {
    cause.class() == ErrorClass::Callback
}
