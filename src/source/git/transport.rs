//! Gives libgit2 our HTTP and ssh transports. Its own would need OpenSSL and libssh2.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::time::Duration;

use git2::transport::Transport;

use super::failure::unreachable;
use super::settings::Settings;
use super::{smart_http, ssh};
use crate::source::watch::Watch;

thread_local! {
    /// libgit2 makes a transport through a global function, on the thread that fetches.
    static CURRENT: RefCell<Option<(Settings, Watch)>> = const { RefCell::new(None) };
}

/// Must come before any other use of libgit2's repositories.
pub fn install(timeout: Duration) -> Result<(), git2::Error> {
    static INSTALLED: OnceLock<Result<(), String>> = OnceLock::new();
    let current = || CURRENT.with_borrow(Clone::clone).ok_or_else(|| unreachable("no fetch is under way"));
    let milliseconds = timeout.as_millis().try_into().unwrap_or(i32::MAX);
    // SAFETY: these calls must not race with each other or with a fetch. Every fetch first waits for this block.
    let register = || unsafe {
        for scheme in ["http", "https"] {
            git2::transport::register(scheme, move |remote| {
                let (settings, watch) = current()?;
                Transport::smart(remote, true, smart_http::Server::new(settings, watch))
            })?;
        }
        for scheme in ["ssh", "git+ssh", "ssh+git"] {
            git2::transport::register(scheme, move |remote| {
                let (settings, watch) = current()?;
                Transport::smart(remote, false, ssh::Server { settings, watch })
            })?;
        }
        git2::opts::set_server_connect_timeout_in_milliseconds(milliseconds)?;
        git2::opts::set_server_timeout_in_milliseconds(milliseconds)?;
        // A site's mirror belongs to another user. That is a danger to git, which runs what a repository's settings
        // name; we read only objects and references.
        git2::opts::set_verify_owner_validation(false)
    };
    INSTALLED.get_or_init(|| register().map_err(|cause| cause.message().to_owned())).clone().map_err(unreachable)
}

pub fn with<T>(settings: &Settings, watch: &Watch, fetch: impl FnOnce() -> T) -> T {
    CURRENT.set(Some((settings.clone(), watch.clone())));
    let outcome = fetch();
    CURRENT.set(None);
    outcome
}
