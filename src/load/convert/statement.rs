//! Translates statements. `None` means that Lua has no plain way to say the same.

use ruff_python_ast::{self as ast, Expr, Operator, Stmt};
use ruff_text_size::{Ranged, TextLen};

use super::translator::Translator;
use crate::error::Result;
use crate::load::constants;
use crate::load::lua::source::{self as code, Binds};
use crate::load::python::{self, Type};

/// The globals of a Lua recipe, which no local may hide.
const RESERVED: &str =
    "NONE assert error ipairs item math next pairs select string table target tonumber tostring type utf8";

impl<'a> Translator<'a> {
    pub fn module(&mut self, body: &'a [Stmt]) -> Result<String> {
        let mut out = String::new();
        for (index, statement) in body.iter().enumerate() {
            self.new_line(&mut out, statement.start());
            let before = (self.declared.clone(), self.comments_done);
            out += &match self.top_statement(statement, body) {
                Some(text) => text,
                None => {
                    ((self.declared, self.comments_done), self.indent) = (before, 0);
                    self.result_of(&body[..=index])?
                }
            };
        }
        self.new_line(&mut out, self.text.content.text_len());
        Ok(out.trim_end().to_owned() + "\n")
    }

    /// For a statement that Lua has no form for, the last of `body`: its text as a comment, then the values it set.
    fn result_of(&mut self, body: &'a [Stmt]) -> Result<String> {
        let Some((statement, earlier)) = body.split_last() else { return Ok(String::new()) };
        while self.has_comment_before(statement.end()) {
            self.comments_done += 1;
        }
        let mut out = code::as_comment(&self.text.content[statement.range()], "");
        let before = python::variables(self.text, earlier, self.family)?;
        for (name, value) in python::variables(self.text, body, self.family)? {
            if !before.contains(&(name, value.clone())) {
                out += &format!("{} = {}\n", self.declare(&[name]), code::literal(&value, 0));
            }
        }
        Ok(out.trim_end().to_owned())
    }

    fn top_statement(&mut self, statement: &'a Stmt, all: &'a [Stmt]) -> Option<String> {
        if let Stmt::Assign(assignment) = statement
            && let [Expr::Name(name)] = assignment.targets.as_slice()
        {
            // A parameter that is assigned once can be written as `habits` left it, such as `true` for `'True'`.
            let is_only = assigned_in(all).iter().filter(|other| **other == name.id).count() == 1;
            let value = self.value(&assignment.value, self.expected.get(name.id.as_str()).filter(|_| is_only))?;
            self.note_assignment(&name.id, &assignment.value);
            return Some(format!("{} = {}", self.declare(&[&name.id]), value.text));
        }
        let mut out = String::new();
        if matches!(statement, Stmt::If(_) | Stmt::For(_)) {
            let names = assigned_in(std::slice::from_ref(statement));
            let new: Vec<&str> =
                names.into_iter().filter(|name| self.is_new_local(name) && self.declared.insert(name)).collect();
            if !new.is_empty() {
                out = format!("local {}\n", self.names(&new));
            }
        }
        Some(out + &self.statement(statement)?)
    }

    fn statement(&mut self, statement: &'a Stmt) -> Option<String> {
        match statement {
            Stmt::Assign(assignment) => self.assignment(assignment),
            Stmt::AugAssign(ast::StmtAugAssign { target, op, value, .. }) => self.update(target, *op, value),
            Stmt::Expr(ast::StmtExpr { value, .. }) => match &**value {
                Expr::StringLiteral(note) => {
                    Some(code::as_comment(note.value.to_str().trim(), &self.margin()).trim().into())
                }
                Expr::Call(call) => self.change(call),
                _ => None,
            },
            Stmt::If(choice) => self.choice(choice),
            Stmt::For(repeat) if repeat.orelse.is_empty() => self.repeat(repeat),
            Stmt::Break(_) => Some("break".into()),
            Stmt::Pass(_) => Some("-- nothing to do".into()),
            _ => None,
        }
    }

    fn assignment(&mut self, assignment: &'a ast::StmtAssign) -> Option<String> {
        let (first, others) = assignment.targets.split_first()?;
        if let Some(names) = names_in_tuple(first).filter(|_| others.is_empty()) {
            let values = match &*assignment.value {
                Expr::Tuple(values) => self.arguments(&values.elts)?,
                list => format!("table.unpack({})", self.sequence(list)?.text),
            };
            return Some(format!("{} = {values}", self.declare(&names)));
        }
        let mut value = self.expression(&assignment.value)?.text;
        let mut lines = Vec::new();
        for target in &assignment.targets {
            let place = match target {
                Expr::Name(name) => {
                    self.note_assignment(&name.id, &assignment.value);
                    self.declare(&[&name.id])
                }
                _ => self.place(target)?,
            };
            lines.push(format!("{place} = {value}"));
            value = place.trim_start_matches("local ").to_owned();
        }
        Some(lines.join(&format!("\n{}", self.margin())))
    }

    fn place(&mut self, target: &'a Expr) -> Option<String> {
        match target {
            Expr::Name(_) => Some(self.expression(target)?.text),
            Expr::Subscript(subscript) if !subscript.slice.is_slice_expr() => Some(self.expression(target)?.text),
            _ => None,
        }
    }

    fn update(&mut self, target: &'a Expr, operator: Operator, value: &'a Expr) -> Option<String> {
        let place = self.place(target)?;
        Some(format!("{place} = {}", self.operation(target, operator, value)?.text))
    }

    /// A call that is made for its effect.
    fn change(&mut self, call: &'a ast::ExprCall) -> Option<String> {
        let ast::ExprAttribute { value: object, attr, .. } = call.func.as_attribute_expr()?;
        match (attr.as_str(), &*call.arguments.args) {
            ("append", [item]) => {
                Some(format!("table.insert({}, {})", self.place(object)?, self.expression(item)?.text))
            }
            ("insert", [index, item]) => {
                let index = 1 + super::expression::integer(index).filter(|index| *index >= 0)?;
                Some(format!("table.insert({}, {index}, {})", self.place(object)?, self.expression(item)?.text))
            }
            ("extend", [more]) => self.update(object, Operator::Add, more),
            ("sort", []) if call.arguments.is_empty() => Some(format!("table.sort({})", self.place(object)?)),
            ("update", [more]) if self.type_of(more) == Some(Type::Dict) => {
                let (table, more) = (self.place(object)?, self.expression(more)?.text);
                Some(format!("for key, item in pairs({more}) do {table}[key] = item end"))
            }
            _ => None,
        }
    }

    fn block(&mut self, out: &mut String, body: &'a [Stmt]) -> Option<()> {
        self.indent += 1;
        for statement in body {
            self.new_line(out, statement.start());
            *out += &self.statement(statement)?;
        }
        let end = body.last()?.end();
        let line_end =
            end + self.source(end, self.text.content.text_len()).lines().next().unwrap_or_default().text_len();
        self.close_level(out, line_end);
        Some(())
    }

    fn choice(&mut self, choice: &'a ast::StmtIf) -> Option<String> {
        let mut out = format!("if {} then", self.condition(&choice.test)?.text);
        self.block(&mut out, &choice.body)?;
        for clause in &choice.elif_else_clauses {
            out += &match &clause.test {
                Some(test) => format!("elseif {} then", self.condition(test)?.text),
                None => "else".into(),
            };
            self.block(&mut out, &clause.body)?;
        }
        Some(out + "end")
    }

    fn repeat(&mut self, repeat: &'a ast::StmtFor) -> Option<String> {
        let call = repeat.iter.as_call_expr().filter(|call| call.arguments.keywords.is_empty());
        let mut out = match (&*repeat.target, call.map(|call| (&*call.func, &*call.arguments.args))) {
            (Expr::Name(name), Some((Expr::Name(function), bounds @ ([_] | [_, _])))) if function.id == "range" => {
                let (stop, start) = bounds.split_last()?;
                let start = start.first().map_or(Some("0".into()), |start| Some(self.expression(start)?.text))?;
                format!("for {} = {start}, {} do", self.name(&name.id), self.shifted(stop, -1)?)
            }
            (target, Some((Expr::Attribute(method), []))) if method.attr.as_str() == "items" => {
                format!(
                    "for {} in pairs({}) do",
                    self.names(&names_in_tuple(target)?),
                    self.expression(&method.value)?.text
                )
            }
            (target, _) => {
                let (variable, unpacking) = self.loop_variable(target)?;
                let unpacking = unpacking.map(|line| format!("\n{}  {line}", self.margin())).unwrap_or_default();
                format!("for _, {variable} in ipairs({}) do{unpacking}", self.sequence(&repeat.iter)?.text)
            }
        };
        self.block(&mut out, &repeat.body)?;
        Some(out + "end")
    }

    /// The variable that takes each item, and the statement that unpacks it, if any.
    pub fn loop_variable(&self, target: &'a Expr) -> Option<(String, Option<String>)> {
        Some(match target {
            Expr::Name(name) => (self.name(&name.id), None),
            _ => ("item".into(), Some(format!("local {} = table.unpack(item)", self.names(&names_in_tuple(target)?)))),
        })
    }

    /// `expression + by`, worked out where it is a number.
    pub fn shifted(&mut self, expression: &'a Expr, by: i64) -> Option<String> {
        Some(match super::expression::integer(expression) {
            Some(number) => number.checked_add(by)?.to_string(),
            None => format!(
                "{} {} {}",
                self.expression(expression)?.within(Binds::Sum),
                if by < 0 { '-' } else { '+' },
                by.abs()
            ),
        })
    }

    fn note_assignment(&mut self, name: &'a str, value: &'a Expr) {
        self.variable_values.insert(name, value);
        match self.type_of(value) {
            Some(known) => self.variable_types.insert(name, known),
            None => self.variable_types.remove(name),
        };
    }

    fn is_new_local(&self, name: &str) -> bool {
        !self.declared.contains(name) && !self.is_parameter(name)
    }

    /// The easyblock is asked too, since `expected` lacks what is set in a branch that did not run.
    fn is_parameter(&self, name: &str) -> bool {
        self.expected.contains_key(name) || self.easyblock.knows(name) == Ok(true)
    }

    /// The left side of an assignment, with `local` where these names are new helpers.
    fn declare(&mut self, names: &[&'a str]) -> String {
        let new: Vec<&str> = names.iter().copied().filter(|name| self.is_new_local(name)).collect();
        self.declared.extend(&new);
        match new.len() {
            0 => self.names(names),
            count if count == names.len() => format!("local {}", self.names(names)),
            _ => format!("local {}\n{}", self.names(&new), self.names(names)),
        }
    }

    fn names(&self, names: &[&str]) -> String {
        names.iter().map(|name| self.name(name)).collect::<Vec<_>>().join(", ")
    }

    /// A helper needs no `local_` in Lua.
    pub fn name(&self, name: &str) -> String {
        let shorten = |name| str::trim_start_matches(str::trim_start_matches(name, '_'), "local_");
        let is_usable = |name: &str| code::is_name(name) && !RESERVED.split(' ').any(|word| word == name);
        let short = shorten(name);
        let is_free =
            || !self.words.iter().any(|word| *word != name && shorten(word) == short) && !self.is_parameter(short);
        if short != name && is_usable(short) && is_free() && constants::get(short, self.family).is_none() {
            short.to_owned()
        } else if is_usable(name) || (code::is_name(name) && self.is_parameter(name)) {
            name.to_owned()
        } else {
            format!("{name}_")
        }
    }
}

fn names_in_tuple(target: &Expr) -> Option<Vec<&str>> {
    let items = target.as_tuple_expr().map(|tuple| &tuple.elts).or(target.as_list_expr().map(|list| &list.elts))?;
    items.iter().map(|item| Some(item.as_name_expr()?.id.as_str())).collect()
}

/// The variables that these statements set or change, once for each time.
fn assigned_in(body: &[Stmt]) -> Vec<&str> {
    fn names(target: &Expr) -> Vec<&str> {
        match target {
            Expr::Name(name) => vec![&name.id],
            Expr::Subscript(ast::ExprSubscript { value, .. }) | Expr::Attribute(ast::ExprAttribute { value, .. }) => {
                names(value)
            }
            Expr::Call(call) => names(&call.func),
            other => names_in_tuple(other).unwrap_or_default(),
        }
    }
    let of_one = |statement| match statement {
        &Stmt::Assign(ast::StmtAssign { ref targets, .. }) => targets.iter().flat_map(names).collect(),
        Stmt::AugAssign(ast::StmtAugAssign { target, .. }) | Stmt::Expr(ast::StmtExpr { value: target, .. }) => {
            names(target)
        }
        Stmt::For(repeat) => assigned_in(&repeat.body),
        Stmt::If(choice) => {
            let others = choice.elif_else_clauses.iter().flat_map(|clause| assigned_in(&clause.body));
            assigned_in(&choice.body).into_iter().chain(others).collect()
        }
        _ => Vec::new(),
    };
    body.iter().flat_map(of_one).collect()
}
