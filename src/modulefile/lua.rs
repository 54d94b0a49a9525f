//! Modules in Lmod's Lua.

use super::{Module, on_one_line, paragraphs};
use crate::env::EnvOp;

impl Module<'_> {
    pub fn to_lua(&self) -> String {
        let call = |function: &str, text: &str| format!("{function}({})", quote(text));
        let extensions =
            self.extension_list().map(|list| format!("if extensions then {} end", call("extensions", &list)));
        let opens = self.opens.iter().map(|level| self.lua_opening(level));
        let aliases =
            self.details.aliases.iter().map(|(name, text)| format!("set_alias({}, {})", quote(name), quote(text)));
        let message = |(mode, text): (&str, String)| {
            format!("if mode() == \"{mode}\" then {} end", call("io.stderr:write", &text))
        };
        paragraphs(&[
            vec![format!("help({})", long_text(&self.help_text()))],
            self.details.whatis.iter().map(|line| call("whatis", line)).chain(extensions).collect(),
            vec![format!("local root = {}", quote(&self.root))],
            self.conflict.iter().map(|name| call("conflict", name)).collect(),
            self.depends_on.iter().map(|name| call("depends_on", name)).chain(opens).collect(),
            self.environment.iter().map(|operation| self.lua_operation(operation)).chain(aliases).collect(),
            self.messages().map(message).collect(),
            vec![self.details.lua_footer.trim().to_owned()],
            vec![format!("-- Written by ebb {}", env!("CARGO_PKG_VERSION"))],
        ])
    }

    /// EasyBuild reads the own tree's line to find a module's place in the hierarchy, so that line stays literal.
    fn lua_opening(&self, level: &str) -> String {
        let (own, level) = (quote(&self.tree.join(level).to_string_lossy()), quote(level));
        format!(
            r#"do
  local level, folders, has_own = {level}, {{}}, false
  for entry in (os.getenv("MODULEPATH") or ""):gmatch("[^:]+") do
    local tree, rest = entry:match("^(.*/all/)(.-)/*$")
    if rest == (mode() == "unload" and level or "Core") then
      table.insert(folders, 1, tree .. level)
      has_own = has_own or folders[1] == {own}
    end
  end
  if not has_own then
    prepend_path("MODULEPATH", {own})
  end
  for _, folder in ipairs(folders) do prepend_path("MODULEPATH", folder) end
end"#
        )
    }

    fn lua_operation(&self, operation: &EnvOp) -> String {
        let (function, name, value, separator) = match operation {
            EnvOp::Set { name, value } if value.contains('\n') => {
                let (flat, export) = on_one_line(name, value);
                let execute = format!("execute({{ cmd = {}, modeA = {{ \"load\" }} }})", quote(&export));
                return format!(
                    "setenv({}, {})\nif myShellType() == \"sh\" then {execute} end",
                    quote(name),
                    quote(&flat)
                );
            }
            EnvOp::Set { name, value } => ("setenv", name, value, ":"),
            EnvOp::Prepend { name, value, separator } => ("prepend_path", name, value, separator.as_str()),
            EnvOp::Append { name, value, separator } => ("append_path", name, value, separator.as_str()),
        };
        let value = match self.below_root(value) {
            Some("") => "root".to_owned(),
            Some(rest) => format!("root .. {}", quote(rest)),
            None => quote(value),
        };
        let separator = if separator == ":" { String::new() } else { format!(", {}", quote(separator)) };
        format!("{function}({}, {value}{separator})", quote(name))
    }
}

fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        c if c.is_ascii_control() => format!("\\{:03}", c as u8),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Brackets keep a long text readable, but Lua changes carriage returns in them.
fn long_text(text: &str) -> String {
    if text.contains(|c: char| c.is_ascii_control() && c != '\n' && c != '\t') {
        return quote(text);
    }
    let mut level = "==".to_owned();
    while text.contains(&format!("]{level}")) {
        level.push('=');
    }
    format!("[{level}[\n{text}]{level}]")
}
