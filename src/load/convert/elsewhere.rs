//! Whether a translation also holds on other machines.
//!
//! A statement that Lua has no form for is replaced by its value here, which may depend on `ARCH` or its kin.

use ruff_python_ast::token::TokenKind;
use ruff_text_size::Ranged;

use crate::error::{Error, Result};
use crate::load::constants::OF_THE_MACHINE;
use crate::load::lua::source::quoted;
use crate::load::python;
use crate::load::text::Text;
use crate::recipe::{Params, Value};

pub const FAMILIES: [&str; 4] = ["x86_64", "aarch64", "ppc64le", "riscv64"];

/// Runs both texts with other values for each constant of the machine that `eb` uses. The values are the CPU families
/// and the strings on the lines that use the constant, since it is most likely compared with those.
pub fn expect_same(eb: &Text, lua: &Text, params_of: impl Fn(&Text) -> Result<Params>) -> Result<()> {
    if !OF_THE_MACHINE.iter().any(|constant| eb.content.contains(constant)) {
        return Ok(());
    }
    let parsed = python::parse(eb)?;
    let tokens = |kind| parsed.tokens().iter().filter(move |token| token.kind() == kind);
    for constant in OF_THE_MACHINE {
        let uses = tokens(TokenKind::Name).filter(|token| eb.content[token.range()] == *constant);
        let lines: Vec<usize> = uses.map(|token| eb.line_of(token.start().into())).collect();
        let Some(&first_line) = lines.first() else { continue };
        let strings = lines.iter().flat_map(|line| eb.line(*line).split(['\'', '"']).skip(1).step_by(2));
        for value in FAMILIES.into_iter().chain(strings) {
            let with = |text: &Text, assignment: String| {
                let text = Text { origin: text.origin.clone(), content: assignment + &text.content };
                params_of(&text)
                    .map(|params| params.into_iter().filter(|(name, _)| name != constant).collect::<Params>())
            };
            // A recipe need not work everywhere.
            let Ok(meant) = with(eb, format!("{constant} = {}\n", python::literal("", &Value::from(value)))) else {
                continue;
            };
            let found = with(lua, format!("local {constant} = {}\n", quoted(value)));
            // Where a lookup finds nothing, Python goes on with a name such as `tool-None.tar.gz`, and Lua stops.
            let fails_too = found.is_err() && meant.values().any(spells_none);
            if !fails_too && found != Ok(meant) {
                let error =
                    Error::new(format!("as Lua the recipe would mean something else where {constant} is {value}"))
                        .help(format!(
                            "keep the .eb file, or use {constant} only in plain assignments and `if` statements"
                        ));
                return Err(eb.on_line(first_line, error));
            }
        }
    }
    Ok(())
}

fn spells_none(value: &Value) -> bool {
    match value {
        Value::Str(text) => text.contains("None"),
        Value::List(items) => items.iter().any(spells_none),
        Value::Dict(entries) => entries.values().any(spells_none),
        _ => false,
    }
}
