//! Translates calls and comprehensions.

use ruff_python_ast::{self as ast, Expr};

use super::translator::Translator;
use crate::load::lua::source::{Binds, Code};
use crate::load::python::Type;

impl<'a> Translator<'a> {
    pub fn call(&mut self, call: &'a ast::ExprCall) -> Option<Code> {
        let arguments = &call.arguments;
        match &*call.func {
            Expr::Attribute(method) if method.attr.as_str() == "format" => self.brace_format(&method.value, arguments),
            _ if !arguments.keywords.is_empty() => None,
            Expr::Attribute(method) => self.method(&method.value, &method.attr, &arguments.args),
            Expr::Name(function) if arguments.len() == 1 => self.function(&function.id, &arguments.args[0]),
            _ => None,
        }
    }

    fn method(&mut self, object: &'a Expr, name: &str, arguments: &'a [Expr]) -> Option<Code> {
        let object = self.expression(object)?;
        match (name, arguments) {
            ("join", [list]) => {
                Some(Code::prefix(format!("table.concat({}, {})", self.sequence(list)?.text, object.text)))
            }
            ("startswith" | "endswith", [choices]) if self.type_of(choices) != Some(Type::Str) => None,
            ("lower" | "upper" | "split", []) | ("split" | "startswith" | "endswith", [_]) | ("replace", [_, _]) => {
                Some(object.method(name, &self.arguments(arguments)?))
            }
            ("strip", []) => Some(object.method("match", "\"^%s*(.-)%s*$\"")),
            ("get", [key, default @ ..]) => {
                let default = if default.is_empty() { "NONE".into() } else { self.arguments(default)? };
                Some(Code::new(format!("{} or {default}", self.entry(&object, key)?.text), Binds::Or))
            }
            _ => None,
        }
    }

    fn function(&mut self, name: &str, argument: &'a Expr) -> Option<Code> {
        let code = self.expression(argument)?;
        let called = |function: &str| Some(Code::prefix(format!("{function}({})", code.text)));
        match (name, self.type_of(argument)?) {
            ("str", Type::Str) | ("int", Type::Int) => Some(code),
            ("str", Type::Int) => called("tostring"),
            ("int" | "float", Type::Str) => called("tonumber"),
            ("chr", Type::Int) => called("utf8.char"),
            ("list" | "tuple", Type::List | Type::Tuple) => called("table.join"),
            ("len", Type::Str | Type::List | Type::Tuple) => {
                Some(Code::new(format!("#{}", code.within(Binds::Literal)), Binds::Unary))
            }
            _ => None,
        }
    }

    pub fn comprehension(&mut self, element: &'a Expr, clauses: &'a [ast::Comprehension]) -> Option<Code> {
        let Some((clause, inner)) = clauses.split_first() else { return self.expression(element) };
        let (list, (variable, unpacking)) = (self.sequence(&clause.iter)?, self.loop_variable(&clause.target)?);
        let tests =
            clause.ifs.iter().map(|test| Some(self.condition(test)?.within(Binds::And))).collect::<Option<Vec<_>>>()?;
        self.indent += 1;
        let mut body = format!("return {}", self.comprehension(element, inner)?.text);
        self.indent -= 1;
        if !tests.is_empty() {
            body = format!("if {} then {body} end", tests.join(" and "));
        }
        let lines: Vec<String> = unpacking.into_iter().chain([body]).collect();
        let room = 90usize.saturating_sub(list.text.lines().last().unwrap_or_default().len() + 2 * self.indent + 35);
        let body = match lines.as_slice() {
            [line] if line.len() <= room && !line.contains('\n') => format!(" {line} "),
            _ => lines
                .iter()
                .map(|line| format!("\n{}  {line}", self.margin()))
                .chain([format!("\n{}", self.margin())])
                .collect(),
        };
        let mapped = format!("table.map({}, function({variable}){body}end)", list.text);
        Some(Code::prefix(if inner.is_empty() { mapped } else { format!("table.flatten({mapped})") }))
    }
}
