//! From the recipe, its easyblocks and the installed files to what the install adds to the environment.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::build::part::Part;
use crate::build::rehearsal::Rehearsal;
use crate::env::{EnvOp, Piece, pieces, variable_suffix};
use crate::error::{Error, Result};
use crate::modulefile::{Keep, SearchPath, standard_paths};
use crate::recipe::{Params, Value};

/// Asks the easyblocks what the install, as it is now, adds to the environment.
pub struct Exports<'a> {
    main: &'a Part,
    /// One part for each easyblock of the components and extensions.
    others: Vec<Part>,
    /// The `modextrapaths` and `modextravars` of the extensions that have any. Each needs a Lua state to be read.
    of_extensions: Vec<Extras>,
}

impl<'a> Exports<'a> {
    pub fn new(main: &'a Part) -> Result<Self> {
        let build = main.shared();
        let mut firsts = indexmap::IndexMap::new();
        for (index, part) in build.task.job.recipe.parts().enumerate().skip(1) {
            let is_component = index <= build.task.job.recipe.components.len();
            firsts.entry((&part.easyblock, is_component.then_some(index))).or_insert(index);
        }
        let part = |index: usize| Part::new(build, index, build.log.clone());
        let extensions = build.task.job.recipe.parts().enumerate().skip(1 + build.task.job.recipe.components.len());
        let with_extras = extensions.filter(|(_, extension)| EXTRAS.iter().any(|name| extension.param(name).is_true()));
        Ok(Self {
            main,
            others: firsts.into_values().map(part).collect::<Result<_>>()?,
            of_extensions: with_extras.map(|(index, _)| extras(&part(index)?)).collect::<Result<_>>()?,
        })
    }

    /// The module's operations, and the module that it is an alias of, if it is one.
    pub fn current(&self) -> Result<(Vec<EnvOp>, Option<String>)> {
        let build = self.main.shared();
        let (recipe, installdir) = (&build.task.job.recipe, &build.workspace.installdir);
        let rehearsal = build.rehearsal.as_ref();
        let files = rehearsal.map_or(installdir, |rehearsal| &rehearsal.install);
        let mut contents = Contents { paths: standard_paths(files), rehearsal, ..Contents::default() };
        let own = self.main.call("module")?.as_dict().cloned().unwrap_or_default();
        contents.add_from_easyblock(&own)?;
        // An extension's easyblock must find the interpreter that the main package may just have installed.
        let mut env = build.dependencies.for_building.clone();
        env.apply(&contents.operations(installdir)?);
        for part in &self.others {
            part.set_env(&env)?;
            part.call("module")?.as_dict().map_or(Ok(()), |answer| contents.add_from_easyblock(answer))?;
        }
        self.others.iter().chain([self.main]).try_for_each(|part| contents.add_from_recipe(&extras(part)?))?;
        self.of_extensions.iter().try_for_each(|extras| contents.add_from_recipe(extras))?;

        let text = |field: &str| own.get(field).and_then(Value::as_str).map(str::to_owned);
        let suffix = variable_suffix(&recipe.main.name);
        let list: Vec<String> = listed_extensions(self.main)?
            .into_iter()
            .map(|(name, version)| if version.is_empty() { name } else { format!("{name}-{version}") })
            .collect();
        for (kind, value) in [
            ("EBROOT", text("root").unwrap_or_else(|| installdir.display().to_string())),
            ("EBVERSION", text("version").unwrap_or_else(|| recipe.main.version.clone())),
            ("EBEXTSLIST", list.join(",")),
        ] {
            if !value.is_empty() {
                contents.variables.entry(format!("{kind}{suffix}")).or_insert(Variable::text(value));
            }
        }
        for name in &build.task.options.filter_env_vars {
            contents.paths.remove(name);
            contents.appended.remove(name);
        }
        let mut operations = contents.operations(installdir)?;
        // Otherwise one round would see the packages of the others.
        if recipe.is_multi_dependency("Python") {
            super::choose_python_search_path(build, &mut operations);
        }
        Ok((operations, text("alias_of")))
    }
}

const EXTRAS: [&str; 2] = ["modextrapaths", "modextravars"];

/// The values of [`EXTRAS`] for one part.
type Extras = [Value; 2];

fn extras(part: &Part) -> Result<Extras> {
    Ok([part.param(EXTRAS[0])?, part.param(EXTRAS[1])?])
}

#[derive(Default)]
struct Contents<'a> {
    rehearsal: Option<&'a Rehearsal>,
    paths: BTreeMap<String, SearchPath>,
    appended: BTreeMap<String, SearchPath>,
    variables: IndexMap<String, Variable>,
}

struct Variable {
    value: String,
    resolves: bool,
    pushes: bool,
}

impl Variable {
    fn text(value: String) -> Self {
        Self { value, resolves: false, pushes: false }
    }

    /// An entry of `modextravars`: a value, or a table with `value` and options.
    fn of_recipe(name: &str, entry: &Value) -> Result<Self> {
        let refuse = |problem: String| {
            Error::new(format!("modextravars: {name} {problem}"))
                .help("the keys are value, pushenv and resolve_env_vars")
        };
        let mut variable = Self { resolves: true, ..Self::text(as_text(entry)) };
        for (key, setting) in entries(entry) {
            match key.as_str() {
                "value" => {}
                "pushenv" => variable.pushes = setting.is_true(),
                "resolve_env_vars" => variable.resolves = setting.is_true(),
                _ => return Err(refuse(format!("cannot have `{key}`"))),
            }
        }
        if entry.as_dict().is_some_and(|fields| !fields.contains_key("value")) {
            return Err(refuse("has no value".to_owned()));
        }
        variable.resolves &= pieces(&variable.value, true) != [Piece::Text(&variable.value)];
        Ok(variable)
    }
}

impl Contents<'_> {
    fn add_from_easyblock(&mut self, answer: &Params) -> Result<()> {
        for (field, value) in answer {
            match field.as_str() {
                "paths" => entries(value).try_for_each(|(name, paths)| self.add_paths(name, paths, true))?,
                "appended" => entries(value).try_for_each(|(name, paths)| self.add_paths(name, paths, false))?,
                "vars" | "pushed" => self.variables.extend(entries(value).map(|(name, value)| {
                    (name.clone(), Variable { pushes: field == "pushed", ..Variable::text(as_text(value)) })
                })),
                "without" => {
                    self.paths.retain(|name, _| !value.items().iter().any(|other| other.as_str() == Some(name)))
                }
                "root" | "version" | "alias_of" | "host_files" => {}
                _ => return Err(Error::new(format!("an easyblock's `module` gave the unknown field {field}"))),
            }
        }
        Ok(())
    }

    fn add_from_recipe(&mut self, [paths, variables]: &Extras) -> Result<()> {
        entries(paths).try_for_each(|(name, paths)| self.add_paths(name, paths, true))?;
        for (name, entry) in entries(variables) {
            self.variables.insert(name.clone(), Variable::of_recipe(name, entry)?);
        }
        Ok(())
    }

    /// `value` is a pattern, a list of them, or a table with `paths` and options.
    fn add_paths(&mut self, name: &str, value: &Value, mut prepend: bool) -> Result<()> {
        let name = if name == "CPP_HEADERS" { "CPATH" } else { name };
        let (mut patterns, mut separator, mut keep) = (value, None, Keep::Filled);
        for (option, setting) in entries(value) {
            match option.as_str() {
                "paths" => patterns = setting,
                "prepend" => prepend = setting.is_true(),
                "delimiter" => separator = setting.as_str().filter(|text| !text.is_empty()),
                "var_type" if as_text(setting).ends_with("PATH") => keep = Keep::Any,
                "var_type" if as_text(setting).ends_with("PATH_WITH_FILES") => {}
                _ => {
                    return Err(Error::new(format!("modextrapaths: cannot use `{option}` for {name}"))
                        .help("the options are paths, prepend and delimiter"));
                }
            }
        }
        let path = if prepend { &mut self.paths } else { &mut self.appended }.entry(name.to_owned()).or_default();
        path.prepend = prepend;
        separator.inspect(|separator| path.separator = separator.to_string());
        for pattern in patterns.items().iter().filter_map(Value::as_str) {
            self.rehearsal.inspect(|rehearsal| rehearsal.assume(pattern, true));
            path.patterns.push((pattern.to_owned(), keep));
        }
        Ok(())
    }

    fn operations(&self, installdir: &std::path::Path) -> Result<Vec<EnvOp>> {
        let mut operations = Vec::new();
        for (name, path) in self.paths.iter().chain(&self.appended) {
            check_name(name)?;
            operations.extend(path.operations(name, self.rehearsal.map_or(installdir, |it| &it.install))?);
        }
        if let Some(rehearsal) = self.rehearsal {
            operations.iter_mut().for_each(|operation| rehearsal.move_to_install(operation, installdir));
        }
        // Those that name others come last, in the recipe's order.
        let mut variables: Vec<_> = self.variables.iter().collect();
        variables.sort_by_key(|(name, variable)| (variable.resolves, Some(*name).filter(|_| !variable.resolves)));
        for (name, &Variable { ref value, resolves, pushes }) in variables {
            // A software's name may hold more than a variable's can, and then EasyBuild's rule gives no usable name.
            if name.starts_with("EB") && check_name(name).is_err() {
                continue;
            }
            check_name(name)?;
            operations.push(EnvOp::Set { name: name.clone(), value: value.clone(), resolves, pushes });
        }
        Ok(operations)
    }
}

/// Module tools write names into shell code as they are.
fn check_name(name: &str) -> Result<()> {
    if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(());
    }
    Err(Error::new(format!("`{name}` cannot be the name of a variable")).help("correct modextravars or modextrapaths"))
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_dict().into_iter().flatten()
}

pub fn as_text(value: &Value) -> String {
    match value {
        Value::Str(text) => text.clone(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::None => String::new(),
        Value::Dict(fields) if fields.contains_key("value") => as_text(&fields["value"]),
        other => serde_json::to_string(other).unwrap_or_default(),
    }
}

pub fn listed_extensions(main: &Part) -> Result<Vec<(String, String)>> {
    let like_pip = match main.param("exts_formatter")?.as_str() {
        None | Some("") => false,
        Some("pip") => true,
        Some(other) => {
            return Err(Error::new(format!("exts_formatter cannot be `{other}`")).help("write `pip`, or leave it out"));
        }
    };
    let extensions = main.shared().task.job.recipe.extensions.iter();
    let named = extensions.map(|part| (part.param("extension_name").as_str().unwrap_or(&part.name), &part.version));
    let mut listed = Vec::from_iter(named);
    // The main package counts as one if it has such a name.
    let (own, version) = (main.param("extension_name")?, &main.shared().task.job.recipe.main.version);
    if let Some(own) = own.as_str().filter(|own| !own.is_empty() && listed.iter().all(|(name, _)| name != own)) {
        listed.push((own, version));
    }
    let spelled = |name: &str| {
        let words: Vec<_> = name.split(['-', '_']).filter(|word| !word.is_empty()).collect();
        if like_pip { words.join("-").to_lowercase() } else { name.to_owned() }
    };
    Ok(listed.into_iter().map(|(name, version)| (spelled(name), version.clone())).collect())
}
