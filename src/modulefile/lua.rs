//! Modules in Lmod's Lua.

use super::{Module, exporting, paragraphs};
use crate::env::{EnvOp, Piece, pieces};

impl Module<'_> {
    pub fn to_lua(&self) -> String {
        let call = |function: &str, text: &str| format!("{function}({})", quote(text));
        let extensions =
            self.extension_list().map(|list| format!("if extensions then {} end", call("extensions", &list)));
        let users = self.user_levels().into_iter().map(|(name, path)| {
            let folder = format!("pathJoin(os.getenv({}) or \"{name}_NOT_DEFINED\", {})", quote(name), quote(&path));
            format!("if isDir({folder}) then prepend_path(\"MODULEPATH\", {folder}) end")
        });
        let opens = self.opens.iter().map(|level| self.lua_opening(level)).chain(users);
        let alone = self.depends_on.iter().map(std::slice::from_ref);
        let loads = alone.chain(self.alternatives.iter().map(Vec::as_slice)).map(|names| self.lua_load(names));
        let aliases =
            self.details.aliases.iter().map(|(name, text)| format!("set_alias({}, {})", quote(name), quote(text)));
        paragraphs(&[
            vec![self.style.header.trim().to_owned()],
            vec![format!("help({})", long_text(&self.help_text()))],
            self.details.whatis.iter().map(|line| call("whatis", line)).chain(extensions).collect(),
            vec![format!("local root = {}", quote(&self.root))],
            self.conflict.iter().map(|name| call("conflict", name)).collect(),
            loads.chain(opens).collect(),
            EnvOp::keeping_system_folders(self.environment)
                .map(|one| self.lua_operation(&one))
                .chain(aliases)
                .collect(),
            self.messages().map(|(mode, text)| message(mode, &text)).collect(),
            vec![self.style.footer.trim().to_owned()],
            vec![self.details.lua_footer.trim().to_owned()],
            vec![format!("-- Written by ebb {}", env!("CARGO_PKG_VERSION"))],
        ])
    }

    /// Loads the first of `names`, unless one of them is loaded.
    fn lua_load(&self, names: &[String]) -> String {
        let first = quote(&names[0]);
        let any = |names: &[String]| {
            Vec::from_iter(names.iter().map(|name| format!("isloaded({})", quote(name)))).join(" or ")
        };
        match names {
            _ if self.style.without_depends_on => {
                let unloads = if self.style.recursive_unload { "mode() == \"unload\" or " } else { "" };
                format!("if {unloads}not ({}) then\n  load({first})\nend", any(names))
            }
            [_, others @ ..] if !others.is_empty() => {
                let software = quote(names[0].rsplit_once('/').map_or("", |(software, _)| software));
                let is_chosen = format!("mode() == \"unload\" or {}", any(others));
                format!("if {is_chosen} then\n  depends_on({software})\nelse\n  depends_on({first})\nend")
            }
            _ => format!("depends_on({first})"),
        }
    }

    /// EasyBuild reads the own tree's line to find a module's place in the hierarchy, so that line stays literal.
    fn lua_opening(&self, level: &str) -> String {
        let (all, top) = self.signs_of_a_tree(level);
        let literal = all.chars().map(|c| if c.is_ascii_punctuation() { format!("%{c}") } else { c.to_string() });
        let (pattern, top) = (quote(&format!("^(.*/{}/)(.-)/*$", literal.collect::<String>())), quote(top));
        let (own, level) = (quote(&self.tree.join(level).to_string_lossy()), quote(level));
        format!(
            r#"do
  local level, folders, has_own = {level}, {{}}, false
  for entry in (os.getenv("MODULEPATH") or ""):gmatch("[^:]+") do
    local tree, rest = entry:match({pattern})
    if rest == (mode() == "unload" and level or {top}) then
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
            EnvOp::Set { name, value, resolves, pushes } => {
                return self.lua_setting(if *pushes { "pushenv" } else { "setenv" }, name, &pieces(value, *resolves));
            }
            EnvOp::Prepend { name, value, separator } => ("prepend_path", name, value, separator),
            EnvOp::Append { name, value, separator } => ("append_path", name, value, separator),
        };
        let separator = if separator == ":" { String::new() } else { format!(", {}", quote(separator)) };
        format!("{function}({}, {}{separator})", quote(name), self.lua_text(value))
    }

    fn lua_setting(&self, function: &str, name: &str, value: &[Piece]) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => self.lua_text(&text.replace('\n', " ")),
            Piece::Variable(name) => format!("(os.getenv({}) or {})", quote(name), quote(self.fallback(name))),
        };
        let line = format!("{function}({}, {})", quote(name), value.iter().map(spell).collect::<Vec<_>>().join(" .. "));
        match exporting(name, value, &['\n']) {
            Some(export) => format!(
                "{line}\nif myShellType() == \"sh\" then execute({{ cmd = {}, modeA = {{ \"load\" }} }}) end",
                quote(&export)
            ),
            None => line,
        }
    }

    fn lua_text(&self, text: &str) -> String {
        match self.below_root(text) {
            Some("") => "root".to_owned(),
            Some(rest) => format!("root .. {}", quote(rest)),
            None => quote(text),
        }
    }
}

pub fn message(mode: &str, text: &str) -> String {
    format!("if mode() == \"{mode}\" then io.stderr:write({}) end", quote(text))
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
