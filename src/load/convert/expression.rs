//! Translates expressions. `None` means that Lua has no plain way to say the same.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, Number, Operator, UnaryOp};
use ruff_text_size::{Ranged, TextRange};

use super::translator::Translator;
use crate::load::checksums::ALL;
use crate::load::lua::source::{self as code, Binds, Code};
use crate::load::python::Type;
use crate::recipe::Value;

impl<'a> Translator<'a> {
    pub fn type_of(&self, expression: &Expr) -> Option<Type> {
        if let Some(seen) = self.types.get(&expression.range()) {
            return *seen;
        }
        match expression {
            Expr::StringLiteral(_) | Expr::FString(_) => Some(Type::Str),
            Expr::NumberLiteral(number) if number.value.is_int() => Some(Type::Int),
            Expr::List(_) | Expr::ListComp(_) | Expr::Tuple(_) => Some(Type::List),
            Expr::Dict(_) => Some(Type::Dict),
            Expr::BinOp(operation) => self.type_of(&operation.left),
            Expr::Name(name) => self.variable_types.get(name.id.as_str()).copied(),
            _ => None,
        }
    }

    pub fn expression(&mut self, expression: &'a Expr) -> Option<Code> {
        self.value(expression, None)
    }

    /// An expression that a loop can go through with `ipairs`.
    pub fn sequence(&mut self, expression: &'a Expr) -> Option<Code> {
        if matches!(self.type_of(expression), Some(Type::Str | Type::Dict)) {
            None
        } else {
            self.expression(expression)
        }
    }

    pub fn arguments(&mut self, arguments: &'a [Expr]) -> Option<String> {
        Some(
            arguments
                .iter()
                .map(|argument| Some(self.expression(argument)?.text))
                .collect::<Option<Vec<_>>>()?
                .join(", "),
        )
    }

    /// Literal parts are written as `expected` has them, where it differs.
    pub fn value(&mut self, expression: &'a Expr, expected: Option<&Value>) -> Option<Code> {
        let literal = |text: &str| Some(Code::new(text, Binds::Literal));
        match (expression, expected) {
            (Expr::StringLiteral(_), Some(value @ Value::Bool(_))) | (Expr::List(_), Some(value @ Value::Str(_))) => {
                literal(&code::literal(value, self.indent))
            }
            (Expr::List(_), Some(Value::Dict(entries))) => {
                literal(&format!("{{ {ALL} = {} }}", self.value(expression, entries.get(ALL))?.text))
            }
            (
                Expr::List(ast::ExprList { elts, .. })
                | Expr::Tuple(ast::ExprTuple { elts, .. })
                | Expr::Set(ast::ExprSet { elts, .. }),
                _,
            ) => self.list(expression.range(), elts, expected),
            (Expr::Dict(dict), _) => self.dict(dict, expected),
            (Expr::StringLiteral(_) | Expr::FString(_), _) => {
                self.text_pieces(expression).map(|pieces| self.concatenate(pieces))
            }
            (Expr::NumberLiteral(number), _) => match &number.value {
                Number::Int(number) => literal(&number.as_i64()?.to_string()),
                Number::Float(number) => literal(&format!("{number:?}")),
                Number::Complex { .. } => None,
            },
            (Expr::BooleanLiteral(boolean), _) => literal(&boolean.value.to_string()),
            (Expr::NoneLiteral(_), _) => Some(Code::prefix("NONE")),
            (Expr::Name(_), _) if self.type_of(expression) == Some(Type::Function) => None,
            (Expr::Name(name), _) => Some(Code::prefix(self.name(&name.id))),
            (Expr::BinOp(operation), _) => self.operation(&operation.left, operation.op, &operation.right),
            (Expr::UnaryOp(ast::ExprUnaryOp { op: UnaryOp::USub, operand, .. }), _) => {
                Some(Code::new(format!("-{}", self.expression(operand)?.within(Binds::Literal)), Binds::Unary))
            }
            (Expr::UnaryOp(ast::ExprUnaryOp { op: UnaryOp::Not, .. }) | Expr::Compare(_), _) => {
                self.condition(expression)
            }
            (Expr::BoolOp(operation), _)
                if operation.values.iter().all(|value| self.type_of(value).is_none_or(|of| of == Type::Bool)) =>
            {
                self.condition(expression)
            }
            (Expr::If(choice), _) => self.conditional(choice),
            (Expr::Subscript(subscript), _) => self.subscript(subscript),
            (
                Expr::ListComp(ast::ExprListComp { elt, generators, .. })
                | Expr::Generator(ast::ExprGenerator { elt, generators, .. }),
                _,
            ) => self.comprehension(elt, generators),
            (Expr::Call(call), _) => self.call(call),
            _ => None,
        }
    }

    fn list(&mut self, whole: TextRange, items: &'a [Expr], expected: Option<&Value>) -> Option<Code> {
        let expected = expected.map(Value::items).filter(|values| values.len() == items.len());
        let places: Vec<_> = items.iter().map(Ranged::range).enumerate().collect();
        self.table(whole, &[], &places, |this, index| {
            Some(this.value(&items[index], expected.map(|values| &values[index]))?.text)
        })
    }

    fn dict(&mut self, dict: &'a ast::ExprDict, expected: Option<&Value>) -> Option<Code> {
        let keys: Vec<&Expr> = dict.iter_keys().collect::<Option<_>>()?;
        let names: Vec<Option<&str>> =
            keys.iter().map(|key| Some(key.as_string_literal_expr()?.value.to_str())).collect();
        let expected = expected.and_then(Value::as_dict).filter(|_| !names.contains(&None));
        let added = expected.into_iter().flatten().filter(|(name, _)| !names.contains(&Some(name)));
        let added: Vec<String> = added
            .map(|(name, value)| format!("{} = {}", code::key(name), code::literal(value, self.indent + 1)))
            .collect();
        let is_kept =
            |index: &usize| expected.zip(names[*index]).is_none_or(|(entries, name)| entries.contains_key(name));
        let places: Vec<_> = (0..keys.len()).filter(is_kept).map(|index| (index, dict.items[index].range())).collect();
        self.table(dict.range(), &added, &places, |this, index| {
            let key = match names[index] {
                Some(name) => code::key(name),
                None => code::bracketed(&this.expression(keys[index])?.text),
            };
            let value = &dict.items[index].value;
            let mut out = format!("{key} =");
            if this.breaks(keys[index].end(), value.start()) {
                out += &format!("\n{} ", this.margin());
            }
            Some(format!(
                "{out} {}",
                this.value(value, expected.zip(names[index]).and_then(|(entries, name)| entries.get(name)))?.text
            ))
        })
    }

    pub fn operation(&mut self, left: &'a Expr, operator: Operator, right: &'a Expr) -> Option<Code> {
        let known =
            if operator == Operator::Add { self.type_of(left).or(self.type_of(right)) } else { self.type_of(left) };
        let (symbol, binds, tighter) = match (known?, operator) {
            (Type::Str, Operator::Add) => return self.sum_pieces(left, right).map(|pieces| self.concatenate(pieces)),
            (Type::Str, Operator::Mod) => return self.percent_format(left, right),
            (Type::Str, Operator::Mult) => {
                return Some(self.expression(left)?.method("rep", &self.expression(right)?.text));
            }
            (Type::List | Type::Tuple, Operator::Add) => return self.joined(left, right),
            (Type::Int | Type::Float, Operator::Add | Operator::Sub) => (operator.as_str(), Binds::Sum, Binds::Product),
            (Type::Int | Type::Float, Operator::Mult | Operator::Div | Operator::FloorDiv | Operator::Mod)
                if matches!(self.type_of(right), Some(Type::Int | Type::Float)) =>
            {
                (operator.as_str(), Binds::Product, Binds::Unary)
            }
            _ => return None,
        };
        Some(Code::new(
            format!("{} {symbol} {}", self.expression(left)?.within(binds), self.expression(right)?.within(tighter)),
            binds,
        ))
    }

    fn joined(&mut self, mut left: &'a Expr, right: &'a Expr) -> Option<Code> {
        let mut lists = vec![right];
        while let Expr::BinOp(sum @ ast::ExprBinOp { op: Operator::Add, .. }) = left {
            lists.insert(0, &sum.right);
            left = &sum.left;
        }
        lists.insert(0, left);
        if !lists.windows(2).any(|pair| self.breaks(pair[0].end(), pair[1].start())) {
            let lists = lists.iter().map(|list| Some(self.sequence(list)?.text)).collect::<Option<Vec<_>>>()?;
            return Some(Code::prefix(format!("table.join({})", lists.join(", "))));
        }
        let mut out = String::from("table.join(");
        self.indent += 1;
        for (index, list) in lists.iter().enumerate() {
            self.new_line(&mut out, list.start());
            out += &self.sequence(list)?.text;
            out += if index + 1 < lists.len() { "," } else { "" };
        }
        self.close_level(&mut out, right.end());
        Some(Code::prefix(out + ")"))
    }

    /// Lua that is true where Python takes `expression` as true.
    pub fn condition(&mut self, expression: &'a Expr) -> Option<Code> {
        let compared = |text| Some(Code::new(text, Binds::Comparison));
        match expression {
            Expr::Compare(comparison) => self.comparison(comparison),
            Expr::UnaryOp(ast::ExprUnaryOp { op: UnaryOp::Not, operand, .. }) => {
                Some(negated(&self.condition(operand)?))
            }
            Expr::BoolOp(operation) => {
                let (word, binds) =
                    if operation.op == BoolOp::And { (" and ", Binds::And) } else { (" or ", Binds::Or) };
                let parts = operation.values.iter().map(|part| Some(self.condition(part)?.within(binds)));
                Some(Code::new(parts.collect::<Option<Vec<_>>>()?.join(word), binds))
            }
            _ => {
                let code = self.expression(expression)?;
                match self.type_of(expression)? {
                    Type::Bool => Some(code),
                    Type::Str => compared(format!("{} ~= \"\"", code.within(Binds::Concatenation))),
                    Type::Int | Type::Float => compared(format!("{} ~= 0", code.within(Binds::Sum))),
                    Type::None => compared(format!("{} ~= NONE", code.within(Binds::Sum))),
                    _ => compared(format!("next({}) ~= nil", code.text)),
                }
            }
        }
    }

    fn comparison(&mut self, comparison: &'a ast::ExprCompare) -> Option<Code> {
        let ([operator], [right]) = (&*comparison.ops, &*comparison.comparators) else { return None };
        let (a, b, of_right) = (self.expression(&comparison.left)?, self.expression(right)?, self.type_of(right));
        let symbol = match operator {
            CmpOp::In | CmpOp::NotIn => {
                let holds = match of_right? {
                    Type::Str => Code::new(
                        format!("{} ~= nil", b.method("find", &format!("{}, 1, true", a.text)).text),
                        Binds::Comparison,
                    ),
                    Type::Dict => Code::new(format!("{} ~= nil", b.index(&a.text).text), Binds::Comparison),
                    _ => Code::prefix(format!("table.contains({}, {})", b.text, a.text)),
                };
                return Some(if *operator == CmpOp::In { holds } else { negated(&holds) });
            }
            // Lua compares tables by identity.
            _ if matches!(of_right, Some(Type::List | Type::Tuple | Type::Dict | Type::Set)) => return None,
            CmpOp::Eq | CmpOp::Is => "==",
            CmpOp::NotEq | CmpOp::IsNot => "~=",
            other => other.as_str(),
        };
        Some(Code::new(
            format!("{} {symbol} {}", a.within(Binds::Concatenation), b.within(Binds::Concatenation)),
            Binds::Comparison,
        ))
    }

    fn conditional(&mut self, choice: &'a ast::ExprIf) -> Option<Code> {
        if self.type_of(&choice.body) == Some(Type::Bool) {
            return None;
        }
        let (test, then) =
            (self.condition(&choice.test)?.within(Binds::And), self.expression(&choice.body)?.within(Binds::And));
        Some(Code::new(format!("{test} and {then} or {}", self.expression(&choice.orelse)?.text), Binds::Or))
    }

    fn subscript(&mut self, subscript: &'a ast::ExprSubscript) -> Option<Code> {
        let (container, of) = (self.expression(&subscript.value)?, self.type_of(&subscript.value)?);
        // Lua counts from 1, and includes the last.
        let first = |index: i64| if index < 0 { Some(index) } else { index.checked_add(1) };
        match (of, &*subscript.slice) {
            (Type::Dict, key) => self.entry(&container, key),
            (_, Expr::Slice(slice)) if slice.step.is_none() => {
                let mut bounds = slice.lower.as_deref().map_or(Some(1), |lower| first(integer(lower)?))?.to_string();
                if let Some(upper) = &slice.upper {
                    bounds += &format!(", {}", integer(upper).map(|upper| upper - i64::from(upper < 0))?);
                }
                Some(if of == Type::Str {
                    container.method("sub", &bounds)
                } else {
                    Code::prefix(format!("table.slice({}, {bounds})", container.text))
                })
            }
            (Type::Str, index) => first(integer(index)?).map(|at| container.method("sub", &format!("{at}, {at}"))),
            (_, index) => Some(match integer(index) {
                Some(-1) if subscript.value.is_name_expr() => container.index(&format!("#{}", container.text)),
                Some(from_end @ ..0) => Code::prefix(format!("table.slice({}, {from_end})[1]", container.text)),
                _ => container.index(&self.shifted(index, 1)?),
            }),
        }
    }

    pub fn entry(&mut self, table: &Code, key: &'a Expr) -> Option<Code> {
        Some(match key {
            Expr::StringLiteral(key) => Code::prefix(code::field(&table.within(Binds::Prefix), key.value.to_str())),
            _ => table.index(&self.expression(key)?.text),
        })
    }
}

fn negated(condition: &Code) -> Code {
    Code::new(format!("not {}", condition.within(Binds::Unary)), Binds::Unary)
}

/// The value of a literal such as `2` or `-1`, if it is small enough to add to.
pub fn integer(expression: &Expr) -> Option<i64> {
    match expression {
        Expr::NumberLiteral(number) => number.value.as_int()?.as_i32().map(i64::from),
        Expr::UnaryOp(ast::ExprUnaryOp { op: UnaryOp::USub, operand, .. }) => integer(operand)?.checked_neg(),
        _ => None,
    }
}
