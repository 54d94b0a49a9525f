//! Translates Python's ways of putting strings together into concatenation.

use ruff_python_ast::{self as ast, Expr, FStringPart, InterpolatedStringElement, Operator};
use ruff_text_size::{Ranged, TextSize};

use super::translator::Translator;
use crate::load::lua::source::{self as code, Binds, Code};
use crate::load::python::Type;

pub enum Piece {
    Text(String),
    Code(Code),
    /// A number. Lua turns it into text only when it is joined to a string.
    Number(Code),
    /// A line break in the original, with any comment before it and the indentation after it.
    Break(String),
}

impl<'a> Translator<'a> {
    pub fn concatenate(&self, pieces: Vec<Piece>) -> Code {
        let mut merged: Vec<Piece> = Vec::new();
        for piece in pieces {
            match (merged.last_mut(), piece) {
                (Some(Piece::Text(text)), Piece::Text(more)) => *text += &more,
                (_, Piece::Text(text)) if text.is_empty() => {}
                (_, piece) => merged.push(piece),
            }
        }
        let (mut out, mut gap, mut count) = (String::new(), " ", 0);
        for piece in &merged {
            let text = match piece {
                Piece::Break(text) if gap == " " => {
                    gap = text;
                    continue;
                }
                Piece::Break(text) => {
                    out += std::mem::replace(&mut gap, text);
                    continue;
                }
                Piece::Text(text) => code::string(text),
                Piece::Code(code) | Piece::Number(code) => code.within(Binds::Concatenation),
            };
            out +=
                &if count == 0 { format!("{}{text}", gap.trim_start_matches(' ')) } else { format!("{gap}.. {text}") };
            (gap, count) = (" ", count + 1);
        }
        out += if gap.contains("--") { gap } else { "" };
        match merged.as_slice() {
            _ if count == 0 => Code::new(out + "\"\"", Binds::Literal),
            [Piece::Code(code)] => code.clone(),
            [Piece::Number(code)] => Code::prefix(format!("tostring({})", code.text)),
            _ => Code::new(out, if count == 1 { Binds::Literal } else { Binds::Concatenation }),
        }
    }

    fn line_break(&mut self, from: TextSize, to: TextSize) -> Option<Piece> {
        if !self.breaks(from, to) {
            return None;
        }
        let mut out = String::from("_");
        self.indent += 1;
        self.new_line(&mut out, to);
        self.indent -= 1;
        Some(Piece::Break(out.split_off(1)))
    }

    /// A literal or an f-string, perhaps in several parts.
    pub fn text_pieces(&mut self, expression: &'a Expr) -> Option<Vec<Piece>> {
        let (mut pieces, mut end) = (Vec::new(), expression.start());
        if let Expr::StringLiteral(literal) = expression {
            for part in literal.value.iter() {
                pieces.extend(self.line_break(std::mem::replace(&mut end, part.end()), part.start()));
                pieces.push(Piece::Text(part.value.to_string()));
            }
            return Some(pieces);
        }
        for part in expression.as_f_string_expr()?.value.iter() {
            pieces.extend(self.line_break(std::mem::replace(&mut end, part.end()), part.start()));
            match part {
                FStringPart::Literal(plain) => pieces.push(Piece::Text(plain.value.to_string())),
                FStringPart::FString(part) => {
                    for element in &part.elements {
                        pieces.push(self.interpolated(element)?);
                    }
                }
            }
        }
        Some(pieces)
    }

    fn interpolated(&mut self, element: &'a InterpolatedStringElement) -> Option<Piece> {
        match element {
            InterpolatedStringElement::Literal(plain) => Some(Piece::Text(plain.value.to_string())),
            InterpolatedStringElement::Interpolation(field) => {
                let is_plain = field.format_spec.is_none() && field.debug_text.is_none() && field.conversion.is_none();
                if is_plain { self.shown(&field.expression) } else { None }
            }
        }
    }

    /// Python's `str`, for the types whose text is the same in Lua.
    fn shown(&mut self, expression: &'a Expr) -> Option<Piece> {
        match self.type_of(expression) {
            Some(Type::Str) | None => self.expression(expression).map(Piece::Code),
            Some(Type::Int | Type::Float) => self.expression(expression).map(Piece::Number),
            _ => None,
        }
    }

    pub fn sum_pieces(&mut self, left: &'a Expr, right: &'a Expr) -> Option<Vec<Piece>> {
        let mut pieces = self.operand_pieces(left)?;
        pieces.extend(self.line_break(left.end(), right.start()));
        pieces.extend(self.operand_pieces(right)?);
        Some(pieces)
    }

    fn operand_pieces(&mut self, operand: &'a Expr) -> Option<Vec<Piece>> {
        match operand {
            Expr::BinOp(sum @ ast::ExprBinOp { op: Operator::Add, .. }) => self.sum_pieces(&sum.left, &sum.right),
            Expr::StringLiteral(_) | Expr::FString(_) => self.text_pieces(operand),
            _ => Some(vec![Piece::Code(self.expression(operand)?)]),
        }
    }

    pub fn percent_format(&mut self, pattern: &'a Expr, operand: &'a Expr) -> Option<Code> {
        let values = operand.as_tuple_expr().map_or(std::slice::from_ref(operand), |tuple| &tuple.elts);
        let is_spread = !operand.is_tuple_expr() && self.type_of(operand) == Some(Type::Tuple);
        let (state, mut next) = ((self.comments_done, self.indent), values.iter());
        let simple = self.fill(pattern, &['%'], |this, rest| {
            let (piece, length) = match rest.as_bytes().get(1)? {
                b'%' => (Piece::Text("%".into()), 2),
                b's' | b'd' if !is_spread => (this.shown(next.next()?)?, 2),
                b'(' => {
                    let key = rest[2..].split_once(")s")?.0;
                    (this.named_value(operand, key)?, key.len() + 4)
                }
                _ => return None,
            };
            Some((piece, length))
        });
        if simple.is_some() || self.type_of(operand) == Some(Type::Dict) {
            return simple;
        }
        (self.comments_done, self.indent) = state;
        let pattern = self.expression(pattern)?;
        if is_spread {
            return Some(pattern.method("format", &format!("table.unpack({})", self.expression(operand)?.text)));
        }
        let is_printable = |value| matches!(self.type_of(value), None | Some(Type::Str | Type::Int | Type::Float));
        if values.iter().all(is_printable) { Some(pattern.method("format", &self.arguments(values)?)) } else { None }
    }

    fn named_value(&mut self, table: &'a Expr, key: &str) -> Option<Piece> {
        let Expr::Dict(literal) = table else {
            return Some(Piece::Code(Code::prefix(code::field(&self.expression(table)?.within(Binds::Prefix), key))));
        };
        let has_key =
            |item: &&ast::DictItem| matches!(&item.key, Some(Expr::StringLiteral(own)) if own.value.to_str() == key);
        self.shown(&literal.items.iter().rfind(has_key)?.value)
    }

    pub fn brace_format(&mut self, pattern: &'a Expr, arguments: &'a ast::Arguments) -> Option<Code> {
        let mut next = arguments.args.iter();
        self.fill(pattern, &['{', '}'], |this, rest| {
            if rest.starts_with("{{") || rest.starts_with("}}") {
                return Some((Piece::Text(rest[..1].into()), 2));
            }
            let name = rest.strip_prefix('{')?.split_once('}')?.0;
            let value = match name.parse::<usize>() {
                _ if name.is_empty() => next.next()?,
                Ok(index) => arguments.args.get(index)?,
                Err(_) => &arguments.find_keyword(name)?.value,
            };
            Some((this.shown(value)?, name.len() + 2))
        })
    }

    /// A pattern in a variable stays as it is, and each use replaces its fields.
    fn fill_variable(
        &mut self,
        name: &'a ast::ExprName,
        marks: &[char],
        mut field: impl FnMut(&mut Self, &str) -> Option<(Piece, usize)>,
    ) -> Option<Code> {
        let mut rest = self.variable_values.get(name.id.as_str())?.as_string_literal_expr()?.value.to_str();
        let (mut result, mut done) = (Code::prefix(self.name(&name.id)), Vec::new());
        while let Some(at) = rest.find(marks) {
            let (piece, length) = field(self, &rest[at..])?;
            let mark = &rest[at..at + length];
            // `%s` and `%d` are left to `string.format`. An escape such as `%%` cannot be replaced safely.
            if matches!(mark, "%s" | "%d") || matches!(piece, Piece::Text(_)) {
                return None;
            }
            if !done.contains(&mark) {
                let limit = if mark == "{}" { ", 1" } else { "" };
                result = result.method(
                    "replace",
                    &format!("{}, {}{limit}", code::quoted(mark), self.concatenate(vec![piece]).text),
                );
                done.extend(Some(mark).filter(|_| limit.is_empty()));
            }
            rest = &rest[at + length..];
        }
        Some(result)
    }

    /// Replaces the fields of a literal pattern. `field` is given the text from a mark on, and says how much it took.
    fn fill(
        &mut self,
        pattern: &'a Expr,
        marks: &[char],
        mut field: impl FnMut(&mut Self, &str) -> Option<(Piece, usize)>,
    ) -> Option<Code> {
        if let Expr::Name(name) = pattern {
            return self.fill_variable(name, marks, field);
        }
        let mut pieces = Vec::new();
        for piece in self.text_pieces(pattern).filter(|_| pattern.is_string_literal_expr())? {
            let Piece::Text(text) = piece else {
                pieces.push(piece);
                continue;
            };
            let mut rest = text.as_str();
            while let Some(at) = rest.find(marks) {
                let (piece, length) = field(self, &rest[at..])?;
                pieces.extend([Piece::Text(rest[..at].into()), piece]);
                rest = &rest[at + length..];
            }
            pieces.push(Piece::Text(rest.into()));
        }
        Some(self.concatenate(pieces))
    }
}
