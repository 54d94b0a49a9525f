//! Modules in Tcl, for Environment Modules 5.1 and later, and for Lmod.

use super::{Module, exporting_newlines, paragraphs};
use crate::env::{EnvOp, Piece, pieces};

impl Module<'_> {
    pub fn to_tcl(&self) -> String {
        let call = |command: &str, text: &str| format!("{command} {}", quote(text));
        let help =
            self.help_text().lines().map(|line| format!("    {}\n", call("puts stderr", line))).collect::<String>();
        let extensions = self
            .extension_list()
            .map(|list| format!("if {{ [llength [info commands extensions]] }} {{ {} }}", call("extensions", &list)));
        let opens = self.opens.iter().map(|level| self.tcl_opening(level));
        let aliases =
            self.details.aliases.iter().map(|(name, text)| format!("set-alias {} {}", quote(name), quote(text)));
        let message = |(mode, text): (&str, String)| {
            format!("if {{ [module-info mode {mode}] }} {{ {} }}", call("puts stderr", text.trim_end_matches('\n')))
        };
        paragraphs(&[
            vec!["#%Module".to_owned(), format!("proc ModulesHelp {{ }} {{\n{help}}}")],
            self.details.whatis.iter().map(|line| call("module-whatis", line)).chain(extensions).collect(),
            vec![call("set root", &self.root)],
            self.conflict.iter().map(|name| call("conflict", name)).collect(),
            self.depends_on.iter().map(|name| call("depends-on", name)).chain(opens).collect(),
            EnvOp::keeping_system_folders(self.environment)
                .map(|one| self.tcl_operation(&one))
                .chain(aliases)
                .collect(),
            self.messages().map(message).collect(),
            vec![self.details.tcl_footer.trim().to_owned()],
            vec![format!("# Written by ebb {}", env!("CARGO_PKG_VERSION"))],
        ])
    }

    /// The same as `lua_opening`.
    fn tcl_opening(&self, level: &str) -> String {
        let (own, level) = (quote(&self.tree.join(level).to_string_lossy()), quote(level));
        format!(
            r#"set level {level}
set folders {{}}
foreach entry [split [lindex [array get ::env MODULEPATH] 1] :] {{
    if {{ [regexp {{^(.*/all/)(.*)$}} [string trimright $entry /] -> tree rest]
         && $rest eq ([module-info mode unload] ? $level : "Core") }} {{
        set folders [linsert $folders 0 $tree$level]
    }}
}}
if {{ [lsearch -exact $folders {own}] < 0 }} {{
    prepend-path MODULEPATH {own}
}}
foreach folder $folders {{ prepend-path MODULEPATH $folder }}"#
        )
    }

    fn tcl_operation(&self, operation: &EnvOp) -> String {
        let (command, name, value, separator) = match operation {
            EnvOp::Set { name, value, resolves, pushes } => {
                return self.tcl_setting(if *pushes { "pushenv" } else { "setenv" }, name, &pieces(value, *resolves));
            }
            EnvOp::Prepend { name, value, separator } => ("prepend-path", name, value, separator),
            EnvOp::Append { name, value, separator } => ("append-path", name, value, separator),
        };
        let separator = if separator == ":" { String::new() } else { format!(" -d {}", quote(separator)) };
        format!("{command}{separator} {} {}", quote(name), self.tcl_text(value))
    }

    fn tcl_setting(&self, command: &str, name: &str, value: &[Piece]) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => escape(&text.replace('\n', " ")),
            Piece::Variable(name) => format!(
                "[if {{ [info exists ::env({name})] }} {{ set ::env({name}) }} else {{ format %s {} }}]",
                quote(self.fallback(name))
            ),
        };
        let word = match value {
            [Piece::Text(text)] => self.tcl_text(&text.replace('\n', " ")),
            _ => format!("\"{}\"", value.iter().map(spell).collect::<String>()),
        };
        let line = format!("{command} {} {word}", quote(name));
        match exporting_newlines(name, value) {
            Some(export) => format!(
                "{line}\nif {{ [module-info mode load] && [module-info shelltype] eq \"sh\" }} {{ puts stdout {} }}",
                quote(&export)
            ),
            None => line,
        }
    }

    fn tcl_text(&self, text: &str) -> String {
        self.below_root(text).map_or_else(|| quote(text), |rest| format!("\"$root{}\"", escape(rest)))
    }
}

fn quote(text: &str) -> String {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-+./,".contains(c));
    if plain { text.to_owned() } else { format!("\"{}\"", escape(text)) }
}

/// Braces are escaped too, since the text may stand inside a block.
fn escape(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '$' | '[' | ']' | '{' | '}' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        c if c.is_ascii_control() => format!("\\u{:04x}", c as u32),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
