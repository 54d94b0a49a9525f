//! Easystack files: a YAML list of recipes, each with options of its own.

use std::path::Path;

use serde_json::{Map, Value};

use super::planning::{PlanningArgs, parse_amendment, parse_filter, parse_name, parse_toolchain};
use crate::config::{Setting, Unsupported};
use crate::error::{Error, Result};
use crate::text;

const SHAPE: &str = "write `easyconfigs:`, then a line `  - RECIPE` for each recipe";

#[derive(Default)]
pub struct Stack {
    /// Each recipe's name, with the command's options as its entry changes them.
    pub entries: Vec<(String, PlanningArgs)>,
    /// The options that no entry can have.
    pub unsupported: Vec<Unsupported>,
}

pub fn read(file: &Path, command: &PlanningArgs) -> Result<Stack> {
    let text = text::decode_lines(&text::read_bytes(file)?);
    let (items, command) = top_level(&text, command).map_err(|error| error.within(file.display()))?;
    let mut stack = Stack::default();
    for (item, number) in items.iter().zip(1..) {
        let place = format!("{}: entry {number}", file.display());
        let (name, options) = entry(item).map_err(|error| error.within(&place))?;
        let (mut args, place) = (command.clone(), format!("{place}: {name}"));
        for (option, value) in options.into_iter().flatten() {
            let is_applied = apply(&mut args, option, value)
                .map_err(|why| Error::bad_option(format!("{place}: option {option}: {why}")))?;
            stack.unsupported.extend((!is_applied).then(|| unsupported(option, value, &place)));
        }
        stack.entries.push((name.to_owned(), args));
    }
    Ok(stack)
}

/// The entries, and the command's options as the file changes them for all.
fn top_level(text: &str, command: &PlanningArgs) -> Result<(Vec<Value>, PlanningArgs)> {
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
    let mut command = command.clone();
    for (key, value) in document.as_object().into_iter().flatten() {
        match key.as_str() {
            "easyconfigs" | "easybuild_version" => {}
            "robot" if *value == false => {}
            "robot" => _ = apply(&mut command, key, value).map_err(|why| Error::bad_option(format!("robot: {why}")))?,
            _ if holds_anchor(key) => {}
            _ => return Err(Error::new(format!("unknown key {key}")).help("the keys are easyconfigs and robot")),
        }
    }
    Ok((items.clone(), command))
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

fn unsupported(option: &str, value: &Value, place: &str) -> Unsupported {
    let value = match value {
        Value::Null => "1".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let name = option.trim_start_matches('-').to_owned();
    let setting = Setting { name, value, origin: place.to_owned(), is_for_easybuild: true };
    Unsupported::in_easystack(&setting, &super::command())
}

/// An entry can have the options that choose recipes. For any other, this gives false.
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
