//! Modules in Tcl, for Environment Modules 4 and later, and for Lmod.

use super::{Module, exporting, paragraphs};
use crate::env::{EnvOp, Piece, pieces};

/// The interpreter inside Lmod reads a module as Latin-1, and writes UTF-8.
const READ_AS_UTF_8: &str = r#"if { [string length "é"] > 1 && [string match *tcl2lua* [info nameofexecutable]] } {
    return [source -encoding utf-8 $ModulesCurrentModulefile]
}"#;

/// Environment Modules hands the first to the shell unquoted, and Lmod cannot read the second.
const UNFIT: [char; 2] = ['\n', '\t'];

impl Module<'_> {
    pub fn to_tcl(&self) -> String {
        let body = self.tcl_body();
        if body.is_ascii() { format!("#%Module\n{body}") } else { format!("#%Module\n{READ_AS_UTF_8}\n{body}") }
    }

    fn tcl_body(&self) -> String {
        let call = |command: &str, text: &str| format!("{command} {}", quote(text));
        let help =
            self.help_text().lines().map(|line| format!("    {}\n", call("puts stderr", line))).collect::<String>();
        let extensions = self
            .extension_list()
            .map(|list| format!("if {{ [llength [info commands extensions]] }} {{ {} }}", call("extensions", &list)));
        let users = self.user_levels().into_iter().map(|(name, path)| {
            let folder = format!("\"$::env({name})/{}\"", escape(&path));
            format!("if {{ [info exists ::env({name})] && [file isdirectory {folder}] }} {{ prepend-path MODULEPATH {folder} }}")
        });
        let opens = self.opens.iter().map(|level| self.tcl_opening(level)).chain(users);
        let alone = self.depends_on.iter().map(std::slice::from_ref);
        let loads = alone.chain(self.alternatives.iter().map(Vec::as_slice)).map(|names| self.tcl_load(names));
        let aliases = self
            .details
            .aliases
            .iter()
            .map(|(name, text)| format!("set-alias {} {}", quote(name), quote(&text.replace('\t', " "))));
        paragraphs(&[
            vec![self.style.header.trim().to_owned()],
            vec![format!("proc ModulesHelp {{ }} {{\n{help}}}")],
            self.details
                .whatis
                .iter()
                .map(|line| call("module-whatis", &line.replace(UNFIT, " ")))
                .chain(extensions)
                .collect(),
            vec![call("set root", &self.root)],
            self.conflict.iter().map(|name| call("conflict", name)).collect(),
            loads.chain(opens).collect(),
            EnvOp::keeping_system_folders(self.environment)
                .map(|one| self.tcl_operation(&one))
                .chain(aliases)
                .collect(),
            self.messages().map(|(mode, text)| message(mode, &text)).collect(),
            vec![self.style.footer.trim().to_owned()],
            vec![self.details.tcl_footer.trim().to_owned()],
            vec![format!("# Written by ebb {}", env!("CARGO_PKG_VERSION"))],
        ])
    }

    /// The same as `lua_load`.
    fn tcl_load(&self, names: &[String]) -> String {
        let first = quote(&names[0]);
        let any = |names: &[String]| {
            Vec::from_iter(names.iter().map(|name| format!("[is-loaded {}]", quote(name)))).join(" || ")
        };
        match names {
            _ if self.style.without_depends_on => {
                let unloads = if self.style.recursive_unload { "[module-info mode remove] || " } else { "" };
                format!("if {{ {unloads}!({}) }} {{\n    module load {first}\n}}", any(names))
            }
            [_, others @ ..] if !others.is_empty() => {
                format!("if {{ !({}) }} {{\n{}\n}}", any(others), dependency(&first))
            }
            _ => dependency(&first),
        }
    }

    /// The same as `lua_opening`.
    fn tcl_opening(&self, level: &str) -> String {
        let (all, top) = self.signs_of_a_tree(level);
        let (all, top) = (regex::escape(&all), escape(top));
        let (own, level) = (quote(&self.tree.join(level).to_string_lossy()), quote(level));
        format!(
            r#"set level {level}
set folders {{}}
foreach entry [split [lindex [array get ::env MODULEPATH] 1] :] {{
    if {{ [regexp {{^(.*/{all}/)(.*)$}} [string trimright $entry /] -> tree rest]
         && $rest eq ([module-info mode unload] ? $level : "{top}") }} {{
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
                // Environment Modules has pushenv from 5.1 on.
                let command = if *pushes { "[lindex [concat [info commands pushenv] setenv] 0]" } else { "setenv" };
                return self.tcl_setting(command, name, &pieces(value, *resolves));
            }
            EnvOp::Prepend { name, value, separator } => ("prepend-path", name, value, separator),
            EnvOp::Append { name, value, separator } => ("append-path", name, value, separator),
        };
        let separator = if separator == ":" { String::new() } else { format!(" -d {}", quote(separator)) };
        format!("{command}{separator} {} {}", quote(name), self.tcl_text(value))
    }

    fn tcl_setting(&self, command: &str, name: &str, value: &[Piece]) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => escape(&text.replace(UNFIT, " ")),
            Piece::Variable(name) => format!(
                "[if {{ [info exists ::env({name})] }} {{ set ::env({name}) }} else {{ format %s {} }}]",
                quote(self.fallback(name))
            ),
        };
        let word = match value {
            [Piece::Text(text)] => self.tcl_text(&text.replace(UNFIT, " ")),
            _ => format!("\"{}\"", value.iter().map(spell).collect::<String>()),
        };
        let line = format!("{command} {} {word}", quote(name));
        match exporting(name, value, &UNFIT).map(|export| export.replace('\t', r#"'"$(printf '\t')"'"#)) {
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

/// Environment Modules has `depends-on` from 5.1 on. The older form leaves the dependency loaded afterwards.
fn dependency(name: &str) -> String {
    format!(
        "if {{ [llength [info commands depends-on]] }} {{\n    depends-on {name}\n}} \
         elseif {{ ![is-loaded {name}] }} {{\n    module load {name}\n}}"
    )
}

pub fn message(mode: &str, text: &str) -> String {
    format!("if {{ [module-info mode {mode}] }} {{ puts stderr {} }}", quote(text.trim_end_matches('\n')))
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
