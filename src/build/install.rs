//! The producer that builds an install with Lua easyblocks: the main package, its components, then its extensions.

use std::fs;
use std::sync::Arc;

use super::builder::Build;
use super::describe::Exports;
use super::part::Part;
use super::product::Made;
use super::resume::Work;
use super::{Step, extensions, postproc};
use crate::error::{Exit, OnPath, Result};
use crate::files::list;

/// `first` is the main package in the job's first round.
pub fn run(first: &Part) -> Result<Made> {
    let build = first.shared();
    let recipe = &build.task.job.recipe;
    if recipe.param("deprecated").is_true() {
        let reason = recipe.param("deprecated").as_str().unwrap_or("it gives no reason");
        build.warn(format!("{} is deprecated: {reason}", recipe.origin));
    }
    build.verifier.check_in_place(&build.task.files)?;
    let adding = build.task.options.only_missing_extensions && !list(&build.workspace.installdir).is_empty();
    first.hook("pre_easyblock_hook")?;
    let (mut added, mut last) = (one_round(first, adding)?, None);
    for round in build.later_rounds().filter(|_| build.reaches(Step::Install)) {
        super::unpack::discard(first)?;
        added.extend(one_round(last.insert(round?.main_part()?), adding)?);
    }
    added.sort_unstable();
    added.dedup();
    finish(last.as_ref().unwrap_or(first), adding)?;
    Ok(if adding { Made::Extensions(added) } else { Made::Everything })
}

/// Gives the places of the extensions that it built.
fn one_round(main: &Part, adding: bool) -> Result<Vec<usize>> {
    let build = main.shared();
    let (recipe, progress) = (&build.task.job.recipe, &build.progress);
    if progress.is_resumed() {
        progress.restore(main)?;
    } else if adding {
        main.get_ready()?;
        main.unpack_and_prepare(&[])?;
    } else {
        main_and_components(main)?;
    }
    let mut added = Vec::new();
    let install_extensions = || {
        if !adding {
            // No later run checks what this one records as finished.
            build.verifier.check_in_place(&build.task.files)?;
            progress.start(main)?;
        }
        added = extensions::install(main, adding)?;
        // The hook that follows the extensions is undone and called again with the last words.
        if progress.is_done(Work::Postproc) { Ok(()) } else { progress.begin(Work::Postproc, None) }
    };
    if progress.is_resumed() {
        main.rest_of_step(Step::Extensions, install_extensions)?;
    } else if !recipe.extensions.is_empty() {
        main.step(Step::Extensions, install_extensions)?;
    }
    Ok(added)
}

fn finish(main: &Part, adding: bool) -> Result<()> {
    let (build, progress) = (main.shared(), &main.shared().progress);
    if build.reaches(Step::Postproc) && !progress.is_done(Work::Postproc) {
        main.hooks_of("postiter")?;
        main.step(Step::Postproc, || postproc::run(main, adding))?;
        // EasyBuild calls these after its checks. Here what they change is checked too.
        ["cleanup", "permissions", "package"].into_iter().try_for_each(|step| main.hooks_of(step))?;
        main.hook("post_easyblock_hook")?;
        build.verifier.check_in_place(&build.task.files)?;
        progress.end(Work::Postproc, None, build.shortcuts())?;
    }
    if build.reaches(Step::Postproc) && !build.is_rehearsal() {
        progress.begin(Work::Tidying, None)?;
        postproc::tidy(build).map_err(|error| error.within("postproc step").or_exit(Exit::PostprocStep))?;
        progress.end(Work::Tidying, None, build.shortcuts())?;
    }
    Ok(())
}

fn main_and_components(main: &Part) -> Result<()> {
    let (build, recipe) = (main.shared(), &main.shared().task.job.recipe);
    if main.param("dontcreateinstalldir")?.is_true() && !build.is_rehearsal() {
        let _ = fs::remove_dir(&build.workspace.installdir);
    }
    main.build(&[])?;
    if recipe.components.is_empty() {
        return Ok(());
    }
    let exports = Exports::new(main)?;
    for index in 1..=recipe.components.len() {
        let component = Part::new(build, index, build.log.clone())?;
        component.build(&exports.current()?.0)?;
        if component.reaches(Step::Install) {
            postproc::finish_part(&component).map_err(|error| error.or_exit(Exit::PostprocStep))?;
            main.set_srcdir(&component.srcdir()?)?;
        }
    }
    Ok(())
}

/// Runs the easyblocks' `prefetch` steps, which fill the download cache.
pub fn prefetch(build: &Arc<Build>) -> Result<()> {
    let cache = &build.workspace.download_cache;
    fs::create_dir_all(cache).on("create", cache)?;
    let main = Part::new(build, 0, build.log.clone())?;
    main.unpack_and_prepare(&[])?;
    main.prefetch()?;
    for (index, component) in build.task.job.recipe.parts().enumerate().skip(1) {
        if build.library.require(&component.easyblock)?.has_prefetch {
            let part = main.sibling(index, build.log.clone())?;
            part.unpack_and_prepare(&[])?;
            part.prefetch()?;
        }
    }
    build.verifier.check_in_place(&build.task.files)?;
    let marker = build.workspace.prefetch_marker(&build.task);
    fs::write(&marker, "").on("write", &marker)
}
