//! What is done to an install after its easyblock is through.

use std::path::Path;

use super::builder::Build;
use super::describe::Exports;
use super::part::Part;
use super::relay::Parent;
use super::{links, unpack};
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
        fix_shebangs(main)?;
    } else {
        if !build.task.job.recipe.components.is_empty() {
            // The commands may use what the components have installed.
            let mut env = main.env()?;
            env.apply(&Exports::new(main)?.current()?.0);
            build.wrappers.put_first(&mut env)?;
            main.set_env(&env)?;
        }
        main.call("steps.post_install")?;
        finish_part(main)?;
    }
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
    fix_shebangs(part)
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

fn fix_shebangs(part: &Part) -> Result<()> {
    let (build, installdir) = (part.shared(), &part.shared().workspace.installdir);
    for language in ["bash", "perl", "python"] {
        for pattern in part.texts(&format!("fix_{language}_shebang_for"))? {
            if build.rehearses(|| format!("make {pattern} start with #!/usr/bin/env {language}")) {
                continue;
            }
            // A link may lead to a dependency's script.
            let own =
                files::glob(installdir, &pattern)?.into_iter().filter(|path| files::lies_within(path, installdir));
            for path in own.filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file()) {
                let old = std::fs::read(&path).on("read", &path)?;
                if let Some(new) = with_shebang(&old, language).filter(|new| *new != old) {
                    part.scope.will_change(&path)?;
                    build.progress.excuse(&path, || files::rewrite(&path, &new))?;
                }
            }
        }
    }
    Ok(())
}

/// `None` for a binary, and for a script in another language.
fn with_shebang(text: &[u8], language: &str) -> Option<Vec<u8>> {
    let first = text.split(|byte| *byte == b'\n').next()?;
    let rest = match first.starts_with(b"#!") {
        _ if text.contains(&0) => return None,
        true if !names_interpreter(first, language) => return None,
        true => text.get(first.len() + 1..).unwrap_or_default(),
        false => text,
    };
    Some([format!("#!/usr/bin/env {language}\n").as_bytes(), rest].concat())
}

/// Whether a script's first line starts a program of this language, itself or through `env`.
fn names_interpreter(line: &[u8], language: &str) -> bool {
    let line = String::from_utf8_lossy(&line[2..]);
    // A path may hold spaces, so any word can be the program. A folder's name does not count.
    line.split_whitespace().any(|word| word.rsplit('/').next().is_some_and(|name| name.starts_with(language)))
}
