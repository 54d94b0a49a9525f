//! R packages with all that they need, in order. A repository offers one version of each, and those fit together.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use serde_json::json;

use super::draft::{About, Draft, Extension, lua};
use super::provided::{Provided, Shelf};
use super::release::{field, read};
use crate::checksum::sha256;
use crate::error::{Error, OnPath, Result};
use crate::source::Index;
use crate::version::compare;

struct Collector<'a> {
    shelf: &'a Shelf<'a>,
    index: &'a Index,
    r_version: String,
    provided: BTreeMap<String, Provided>,
    /// The versions that the user named, and else the repository's.
    versions: BTreeMap<String, String>,
    seen: BTreeSet<String>,
}

/// Gives what the first package says of itself.
pub fn add(shelf: &Shelf, index: &Index, asked: &[String], draft: &mut Draft) -> Result<About> {
    let r = shelf.language("R")?;
    draft.depend_on(&r, true);
    let asked: Vec<_> =
        asked.iter().map(|text| text.split_once("==").map_or((&**text, None), |(a, b)| (a, Some(b)))).collect();
    let (mut versions, mut provided) = (listed(index)?, shelf.contents(&shelf.lore.r_bundles, str::to_owned));
    for (at, (name, pinned)) in asked.iter().enumerate() {
        versions.extend(pinned.map(|version| ((*name).to_owned(), version.to_owned())));
        provided
            .retain(|other, found| other != name || at > 0 && pinned.is_none_or(|version| version == found.version));
    }
    let r_version = r.main.version.clone();
    let mut collector = Collector { shelf, index, r_version, provided, versions, seen: BTreeSet::new() };
    let all = asked.iter().map(|(name, _)| collector.add(name, None, draft)).collect::<Result<Vec<_>>>()?;
    all.into_iter().next().flatten().ok_or_else(|| Error::bad_option(format!("{} comes with R itself", asked[0].0)))
}

/// The version of each package, by the first repository that has it.
fn listed(index: &Index) -> Result<BTreeMap<String, String>> {
    let (mut all, mut failure) = (BTreeMap::new(), None);
    for list in index.r_files("PACKAGES.gz").chain(index.r_files("PACKAGES")) {
        let Ok(bytes) = list.inspect_err(|error| _ = failure.get_or_insert_with(|| error.clone())) else { continue };
        let mut text = Vec::new();
        crate::archive::decompress(bytes.into())?.read_to_end(&mut text).on("read", "R's list of packages")?;
        for entry in crate::text::decode_lines(&text).split("\n\n") {
            all.entry(field(entry, "Package")).or_insert_with(|| field(entry, "Version"));
        }
    }
    failure.filter(|_| all.is_empty()).map_or(Ok(all), Err)
}

impl Collector<'_> {
    fn add(&mut self, name: &str, at_least: Option<&str>, draft: &mut Draft) -> Result<Option<About>> {
        let suffices = |version: &str| {
            at_least.is_none_or(|least| compare(&version.replace('-', "."), &least.replace('-', ".")).is_ge())
        };
        let too_old = |version: &str| {
            Err(Error::new(format!(
                "{name} {} or later is needed, and there is only {version}",
                at_least.unwrap_or("")
            )))
        };
        if name == "R" && !suffices(&self.r_version) {
            return too_old(&self.r_version)
                .map_err(|error| error.help("ask for an older version with cran:NAME==VERSION"));
        }
        if self.shelf.lore.r_base.iter().any(|base| base == name) {
            return Ok(None);
        }
        if let Some(found) = self.provided.get(name).filter(|found| suffices(&found.version)) {
            draft.depend_on(&found.recipe, true);
            return Ok(None);
        }
        let version = self.versions.get(name).cloned().ok_or_else(|| {
            let near = crate::error::closest(name, self.versions.keys().map(String::as_str));
            let help = near
                .map_or("check its name, or give its repository with --registry=cran=URL".to_owned(), |near| {
                    format!("did you mean {near}?")
                });
            Error::new(format!("R's repositories have no package {name}")).help(help)
        })?;
        if !suffices(&version) {
            return too_old(&version);
        }
        if !self.seen.insert(name.to_owned()) {
            return Ok(None);
        }
        let (description, checksum) = self.download(name, &version)?;
        let needs = ["Depends", "Imports", "LinkingTo"].map(|kind| field(&description, kind)).join(",");
        for need in needs.split(',').filter(|need| !need.trim().is_empty()) {
            let (other, bound) = need.split_once('(').unwrap_or((need, ""));
            let least = bound.trim().strip_prefix('>').map(|rest| rest.trim_matches(['=', ' ', ')']));
            self.add(other.trim(), least, draft).map_err(|error| error.within(format!("{name} {version}")))?;
        }
        let system = field(&description, "SystemRequirements");
        if !system.is_empty() {
            self.shelf.site.reporter.note(format!("{name} says that it needs: {system}"));
        }
        let options = vec![
            ("easyblock", lua(json!("RPackage"))),
            ("source_urls", "{ CRAN_SOURCE }".to_owned()),
            ("source_tmpl", lua(json!("%(name)s_%(version)s.tar.gz"))),
            ("checksums", lua(json!([checksum]))),
        ];
        draft.extensions.push(Extension { name: name.to_owned(), version: version.clone(), options });
        let homepage = field(&description, "URL").split([',', ' ']).next().unwrap_or_default().to_owned();
        Ok(Some(About { name: name.to_owned(), version, homepage, summary: field(&description, "Title") }))
    }

    /// Gives its `DESCRIPTION`, and the checksum of its file.
    fn download(&self, name: &str, version: &str) -> Result<(String, String)> {
        self.shelf.site.reporter.note(format!("reading {name} {version}"));
        let (file, mut failure) = (format!("{name}_{version}.tar.gz"), None);
        let found = self.index.r_files(&file).find_map(|it| it.map_err(|error| _ = failure.get_or_insert(error)).ok());
        let bytes = found.ok_or_else(|| failure.unwrap_or_else(|| Error::new(format!("cannot get {file}"))))?;
        let scratch = tempfile::tempdir().on("create", std::env::temp_dir())?;
        let path = scratch.path().join("package.tar.gz");
        std::fs::write(&path, &bytes).on("write", &path)?;
        let top = crate::archive::unpack(&path, &scratch.path().join("unpacked"))?.top;
        Ok((read(&top.join("DESCRIPTION")), sha256(bytes)))
    }
}
