//! Easystack files: a YAML list of recipes, each with options of its own.

use std::path::Path;

use serde_json::{Map, Value};

use super::planning::{PlanningArgs, parse_amendment, parse_filter, parse_name, parse_toolchain};
use crate::config::{Setting, Unsupported, find};
use crate::error::{Error, Result};
use crate::text;

const SHAPE: &str = "write `easyconfigs:`, then a line `  - RECIPE` for each recipe";

/// One entry cannot take these back, or have its own.
const OF_THE_COMMAND: [&str; 7] =
    ["configfiles", "dry-run", "easystack", "extended-dry-run", "ignore-settings", "json", "timeline"];

#[derive(Default)]
pub struct Stack {
    /// Each holds entries that follow one another and have the same settings, and so are planned and built together.
    pub groups: Vec<Vec<Entry>>,
    /// The options that no entry can have.
    pub unsupported: Vec<Unsupported>,
}

pub struct Entry {
    pub name: String,
    /// The options that choose recipes, those for the whole file first.
    choices: Vec<(String, Value)>,
    /// All others.
    pub settings: Vec<Setting>,
}

impl Entry {
    /// The command's options as the entry changes them.
    pub fn planning(&self, command: &PlanningArgs) -> Result<PlanningArgs> {
        let mut args = command.clone();
        self.choices
            .iter()
            .try_for_each(|(name, value)| apply(&mut args, name, value).map(drop))
            .map_err(Error::bad_option)?;
        Ok(args)
    }

    fn is_built_like(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|entry| entry.settings.iter().map(|setting| (&setting.name, &setting.value)));
        own.eq(others)
    }
}

pub fn read(file: &Path, command: &PlanningArgs) -> Result<Stack> {
    let text = text::decode_lines(&text::read_bytes(file)?);
    let (items, for_all) = top_level(&text, command).map_err(|error| error.within(file.display()))?;
    let (mut stack, flags) = (Stack::default(), super::command());
    for (item, number) in items.iter().zip(1..) {
        let place = format!("{}: entry {number}", file.display());
        let (name, options) = entry(item).map_err(|error| error.within(&place))?;
        let place = format!("{place}: {name}");
        let mut entry = Entry { name: name.to_owned(), choices: for_all.clone(), settings: Vec::new() };
        for (option, value) in options.into_iter().flatten() {
            let chooses = apply(&mut command.clone(), option, value)
                .map_err(|why| Error::bad_option(format!("{place}: option {option}: {why}")))?;
            let setting = setting(option, value, &place);
            match find(&flags, setting.bare_name().0).and_then(clap::Arg::get_long) {
                _ if chooses => entry.choices.push((option.clone(), value.clone())),
                Some(long) if !OF_THE_COMMAND.contains(&long) => entry.settings.push(setting),
                _ => stack.unsupported.push(Unsupported::in_easystack(&setting, &flags)),
            }
        }
        match stack.groups.last_mut().filter(|group| group[0].is_built_like(&entry)) {
            Some(group) => group.push(entry),
            None => stack.groups.push(vec![entry]),
        }
    }
    Ok(stack)
}

type Options = Vec<(String, Value)>;

/// The entries, and the options that the file gives all of them.
fn top_level(text: &str, command: &PlanningArgs) -> Result<(Vec<Value>, Options)> {
    // The versions 2020_3 and 007 are text, and any number of entries may share one anchor.
    let options = serde_saphyr::options! {
        allow_numeric_underscores: false,
        leading_zero_numbers_as_strings: true,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    let document: Value = serde_saphyr::from_str_with_options(text, options).map_err(|cause| not_yaml(text, &cause))?;
    let Some(Value::Array(items)) = document.get("easyconfigs") else {
        return Err(Error::new("there is no list called easyconfigs").help(SHAPE));
    };
    let holds_anchor = |key: &str| {
        let mut values = text.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
        values.any(|value| value.trim_start().starts_with('&'))
    };
    let mut for_all = Vec::new();
    for (key, value) in document.as_object().into_iter().flatten() {
        match key.as_str() {
            "easyconfigs" | "easybuild_version" => {}
            "robot" if *value == false => {}
            "robot" => {
                apply(&mut command.clone(), key, value).map_err(|why| Error::bad_option(format!("robot: {why}")))?;
                for_all.push((key.clone(), value.clone()));
            }
            _ if holds_anchor(key) => {}
            _ => return Err(Error::new(format!("unknown key {key}")).help("the keys are easyconfigs and robot")),
        }
    }
    Ok((items.clone(), for_all))
}

/// The parser often stops a line or more after the character that misled it.
fn not_yaml(text: &str, cause: &serde_saphyr::Error) -> Error {
    let error = Error::new("not valid YAML").detail(cause.to_string().trim_start_matches("error: "));
    let mut code = text.lines().map(|line| line.split('#').next().unwrap_or_default()).zip(1..);
    match code.find_map(|(line, number)| Some(format!("line {number} has {}", text::lookalike(line)?))) {
        Some(help) => error.help(help),
        None => error,
    }
}

/// The recipe's name, and its options.
fn entry(item: &Value) -> Result<(&str, Option<&Map<String, Value>>)> {
    let (name, body) = match item {
        Value::String(name) => return Ok((name.trim(), None)),
        Value::Object(keys) => match Vec::from_iter(keys)[..] {
            [only] => only,
            _ => {
                return Err(Error::new(format!("{item} is not one recipe"))
                    .help("indent `options:` further than the recipe's name"));
            }
        },
        _ => return Err(Error::new(format!("{item} is not the name of a recipe")).help(SHAPE)),
    };
    match (body, body.get("options")) {
        (Value::Null, _) => Ok((name, None)),
        (Value::Object(keys), Some(options @ (Value::Null | Value::Object(_)))) if keys.len() == 1 => {
            Ok((name, options.as_object()))
        }
        _ => {
            Err(Error::new(format!("{name} has {body}"))
                .help("an entry takes only `options:`, with `NAME: VALUE` lines"))
        }
    }
}

fn setting(option: &str, value: &Value, place: &str) -> Setting {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let value = match value {
        Value::Null => "1".to_owned(),
        Value::Array(items) => items.iter().map(word).collect::<Vec<_>>().join("\n"),
        other => word(other),
    };
    Setting { name: option.trim_start_matches('-').to_owned(), value, origin: place.to_owned(), is_for_easybuild: true }
}

/// Gives false for an option that does not choose recipes.
fn apply(args: &mut PlanningArgs, option: &str, value: &Value) -> Result<bool, String> {
    let option = option.trim_start_matches('-');
    let (option, negated) = option.strip_prefix("disable-").map_or((option, false), |rest| (rest, true));
    let on = || match value {
        Value::Null => Ok(!negated),
        Value::Bool(on) => Ok(*on != negated),
        _ => Err(format!("expected True or False, not {value}")),
    };
    let words = || -> Result<Vec<String>, String> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let word = |item: &Value| match item {
            Value::String(text) if !negated => Ok(text.clone()),
            Value::Number(number) if !negated && !number.is_f64() => Ok(number.to_string()),
            Value::Number(_) => Err(format!("put quotes round {item}: as a number, 1.10 would become 1.1")),
            _ => Err(format!("expected text, not {item}")),
        };
        items.iter().map(word).collect()
    };
    let text = || words().map(|words| words.join(","));
    let names = || text()?.split(',').map(parse_name).collect::<Result<_, _>>();
    match option {
        "robot" | "r" if value.is_string() => args.robot = Some(Some(text()?)),
        "robot" | "r" => args.robot = on()?.then(|| args.robot.clone().flatten()),
        "rebuild" => args.rebuild = on()?,
        "force" | "f" => args.force = on()?,
        "hidden" => args.hidden = on()?,
        "minimal-toolchains" => args.minimal_toolchains = on()?,
        "use-existing-modules" => args.use_existing_modules = on()?,
        "add-system-to-minimal-toolchains" => args.add_system_to_minimal_toolchains = on()?,
        "try-update-deps" => args.try_update_deps = on()?,
        "map-toolchains" => args.map_toolchains = on()?,
        "filter-deps" => args.filter_deps = text()?.split(',').map(parse_filter).collect::<Result<_, _>>()?,
        "hide-deps" => args.hide_deps = names()?,
        "hide-toolchains" => args.hide_toolchains = names()?,
        "try-toolchain" => args.try_toolchain = Some(parse_toolchain(&text()?)?),
        "try-toolchain-name" => args.try_toolchain_name = Some(text()?),
        "try-toolchain-version" => args.try_toolchain_version = Some(text()?),
        "try-software-name" => args.try_software_name = Some(text()?),
        "try-software-version" => args.try_software_version = Some(text()?),
        "try-amend" => {
            args.try_amend.extend(words()?.iter().map(|word| parse_amendment(word)).collect::<Result<Vec<_>, _>>()?)
        }
        _ => return Ok(false),
    }
    Ok(true)
}
