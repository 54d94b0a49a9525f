//! Easystack files: a YAML list of recipes, each with options of its own.

use std::path::Path;

use serde_json::Value;

use super::planning::{PlanningArgs, parse_amendment, parse_toolchain};
use crate::error::{Error, OnPath, Result};

const SHAPE: &str = "write `easyconfigs:`, then a line `  - RECIPE` for each recipe";

/// Each recipe's name, with the command's options as its entry changes them.
pub fn read(file: &Path, command: &PlanningArgs) -> Result<Vec<(String, PlanningArgs)>> {
    let bytes = std::fs::read(file).on("read", file)?;
    entries(&decode(&bytes), command).map_err(|error| error.within(file.display()))
}

/// Editors on Windows save UTF-16 or a byte-order mark. Other encodings can only matter in comments.
fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes[2..].as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned(),
    }
}

fn entries(text: &str, command: &PlanningArgs) -> Result<Vec<(String, PlanningArgs)>> {
    let document: Value =
        serde_saphyr::from_str(text).map_err(|cause| Error::new("not valid YAML").detail(cause.to_string()))?;
    let Some(Value::Array(items)) = document.get("easyconfigs") else {
        return Err(Error::new("there is no list called easyconfigs").help(SHAPE));
    };
    let mut command = command.clone();
    for (key, value) in document.as_object().into_iter().flatten() {
        match key.as_str() {
            "easyconfigs" | "easybuild_version" => {}
            "robot" if *value == false => {}
            "robot" => apply(&mut command, key, value).map_err(|why| Error::bad_option(format!("robot: {why}")))?,
            _ => return Err(Error::new(format!("unknown key {key}")).help("the keys are easyconfigs and robot")),
        }
    }
    let numbered = |(at, item)| entry(item, &command).map_err(|error: Error| error.within(format!("entry {}", at + 1)));
    items.iter().enumerate().map(numbered).collect()
}

fn entry(item: &Value, command: &PlanningArgs) -> Result<(String, PlanningArgs)> {
    let mut args = command.clone();
    let (name, body) = match item {
        Value::String(name) => return Ok((name.trim().to_owned(), args)),
        Value::Object(keys) => match Vec::from_iter(keys)[..] {
            [only] => only,
            _ => {
                return Err(Error::new(format!("{item} is not one recipe"))
                    .help("indent `options:` further than the recipe's name"));
            }
        },
        _ => return Err(Error::new(format!("{item} is not the name of a recipe")).help(SHAPE)),
    };
    let options = match (body, body.get("options")) {
        (Value::Null, _) => None,
        (Value::Object(keys), Some(Value::Null)) if keys.len() == 1 => None,
        (Value::Object(keys), Some(Value::Object(options))) if keys.len() == 1 => Some(options),
        _ => {
            return Err(Error::new(format!("{name} has {body}"))
                .help("an entry takes only `options:`, with `NAME: VALUE` lines"));
        }
    };
    for (option, value) in options.into_iter().flatten() {
        apply(&mut args, option, value).map_err(|why| Error::bad_option(format!("{name}: option {option}: {why}")))?;
    }
    Ok((name.clone(), args))
}

fn apply(args: &mut PlanningArgs, option: &str, value: &Value) -> Result<(), String> {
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
    let list = || text().map(|text| text.split(',').map(str::to_owned).collect::<Vec<_>>());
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
        "filter-deps" => args.filter_deps = list()?.iter().map(|filter| filter.parse()).collect::<Result<_, _>>()?,
        "hide-deps" => args.hide_deps = list()?,
        "hide-toolchains" => args.hide_toolchains = list()?,
        "try-toolchain" => args.try_toolchain = Some(parse_toolchain(&text()?)?),
        "try-toolchain-name" => args.try_toolchain_name = Some(text()?),
        "try-toolchain-version" => args.try_toolchain_version = Some(text()?),
        "try-software-name" => args.try_software_name = Some(text()?),
        "try-software-version" => args.try_software_version = Some(text()?),
        "try-amend" => {
            args.try_amend.extend(words()?.iter().map(|word| parse_amendment(word)).collect::<Result<Vec<_>, _>>()?)
        }
        _ => {
            return Err("an entry takes only the options that choose recipes, such as robot, rebuild, filter-deps \
                        and try-toolchain; if ebb has this one, give it on the command line"
                .into());
        }
    }
    Ok(())
}
