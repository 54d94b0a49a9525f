//! Making installed scripts start with the interpreter that is loaded: `fix_python_shebang_for` and its kin.

use std::path::{Path, PathBuf};

use super::part::Part;
use crate::error::{OnPath, Result};
use crate::files;
use crate::recipe::{Component, Value};

const LANGUAGES: [&str; 3] = ["bash", "perl", "python"];

fn parameter(language: &str) -> String {
    format!("fix_{language}_shebang_for")
}

/// Fixes the scripts that the recipe, a step or a hook lists for this part.
pub fn fix_listed(part: &Part) -> Result<()> {
    for language in LANGUAGES {
        let name = parameter(language);
        if part.scope.given(&name).is_some() || part.param(&name)? != *part.scope.raw(&name) {
            let is_due = |_: &Path, line: Option<&str>| line.is_none_or(|line| interpreter(line, language).is_some());
            part.texts(&name)?.iter().try_for_each(|pattern| fix(part, pattern, language, is_due))?;
        }
    }
    Ok(())
}

/// Fixes the scripts that the parts' easyblocks list by default. That is done once for all, since extensions write to
/// the same folders side by side. Nobody has looked at these files, so only what is surely such a script is changed.
pub fn fix_usual(main: &Part) -> Result<()> {
    let (build, recipe) = (main.shared(), &main.shared().task.job.recipe);
    for language in LANGUAGES {
        let name = parameter(language);
        let default = |part: &Component| {
            let is_open = ![part, &recipe.main].iter().any(|part| part.params.contains_key(&name));
            build.library.require(&part.easyblock).ok()?.parameters.get(&name).filter(|_| is_open).map(|it| &it.default)
        };
        let patterns: indexmap::IndexSet<&str> =
            recipe.parts().filter_map(default).flat_map(Value::items).filter_map(Value::as_str).collect();
        let running = build.dependencies.by_name.iter().filter(|(_, loaded)| !loaded.build_only).map(|(name, _)| name);
        let comes_with_module = running.chain([&recipe.main.name]).any(|name| name.eq_ignore_ascii_case(language))
            || build.workspace.installdir.join("bin").join(language).is_file();
        // A host may have `python3` alone, and its other Pythons are not the ones that the packages were built for.
        let program = if language == "python" && !comes_with_module { "python3" } else { language };
        let env = main.env()?;
        let is_due = |path: &Path, line: Option<&str>| match line.map(|line| interpreter(line, language)) {
            None => language == "python" && path.extension().is_some_and(|ending| ending == "py"),
            Some(None) => false,
            Some(Some(_)) if comes_with_module => true,
            Some(Some(named)) => [language, program].into_iter().any(|name| {
                Path::new(named).ends_with(name) && env.which(name).is_none_or(|used| used != Path::new(named))
            }),
        };
        patterns.into_iter().try_for_each(|pattern| fix(main, pattern, program, is_due))?;
    }
    Ok(())
}

/// `is_due` gets a text file's path, and its first line if that names an interpreter.
fn fix(part: &Part, pattern: &str, program: &str, is_due: impl Fn(&Path, Option<&str>) -> bool) -> Result<()> {
    let (build, installdir) = (part.shared(), &part.shared().workspace.installdir);
    if build.rehearses(|| format!("make {pattern} start with #!/usr/bin/env {program}")) {
        return Ok(());
    }
    // A link may lead to a dependency's script.
    let own = files::glob(installdir, pattern)?.into_iter().filter(|path| files::lies_within(path, installdir));
    for path in own.filter_map(|path| path.canonicalize().ok()).filter(|path: &PathBuf| path.is_file()) {
        let old = std::fs::File::open(&path).and_then(|file| crate::elf::map(&file)).on("read", &path)?;
        let first = old.split_inclusive(|byte| *byte == b'\n').next().filter(|line| line.starts_with(b"#!"));
        let is_text = !old.contains(&0) && (first.is_some() || str::from_utf8(&old).is_ok());
        if !is_text || !is_due(&path, first.map(String::from_utf8_lossy).as_deref()) {
            continue;
        }
        let new = [format!("#!/usr/bin/env {program}\n").as_bytes(), &old[first.map_or(0, <[u8]>::len)..]].concat();
        if new != *old {
            drop(old);
            part.scope.will_change(&path)?;
            build.progress.excuse(&path, || files::rewrite(&path, &new))?;
        }
    }
    Ok(())
}

/// The program of this language that a script's first line starts, itself or through `env`.
fn interpreter<'a>(line: &'a str, language: &str) -> Option<&'a str> {
    // A path may hold spaces, so any word can be the program. A folder's name does not count.
    line[2..].split_whitespace().find(|word| word.rsplit('/').next().is_some_and(|name| name.starts_with(language)))
}
