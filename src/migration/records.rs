//! Receipts and journals of format 1, as JSON of format 2. What is malformed is left for the reader to report.

use std::path::Path;

use serde_json::{Value, json};

use super::inputs::dependency_input;
use crate::recipe::ModuleName;

/// Format 1 named an install in its module's name, with an empty string for an external module.
fn install_of(module: &Value) -> Value {
    json!(module["install_subdir"].as_str().filter(|folder| !folder.is_empty()))
}

fn with(mut old: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (old.as_object_mut(), more) {
        fields.extend(more);
    }
    old
}

/// Its inputs stay as they are: [`super::EarlierInputs`] compares them.
pub fn receipt(old: Value) -> Value {
    let need = |need: &Value| {
        let module = serde_json::from_value::<ModuleName>(need["module"].clone()).ok();
        let fingerprint = module.map(|module| old["inputs"][dependency_input(&module)].clone());
        with(need.clone(), json!({ "install": install_of(&need["module"]), "fingerprint": fingerprint }))
    };
    let more = json!({
        "format": 2,
        "inputs_format": 1,
        "install": install_of(&old["module"]),
        "requires": [],
        // Whether it was only needed is not known, and nothing may remove it on a guess.
        "requested": true,
        "earlier_hash": old["hash"],
        "dependencies": old["dependencies"].as_array().map(|needs| needs.iter().map(need).collect::<Vec<_>>()),
        "module_inputs": {},
        "known_as": [],
        "shortcuts": [],
    });
    with(old, more)
}

/// Format 1 also had journals for uninstalls.
pub fn journal(mut old: Value, software: &Path) -> Value {
    let install = install_of(&old["module"]);
    if old["commit"]["uninstall"] == true
        && let Some((name, version)) = install.as_str().and_then(|install| install.split_once('/'))
        && let Some(remove) = old["commit"]["remove"].as_array_mut()
    {
        let folders = [version.to_owned(), format!(".{version}.ebb-old~"), format!(".{version}.ebb-unfinished~")];
        remove.extend(folders.map(|folder| json!(software.join(name).join(folder).to_string_lossy())));
    }
    with(old, json!({ "format": 2, "install": install }))
}
