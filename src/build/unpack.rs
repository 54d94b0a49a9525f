//! Putting a part's sources into its build folder, patching them, and finding where the build starts.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use mlua::Table;

use super::builder::Build;
use super::context;
use super::part::{Kind, Part, Scope};
use crate::archive;
use crate::error::{Error, Exit, OnPath, Result};
use crate::files::{is_present, lies_within, list, remove_all};
use crate::process::{Cmd, quote};
use crate::recipe::{Component, Source};

pub fn make_builddir(part: &Part) -> Result<()> {
    let builddir: PathBuf = part.ctx.get("builddir")?;
    if part.shared().is_rehearsal() { Ok(()) } else { fs::create_dir_all(&builddir).on("create", &builddir) }
}

/// Unpacks the sources of all of a bundle's components, since the first may need those of the last.
pub fn components(main: &Part) -> Result<()> {
    let recipe = &main.shared().task.job.recipe;
    for index in (1..=recipe.components.len()).filter(|_| main.scope.kind == Kind::Main) {
        let component = main.sibling(index, main.scope.log.clone())?;
        component.set_env(&main.env()?)?;
        let mut listed: Vec<Table> = component.ctx.get("sources")?;
        listed.retain(|source| source.get("generated").is_ok_and(|generated: bool| !generated));
        sources(&component.scope, &component.ctx, Some(listed), None)?;
        if index == 1 && recipe.main.sources.is_empty() {
            main.set_srcdir(&component.srcdir()?)?;
        }
    }
    Ok(())
}

/// `ctx:unpack_sources`.
pub fn sources(scope: &Scope, ctx: &Table, chosen: Option<Vec<Table>>, into: Option<PathBuf>) -> Result<()> {
    let all: Vec<Table> = ctx.get("sources")?;
    let into = into.map_or_else(|| ctx.get("builddir"), Ok)?;
    for entry in chosen.as_ref().unwrap_or(&all) {
        let path: PathBuf = entry.get("path")?;
        let position = all.iter().position(|own| own.get::<PathBuf>("path").is_ok_and(|own| own == path));
        // The same file may be listed twice, to go into two folders.
        let position = all.iter().position(|own| own == entry).or(position);
        let source = position.and_then(|at| scope.component().sources.get(at)).cloned().unwrap_or_default();
        let first_top: Option<PathBuf> = all.first().map_or(Ok(None), |first| first.get("dir"))?;
        let work =
            || unpack(scope, ctx, &source, &path, &into, first_top).map_err(|error| error.or_exit(Exit::Extract));
        let verified = || scope.build.verifier.unpacking(&scope.build.task.files, &path, work);
        let top = if scope.kind == Kind::Component && ctx.get::<usize>("iteration")? == 1 {
            let how = (&path, &into, &source.extract_cmd, &source.extract_into, unpack_options(scope, ctx)?);
            once(&scope.build, serde_json::json!(how).to_string(), verified)?
        } else {
            verified()?
        };
        entry.set("dir", &*top)?;
        if position == Some(0) {
            ctx.set("srcdir", top)?;
        }
    }
    Ok(())
}

/// Components share a folder, where unpacking a source again would undo the patches of those before.
fn once(build: &Build, how: String, unpack: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    let mut unpacked = build.unpacked.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(top) = unpacked.get(&how).filter(|top| top.is_dir() || build.is_rehearsal()) {
        return Ok(top.clone());
    }
    unpack().inspect(|top| _ = unpacked.insert(how, top.clone()))
}

fn unpack(
    scope: &Scope,
    ctx: &Table,
    source: &Source,
    file: &Path,
    into: &Path,
    first_top: Option<PathBuf>,
) -> Result<PathBuf> {
    let build = &scope.build;
    let subfolder =
        source.extract_into.as_ref().map(|folder| first_top.unwrap_or_else(|| into.to_owned()).join(folder));
    let destination = subfolder.as_deref().unwrap_or(into);
    if build.rehearses(|| format!("unpack {} into {}", file.display(), destination.display())) {
        return Ok(subfolder.unwrap_or_else(|| into.join(likely_top(scope.component(), source))));
    }
    scope.log.line(format_args!("unpacking {} into {}", file.display(), destination.display()));
    if subfolder.is_some() {
        stay_within(destination, into)?;
    }
    scope.will_change(destination)?;
    fs::create_dir_all(destination).on("create", destination)?;
    let options = unpack_options(scope, ctx)?;
    let quoted = quote(file.to_str().unwrap_or_default());
    let command = match (&source.extract_cmd, options.as_str()) {
        (Some(command), _) => {
            format!("{} {options}", super::templates::expand(scope, ctx, command)?.replace("%s", &quoted))
        }
        (None, "") if subfolder.is_none() => return Ok(archive::unpack(file, into)?.top),
        (None, "") => return archive::unpack_stripped(file, destination).map(|()| top_folder(destination, &[], true)),
        (None, "--strip-components=1" | "--strip-components 1" | "--strip=1") => {
            return archive::unpack_less_first_name(file, destination)
                .map(|()| top_folder(destination, &[], subfolder.is_some()));
        }
        (None, _) if source.filename.ends_with(".zip") => format!("unzip -qq {quoted} {options}"),
        (None, _) => format!("tar --no-same-owner -xf {quoted} {options}"),
    };
    let before = list(destination);
    context::run(scope, ctx, Cmd::shell(command.trim(), &context::env(ctx)?).cwd(destination))?;
    Ok(top_folder(destination, &before, subfolder.is_some()))
}

/// A component that has none of its own takes the bundle's.
fn unpack_options(scope: &Scope, ctx: &Table) -> Result<String> {
    let own = context::param(ctx, "unpack_options")?;
    let of_bundle =
        scope.build.task.job.recipe.param("unpack_options").as_str().filter(|_| scope.kind == Kind::Component);
    let text = match of_bundle.filter(|_| !own.is_true()) {
        Some(text) => super::templates::expand(scope, ctx, text)?,
        None => own.as_str().unwrap_or_default().to_owned(),
    };
    Ok(text.trim().to_owned())
}

/// The folder that a rehearsal takes a source to unpack to.
fn likely_top(part: &Component, source: &Source) -> String {
    if part.sources.first() == Some(source) && !source.generated {
        return format!("{}-{}", part.name, part.version);
    }
    let stem = source.filename.rsplit_once('.').map_or(&*source.filename, |(stem, _)| stem);
    stem.trim_end_matches(".tar").to_owned()
}

/// A link in the first source must not send another's files out of the build folder.
fn stay_within(folder: &Path, builddir: &Path) -> Result<()> {
    if folder.ancestors().find(|path| is_present(path)).is_some_and(|path| lies_within(path, builddir)) {
        return Ok(());
    }
    Err(Error::new(format!("{} leads out of the build folder", folder.display())).help("correct extract_into"))
}

/// Descends through single folders, leaving aside hidden entries and what was there `before`.
fn top_folder(folder: &Path, before: &[PathBuf], chosen: bool) -> PathBuf {
    let is_new = |path: &PathBuf| {
        !before.contains(path) && path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
    };
    match &list(folder).into_iter().filter(is_new).collect::<Vec<_>>()[..] {
        [only] if !chosen && only.is_dir() && !only.is_symlink() => top_folder(only, &[], false),
        _ => folder.to_owned(),
    }
}

/// Applies the patches for the source, or those for the install, below `top`.
pub fn apply_patches(part: &Part, post_install: bool, top: &Path) -> Result<()> {
    let (scope, build) = (&part.scope, part.shared());
    for (index, patch) in
        scope.component().patches.iter().enumerate().filter(|(_, patch)| patch.post_install == post_install)
    {
        if build.rehearses(|| format!("apply {} in {}", patch.file.filename, top.display())) {
            continue;
        }
        let file = build.task.files.get(scope.index).and_then(|files| files.patches.get(index));
        let file = file.ok_or_else(|| Error::new(format!("{} was not fetched", patch.file.filename)))?;
        let content = build.task.job.local_files.patch(file)?;
        scope.log.line(crate::source::apply_patch(&file.path, &content, &patch.action, top, &part.env()?)?);
    }
    Ok(())
}

pub fn enter_start_dir(part: &Part) -> Result<()> {
    let (top, builddir) = (part.srcdir()?, part.ctx.get::<PathBuf>("builddir")?);
    let is_component = part.scope.kind == Kind::Component;
    let Some(start) = part.texts("start_dir")?.pop() else {
        return if is_component && !builds_in_its_source(part, &builddir)? {
            part.set_srcdir(&builddir)
        } else {
            Ok(())
        };
    };
    // Recipes also name the top folder itself. A component's path usually starts at the build folder.
    let mut candidates =
        [Some(top.join(&start)), top.ends_with(&start).then(|| top.clone()), Some(builddir.join(&start))];
    if is_component {
        candidates.rotate_right(1);
    } else if part.shared().is_rehearsal() {
        candidates.swap(0, 1);
    }
    let found = candidates.into_iter().flatten().find(|folder| folder.is_dir() || part.shared().is_rehearsal());
    match found {
        Some(folder) => part.set_srcdir(&folder.components().collect::<PathBuf>()),
        None => {
            let folders = list(&top).into_iter().filter(|path| path.is_dir());
            let names: Vec<String> =
                folders.filter_map(|path| Some(path.file_name()?.display().to_string())).take(20).collect();
            Err(Error::new(format!(
                "start_dir {start} of {} is not a folder of {}",
                part.scope.component().name,
                top.display()
            ))
            .detail(format!("its folders are: {}", names.join(", ")))
            .help("start_dir is relative to the source's top folder"))
        }
    }
}

/// Whether a component without a `start_dir` would find nothing to build in the build folder: it does more than copy,
/// and none of its parameters or patches names what lies there.
fn builds_in_its_source(part: &Part, builddir: &Path) -> Result<bool> {
    let (component, entries) = (part.scope.component(), list(builddir));
    let values = component.params.values().map(|value| super::templates::expand_value(&part.scope, &part.ctx, value));
    let actions: Vec<_> = component.patches.iter().map(|patch| &patch.action).collect();
    let text = serde_json::json!((values.flatten().collect::<Vec<_>>(), actions)).to_string();
    let names_an_entry = |word: &str| {
        let pattern = glob::Pattern::new(word.split('/').next().unwrap_or_default()).ok().filter(|_| word != "*");
        let mut names = entries.iter().filter_map(|entry| entry.file_name()?.to_str());
        pattern.is_some_and(|pattern| names.any(|name| pattern.matches(name)))
    };
    Ok(["steps.prepare", "steps.configure", "steps.build"].iter().any(|step| part.has(step))
        && !part.shared().is_rehearsal()
        && !text.split([' ', '"', '\'', '=', ';', '\\']).any(names_an_entry))
}

/// Removes the sources that one iteration built in, so that the next starts afresh.
pub fn discard(part: &Part) -> Result<()> {
    let builddir: PathBuf = part.ctx.get("builddir")?;
    if part.shared().is_rehearsal()
        || builddir == part.shared().workspace.installdir
        || part.scope.component().sources.is_empty()
    {
        return Ok(());
    }
    if part.scope.kind != Kind::Component {
        return remove_all(&builddir);
    }
    let tops =
        part.ctx.get::<Vec<Table>>("sources")?.into_iter().filter_map(|source| source.get::<PathBuf>("dir").ok());
    // The build may have put a link in the place of a folder above them.
    let is_ours = |top: &PathBuf| top.parent().is_some_and(|folder| lies_within(folder, &builddir));
    tops.filter(is_ours).try_for_each(|top| remove_all(&top))
}

/// Recipes look for an extension's files in `%(builddir)s/NAME`, where EasyBuild unpacks them.
pub fn link_below_builddir(extension: &Part) -> Result<()> {
    let (workspace, own) = (&extension.shared().workspace, extension.ctx.get::<PathBuf>("builddir")?);
    let name = extension.scope.component().name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "");
    let link = workspace.builddir.join(&name);
    // A real folder of that name is the main package's. A link is an earlier extension's, or an earlier run's.
    let is_ours = || link.read_link().is_ok_and(|target| target.parent() == own.parent());
    if name.is_empty() || workspace.builddir == workspace.installdir || is_present(&link) && !is_ours() {
        return Ok(());
    }
    remove_all(&link)?;
    crate::files::make_parent(&link)?;
    std::os::unix::fs::symlink(&own, &link).on("create", &link)
}

/// Notes where an extension's build ended, also for a later run that resumes this one.
pub fn note_end(extension: &Part) -> Result<()> {
    let link = extension.shared().workspace.extension_end(extension.scope.component());
    remove_all(&link)?;
    crate::files::make_parent(&link)?;
    std::os::unix::fs::symlink(extension.srcdir()?, &link).on("create", &link)
}

/// Moves to where the last extension ended, which is where recipes expect their `postinstallcmds` to run.
pub fn follow_last_extension(main: &Part) -> Result<()> {
    let build = main.shared();
    let last = build.task.job.recipe.extensions.iter().rfind(|extension| !extension.version.is_empty());
    let folder = last.and_then(|extension| build.workspace.extension_end(extension).read_link().ok());
    folder.map_or(Ok(()), |folder| main.set_srcdir(&folder))
}
