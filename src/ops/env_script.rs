//! `--dump-env-script`: a shell script that sets up a build's environment.

use std::path::Path;

use super::Site;
use super::copy::expect_free;
use super::deeds::{Deed, Deeds, WRITE};
use super::rehearse::{Rehearsed, rehearse};
use super::wanted::Wanted;
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::process::quote;
use crate::rehearsal::Shown;

pub fn dump(site: &Site, wanted: &Wanted, force: bool, dry_run: bool) -> Result<Deeds> {
    if site.targets()?.len() > 1 {
        return Err(Error::bad_option("--dump-env-script writes one script for a recipe").help("give --arch one CPU"));
    }
    let (mut scripts, mut rows) = (Vec::new(), Vec::new());
    rehearse(site, wanted, |one| scripts.push(script(one).ok_or_else(|| one.module.clone())))?;
    for script in scripts {
        let (name, text) = script.map_err(|module| {
            Error::new(format!("the environment of {module} cannot be known")).help(
                "-x shows how far its build gets; for one that goes through EasyBuild, use `eb --dump-env-script`",
            )
        })?;
        let path = site.absolute(Path::new(&name))?;
        expect_free(&path, text.as_bytes(), force)?;
        (!dry_run).then(|| write_atomically(&path, text.as_bytes(), 0o644)).transpose()?;
        rows.push(Deed { text: dry_run.then_some(text), ..WRITE.of(path.display()) });
    }
    Ok(Deeds { rows, dry_run })
}

fn script(build: &Rehearsed) -> Option<(String, String)> {
    let loaded = build.shown.iter().find_map(|one| if let Shown::Start(env) = one { Some(env) } else { None })?;
    let prepared = build.shown.iter().find_map(|one| if let Shown::Prepared(env) = one { Some(env) } else { None })?;
    let name = Path::new(build.recipe.as_ref()?).with_extension("env").file_name()?.to_str()?.to_owned();
    let mut text = format!("#!/bin/bash\n# The build environment of {}. Use it with `source`.\n\n", build.module);
    text.extend(build.loads.iter().map(|module| format!("module load {}\n", quote(module))));
    text.push('\n');
    // The modules set PATH. The build adds only the compilers' wrappers, which go when it ends.
    let own = prepared.0.iter().filter(|(name, value)| *name != "PATH" && loaded.get(name) != Some(value));
    text.extend(own.map(|(name, value)| format!("export {name}={}\n", quote(value))));
    Some((name, text))
}
