//! What is done to an install after its easyblock is through.

use std::path::Path;

use super::builder::Build;
use super::describe::Exports;
use super::part::Part;
use super::relay::Parent;
use super::{links, shebangs, unpack};
use crate::error::{OnPath, Result};
use crate::event::Reporter;
use crate::files::{self, is_present};

/// With `adding`, the install had all this done to it before, and only what can be repeated is.
pub fn run(main: &Part, adding: bool) -> Result<()> {
    let (build, installdir) = (main.shared(), &main.shared().workspace.installdir);
    if !build.is_rehearsal() {
        std::fs::create_dir_all(installdir).on("create", installdir)?;
        link_library_folders(installdir)?;
    }
    if adding {
        shebangs::fix_listed(main)?;
    } else {
        if !build.task.job.recipe.components.is_empty() {
            // The commands may use what the components have installed.
            let mut env = main.env()?;
            env.apply(&Exports::new(main)?.current()?.0);
            build.wrappers.put_first(&mut env)?;
            main.set_env(&env)?;
        }
        main.call("steps.post_install")?;
        unpack::follow_last_extension(main)?;
        finish_part(main)?;
    }
    shebangs::fix_usual(main)?;
    if build.is_rehearsal() { Ok(()) } else { link_library_folders(installdir) }
}

/// Frees the install from the build folder. No recipe can skip this, and it follows the site's hooks.
pub fn tidy(build: &Build) -> Result<()> {
    let installdir = &build.workspace.installdir;
    open_to_owner(installdir)?;
    for link in links::replace_those_into_build_folder(&build.workspace)? {
        build.log.line(format_args!("replaced {}, a link into the build folder, with what it led to", link.display()));
    }
    build.wrappers.scrub(installdir)
}

/// What a build has closed is published as readable, so the checks must see it too.
fn open_to_owner(path: &Path) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let meta = path.symlink_metadata().on("read", path)?;
    let (mode, needed) = (meta.permissions().mode(), if meta.is_dir() { 0o500 } else { 0o400 });
    if mode & needed != needed {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode | needed)).on("set the mode of", path)?;
    }
    if meta.is_dir() { files::list(path).iter().try_for_each(|entry| open_to_owner(entry)) } else { Ok(()) }
}

/// The recipe's own last words on one part.
pub fn finish_part(part: &Part) -> Result<()> {
    part.texts("postinstallcmds")?.iter().try_for_each(|text| part.sh(text))?;
    unpack::apply_patches(part, true, &part.shared().workspace.installdir)?;
    part.texts("postinstallmsgs")?.into_iter().for_each(|text| Parent.note(text));
    shebangs::fix_listed(part)
}

/// GCC looks in `lib64` beside a folder before it looks in the host's, and so finds ours first.
pub fn link_library_folders(installdir: &Path) -> Result<()> {
    for (folder, link) in [("lib", "lib64"), ("lib64", "lib")] {
        let link = installdir.join(link);
        if installdir.join(folder).is_dir() && !is_present(&link) {
            std::os::unix::fs::symlink(folder, &link).on("create", &link)?;
        }
    }
    Ok(())
}
