//! The producer that builds an install with Lua easyblocks: the main package, its components, then its extensions.

use std::fs;
use std::sync::Arc;

use super::builder::Build;
use super::describe::Exports;
use super::part::Part;
use super::product::Made;
use super::relay::Parent;
use super::resume::Progress;
use super::{Step, extensions, postproc};
use crate::error::{Exit, OnPath, Result};
use crate::event::Reporter;
use crate::files::list;

pub fn run(main: &Part, mut progress: Progress) -> Result<Made> {
    let build = main.shared();
    let (recipe, installdir) = (&build.task.job.recipe, &build.workspace.installdir);
    let adding = build.task.options.only_missing_extensions && !list(installdir).is_empty();
    if recipe.param("deprecated").is_true() {
        let reason = recipe.param("deprecated").as_str().unwrap_or("it gives no reason");
        build.warn(format!("{} is deprecated: {reason}", recipe.origin));
    }
    build.verifier.check_in_place(&build.task.files)?;
    main.step(Step::Ready, || {
        main.texts("build_info_msg")?.into_iter().for_each(|text| Parent.note(text.trim().to_owned()));
        Ok(())
    })?;
    if progress.return_to_folders(main)? {
        main.prepare(&[])?;
    } else if adding {
        main.unpack_and_prepare(&[])?;
    } else {
        if recipe.param("dontcreateinstalldir").is_true() && !build.is_rehearsal() {
            let _ = fs::remove_dir(installdir);
        }
        main.build(&[])?;
        let exports = Exports::new(main)?;
        for index in 1..=recipe.components.len() {
            let component = Part::new(build, index, build.log.clone())?;
            component.build(&main.tolerate(exports.current())?.0)?;
            if component.reaches(Step::Install) {
                main.tolerate(postproc::finish_part(&component).map_err(|error| error.or_exit(Exit::PostprocStep)))?;
            }
        }
    }
    let mut added = Vec::new();
    if !recipe.extensions.is_empty() {
        main.step(Step::Extensions, || extensions::install(main, &mut progress, adding).map(|built| added = built))?;
    }
    main.step(Step::Postproc, || postproc::run(main, adding))?;
    build.verifier.check_in_place(&build.task.files)?;
    Ok(if adding { Made::Extensions(added) } else { Made::Everything })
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
