//! Finding and describing recipes.

mod converting;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::json;

use super::{Action, Session};
use crate::easyblock::ROOT;
use crate::error::{Error, Result};
use crate::event::Reporter;
use crate::load::{LoadOptions, Loader, SearchPath, Tweaks, recipes_below};
use crate::recipe::{Origin, Value};
use crate::toolchain::Family;
use crate::{arch, ui};

#[derive(Debug, clap::Args)]
pub struct RecipesArgs {
    /// Folders to look for recipes in, before the built-in ones
    #[arg(long, value_name = "DIR[:DIR...]")]
    robot_paths: Option<String>,

    /// List the recipes whose file name matches this regular expression, in any case
    #[arg(long, short = 'S', value_name = "REGEX", alias = "search-short")]
    search: Option<String>,

    /// Like --search, without the folders
    #[arg(long, value_name = "REGEX", hide_short_help = true)]
    search_filename: Option<String>,

    /// List the easyblocks
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "simple",
          value_parser = ["simple", "detailed"])]
    list_easyblocks: Option<String>,

    /// List the toolchain families
    #[arg(long)]
    list_toolchains: bool,

    /// List the parameters that a recipe may set
    #[arg(long, short = 'a')]
    avail_easyconfig_params: bool,

    /// With -a: add this easyblock's parameters
    #[arg(long, short = 'e', value_name = "NAME")]
    easyblock: Option<String>,

    /// Count the recipes that ebb can build, and list what blocks the rest [default: all on the search path].
    /// For their dependencies, use -Dr
    #[arg(long)]
    list_blockers: bool,

    /// Write .eb recipes as Lua, beside them or into DIR
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true)]
    convert: Option<Option<PathBuf>>,
}

pub fn run(session: &Session) -> Action {
    let args = &session.args.recipes;
    let done = if let Some(regex) = args.search.as_ref().or(args.search_filename.as_ref()) {
        search(session, regex)
    } else if let Some(form) = &args.list_easyblocks {
        list_easyblocks(session, form == "detailed")
    } else if args.list_toolchains {
        list_toolchains(session)
    } else if args.avail_easyconfig_params {
        list_parameters(session)
    } else if args.list_blockers {
        return Some(list_blockers(session));
    } else if let Some(folder) = &args.convert {
        return Some(converting::run(session, folder.as_deref()));
    } else if args.easyblock.is_some() {
        Err(Error::bad_option("-e only goes with -a")
            .help("to build with another easyblock, use --try-amend=easyblock=NAME"))
    } else {
        return None;
    };
    Some(done.map(|()| ExitCode::SUCCESS))
}

/// The folders of `--robot-paths`.
pub fn robot_paths(session: &Session) -> Result<Vec<PathBuf>> {
    let given = session.args.recipes.robot_paths.as_deref().unwrap_or_default().split(':');
    // Both are EasyBuild's ways to keep the default, which ebb always does.
    let folders = given.filter(|folder| !matches!(*folder, "" | "%(DEFAULT_ROBOT_PATHS)s"));
    folders.map(|folder| session.absolute(Path::new(folder))).collect()
}

pub fn search_path(session: &Session) -> Result<SearchPath> {
    Ok(SearchPath::new([session.args.planning.robot_folders(session)?, robot_paths(session)?].concat()))
}

pub fn load_options(session: &Session) -> Result<LoadOptions> {
    let hooks = session.args.settings.hooks.as_deref().filter(|path| !path.as_os_str().is_empty());
    Ok(LoadOptions {
        hooks: hooks.map(|path| session.absolute(path)).transpose()?,
        ignore_checksums: false,
        toolchains: Some(Arc::new(search_path(session)?)),
        warn: Some(|text| ui::Plain.warn(text.to_owned())),
    })
}

pub fn loader(session: &Session) -> Result<Loader> {
    Ok(Loader::new(session.library.clone(), load_options(session)?))
}

/// The recipes on the command line, where a folder stands for all below it.
pub fn named_recipes(session: &Session, search: &SearchPath) -> Vec<Result<Origin>> {
    let of_one = |name: &String| match Path::new(name) {
        folder if folder.is_dir() => recipes_below(folder),
        _ => search.resolve_argument(name).map(|origin| vec![origin]),
    };
    let spread = |found: Result<Vec<Origin>>| {
        found.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect())
    };
    session.args.names.iter().map(of_one).flat_map(spread).collect()
}

fn search(session: &Session, regex: &str) -> Result<()> {
    // In names such as GTK+ and libxml++, a plus is a plus.
    let matcher =
        regex::RegexBuilder::new(&regex.replace("\\+", "+").replace('+', "\\+")).case_insensitive(true).build();
    let matcher = matcher.map_err(|cause| {
        Error::bad_option(format!("{regex} is not a regular expression"))
            .detail(cause.to_string())
            .help("write .* for any text")
    })?;
    let path = search_path(session)?;
    let found: Vec<&Origin> = path.all().iter().filter(|origin| matcher.is_match(&origin.file_name())).collect();
    if session.args.json {
        ui::print(json!(
            found
                .iter()
                .map(|origin| json!({ "file": origin.file_name(), "path": origin.to_string() }))
                .collect::<Vec<_>>()
        ));
    } else if found.is_empty() {
        ui::Plain.note(format!("no recipe matches {regex} in {}", path.describe()));
    } else {
        let show = |origin: &&Origin| {
            if session.args.recipes.search.is_some() { origin.to_string() } else { origin.file_name() }
        };
        ui::print(found.iter().map(|origin| format!(" * {}", show(origin))).collect::<Vec<_>>().join("\n"));
    }
    Ok(())
}

fn list_easyblocks(session: &Session, detailed: bool) -> Result<()> {
    let schemas =
        session.library.names().iter().map(|name| session.library.require(name)).collect::<Result<Vec<_>>>()?;
    if session.args.json {
        let entries =
            schemas.iter().map(|block| json!({ "name": block.name, "parent": block.chain.get(1), "doc": block.doc }));
        ui::print(json!(entries.collect::<Vec<_>>()));
        return Ok(());
    }
    print_columns(schemas.iter().map(|block| {
        let name = if detailed { block.chain.join(" < ") } else { block.name.clone() };
        [name, block.doc.lines().next().unwrap_or_default().to_owned()]
    }));
    Ok(())
}

fn list_toolchains(session: &Session) -> Result<()> {
    let loader = loader(session)?;
    let families: Vec<&Family> = loader.families()?.iter().collect();
    if session.args.json {
        ui::print(json!(families));
        return Ok(());
    }
    print_columns(families.iter().map(|family| {
        let name = family.before.as_ref().map_or(family.name.clone(), |end| format!("{} (before {end})", family.name));
        let mut parts =
            [&family.compilers, &family.mpi, &family.blas, &family.lapack, &family.fft].map(Vec::as_slice).concat();
        parts.dedup();
        let below: Vec<String> = family.subtoolchains.iter().map(|choices| choices.join(" or ")).collect();
        [name, parts.join(", "), if below.is_empty() { String::new() } else { format!("above {}", below.join(", ")) }]
    }));
    Ok(())
}

fn list_parameters(session: &Session) -> Result<()> {
    let name = session.args.recipes.easyblock.as_deref().unwrap_or(ROOT);
    let schema = session.library.require(name).map_err(|error| error.exit(crate::error::Exit::BadOption))?;
    if session.args.json {
        ui::print(json!(std::collections::BTreeMap::from_iter(&schema.parameters)));
        return Ok(());
    }
    let mut owners: Vec<&String> = schema.chain.iter().collect();
    owners.dedup();
    for owner in owners {
        ui::print(if owner == ROOT { "General parameters".into() } else { format!("Parameters of {owner}") });
        let own = schema.parameters.iter().filter(|(_, parameter)| parameter.declared_by == *owner);
        print_columns(own.map(|(name, parameter)| {
            let default = match &parameter.default {
                value if value.is_true() || matches!(value, Value::Bool(_)) => format!(" [default: {}]", json!(value)),
                _ => String::new(),
            };
            [format!("  {name}"), parameter.kind.clone(), format!("{}{default}", parameter.doc)]
        }));
    }
    Ok(())
}

fn list_blockers(session: &Session) -> Result<ExitCode> {
    let (search, loader, host) = (search_path(session)?, loader(session)?, arch::host());
    let origins = match session.args.names.as_slice() {
        [] => search.all().to_vec(),
        _ => named_recipes(session, &search).into_iter().collect::<Result<_>>()?,
    };
    let blockers_of =
        |origin| Ok(loader.load(origin, &host, &Tweaks::default())?.blockers.iter().map(ToString::to_string).collect());
    let results: Vec<Result<BTreeSet<String>>> = origins.par_iter().map(blockers_of).collect();
    results.iter().filter_map(|result| result.as_ref().err()).for_each(ui::error);

    // For each blocker: the recipes that it blocks, those that nothing else blocks, and one of them.
    let mut counts: BTreeMap<&String, (usize, usize, &Origin)> = BTreeMap::new();
    for (origin, blockers) in
        origins.iter().zip(&results).filter_map(|(origin, result)| Some((origin, result.as_ref().ok()?)))
    {
        for blocker in blockers {
            let (all, alone, _) = counts.entry(blocker).or_insert((0, 0, origin));
            (*all, *alone) = (*all + 1, *alone + usize::from(blockers.len() == 1));
        }
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, (all, ..))| std::cmp::Reverse(*all));
    let buildable = results.iter().flatten().filter(|blockers| blockers.is_empty()).count();
    let unreadable = results.iter().filter(|result| result.is_err()).count();
    if session.args.json {
        let entries = counts.iter().map(|(blocker, (all, alone, example))| {
            json!({ "blocker": blocker, "recipes": all, "alone": alone, "example": example.file_name() })
        });
        let blockers: Vec<_> = entries.collect();
        ui::print(
            json!({ "recipes": origins.len(), "buildable": buildable, "unreadable": unreadable, "blockers": blockers }),
        );
    } else {
        ui::print(format!(
            "{buildable} of {} recipes use only easyblocks and parameters that ebb implements",
            origins.len()
        ));
        let head = (!counts.is_empty()).then(|| ["recipes", "alone", "blocked by", "example"].map(String::from));
        print_columns(head.into_iter().chain(counts.iter().map(|(blocker, (all, alone, example))| {
            [format!("{all:7}"), format!("{alone:5}"), blocker.to_string(), example.file_name()]
        })));
    }
    Ok(if unreadable == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_columns<const N: usize>(rows: impl Iterator<Item = [String; N]>) {
    let rows: Vec<[String; N]> = rows.collect();
    let widths: [usize; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        ui::print(line.trim_end());
    }
}
