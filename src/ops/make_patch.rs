//! `--make-patch`: the edits in a failed build's sources, as a patch in its recipe.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Site;
use super::copy::diff;
use super::deeds::{Deed, Deeds, Verb, WRITE};
use super::inject::replace_keeping_backup;
use super::wanted::{self, Wanted};
use crate::archive;
use crate::build::edits::{self, Edits};
use crate::build::{Goal, Task, Workspace};
use crate::checksum::{Algorithm, Checksum, sha256};
use crate::error::{Error, OnPath, Result};
use crate::files::{is_present, write_atomically};
use crate::load::inject;
use crate::plan::Job;
use crate::recipe::{Component, Fetched, Origin, Recipe};

pub fn make_patch(site: &Site, wanted: &Wanted, dry_run: bool) -> Result<Deeds> {
    let (plan, options) = (wanted::plan(site, wanted)?, site.build_options()?);
    let mut builds = Vec::new();
    for node in plan.nodes().into_iter().filter(|node| node.requested) {
        let task = Task::new(plan.job(node)?, Goal::Install, options.clone());
        let workspace = Workspace::of(&task);
        builds.push((edits::of(&workspace), task.job, workspace));
    }
    let places: Vec<_> = builds.iter().map(|(.., it)| format!("looked in {}", it.root.display())).collect();
    builds.retain(|(edits, ..)| !edits.is_empty());
    let nothing = || {
        Error::new("no source file has been edited since the build ended")
            .details(places.clone())
            .help("build the recipe with the same --prefix and --arch, edit its sources in the folder that stays, and try again")
    };
    let [(edits, job, workspace)] = &builds[..] else {
        let several = Error::new("there are edits in several builds").help("name one recipe, and one CPU with --arch");
        return Err(if builds.is_empty() { nothing() } else { several });
    };
    let path = match &job.recipe.origin {
        Origin::File(path) if job.recipe.file.as_tried.is_none() => path,
        origin => {
            return Err(Error::new(format!("{origin} is built in, or was changed by --try-*"))
                .help("save it with --copy-ec, and name the copy here"));
        }
    };
    let fetched = site.fetcher()?.fetch(&job.recipe, job.group.as_deref(), site.reporter, &site.cancel)?;
    let log = String::from_utf8_lossy(&std::fs::read(&workspace.log).unwrap_or_default()).into_owned();
    let (loader, mut recipe, mut patches) = (site.loader(), Recipe::clone(&job.recipe), BTreeMap::new());
    let mut pins = vec![Vec::new(); fetched.len()];
    for (at, part) in job.recipe.parts().enumerate().filter(|(at, _)| edits.contains_key(at)) {
        let scratch = tempfile::tempdir_in(&options.buildpath).on("create a folder in", &options.buildpath)?;
        let pristine = unpack_again(site, job, part, &fetched[at], &edits[&at].top, scratch.path())?;
        let body = changes(site, &edits[&at], &pristine, &log)?;
        if body.is_empty() {
            continue;
        }
        let stem = format!("{}-{}", part.name.replace(['/', ':'], "-"), part.version);
        let is_free = |name: &String| {
            !is_present(&path.with_file_name(name)) && part.patches.iter().all(|patch| patch.file.filename != *name)
        };
        let name = (1..).map(|number| format!("{stem}_fix-{number}.patch")).find(is_free).unwrap_or_default();
        let text = format!("Changes to {} {}, written by ebb --make-patch.\n\n{body}", part.name, part.version);
        recipe = inject::with_patch(&loader, &recipe, &job.target, at, &name)?;
        let old = fetched[at].sources.iter().chain(&fetched[at].patches);
        let mut hashes: BTreeMap<_, _> = old.map(|file| (file.filename.clone(), file.sha256.clone())).collect();
        hashes.insert(name.clone(), sha256(&text));
        let files = recipe.parts().nth(at).into_iter().flat_map(inject::files_of);
        pins[at].extend(files.map(|file| {
            let value = hashes.get(&file.filename).filter(|_| !file.git.as_ref().is_some_and(|git| git.keep_git_dir));
            (file.filename.clone(), value.map(|value| Checksum { algorithm: Algorithm::Sha256, value: value.clone() }))
        }));
        patches.insert(path.with_file_name(name), text);
    }
    if patches.is_empty() {
        return Err(nothing());
    }
    let text = inject::with_checksums(&loader, &recipe, &job.target, &pins)?;
    let mut remark = None;
    if !dry_run {
        let mode = super::convert::mode_of_copy(&job.recipe.origin)? & 0o644;
        patches.iter().try_for_each(|(file, patch)| write_atomically(file, patch.as_bytes(), mode))?;
        remark = Some(format!("keeping the old one as {}", replace_keeping_backup(path, &text)?.display()));
    }
    let (old, new) = (crate::text::decode(&job.recipe.file.bytes), crate::text::decode(&text));
    let text = Some(diff(&path.display().to_string(), &old, path, &new));
    let written = patches.into_iter().map(|(file, patch)| Deed { text: Some(patch), ..WRITE.of(file.display()) });
    let changed = Deed { text, remark, ..Verb("change", "changed").of(path.display()) };
    Ok(Deeds { rows: written.chain([changed]).collect(), dry_run })
}

/// Gives the folder below `into` that is what `top` was when the build began.
fn unpack_again(site: &Site, job: &Job, part: &Component, files: &Fetched, top: &Path, into: &Path) -> Result<PathBuf> {
    let tops = files.sources.iter().map(|file| archive::unpack(&file.path, into)).collect::<Result<Vec<_>>>()?;
    let endings = top.ancestors().skip(1).filter_map(|above| Some(into.join(top.strip_prefix(above).ok()?)));
    let same = endings.filter(|folder| folder.is_dir()).last().or(tops.into_iter().next().map(|first| first.top));
    let same = same.unwrap_or_else(|| into.to_owned());
    for (patch, file) in part.patches.iter().zip(&files.patches).filter(|(patch, _)| !patch.post_install) {
        crate::source::apply_patch(&file.path, &job.local_files.patch(file)?, &patch.action, &same, &site.env)?;
    }
    Ok(same)
}

/// A unified diff from the files in `pristine`.
fn changes(site: &Site, edits: &Edits, pristine: &Path, log: &str) -> Result<String> {
    let text_of = |file: &Path| std::fs::read_to_string(file).ok().filter(|text| !text.contains('\0'));
    let is_program = |file: &Path| crate::env::is_executable(file);
    let hunks = |name: &Path, old: Option<&str>, new: Option<&str>| {
        // A tab ends a name that has spaces.
        let side = |text: Option<&str>, side: &str| {
            text.map_or("/dev/null".into(), |_| format!("{side}/{}\t", name.display()))
        };
        let lines = diffy::create_patch(old.unwrap_or(""), new.unwrap_or("")).to_string();
        let lines =
            lines.find("\n@@").map(|at| format!("--- {}\n+++ {}{}", side(old, "a"), side(new, "b"), &lines[at..]));
        let before = edits.changed.get(name).cloned().flatten().unwrap_or_else(|| pristine.join(name));
        let modes = match [is_program(&before), is_program(&edits.top.join(name))] {
            [_, true] if old.is_none() => "new file mode 100755\n",
            [false, true] => "old mode 100644\nnew mode 100755\n",
            _ => return lines.unwrap_or_default(),
        };
        format!("diff --git \"a/{0}\" \"b/{0}\"\n{modes}{1}", name.display(), lines.unwrap_or_default())
    };
    let (mut body, mut left_out) = (String::new(), Vec::new());
    for (name, as_built) in &edits.changed {
        let (file, original) = (edits.top.join(name), pristine.join(name));
        let (Some(old), Some(edited)) = (text_of(&original), text_of(&file)) else {
            if original.is_file() && std::fs::read(&original).ok() != std::fs::read(&file).ok() {
                return Err(
                    Error::new(format!("{} is not text in UTF-8", file.display())).help("make its patch with diff")
                );
            }
            left_out.extend(text_of(&file).filter(|_| !original.is_file()).map(|_| name));
            continue;
        };
        // What the build did to the file is taken back, and the edits stay.
        let new = match as_built.as_deref().and_then(text_of) {
            Some(built) => diffy::merge(&built, &edited, &old).map_err(|_| {
                Error::new(format!("{} was edited in lines that the build had changed", file.display()))
                    .help("correct the command of the recipe that changes them instead")
            })?,
            None => edited,
        };
        body += &hunks(name, Some(&old), Some(&new));
    }
    for name in &edits.removed {
        body.extend(text_of(&pristine.join(name)).map(|old| hunks(name, Some(&old), None)));
    }
    // Running `make` by hand makes files too. A new one counts if an edit names it, or if the build had missed it.
    let is_telling = |line: &&str| line.contains("No such file") || line.contains("No rule to make");
    let added = body.lines().filter(|line| line.starts_with('+') && !line.starts_with("+++"));
    let mentions = Vec::from_iter(added.chain(log.lines().filter(is_telling))).join("\n");
    for (name, text) in edits.added.iter().filter_map(|name| Some((name, text_of(&edits.top.join(name))?))) {
        let file = name.file_name().unwrap_or_default().to_string_lossy();
        let is_word = |c: char| c.is_alphanumeric() || "._-+".contains(c);
        if mentions.split(|c| !is_word(c)).any(|word| word == file) {
            body += &hunks(name, None, Some(&text));
        } else if !file.ends_with('~') {
            left_out.push(name);
        }
    }
    if !left_out.is_empty() {
        let names = Vec::from_iter(left_out.iter().take(10).map(|name| name.display().to_string())).join(", ");
        site.reporter.warn(format!("left out, since they are not among the sources and no edit names them: {names}"));
    }
    Ok(body)
}
