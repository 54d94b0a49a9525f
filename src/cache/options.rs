//! The site's settings for the binary cache.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::keys::Keys;
use super::scratch::Scratch;
use super::shared::Cache;
use super::store::{Server, Store};
use crate::error::{Error, Result};
use crate::event::{Cancel, Reporter};
use crate::platform::Platform;
use crate::source::{Watch, http};

/// A batch job gets these in its order, since `place` may hold a password.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheOptions {
    /// An absolute path or a URL.
    pub place: Option<String>,
    pub push: bool,
    pub signing_key: Option<PathBuf>,
    pub trusted_keys: Vec<PathBuf>,
    /// Those that the run's options allow.
    pub shortcuts: BTreeSet<String>,
    pub offline: bool,
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// Where archives are kept on their way in and out.
    pub scratch: PathBuf,
}

impl CacheOptions {
    pub fn open(&self, cancel: &Cancel, reporter: &dyn Reporter) -> Result<Option<Cache>> {
        let Some(place) = &self.place else {
            return if self.push { Err(Error::bad_option("--push needs --binary-cache=DIR_OR_URL")) } else { Ok(None) };
        };
        if self.push && self.signing_key.is_none() {
            return Err(Error::bad_option("--push needs --signing-key: an unsigned entry is never installed")
                .help("make a pair with --generate-key=PATH, then pass --signing-key=PATH.key"));
        }
        let keys = Keys::read(self.signing_key.as_deref(), &self.trusted_keys)?;
        let store = store(place, Watch::new(self.timeout, cancel))?;
        match &store {
            Store::Http(_) if self.offline && self.push => {
                return Err(Error::bad_option(format!("--push to {store} needs the network, which --offline forbids"))
                    .help("push in a run of its own, without --offline"));
            }
            Store::Http(_) if self.offline => {
                reporter.warn(format!("--offline: going on without the binary cache {store}"));
                return Ok(None);
            }
            Store::Folder(folder) if !self.push && !folder.is_dir() => {
                reporter.warn(format!("the binary cache {store} is not a folder"));
            }
            _ => {}
        }
        Ok(Some(Cache {
            store,
            keys,
            platform: Platform::here().clone(),
            shortcuts: self.shortcuts.clone(),
            pushes: self.push,
            scratch: Scratch::new(self.scratch.clone()),
            cancel: cancel.clone(),
            down: Default::default(),
            seen: Default::default(),
        }))
    }
}

fn store(place: &str, watch: Watch) -> Result<Store> {
    if !place.contains("://") {
        return Ok(Store::Folder(place.into()));
    }
    // The text is not repeated, since it may hold a password.
    let bad = |why: String| {
        Error::bad_option(format!("--binary-cache: {why}")).help("give a folder, or an http or https URL")
    };
    let url = Url::parse(place).map_err(|cause| bad(cause.to_string()))?;
    match url.scheme() {
        // A signature vouches for what comes, wherever a redirect leads.
        "http" | "https" => {
            Ok(Store::Http(Server { base: url, client: http::client(watch.socket_timeout(), true)?, watch }))
        }
        "file" => url.to_file_path().map(Store::Folder).map_err(|()| bad("a file URL starts with file:///".into())),
        scheme => Err(bad(format!("{scheme}:// is not supported"))),
    }
}
