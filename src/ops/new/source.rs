//! A recipe for an archive or a git repository, by the build system in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::draft::{About, Draft, crates_and_checksums, lua};
use super::provided::Shelf;
use super::pypi;
use super::release::{Release, locked_crates, read, toml_in};
use crate::error::{Error, Exit, OnPath, Result};
use crate::load::Tweaks;
use crate::ops::Site;
use crate::process::Cmd;
use crate::recipe::{FetchedFile, Origin, Toolchain};
use crate::source::{FetchOptions, Fetcher, Index, redact};

#[derive(Deserialize)]
pub struct BuildSystem {
    file: String,
    /// A text that the file must have.
    holding: Option<String>,
    easyblock: String,
    #[serde(default)]
    tools: Vec<String>,
    #[serde(default)]
    parameters: BTreeMap<String, Json>,
}

/// The parameters that say where the source is.
type Whence = Vec<(&'static str, String)>;

pub fn draft(shelf: &Shelf, place: &str) -> Result<Draft> {
    let (site, scratch) = (shelf.site, tempfile::tempdir().on("create", std::env::temp_dir())?);
    let (place, revision) = place.split_once('#').map_or((place, None), |(place, revision)| (place, Some(revision)));
    let (is_marked, place) = place.strip_prefix("git+").map_or((false, place), |rest| (true, rest));
    let is_remote = place.contains("://") || place.starts_with("git@");
    let url = if is_remote {
        place.trim_end_matches('/').to_owned()
    } else {
        format!("file://{}", site.absolute(Path::new(place))?.display())
    };
    let local = url.strip_prefix("file://").map(Path::new);
    if local.is_some_and(|path| !path.exists()) {
        return Err(Error::bad_option(format!("--new: there is no file or folder {place}"))
            .help("for a package in a registry, write pypi:NAME or cran:NAME"));
    }
    if url
        .split("://")
        .nth(1)
        .and_then(|rest| rest.split('/').next()?.rsplit_once('@'))
        .is_some_and(|(user, _)| user.contains(':'))
    {
        return Err(Error::bad_option(format!("--new would write the password of {} into the recipe", redact(&url)))
            .help("put it into ~/.netrc or git's credential helper"));
    }
    if local.is_some_and(|path| path.is_dir() && !path.join(".git").exists() && !path.join("HEAD").exists()) {
        return Err(Error::bad_option(format!("--new: the folder {place} is no git repository"))
            .help("a recipe needs a source that does not change: pack the folder with tar, and name that"));
    }
    let is_archive = crate::archive::Format::of_name(&url) != crate::archive::Format::of_name("");
    let is_git = is_marked || local.map_or(!is_archive, Path::is_dir);
    let (mut about, whence) = if is_git { repository(site, &url, revision, scratch.path())? } else { archive(&url) };
    about.homepage = if local.is_some() {
        String::new()
    } else {
        url.rsplit_once('/').filter(|_| !is_git).map_or(&*url, |it| it.0).to_owned()
    };
    let file = fetch(site, &about, &whence, scratch.path())?;
    let top = crate::archive::unpack(&file.path, &scratch.path().join("unpacked"))?.top;

    let is_there = |it: &&BuildSystem| {
        top.join(&it.file).is_file() && it.holding.as_ref().is_none_or(|text| read(&top.join(&it.file)).contains(text))
    };
    let system = shelf.lore.build_systems.iter().find(is_there).ok_or_else(|| {
        Error::new(format!("{place} has no file at its top that tells how it is built"))
            .detail("ebb looks for those of Autotools, CMake, Meson, Cargo, Python and make")
            .help("write the recipe by hand; --list-easyblocks shows what there is to build with")
    })?;
    let (mut draft, source) = (Draft::default(), Some((&file.filename, &file.sha256)));
    system.tools.iter().for_each(|tool| shelf.add_tool(tool, &mut draft));
    if system.easyblock == "PythonBundle" {
        let mut release = Release::of_source(&top);
        let told = &mut release.about;
        for (own, guess) in
            [(&mut told.name, &about.name), (&mut told.version, &about.version), (&mut told.homepage, &about.homepage)]
        {
            if own.is_empty() {
                own.clone_from(guess);
            }
        }
        pypi::add(shelf, &Index::new(&site.fetching, &site.cancel)?, &[], Some(&release), &mut draft)?;
        let mut extension = pypi::extension(&release, source);
        extension.options.splice(..0, whence);
        draft.extensions.push(extension);
        draft.describe(release.about, &system.easyblock);
        return Ok(draft);
    }
    let crates = if system.easyblock == "Cargo" { locked_crates(&top) } else { Vec::new() };
    let sources = whence.into_iter().chain(crates_and_checksums(source, &crates));
    draft.parameters.extend(sources.map(|(name, value)| (name.to_owned(), value)));
    draft.parameters.extend(system.parameters.iter().map(|(name, value)| (name.clone(), lua(value.clone()))));
    draft.parameters.push((
        "sanity_check_paths".to_owned(),
        "{ files = {}, dirs = { { \"bin\", \"lib\", \"lib64\", \"include\" } } }".to_owned(),
    ));
    about.summary = toml_in(&top.join("Cargo.toml"))["package"]["description"].as_str().unwrap_or_default().to_owned();
    draft.describe(about, &system.easyblock);
    site.reporter
        .note("fill in its description, its dependencies and the files that its sanity check should find".to_owned());
    Ok(draft)
}

/// The name and version come from `NAME-VERSION.tar.gz`, or from a forge's `NAME/archive/refs/tags/vVERSION.tar.gz`.
fn archive(url: &str) -> (About, Whence) {
    let (folder, file) = url.rsplit_once('/').unwrap_or(("", url));
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem).trim_end_matches(".tar").trim_end_matches(".orig");
    let starts_version = |text: &str| text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let cut = stem.match_indices(['-', '_']).map(|(at, _)| at).find(|at| starts_version(&stem[at + 1..]));
    let project = folder.split("/archive").next().and_then(|it| it.trim_end_matches("/-").rsplit('/').next());
    let (name, version) = match cut {
        _ if starts_version(stem) && stem.contains('.') && cut.is_none() => (project.unwrap_or(stem), stem),
        Some(at) => (&stem[..at], &stem[at + 1..]),
        None => (stem, "1.0"),
    };
    let (name, version) = (name.to_owned(), version.trim_start_matches('v').to_owned());
    let whence =
        vec![("source_urls", lua(json!([folder]))), ("sources", lua(json!([file.replace(&version, "%(version)s")])))];
    (About { name, version, ..About::default() }, whence)
}

/// The version is the commit's tag, or else its date.
fn repository(site: &Site, url: &str, revision: Option<&str>, scratch: &Path) -> Result<(About, Whence)> {
    if site.fetching.offline && !url.starts_with("file:") {
        return Err(Error::bad_option(format!("--offline forbids cloning {url}")).help("leave it out"));
    }
    let git = |args: &[&str]| {
        let cmd = Cmd::args(["git"].iter().chain(args).copied(), &site.env).cwd(scratch);
        cmd.text().map(|text| text.trim().to_owned()).map_err(|error| error.exit(Exit::Download))
    };
    git(&["init", "--quiet", "--bare", "."])?;
    git(&["fetch", "--quiet", "--depth=1", "--", url, revision.unwrap_or("HEAD")])?;
    let commit = git(&["rev-parse", "FETCH_HEAD^{commit}"])?;
    let tags = git(&["ls-remote", "--tags", "--", url])?;
    let tag = tags.lines().filter_map(|line| line.strip_prefix(&commit)?.trim().strip_prefix("refs/tags/")).next_back();
    let version = match tag.map(|tag| tag.trim_end_matches("^{}").trim_start_matches(|c: char| !c.is_ascii_digit())) {
        Some(number) if !number.is_empty() => number.replace('/', "."),
        _ => git(&["log", "-1", "--format=%cd", "--date=format:%Y%m%d", &commit])?,
    };
    let (owner, repository) = url.rsplit_once('/').unwrap_or(("", url));
    let name = repository.trim_end_matches(".git");
    let mut config = json!({ "url": owner, "repo_name": name, "commit": commit });
    if git(&["ls-tree", "-r", &commit])?.lines().any(|line| line.starts_with("160000")) {
        config["recursive"] = json!(true);
    }
    let sources = lua(json!([{ "filename": "%(name)s-%(version)s.tar.xz", "git_config": config }]));
    Ok((About { name: name.to_owned(), version, ..About::default() }, vec![("sources", sources)]))
}

/// Gets the source as a build will, so that its checksum is the one that the build sees.
fn fetch(site: &Site, about: &About, whence: &Whence, scratch: &Path) -> Result<FetchedFile> {
    let (mut draft, path) = (Draft::default(), scratch.join("new.lua"));
    draft.describe(about.clone(), "ConfigureMake");
    draft.parameters.extend(whence.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
    std::fs::write(&path, draft.lua(&Toolchain::system())).on("write", &path)?;
    let recipe = site.loader().load(&Origin::File(path), &crate::arch::host(), &Tweaks::default())?;
    // The source folder may hold another file of this name.
    let options = FetchOptions {
        source_paths: vec![scratch.join("sources")],
        robot_paths: Vec::new(),
        extra_urls: Vec::new(),
        ..site.fetching.clone()
    };
    let fetched = Fetcher::new(options).fetch_unpinned(&recipe, site.reporter, &site.cancel)?;
    fetched.into_iter().flat_map(|part| part.sources).next().ok_or_else(|| Error::new("--new found no source"))
}
