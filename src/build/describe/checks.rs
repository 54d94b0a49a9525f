//! The checks that the recipe and its easyblocks ask for.

use indexmap::IndexSet;
use serde_json::json;

use crate::build::Step;
use crate::build::builder::Build;
use crate::build::part::{Kind, Part};
use crate::description::{CheckCommand, Checks, Import, Linking, Sanity};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::process::CommandLine;
use crate::recipe::{Component, Value};

/// `env` is the environment with the module loaded.
pub fn of(main: &Part, env: &Env) -> Result<Checks> {
    let is_waived = main.shared().task.options.site.skip_sanity_check;
    if is_waived {
        main.shared().note_shortcut(crate::store::shortcut::SANITY_SKIPPED.to_owned());
    }
    let linking = Linking {
        banned: main.texts("banned_linked_shared_libs")?,
        required: main.texts("required_linked_shared_libs")?,
        folders: main.texts("bin_lib_subdirs")?,
    };
    Ok(Checks {
        linking: Some(linking).filter(|linking| *linking != Linking::default()),
        sanity: if is_waived || main.skips(Step::Sanitycheck)? { None } else { Some(sanity(main, env)?) },
        cpu_dispatch: cpu_dispatch(main)?,
        optional_libraries: main.texts("optional_libraries")?,
        test_scripts: if main.skips(Step::Testcases)? { Vec::new() } else { main.texts("tests")? },
    })
}

fn sanity(main: &Part, env: &Env) -> Result<Sanity> {
    let build = main.shared();
    main.hook("pre_sanitycheck_hook")?;
    let (all, named) = (main.param("sanity_check_all_components")?.is_true(), main.texts("sanity_check_components")?);
    let components = || build.task.job.recipe.components.iter().map(|component| component.name.as_str());
    if let Some(name) = named.iter().find(|name| !components().any(|known| known == *name)) {
        return Err(Error::new(format!("sanity_check_components names {name}, which is no component"))
            .help(format!("the components are: {}", components().collect::<Vec<_>>().join(", "))));
    }
    let of_other = |index: &usize| {
        let part = Part::new(build, *index, build.log.clone())?;
        let whole = part.scope.kind == Kind::Component && (all || named.contains(&part.scope.component().name));
        of_part(&part, whole, env)
    };
    let others: Vec<usize> = (1..build.task.job.recipe.parts().count()).collect();
    let (mut sanity, mut commands) = (of_part(main, true, env)?, IndexSet::new());
    for more in build.cores.map(&others, of_other) {
        let more = more?;
        sanity.files.extend(more.files);
        sanity.dirs.extend(more.dirs);
        sanity.imports.extend(more.imports);
        commands.extend(more.commands.into_iter().filter(|command| !sanity.commands.contains(command)));
    }
    sanity.commands.extend(commands);
    Ok(sanity)
}

/// Without `with_defaults`, the easyblock's own paths and commands are left out, since they are for a whole install.
fn of_part(part: &Part, with_defaults: bool, env: &Env) -> Result<Sanity> {
    part.set_env(env)?;
    let (defaults, paths, commands) =
        (part.call("sanity")?, part.param("sanity_check_paths")?, part.param("sanity_check_commands")?);
    let enhance = part.param("enhance_sanity_check")?.is_true();
    let field = |value: &Value, name: &str| {
        value.as_dict().and_then(|fields| fields.get(name)).map(|list| list.items().to_vec()).unwrap_or_default()
    };
    let default = |name: &str, replaced: bool| {
        if with_defaults && (enhance || !replaced) { field(&defaults, name) } else { Vec::new() }
    };
    let alternatives = |entry: &Value| entry.items().iter().filter_map(Value::as_str).map(str::to_owned).collect();
    let entries =
        |name: &str| default(name, paths.is_true()).iter().chain(&field(&paths, name)).map(alternatives).collect();
    let commands =
        [default("commands", commands.is_true()), commands.items().to_vec(), field(&defaults, "always")].concat();
    Ok(Sanity {
        files: entries("files"),
        dirs: entries("dirs"),
        commands: commands.iter().map(command).collect::<Result<_>>()?,
        imports: import_check(part, env)?
            .map(|command| Import { name: part.scope.component().name.clone(), command })
            .into_iter()
            .collect(),
    })
}

pub fn import_check(part: &Part, env: &Env) -> Result<Option<CheckCommand>> {
    part.set_env(env)?;
    Some(part.call("import_check")?).filter(Value::is_true).map(|value| command(&value)).transpose()
}

/// `Command` in `easyblocks/types.lua`.
fn command(value: &Value) -> Result<CheckCommand> {
    let field = |name: &str| value.as_dict().and_then(|fields| fields.get(name));
    let word = |item: &Value| item.as_str().map(str::to_owned).or(item.as_int().map(|number| number.to_string()));
    let line = match field("shell").or(field("args")).unwrap_or(value) {
        Value::Str(text) => Some(CommandLine::Shell(text.clone())),
        Value::List(items) => items.iter().map(word).collect::<Option<_>>().map(CommandLine::Args),
        _ => None,
    };
    let line = line.ok_or_else(|| {
        Error::new(format!("{} is not a command", json!(value))).help("give shell text, or a list of arguments")
    })?;
    Ok(CheckCommand {
        line,
        stdin: field("stdin").and_then(word),
        only_reads: field("only_reads") == Some(&Value::Bool(true)),
        batch: field("batch").map_or(&[][..], Value::items).iter().filter_map(word).collect(),
    })
}

fn cpu_dispatch(main: &Part) -> Result<Vec<String>> {
    let mut patterns = patterns(&main.param("cpu_dispatch")?);
    for part in main.shared().task.job.recipe.parts().skip(1) {
        patterns.extend(declared_for(main.shared(), part, "cpu_dispatch")?);
    }
    Ok(patterns)
}

/// The patterns that a recipe, or else ebb's easyblocks for its parts, give as this parameter.
pub fn declared(build: &Build, name: &str) -> Result<Vec<String>> {
    let of_parts = build.task.job.recipe.parts().map(|part| declared_for(build, part, name));
    Ok(of_parts.collect::<Result<Vec<_>>>()?.concat())
}

fn declared_for(build: &Build, part: &Component, name: &str) -> Result<Vec<String>> {
    let default = build.library.get(&part.easyblock)?.and_then(|schema| Some(&schema.parameters.get(name)?.default));
    Ok(part.params.get(name).or(default).map(patterns).unwrap_or_default())
}

fn patterns(value: &Value) -> Vec<String> {
    let everything = (*value == Value::Bool(true)).then_some("*");
    value.items().iter().filter_map(Value::as_str).chain(everything).map(str::to_owned).collect()
}
