//! Installing extensions: in the recipe's order, but side by side where their own metadata allows it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;
use std::time::Duration;

use super::describe::{self, Exports};
use super::part::Part;
use super::relay::Parent;
use super::resume::Progress;
use super::{Goal, postproc};
use crate::env::EnvOp;
use crate::error::{Error, Exit, Result};
use crate::event::{Event, Reporter};
use crate::files::remove_all;
use crate::recipe::{Component, Value};
use crate::store::{PROGRESS, Receipt};

/// How often to look for a core that another build has given back.
const CORE_POLL: Duration = Duration::from_millis(25);

/// With `adding`, those that the install already has are left alone. Gives the places of those it built.
pub fn install(main: &Part, progress: &mut Progress, adding: bool) -> Result<Vec<usize>> {
    let (build, exports) = (main.shared(), &Exports::new(main)?);
    let (recipe, installdir) = (&build.task.job.recipe, &build.workspace.installdir);
    let mut wanted: Vec<usize> = (0..recipe.extensions.len())
        .filter(|at| !recipe.extensions[*at].version.is_empty() && !progress.is_done(*at))
        .collect();
    if adding {
        wanted = lacking(main, exports, wanted)?;
    }
    if let Some(first) = wanted.first().filter(|_| progress.is_resumed()) {
        Parent.note(format!(
            "resuming at extension {} of {}, {}",
            first + 1,
            recipe.extensions.len(),
            recipe.extensions[*first].name
        ));
    }
    let resumable = build.task.goal == Goal::Install && !adding;
    progress.note_folders(main)?;
    let mut save = |done: Option<usize>| if resumable { progress.save(installdir, done) } else { Ok(()) };
    save(None)?;
    if build.is_rehearsal() {
        return wanted.iter().try_for_each(|at| build_one(&unpack(main, *at)?, &[])).map(|()| wanted);
    }
    postproc::link_library_folders(installdir)?;

    let unpacked = build.cores.map(&wanted, |at| unpack(main, *at).and_then(|part| Ok((requirements(&part)?, part))));
    let (mut parts, mut requires) = (BTreeMap::new(), BTreeMap::new());
    for (at, result) in wanted.iter().copied().zip(unpacked) {
        // One that cannot be unpacked fails when its turn comes, so that those before it are not lost.
        requires.insert(at, result.as_ref().ok().and_then(|(names, _)| names.clone()));
        parts.insert(at, result.map(|(_, part)| part));
    }
    run_all(main, exports, parts, &order(&recipe.extensions, &requires), &mut save)?;
    remove_all(&installdir.join(PROGRESS)).map(|()| wanted)
}

fn part(main: &Part, at: usize, log: std::sync::Arc<super::log::Log>) -> Result<Part> {
    main.sibling(1 + main.shared().task.job.recipe.components.len() + at, log)
}

fn unpack(main: &Part, at: usize) -> Result<Part> {
    let part = part(main, at, main.shared().log.section())?;
    if !main.shared().is_rehearsal() {
        remove_all(&part.ctx.get::<std::path::PathBuf>("builddir")?)?;
    }
    part.unpack()?;
    Ok(part)
}

/// The names that an extension needs, or `None` if it may need anything before it.
fn requirements(part: &Part) -> Result<Option<Vec<String>>> {
    // The recipe's own commands may use anything, and extensions from one source share its folders.
    let scripted = ["between_installs", "postinstallcmds"].iter().any(|name| part.scope.raw(name).is_true());
    if scripted || part.scope.component().sources.is_empty() || !part.shared().task.options.parallel_extensions {
        return Ok(None);
    }
    Ok(match part.call("requires")? {
        Value::None => None,
        names => Some(names.items().iter().filter_map(Value::as_str).map(str::to_owned).collect()),
    })
}

/// For each extension, those that it waits for. Metadata only tells about extensions of the same kind.
fn order(
    extensions: &[Component],
    requires: &BTreeMap<usize, Option<Vec<String>>>,
) -> BTreeMap<usize, BTreeSet<usize>> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
    let names: Vec<String> = extensions.iter().map(|part| plain(&part.name)).collect();
    let waits = |(at, needs): (&usize, &Option<Vec<String>>)| {
        let needs: Option<BTreeSet<String>> =
            needs.as_ref().map(|needs| needs.iter().map(|name| plain(name)).collect());
        let must_wait = |(other, known): &(&usize, &Option<Vec<String>>)| {
            let alike = extensions[**other].easyblock == extensions[*at].easyblock;
            match &needs {
                Some(needs) if alike && known.is_some() && names[**other] != names[*at] => {
                    needs.contains(&names[**other])
                }
                _ => *other < at,
            }
        };
        (*at, requires.iter().filter(must_wait).map(|(other, _)| *other).collect())
    };
    requires.iter().map(waits).collect()
}

fn run_all(
    main: &Part,
    exports: &Exports,
    mut pending: BTreeMap<usize, Result<Part>>,
    waits_for: &BTreeMap<usize, BTreeSet<usize>>,
    save: &mut impl FnMut(Option<usize>) -> Result<()>,
) -> Result<()> {
    let (mut done, mut running, mut failure) = (BTreeSet::new(), 0, None::<Error>);
    let (sender, results) = mpsc::channel();
    std::thread::scope(|threads| {
        while running > 0 || (failure.is_none() && !pending.is_empty()) {
            let ready = pending.keys().find(|at| waits_for[at].is_subset(&done));
            // Where the metadata goes round in a circle, the recipe's order decides.
            let next = ready.or(pending.keys().next().filter(|_| running == 0)).copied().filter(|_| failure.is_none());
            if let Some(at) = next
                && let Some(core) = main.shared().cores.take()
                && let Some(part) = pending.remove(&at)
            {
                let (sender, installed) = (sender.clone(), exports.current());
                running += 1;
                threads.spawn(move || {
                    let result = part.and_then(|part| {
                        let result = installed.and_then(|(operations, _)| build_one(&part, &operations));
                        part.scope.log.flush();
                        result
                    });
                    let _ = sender.send((at, result, core));
                });
            } else if let Ok((at, result, _core)) = results.recv_timeout(CORE_POLL) {
                running -= 1;
                done.insert(at);
                failure = failure.take().or(result.and_then(|()| save(Some(at))).err());
            }
        }
    });
    failure.map_or(Ok(()), |error| Err(error.or_exit(Exit::ExtensionsStep)))
}

fn build_one(part: &Part, installed: &[EnvOp]) -> Result<()> {
    let label = part.scope.label().unwrap_or_default();
    if !part.shared().is_rehearsal() {
        Parent.report(Event::Step { step: "extensions".to_owned(), detail: Some(label.clone()) });
    }
    part.hook("pre_single_extension_hook")?;
    part.build_unpacked(installed)?;
    let between = part.texts("between_installs")?;
    if !between.is_empty() {
        // The commands use the extension, so it must be on the search paths now.
        let main = Part::new(part.shared(), 0, part.scope.log.clone())?;
        part.prepare(&part.tolerate(Exports::new(&main)?.current())?.0)?;
        between
            .iter()
            .try_for_each(|text| part.sh(text))
            .map_err(|error| error.within(format!("between the installs of {label}")))?;
        part.compile_and_install()?;
    }
    part.tolerate(postproc::finish_part(part)).map_err(|error| error.within(format!("after installing {label}")))?;
    part.hook("post_single_extension_hook")
}

/// Those of `wanted` that cannot be imported from the install, or that its receipt has in another version.
fn lacking(main: &Part, exports: &Exports, wanted: Vec<usize>) -> Result<Vec<usize>> {
    let build = main.shared();
    let mut env = build.dependencies.for_running.clone();
    env.apply(&exports.current()?.0);
    let recorded = Receipt::read(&build.workspace.installdir)?.map(|receipt| receipt.components);
    let is_present = |at: &usize| -> Result<bool> {
        let extension = &build.task.job.recipe.extensions[*at];
        let known = recorded.as_ref().map(|all| {
            all.iter().any(|old| old.extension && old.name == extension.name && old.version == extension.version)
        });
        let check = describe::import_check(&part(main, *at, build.log.clone())?, &env)?;
        let imports = check.map(|command| command.with_env(&env).cwd(&build.workspace.tmp).text().is_ok());
        Ok(known != Some(false) && imports.or(known).unwrap_or(false))
    };
    let present = build.cores.map(&wanted, is_present).into_iter().collect::<Result<Vec<_>>>()?;
    Ok(wanted.into_iter().zip(present).filter(|(_, present)| !present).map(|(at, _)| at).collect())
}
