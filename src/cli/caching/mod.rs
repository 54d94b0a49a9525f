//! The binary cache, and the check that a build gives the same files twice.

mod reproducible;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use rayon::prelude::*;
use url::Url;

use super::{Action, Session, planning};
use crate::cache::{self, Cache, Keys, Lookup, Store};
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::plan::{Node, Plan};
use crate::platform::Platform;
use crate::{source, ui};

/// How long a cache server may stay silent in the middle of an archive.
const STALL: Duration = Duration::from_secs(30);

#[derive(Debug, clap::Args)]
pub struct CachingArgs {
    /// Install from this folder or HTTP server where it has a trusted entry, and build the rest
    #[arg(long, value_name = "DIR_OR_URL")]
    binary_cache: Option<String>,

    /// Put the recipes' installs into the binary cache, signed; with no recipe, the whole tree's
    #[arg(long)]
    push: bool,

    /// The secret key that signs what is pushed
    #[arg(long, value_name = "FILE")]
    signing_key: Option<PathBuf>,

    /// Accept entries that this public key signed; repeatable
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    trusted_key: Vec<PathBuf>,

    /// Write a new pair of keys, PATH.key and PATH.pub
    #[arg(long, value_name = "PATH")]
    generate_key: Option<PathBuf>,

    /// Install the named recipes if need be, build them a second time, and name the files that differ
    #[arg(long, conflicts_with_all = ["goal", "stop", "skip"])]
    check_reproducible: bool,
}

pub fn run(session: &Session) -> Action {
    let args = &session.args.caching;
    let done = match &args.generate_key {
        Some(path) => generate_key(session, path),
        None if args.check_reproducible => return Some(reproducible::run(session)),
        None if args.push && !planning::names_recipes(session) && !is_batch_job(session) => push_trees(session),
        None => return None,
    };
    Some(done.map(|()| ExitCode::SUCCESS))
}

fn is_batch_job(session: &Session) -> bool {
    session.settings.origins.contains_key("job-run")
}

fn generate_key(session: &Session, path: &Path) -> Result<()> {
    let [secret, public] = cache::generate_key(&session.absolute(path)?)?;
    if session.args.json {
        ui::print(serde_json::json!({ "signing_key": secret, "trusted_key": public }));
    } else {
        ui::print(format_args!("keep secret, for pushing:  --signing-key={}", secret.display()));
        ui::print(format_args!("hand out, for installing:  --trusted-key={}", public.display()));
    }
    Ok(())
}

fn push_trees(session: &Session) -> Result<()> {
    let Some(cache) = cache(session)? else { return Ok(()) };
    let trees = session.trees_present()?;
    let installs: Vec<_> =
        trees.iter().flat_map(|(_, tree)| tree.receipts().into_iter().map(move |one| (tree, one))).collect();
    if installs.is_empty() {
        ui::Plain.warn(format!("nothing to push: ebb has installed nothing in {}", session.installpath.display()));
    }
    installs.into_par_iter().for_each(|(tree, receipt)| match receipt {
        Ok(receipt) => cache.offer(tree, &receipt.module, false, &ui::Plain),
        Err(error) => ui::Plain.warn(error.to_string()),
    });
    Ok(())
}

/// The same settings, for the command line of a batch job.
pub fn as_flags(session: &Session) -> Result<Vec<String>> {
    let args = &session.args.caching;
    let Some(place) = &args.binary_cache else { return Ok(Vec::new()) };
    let flag = |name: &str, path: &Path| Ok(format!("--{name}={}", session.absolute(path)?.display()));
    let place = if place.contains("://") {
        Ok(format!("--binary-cache={place}"))
    } else {
        flag("binary-cache", Path::new(place))
    };
    let keys = args.signing_key.iter().map(|file| flag("signing-key", file));
    let keys = keys.chain(args.trusted_key.iter().map(|file| flag("trusted-key", file)));
    keys.chain([place]).chain(args.push.then(|| Ok("--push".to_owned()))).collect()
}

pub fn cache(session: &Session) -> Result<Option<Cache>> {
    let args = &session.args.caching;
    let Some(place) = args.binary_cache.as_deref().filter(|place| !place.is_empty()) else {
        return if args.push { Err(Error::bad_option("--push needs --binary-cache=DIR_OR_URL")) } else { Ok(None) };
    };
    if args.push && args.signing_key.is_none() {
        return Err(Error::bad_option("--push needs --signing-key: an unsigned entry is never installed")
            .help("make a pair with --generate-key=PATH, then pass --signing-key=PATH.key"));
    }
    let signing = args.signing_key.as_deref().map(|file| session.absolute(file)).transpose()?;
    let trusted = args.trusted_key.iter().map(|file| session.absolute(file)).collect::<Result<Vec<_>>>()?;
    let keys = Keys::read(signing.as_deref(), &trusted)?;
    let store = store(session, place)?;
    match &store {
        Store::Http { .. } if session.args.fetching.offline => {
            ui::Plain.warn(format!("--offline: going on without the binary cache {store}"));
            return Ok(None);
        }
        Store::Folder(folder) if !args.push && !folder.is_dir() => {
            ui::Plain.warn(format!("the binary cache {store} is not a folder"));
        }
        _ => {}
    }
    Ok(Some(Cache::new(store, keys, Platform::detect(&session.env), args.push, session.buildpath.clone())))
}

fn store(session: &Session, place: &str) -> Result<Store> {
    if !place.contains("://") {
        return Ok(Store::Folder(session.absolute(Path::new(place))?));
    }
    // The text is not repeated, since it may hold a password.
    let bad = |why: String| {
        Error::bad_option(format!("--binary-cache: {why}")).help("give a folder, or an http or https URL")
    };
    let url = Url::parse(place).map_err(|cause| bad(cause.to_string()))?;
    match url.scheme() {
        "http" | "https" => Ok(Store::Http { base: url, client: source::http::client(STALL)? }),
        "file" => url.to_file_path().map(Store::Folder).map_err(|()| bad("a file URL starts with file:///".into())),
        scheme => Err(bad(format!("{scheme}:// is not supported"))),
    }
}

/// For `-D`: what the cache has for each node; nothing where there is no cache or no recipe.
pub fn look_up(session: &Session, plan: &Plan, nodes: &[&Node]) -> Result<Vec<Option<Lookup>>> {
    let Some(cache) = cache(session)? else { return Ok(nodes.iter().map(|_| None).collect()) };
    let inputs = nodes.iter().map(|node| node.recipe.as_ref().map(|_| plan.inputs(node)).transpose());
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let look_up =
        |(node, inputs): (&&Node, Option<_>)| Some(cache.look_up(inputs?, &node.tree, &node.module, &ui::Plain));
    Ok(nodes.par_iter().zip(inputs).map(look_up).collect())
}
