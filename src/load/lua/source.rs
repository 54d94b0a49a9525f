//! Pieces of Lua text.

use crate::recipe::Value;

const KEYWORDS: &str = "and break do else elseif end false for function goto if in local nil not or repeat return then \
    true until while";
const LINE_WIDTH: usize = 100;

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Binds {
    Or,
    And,
    Comparison,
    Concatenation,
    Sum,
    Product,
    Unary,
    Literal,
    /// It can be indexed or called as it stands.
    Prefix,
}

#[derive(Clone)]
pub struct Code {
    pub text: String,
    pub binds: Binds,
}

impl Code {
    pub fn new(text: impl Into<String>, binds: Binds) -> Self {
        Self { text: text.into(), binds }
    }

    pub fn prefix(text: impl Into<String>) -> Self {
        Self::new(text, Binds::Prefix)
    }

    /// In brackets, unless it binds at least as tightly as `needed`.
    pub fn within(&self, needed: Binds) -> String {
        if self.binds >= needed { self.text.clone() } else { format!("({})", self.text) }
    }

    pub fn method(&self, name: &str, arguments: &str) -> Self {
        Self::prefix(format!("{}:{name}({arguments})", self.within(Binds::Prefix)))
    }

    pub fn index(&self, key: &str) -> Self {
        Self::prefix(format!("{}{}", self.within(Binds::Prefix), bracketed(key)))
    }
}

/// A long string right after `[` would be read as another one.
pub fn bracketed(key: &str) -> String {
    if key.starts_with('[') { format!("[ {key} ]") } else { format!("[{key}]") }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !KEYWORDS.split(' ').any(|keyword| keyword == text)
}

pub fn field(table: &str, key: &str) -> String {
    if is_name(key) { format!("{table}.{key}") } else { format!("{table}[{}]", quoted(key)) }
}

/// A key as it stands in a table's constructor.
pub fn key(text: &str) -> String {
    if is_name(text) { text.to_owned() } else { format!("[{}]", quoted(text)) }
}

pub fn quoted(text: &str) -> String {
    let quote = if text.contains('"') && !text.contains('\'') { '\'' } else { '"' };
    let mut result = String::from(quote);
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' | '\\' => result.extend(c.escape_default()),
            _ if c == quote => result.extend(['\\', c]),
            _ if c.is_control() => result.extend(c.escape_unicode()),
            _ => result.push(c),
        }
    }
    result.push(quote);
    result
}

/// Text of several lines goes into long brackets.
pub fn string(text: &str) -> String {
    if !text.trim().contains('\n') || text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return quoted(text);
    }
    let (mut level, closed) = (String::new(), format!("{text}]"));
    while closed.contains(&format!("]{level}]")) {
        level.push('=');
    }
    // Lua drops a newline that comes first.
    format!("[{level}[{}{text}]{level}]", if text.starts_with('\n') { "\n" } else { "" })
}

pub fn literal(value: &Value, indent: usize) -> String {
    let items: Vec<String> = match value {
        Value::None => return "NONE".into(),
        Value::Bool(value) => return value.to_string(),
        Value::Int(number) => return number.to_string(),
        Value::Float(number) => return format!("{number:?}"),
        Value::Str(text) => return string(text),
        Value::List(items) => items.iter().map(|item| literal(item, indent + 1)).collect(),
        Value::Dict(entries) => {
            entries.iter().map(|(name, item)| format!("{} = {}", key(name), literal(item, indent + 1))).collect()
        }
    };
    let line = items.join(", ");
    if items.is_empty() {
        "{}".into()
    } else if line.len() + 2 * indent < LINE_WIDTH && !line.contains('\n') {
        format!("{{ {line} }}")
    } else {
        let margin = "  ".repeat(indent);
        format!("{{\n{}{margin}}}", items.iter().map(|item| format!("{margin}  {item},\n")).collect::<String>())
    }
}

/// Python's comment as Lua's.
pub fn comment(text: &str) -> String {
    let rest = text.trim_start_matches('#');
    // `--[[` would open a comment of many lines.
    let gap = if rest.starts_with('[') { " " } else { "" };
    format!("{}{gap}{}", "-".repeat((text.len() - rest.len()).max(2)), rest.trim_end())
}

pub fn as_comment(text: &str, margin: &str) -> String {
    text.lines().map(|line| format!("{margin}-- {line}").trim_end().to_owned() + "\n").collect()
}
