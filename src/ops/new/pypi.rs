//! Choosing versions of Python projects that fit together, and the order to build them in.
//!
//! One install holds the packages and all that they are built with, so each project has one version for both.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use indexmap::IndexSet;
use pep440_rs::{Operator, Version, VersionSpecifiers};
use pep508_rs::{ExtraName, MarkerEnvironment, MarkerEnvironmentBuilder, Requirement, VersionOrUrl};
use pubgrub::{DefaultStringReporter, Dependencies, DependencyProvider, PubGrubError, Ranges, Reporter as _};
use serde_json::json;

use super::draft::{About, Draft, Extension, lua};
use super::provided::{Provided, Shelf};
use super::release::Release;
use crate::checksum::sha256;
use crate::error::{Error, OnPath, Result};
use crate::source::{Index, Link, normalize};

const ROOT: &str = "the request";
/// Each version that is tried is a download.
const MOST_VERSIONS: usize = 8;

pub fn requirement(text: &str) -> Result<Requirement> {
    let wrong =
        || Error::bad_option(format!("--new: `{text}` is no Python requirement")).help("write NAME or NAME==VERSION");
    let parsed = text.parse::<Requirement>().map_err(|_| wrong())?;
    if matches!(parsed.version_or_url, Some(VersionOrUrl::Url(_))) { Err(wrong()) } else { Ok(parsed) }
}

#[derive(Default)]
struct Files {
    source: Option<Link>,
    wheel: Option<Link>,
}

struct Download {
    release: Release,
    file: String,
    sha256: String,
}

struct Resolver<'a> {
    shelf: &'a Shelf<'a>,
    index: &'a Index,
    python: Version,
    markers: MarkerEnvironment,
    /// What was asked for, as if a package required it.
    root: Release,
    /// The project that the recipe is named after, which cannot be its own dependency.
    own: Option<String>,
    /// Upper bounds on what a project is built with are often mere caution, and pip does not check them here.
    is_strict: bool,
    provided: RefCell<BTreeMap<String, Option<Provided>>>,
    files: RefCell<HashMap<String, Rc<BTreeMap<Version, Files>>>>,
    downloads: RefCell<HashMap<(String, Version), Rc<Download>>>,
}

/// Adds the projects with all that they need, and gives what the first says of itself. `local` is a source that comes
/// after them.
pub fn add(
    shelf: &Shelf,
    index: &Index,
    asked: &[Requirement],
    local: Option<&Release>,
    draft: &mut Draft,
) -> Result<Option<About>> {
    let python = shelf.language("Python")?;
    let (full, cpu) = (&python.main.version, &shelf.site.targets()?[0].family.to_string());
    let odd = |cause: String| Error::new(format!("{} has the version {full}: {cause}", python.origin));
    let markers = MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: full,
        os_name: "posix",
        platform_machine: cpu,
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: full,
        python_version: &Vec::from_iter(full.split('.').take(2)).join("."),
        sys_platform: "linux",
    });
    let provided = shelf.contents(&shelf.lore.python_bundles, normalize).into_iter().map(|(name, it)| (name, Some(it)));
    let mut resolver = Resolver {
        shelf,
        index,
        python: full.parse::<Version>().map_err(|cause| odd(cause.to_string()))?,
        markers: markers.map_err(|cause| odd(cause.to_string()))?,
        root: local.cloned().unwrap_or_else(|| Release { requires: asked.to_vec(), ..Release::default() }),
        own: asked.first().map(|first| first.name.to_string()),
        is_strict: true,
        provided: RefCell::new(provided.collect()),
        files: RefCell::default(),
        downloads: RefCell::default(),
    };
    let chosen = resolver.resolve().or_else(|_| {
        resolver.is_strict = false;
        resolver.resolve()
    })?;
    draft.depend_on(&python, true);
    resolver.write(&chosen, draft)?;
    let first = resolver.own.as_ref().and_then(|name| Some((name, chosen.get(name)?)));
    first.map(|(name, version)| Ok(resolver.download(name, version)?.release.about.clone())).transpose()
}

/// A project with an extra is a package of its own to the solver: `name[extra]`.
fn split(package: &str) -> (&str, Option<&str>) {
    package.split_once('[').map_or((package, None), |(name, extra)| (name, extra.strip_suffix(']')))
}

/// A package that is needed, in which versions, and whether only to build.
type Need = (String, Ranges<Version>, bool);

impl Resolver<'_> {
    fn resolve(&self) -> Result<BTreeMap<String, Version>> {
        match pubgrub::resolve(self, ROOT.to_owned(), Version::new([0])) {
            Ok(chosen) => Ok(chosen.into_iter().collect()),
            Err(PubGrubError::NoSolution(mut why)) => {
                why.collapse_no_versions();
                Err(Error::new(format!("no versions of these packages fit together and with Python {}", self.python))
                    .details(DefaultStringReporter::report(&why).lines().map(String::from))
                    .help("ask for other versions, or choose another Python with --try-toolchain"))
            }
            Err(
                PubGrubError::ErrorRetrievingDependencies { source, .. }
                | PubGrubError::ErrorChoosingVersion { source, .. }
                | PubGrubError::ErrorInShouldCancel(source),
            ) => Err(source),
        }
    }

    fn is_asked(&self, name: &str) -> bool {
        self.root.requires.iter().any(|asked| asked.name.as_ref() == name)
    }

    fn provided(&self, name: &str) -> Option<(Version, Provided)> {
        let mut all = self.provided.borrow_mut();
        let found = all.entry(name.to_owned()).or_insert_with(|| self.shelf.namesake(name)).clone();
        found.filter(|_| self.own.as_deref() != Some(name)).and_then(|found| Some((found.version.parse().ok()?, found)))
    }

    fn provider(&self, name: &str, version: &Version) -> Option<Provided> {
        self.provided(name).filter(|(has, _)| has == version).map(|(_, found)| found)
    }

    /// The versions that suit this Python, and that have a source or are pure Python.
    fn files(&self, name: &str) -> Result<Rc<BTreeMap<Version, Files>>> {
        if let Some(known) = self.files.borrow().get(name) {
            return Ok(known.clone());
        }
        let mut all = BTreeMap::<Version, Files>::new();
        // Another version of what needs an absent project may do without it.
        for link in self.index.python_files(name, !self.is_asked(name))? {
            let bound = link.requires_python.as_ref().and_then(|text| text.parse::<VersionSpecifiers>().ok());
            let stem = [".tar.gz", ".zip", ".tar.bz2"].iter().find_map(|ending| link.file.strip_suffix(ending));
            let version = match stem {
                Some(stem) => stem.rsplit_once('-').map(|(_, version)| version),
                None => link.file.split('-').nth(1).filter(|_| link.file.ends_with(".whl")),
            };
            let Some(version) = version.and_then(|it| it.parse().ok()) else { continue };
            if bound.is_none_or(|bound| bound.contains(&self.python)) {
                let rank = |link: &Link| ["-none-any.whl", ".tar.gz", "manylinux"].map(|it| link.file.contains(it));
                let files = all.entry(version).or_default();
                let place = if stem.is_some() { &mut files.source } else { &mut files.wheel };
                *place = place.take().into_iter().chain([link]).max_by_key(rank);
            }
        }
        all.retain(|_, files| {
            files.source.is_some() || files.wheel.iter().any(|it| it.file.ends_with("-none-any.whl"))
        });
        Ok(self.files.borrow_mut().entry(name.to_owned()).or_insert(Rc::new(all)).clone())
    }

    fn download(&self, name: &str, version: &Version) -> Result<Rc<Download>> {
        let key = (name.to_owned(), version.clone());
        if let Some(known) = self.downloads.borrow().get(&key) {
            return Ok(known.clone());
        }
        self.shelf.site.reporter.note(format!("reading {name} {version}"));
        let (all, mut release, mut used) = (self.files(name)?, Release::default(), None);
        if let Some(link) = &all[version].source {
            let (bytes, scratch) =
                (self.index.python_file(link)?, tempfile::tempdir().on("create", std::env::temp_dir())?);
            let file = scratch.path().join(link.file.replace('/', "_"));
            std::fs::write(&file, &bytes).on("write", &file)?;
            release = Release::of_source(&crate::archive::unpack(&file, &scratch.path().join("unpacked"))?.top);
            used = Some((link.file.clone(), sha256(bytes)));
        }
        if let Some(link) = &all[version].wheel {
            let bytes = self.index.python_file(link)?;
            release.take_wheel(&bytes);
            used.get_or_insert_with(|| (link.file.clone(), sha256(bytes)));
        }
        if normalize(&release.about.name) != name {
            name.clone_into(&mut release.about.name);
        }
        release.about.version = version.to_string();
        let (file, sha256) = used.unwrap_or_default();
        Ok(self.downloads.borrow_mut().entry(key).or_insert(Rc::new(Download { release, file, sha256 })).clone())
    }

    /// What a recipe provides comes with all that it needs.
    fn needs(&self, package: &str, version: &Version) -> Result<Vec<Need>> {
        let (name, extra) = split(package);
        let mut needs = Vec::from_iter(extra.map(|_| (name.to_owned(), Ranges::singleton(version.clone()), false)));
        let is_provided = name != ROOT && self.provider(name, version).is_some();
        if is_provided && (extra.is_none() || !self.files(name)?.contains_key(version)) {
            return Ok(needs);
        }
        let download = (name != ROOT).then(|| self.download(name, version)).transpose()?;
        let release = download.as_ref().map_or(&self.root, |download| &download.release);
        let extras = Vec::from_iter(extra.and_then(|extra| extra.parse::<ExtraName>().ok()));
        let to_build = release.build_requires.iter().filter(|_| extra.is_none()).map(|it| (it, true));
        for (requirement, builds) in release.requires.iter().map(|it| (it, false)).chain(to_build) {
            if !requirement.marker.evaluate(&self.markers, &extras) {
                continue;
            }
            let bounds = requirement.version_or_url.iter().filter_map(|it| match it {
                VersionOrUrl::VersionSpecifier(bounds) => Some(bounds.iter()),
                VersionOrUrl::Url(_) => None,
            });
            let range = bounds.flatten().fold(Ranges::full(), |range, bound| {
                range.intersection(&match bound.operator() {
                    _ if self.is_strict || !builds => Ranges::from(bound.clone()),
                    Operator::LessThan | Operator::LessThanEqual | Operator::NotEqual | Operator::NotEqualStar => {
                        Ranges::full()
                    }
                    _ => Ranges::higher_than(bound.version().clone()),
                })
            });
            let with_extras = requirement.extras.iter().map(|extra| format!("{}[{extra}]", requirement.name));
            let packages = with_extras.chain([requirement.name.to_string()]).filter(|other| other != package);
            needs.extend(packages.map(|package| (package, range.clone(), builds)));
        }
        Ok(needs)
    }

    fn write(&self, chosen: &BTreeMap<String, Version>, draft: &mut Draft) -> Result<()> {
        let lore = self.shelf.lore;
        let needs = |(package, version): (&String, &Version)| Ok((package.clone(), self.needs(package, version)?));
        let needs: BTreeMap<_, _> = chosen.iter().map(needs).collect::<Result<_>>()?;
        let (mut order, mut loaded) = (IndexSet::new(), IndexSet::new());
        visit(ROOT, &needs, true, &mut BTreeSet::new(), &mut order);
        visit(ROOT, &needs, false, &mut BTreeSet::new(), &mut loaded);
        let mut tools = IndexSet::new();
        for package in order.into_iter().filter(|package| *package != ROOT && split(package).1.is_none()) {
            let Some(version) = chosen.get(package) else {
                tools.extend(lore.programs.get(package));
                continue;
            };
            tools.extend(lore.backends.get(package).into_iter().flatten());
            match self.provider(package, version) {
                // What is built into the bundle only for building must still find all that it requires.
                Some(found) => {
                    let is_required = |(user, needs): (&String, &Vec<Need>)| {
                        user != ROOT && needs.iter().any(|(other, _, builds)| other == package && !builds)
                    };
                    draft.depend_on(&found.recipe, loaded.contains(package) || needs.iter().any(is_required));
                }
                None => {
                    let Download { release, file, sha256 } = &*self.download(package, version)?;
                    let mut extension = extension(release, Some((file, sha256)));
                    let is_usual = *file == format!("{}-{version}.tar.gz", release.about.name);
                    extension.options.splice(..0, (!is_usual).then(|| ("source_tmpl", lua(json!(file)))));
                    draft.extensions.push(extension);
                }
            }
        }
        tools.into_iter().for_each(|tool| self.shelf.add_tool(tool, draft));
        draft.parameters.push(("exts_default_options".to_owned(), "{ source_urls = { PYPI_SOURCE } }".to_owned()));
        Ok(())
    }
}

/// Lists each package after what it needs, as far as there is no cycle.
fn visit<'a>(
    package: &'a str,
    needs: &'a BTreeMap<String, Vec<Need>>,
    to_build: bool,
    seen: &mut BTreeSet<&'a str>,
    order: &mut IndexSet<&'a str>,
) {
    if seen.insert(package) {
        let mut own: Vec<_> = needs.get(package).into_iter().flatten().filter(|need| to_build || !need.2).collect();
        own.sort_by_key(|(_, _, builds)| !builds);
        own.into_iter().for_each(|(other, ..)| visit(other, needs, to_build, seen, order));
        order.insert(package);
    }
}

/// `source` is its file, with that one's checksum.
pub fn extension(release: &Release, source: Option<(&String, &String)>) -> Extension {
    let (About { name, version, .. }, mut options) = (release.about.clone(), Vec::new());
    if release.module.as_ref() != Some(&name) {
        options.push(("modulename", lua(release.module.as_ref().map_or(json!(false), |module| json!(module)))));
    }
    if !release.crates.is_empty() {
        options.push(("easyblock", lua(json!("CargoPythonPackage"))));
    }
    options.extend(super::draft::crates_and_checksums(source, &release.crates));
    Extension { name, version, options }
}

impl DependencyProvider for Resolver<'_> {
    type P = String;
    type V = Version;
    type VS = Ranges<Version>;
    type M = String;
    type Priority = (bool, u32);
    type Err = Error;

    fn prioritize(&self, package: &String, _: &Self::VS, seen: &pubgrub::PackageResolutionStatistics) -> (bool, u32) {
        (self.is_asked(package), seen.conflict_count())
    }

    fn choose_version(&self, package: &String, range: &Self::VS) -> Result<Option<Version>> {
        let name = split(package).0;
        if name == ROOT {
            return Ok(Some(Version::new([0])));
        }
        if let Some((version, _)) = self.provided(name).filter(|(version, _)| range.contains(version)) {
            return Ok(Some(version));
        }
        let files = self.files(name)?;
        let is_regular = |version: &&Version| {
            let Files { source, wheel } = &files[*version];
            !version.any_prerelease() && source.iter().chain(wheel).any(|link| !link.is_yanked)
        };
        let fitting = || files.keys().rev().filter(|version| range.contains(version));
        let pinned = || fitting().next().filter(|_| fitting().count() == 1 || !files.keys().any(|it| is_regular(&it)));
        let best = fitting().find(is_regular).or_else(pinned);
        // What the user asked for is not traded for an old version to please a build tool.
        let most = if self.is_strict && self.is_asked(name) { 1 } else { MOST_VERSIONS };
        let downloads = self.downloads.borrow();
        let tried = downloads.keys().filter(|(other, _)| other == name);
        Ok(best.filter(|best| tried.filter(|(_, version)| version > best).count() < most).cloned())
    }

    fn get_dependencies(&self, package: &String, version: &Version) -> Result<Dependencies<String, Self::VS, String>> {
        let mut all = BTreeMap::<String, Ranges<Version>>::new();
        for (other, range, builds) in self.needs(package, version)? {
            if !(builds && self.shelf.lore.programs.contains_key(&other)) {
                all.entry(other).and_modify(|so_far| *so_far = so_far.intersection(&range)).or_insert(range);
            }
        }
        Ok(Dependencies::Available(all.into_iter().collect()))
    }
}
