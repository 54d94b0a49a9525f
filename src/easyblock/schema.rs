//! What an easyblock declares, with all that it inherits.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::runtime::Block;
use super::settings::Setting;
use crate::error::{Error, Result, closest};
use crate::lua::from_lua;
use crate::recipe::{FxIndexMap, Params, Value};

const FIELDS: [&str; 14] = [
    "access",
    "doc",
    "parent",
    "revision",
    "parameters",
    "settings",
    "defaults",
    "extension_defaults",
    "sources",
    "steps",
    "sanity",
    "module",
    "import_check",
    "requires",
];
const STEPS: [&str; 8] = ["extract", "prefetch", "prepare", "configure", "build", "test", "install", "post_install"];
const PARAMETER_FIELDS: [&str; 6] = ["type", "doc", "default", "aliases", "own", "iterate"];
const SETTING_FIELDS: [&str; 3] = ["doc", "shapes_result", "only_with"];
const KINDS: [&str; 7] = ["string", "boolean", "integer", "number", "list", "table", "any"];

#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub name: String,
    pub doc: String,
    /// Itself, then its ancestors.
    pub chain: Vec<String>,
    /// Of the built-in easyblocks in the chain.
    pub revisions: BTreeMap<String, i64>,
    pub settings: BTreeMap<String, Setting>,
    /// Sorted by name.
    pub parameters: FxIndexMap<String, Arc<Parameter>>,
    pub extension_defaults: Params,
    pub has_prefetch: bool,
    pub has_sources: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Parameter {
    /// Such as `string|list`.
    #[serde(rename = "type")]
    pub kind: String,
    pub doc: String,
    pub default: Value,
    pub aliases: Vec<String>,
    /// Extensions and bundle components do not inherit it.
    pub own: bool,
    /// A list means one build for each item.
    pub iterate: bool,
    pub declared_by: String,
}

impl Parameter {
    /// `None` is accepted everywhere and means that the parameter is not set.
    pub fn accepts(&self, value: &Value) -> bool {
        let is = |kind: &str| self.kind == kind || self.kind.split('|').any(|own| own == kind || own == "any");
        match value {
            Value::None => true,
            Value::Bool(_) => is("boolean"),
            Value::Int(_) => is("integer") || is("number"),
            Value::Float(_) => is("number"),
            Value::Str(_) => is("string"),
            Value::List(items) if self.iterate => items.iter().all(|item| self.accepts(item)),
            Value::List(items) => is("list") || (items.is_empty() && is("table")),
            Value::Dict(entries) => is("table") || (entries.is_empty() && is("list")),
        }
    }

    /// A list or a table without a default is empty.
    pub fn default_or_empty(&self) -> &Value {
        static EMPTY: Value = Value::List(Vec::new());
        if self.default == Value::None && matches!(&*self.kind, "list" | "table") { &EMPTY } else { &self.default }
    }

    fn read(name: &str, declaration: &Value, easyblock: &str) -> Result<Self> {
        let incomplete = || Error::new(format!("parameter {name} needs a `type` and a `doc`"));
        let fields = declaration.as_dict().ok_or_else(incomplete)?;
        fields.keys().try_for_each(|field| expect_one_of(field, "field of a parameter", &PARAMETER_FIELDS))?;
        let field = |name: &str| fields.get(name).unwrap_or(&Value::None);
        let kind = field("type").as_str().ok_or_else(incomplete)?;
        kind.split('|').try_for_each(|kind| expect_one_of(kind, "type", &KINDS))?;
        Ok(Self {
            kind: kind.to_owned(),
            doc: field("doc").as_str().ok_or_else(incomplete)?.to_owned(),
            default: field("default").clone(),
            aliases: field("aliases").items().iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            own: field("own").is_true(),
            iterate: field("iterate").is_true(),
            declared_by: easyblock.to_owned(),
        })
    }
}

impl Schema {
    /// `parent` is the schema of the rest of the chain.
    pub(super) fn read(chain: &[Block], parent: Self) -> Result<Self> {
        let mut schema = Self {
            name: chain[0].name.clone(),
            chain: chain.iter().map(|block| block.name.clone()).collect(),
            ..parent
        };
        schema.inherit(&chain[0]).map_err(|error| error.within(&chain[0].label))?;
        schema.parameters.sort_keys();
        Ok(schema)
    }

    fn inherit(&mut self, block: &Block) -> Result<()> {
        expect_keys(&block.table, "field of an easyblock", &FIELDS)?;
        if let Some(steps) = block.table.get::<Option<mlua::Table>>("steps")? {
            expect_keys(&steps, "step", &STEPS)?;
            steps.for_each(|_: String, _: mlua::Function| Ok(()))?;
        }
        if let Some(doc) = block.table.get("doc")? {
            self.doc = doc;
        }
        if !block.is_site {
            let revision = block.table.get::<Option<i64>>("revision")?;
            let revision = revision.ok_or_else(|| Error::new("a built-in easyblock needs a `revision`"))?;
            self.revisions.insert(block.name.clone(), revision);
        }
        for (name, declaration) in entries(block, "settings")? {
            let setting = read_setting(&name, &declaration)?;
            self.settings.insert(name, setting);
        }
        for (name, declaration) in entries(block, "parameters")? {
            let parameter = Parameter::read(&name, &declaration, &block.name)?;
            self.parameters.insert(name, Arc::new(parameter));
        }
        for (name, default) in entries(block, "defaults")? {
            let unknown = || Error::new(format!("`defaults` names {name}, which is no parameter"));
            Arc::make_mut(self.parameters.get_mut(&name).ok_or_else(unknown)?).default = default;
        }
        self.extension_defaults.extend(entries(block, "extension_defaults")?);
        self.has_prefetch |= block.function("steps.prefetch").is_some();
        self.has_sources |= block.function("sources").is_some();
        Ok(())
    }
}

fn read_setting(name: &str, declaration: &Value) -> Result<Setting> {
    let incomplete = || Error::new(format!("setting {name} needs a `doc`"));
    let fields = declaration.as_dict().ok_or_else(incomplete)?;
    fields.keys().try_for_each(|field| expect_one_of(field, "field of a setting", &SETTING_FIELDS))?;
    Ok(Setting {
        doc: fields.get("doc").and_then(Value::as_str).ok_or_else(incomplete)?.to_owned(),
        shapes_result: fields.get("shapes_result").is_none_or(Value::is_true),
        only_with: fields.get("only_with").and_then(Value::as_str).map(str::to_owned),
    })
}

fn entries(block: &Block, field: &str) -> Result<Params> {
    match from_lua(&block.table.get(field)?).map_err(|cause| Error::new(format!("`{field}`: {cause}")))? {
        Value::Dict(entries) => Ok(entries),
        other if other.items().is_empty() => Ok(Params::new()),
        _ => Err(Error::new(format!("`{field}` must be a table with named fields"))),
    }
}

fn expect_keys(table: &mlua::Table, what: &str, known: &[&str]) -> Result<()> {
    table.pairs::<String, mlua::Value>().try_for_each(|pair| expect_one_of(&pair?.0, what, known))
}

fn expect_one_of(word: &str, what: &str, known: &[&str]) -> Result<()> {
    if known.contains(&word) {
        return Ok(());
    }
    Err(Error::new(format!("`{word}` is not a {what}")).help(match closest(word, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("use one of: {}", known.join(", ")),
    }))
}
