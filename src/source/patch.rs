//! Applying patches with the system's `patch`.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::local::PatchContent;
use crate::archive;
use crate::env::Env;
use crate::error::{Error, Exit, OnPath, Result};
use crate::files;
use crate::process::{Cmd, input};
use crate::recipe::PatchAction;

const MAX_PATCH_BYTES: u64 = 1 << 30;

/// Applies or copies a patch below `top`, and gives what happened, for the log. `file` only names it.
pub fn apply_patch(file: &Path, content: &PatchContent, action: &PatchAction, top: &Path, env: &Env) -> Result<String> {
    match action {
        PatchAction::Copy { to } => copy(file, content, top, to),
        PatchAction::Apply { level, folder, options } => {
            let folder = join_overlapping(top, folder.as_deref().unwrap_or_default());
            apply(file, content, &folder, *level, options.as_deref().unwrap_or_default(), env)
        }
    }
    .map_err(|error| error.within(format_args!("cannot apply {}", file.display())).exit(Exit::Patch))
}

fn copy(file: &Path, content: &PatchContent, top: &Path, to: &str) -> Result<String> {
    let mut target = join_overlapping(top, to);
    if target.is_dir() || to.ends_with('/') {
        target.push(file.file_name().unwrap_or_default());
    }
    files::write_atomically(&target, &content.bytes, content.mode | 0o600)?;
    Ok(format!("copied {} to {}\n", file.display(), target.display()))
}

/// Recipes may name the folder from above the top one: `pkg-1.0/src` in `build/pkg-1.0` is `build/pkg-1.0/src`.
fn join_overlapping(top: &Path, folder: &str) -> PathBuf {
    let folder = Path::new(folder);
    let overlap = folder.ancestors().find(|head| top.ends_with(head));
    match overlap.and_then(|head| folder.strip_prefix(head).ok()) {
        Some(rest) if top.join(rest).exists() || !top.join(folder).exists() => top.join(rest).components().collect(),
        _ => top.join(folder),
    }
}

fn apply(
    file: &Path,
    content: &PatchContent,
    folder: &Path,
    level: Option<u32>,
    options: &str,
    env: &Env,
) -> Result<String> {
    if !folder.is_dir() {
        return Err(Error::new(format!("{} is not a folder", folder.display())).help("correct the patch's folder"));
    }
    if env.which("patch").is_none() {
        return Err(Error::new("there is no `patch` on PATH").help("install GNU patch"));
    }
    let mut text = Vec::new();
    archive::decompress(content.bytes.clone())?.take(MAX_PATCH_BYTES).read_to_end(&mut text).on("read", file)?;
    let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text);
    let levels = match level {
        Some(level) => vec![level as usize],
        None => likely_levels(&changes_in(text), folder)?,
    };
    let run = |flags: &str| -> Result<(bool, String)> {
        let line = format!("patch {flags} --batch --forward --no-backup-if-mismatch {options} 2>&1");
        let cmd = Cmd::shell(line, env).cwd(folder);
        let output = cmd.command()?.stdin(input(text)?).output().map_err(|cause| cmd.cannot_start(&cause))?;
        Ok((output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned()))
    };

    // `patch` drops a patch's carriage returns, which is wrong when the files have them too.
    let endings: &[&str] = if text.contains(&b'\r') { &["", " --binary"] } else { &[""] };
    let ways: Vec<String> =
        levels.iter().flat_map(|level| endings.iter().map(move |ending| format!("-p{level}{ending}"))).collect();
    let works = |flags: &&String| ways.len() == 1 || run(&format!("{flags} --dry-run")).is_ok_and(|(ok, _)| ok);
    let flags = ways.iter().find(works).unwrap_or(&ways[0]);
    match run(flags)? {
        (true, output) => Ok(format!("patch {flags} -i {} in {}\n{output}", file.display(), folder.display())),
        (false, output) => Err(Error::new(format!("`patch {flags}` failed in {}", folder.display()))
            .details(output.lines().filter(|line| !line.is_empty()).take(30).map(str::to_owned))
            .help("check that the patch is for this version of the source, or give it a level")),
    }
}

/// One file that a patch touches.
struct Change {
    /// The old name and the new, less `/dev/null`.
    names: Vec<PathBuf>,
    creates: bool,
}

fn changes_in(text: &[u8]) -> Vec<Change> {
    let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).collect();
    let line = |index: usize| lines.get(index).copied().unwrap_or_default();
    let mut changes = Vec::new();
    for (index, this) in lines.iter().enumerate() {
        let (next, hunk) = (line(index + 1), line(index + 2));
        let is_unified = this.starts_with(b"--- ") && next.starts_with(b"+++ ");
        let is_context = this.starts_with(b"*** ") && next.starts_with(b"--- ") && hunk.starts_with(b"****");
        let (names, creates) = if is_unified || is_context {
            let creates = hunk.starts_with(b"@@ -0,0 ") || line(index + 3) == b"*** 0 ****";
            (vec![header_name(&this[4..]), header_name(&next[4..])], creates)
        } else if let Some(names) = this.strip_prefix(b"diff --git ") {
            // Renames, modes and empty files have no other header.
            (names.split(|&byte| byte == b' ').map(header_name).collect(), next.starts_with(b"new file"))
        } else if let Some(name) = this.strip_prefix(b"+++ ").filter(|_| next.starts_with(b"@@ ")) {
            (vec![header_name(name)], next.starts_with(b"@@ -0,0 "))
        } else {
            continue;
        };
        changes
            .push(Change { names: names.into_iter().filter(|name| name != Path::new("/dev/null")).collect(), creates });
    }
    changes.retain(|change| !change.names.is_empty());
    changes
}

/// A tab ends the name. Editors turn it into spaces, so without one the first space does.
fn header_name(header: &[u8]) -> PathBuf {
    let header = header.trim_ascii_start();
    let (header, end) = match header.strip_prefix(b"\"") {
        Some(quoted) => (quoted, b'"'),
        None => (header, if header.contains(&b'\t') { b'\t' } else { b' ' }),
    };
    let name = header.split(|&byte| byte == end).next().unwrap_or_default();
    OsStr::from_bytes(name.trim_ascii_end()).into()
}

/// What `patch -pLEVEL` makes of a name. It counts `.` as a folder, unlike `Path`.
fn strip(name: &Path, level: usize) -> Option<PathBuf> {
    let parts = name.as_os_str().as_bytes().split(|&byte| byte == b'/');
    let parts = parts.enumerate().filter(|(index, part)| *index == 0 || !part.is_empty()).skip(level);
    let rest: Vec<&[u8]> = parts.map(|(_, part)| part).collect();
    let usable = rest.first().is_some_and(|first| !first.is_empty()) && !rest.contains(&&b".."[..]);
    usable.then(|| OsStr::from_bytes(&rest.join(&b'/')).into())
}

/// At least one level, the most likely first.
fn likely_levels(changes: &[Change], folder: &Path) -> Result<Vec<usize>> {
    let Some(first) = changes.first() else {
        return Err(Error::new("it names no file to change").help("make it with `diff -ru` or `git diff`"));
    };
    let deepest = changes.iter().flat_map(|change| &change.names).map(|name| name.iter().count()).max().unwrap_or(0);
    let edits: Vec<&Change> = changes.iter().filter(|change| !change.creates).collect();
    let Some(first_edit) = edits.first() else { return Ok(vec![level_for_new_files(changes, first, folder, deepest)]) };
    let found_at = |level: usize| {
        let exists = |name: &PathBuf| strip(name, level).is_some_and(|name| folder.join(name).is_file());
        edits.iter().filter(|change| change.names.iter().any(exists)).count()
    };
    let mut levels: Vec<usize> = (0..=deepest).filter(|&level| found_at(level) > 0).collect();
    levels.sort_by_key(|&level| Reverse(found_at(level)));
    if levels.is_empty() {
        return Err(Error::new(format!("none of the files that it changes is in {}, at any level", folder.display()))
            .detail(format!("the first is {}", first_edit.names[0].display()))
            .help("check that the patch is for this source, or give it the folder to apply it in"));
    }
    Ok(levels)
}

/// No file can be looked for, so the names alone must tell.
fn level_for_new_files(changes: &[Change], first: &Change, folder: &Path, deepest: usize) -> usize {
    let new_names = || changes.iter().filter_map(|change| change.names.last());
    let has_its_folder = |level: usize| {
        let parents = new_names().filter_map(|name| Some(strip(name, level)?.parent()?.to_owned()));
        parents.filter(|parent| parent.file_name().is_some()).any(|parent| folder.join(parent).is_dir())
    };
    let head = |name: &Path| name.parent()?.iter().next().map(OsStr::to_owned);
    let new = new_names().next().map_or(Path::new(""), PathBuf::as_path);
    let compares_two_trees = head(&first.names[0]) != head(new) || head(new).is_some_and(|head| head == "b");
    if compares_two_trees && strip(new, 1).is_some() {
        return 1;
    }
    let below_top = || Some(new.parent()?.iter().position(|part| Some(part) == folder.file_name())? + 1);
    (0..deepest).find(|&level| has_its_folder(level)).or_else(below_top).unwrap_or(0)
}
