//! The part of Python's `os` that touches no file: the environment, and the functions that only rewrite paths.

use ruff_python_ast::Alias;

use super::builtins::Arguments;
use super::heap::Object;
use super::state::{Interpreter, unsupported};
use crate::env::{Piece, pieces};
use crate::error::{Error, Result};

pub const ENVIRON: &str = "os.environ";
const NAMES: &str = "os os.environ os.getenv os.path os.path.basename os.path.dirname os.path.expanduser \
    os.path.expandvars os.path.isabs os.path.join os.path.normpath os.path.split os.path.splitext";

fn known(name: &str) -> Result<&'static str> {
    NAMES.split_whitespace().find(|known| *known == name).ok_or_else(|| unsupported(&format!("`{name}`")))
}

impl<'a> Interpreter<'a> {
    /// One name of `import NAME`, or of `from MODULE import NAME`.
    pub fn import(&mut self, from: Option<&str>, Alias { name, asname, .. }: &'a Alias) -> Result<()> {
        let whole = from.map_or_else(|| name.to_string(), |module| format!("{module}.{name}"));
        let imported = known(&whole).map_err(|_| unsupported(&format!("`import` of {whole}")))?;
        match (asname, from) {
            (Some(alias), _) => self.imports.insert(alias, imported),
            (None, Some(_)) => self.imports.insert(name, imported),
            (None, None) => self.imports.insert("os", "os"),
        };
        Ok(())
    }

    pub fn attribute(&mut self, owner: &Object, name: &str) -> Result<Object> {
        match (owner, name) {
            (Object::Builtin("os" | "os.path"), "sep") => self.heap.string("/"),
            (Object::Builtin("os" | "os.path"), "pathsep") => self.heap.string(":"),
            (Object::Builtin(module @ ("os" | "os.path")), _) => {
                known(&format!("{module}.{name}")).map(Object::Builtin)
            }
            _ => Err(unsupported(&format!("the attribute `{name}`"))),
        }
    }

    pub fn getenv(&mut self, name: &str) -> Option<String> {
        let value = std::env::var(name).ok();
        self.environment.push((name.to_owned(), value.clone()));
        value
    }

    pub fn required_variable(&mut self, name: &str) -> Result<Object> {
        let unset = || Error::new(format!("the variable {name} is not set")).help("the recipe reads it, so set it");
        self.getenv(name).ok_or_else(unset).and_then(|value| self.heap.string(&value))
    }

    pub fn call_os(&mut self, function: &str, mut arguments: Arguments) -> Result<Object> {
        let function = if function == "os.environ.get" { "os.getenv" } else { known(function)? };
        let first = arguments.required("key")?;
        let text = first.text()?;
        let result = match function.trim_start_matches("os.path.") {
            "os.getenv" => match (self.getenv(text), arguments.optional("default")) {
                (Some(value), _) => self.heap.string(&value),
                (None, default) => Ok(default.unwrap_or(Object::None)),
            },
            "join" => {
                let add = |path: String, part: Object| Ok(join(path, part.text()?));
                let joined: Result<String> = arguments.positional.drain(..).try_fold(text.to_owned(), add);
                self.heap.string(&joined?)
            }
            "basename" => self.heap.string(split(text).1),
            "dirname" => self.heap.string(split(text).0),
            "split" => self.pair(split(text)),
            "splitext" => self.pair(split_ending(text)),
            "isabs" => Ok(Object::Bool(text.starts_with('/'))),
            "normpath" => self.heap.string(&normal(text)),
            "expanduser" => {
                let rest = text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
                let expanded = rest.and_then(|rest| Some(self.getenv("HOME")? + rest));
                self.heap.string(expanded.as_deref().unwrap_or(text))
            }
            "expandvars" => {
                let expand = |piece| match piece {
                    Piece::Text(plain) => plain.to_owned(),
                    Piece::Variable(name) => self.getenv(name).unwrap_or_else(|| {
                        let braced = format!("${{{name}}}");
                        if text.contains(&braced) { braced } else { format!("${name}") }
                    }),
                };
                let expanded: String = pieces(text, true).into_iter().map(expand).collect();
                self.heap.string(&expanded)
            }
            _ => Err(Error::new(format!("{function} is not a function"))),
        }?;
        arguments.finish(function).map(|()| result)
    }

    fn pair(&mut self, (first, second): (&str, &str)) -> Result<Object> {
        let items = vec![self.heap.string(first)?, self.heap.string(second)?];
        self.heap.tuple(items)
    }
}

fn join(path: String, part: &str) -> String {
    match part {
        _ if part.starts_with('/') => part.to_owned(),
        _ if path.is_empty() || path.ends_with('/') => path + part,
        _ => format!("{path}/{part}"),
    }
}

fn split(path: &str) -> (&str, &str) {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    (Some(folder.trim_end_matches('/')).filter(|short| !short.is_empty()).unwrap_or(folder), name)
}

fn split_ending(path: &str) -> (&str, &str) {
    let name = split(path).1.trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |at| name.len() - at))
}

fn normal(path: &str) -> String {
    let root = &path[..path.len() - path.trim_start_matches('/').len()];
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => drop(parts.pop()),
            ("..", None) if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    let normal = [if root.len() > 2 { "/" } else { root }, &parts.join("/")].concat();
    if normal.is_empty() { ".".to_owned() } else { normal }
}
