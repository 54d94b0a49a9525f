//! Choices that one file makes for another in the same install.

use std::path::Path;

use memchr::memmem;

use super::file::Scanned;
use super::names::variant_mark;
use super::report::Verdict;
use crate::arch::Target;

/// A better verdict for a file that checks nothing itself. `askers` are its neighbours that do.
pub fn excuse(file: &Scanned, askers: &[&Scanned]) -> Option<(Verdict, String)> {
    let name = file_name(&file.path);
    if let Some(level) = hwcaps_level(&file.path) {
        let mut features = file.finding.iter().flat_map(|finding| finding.features.keys());
        return features
            .all(|feature| level.has(feature))
            .then(|| (Verdict::Dispatches, "the loader picks from glibc-hwcaps".into()));
    }
    let excuses = askers.iter().filter(|asker| asker.path != file.path).filter_map(|asker| {
        let other = file_name(&asker.path);
        if let Some(query) = asker.links.queries.iter().find(|query| file.links.imports.contains(*query)) {
            return Some((Verdict::Dispatches, format!("it asks {query} in {other}")));
        }
        let used: Vec<_> = file.links.exports.iter().filter(|export| asker.links.imports.contains(*export)).collect();
        if used.is_empty() && !is_opened_by(&name, asker) {
            return None;
        }
        let is_variant =
            variant_mark(&name).is_some() || (!used.is_empty() && used.iter().all(|name| variant_mark(name).is_some()));
        match is_variant {
            true => Some((Verdict::Dispatches, format!("{other} checks the CPU and chooses it"))),
            // A plugin that calls back into a program comes too late to guard the program's start.
            false if file.links.starts_unchecked => None,
            false => {
                Some((Verdict::Unproven, format!("nothing in it checks the CPU, but {other}, which uses it, does")))
            }
        }
    });
    excuses.min_by_key(|(verdict, _)| *verdict)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn hwcaps_level(path: &Path) -> Option<Target> {
    let folder =
        path.parent().filter(|folder| folder.parent().is_some_and(|parent| parent.ends_with("glibc-hwcaps")))?;
    Target::named(folder.file_name()?.to_str()?).ok()
}

/// Whether `asker` can load or start programs, and has the name of this one or the stem of its variants.
fn is_opened_by(name: &str, asker: &Scanned) -> bool {
    let opens = |import: &String| import == "dlopen" || import.starts_with("exec") || import.starts_with("posix_spawn");
    if !asker.links.imports.iter().any(opens) {
        return false;
    }
    let stem = variant_mark(name).map(|mark| name[..mark].trim_end_matches(['-', '_', '.']));
    let needle = match (stem.filter(|stem| stem.trim_start_matches("lib").len() >= 3), name.find(".so")) {
        (Some(stem), _) if file_name(&asker.path) == stem => return true,
        (Some(stem), _) => stem,
        (None, Some(ending)) => &name[..ending + ".so".len()],
        (None, None) if stem.is_some() => name,
        (None, None) => return false,
    };
    crate::elf::open(&asker.path).ok().flatten().is_some_and(|bytes| memmem::find(&bytes, needle.as_bytes()).is_some())
}
