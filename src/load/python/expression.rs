//! Expressions.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, FStringPart, InterpolatedStringElement, Number};
use ruff_text_size::Ranged;

use super::builtins::{self, Arguments};
use super::containers::Index;
use super::heap::Object;
use super::os::ENVIRON;
use super::state::{Binding, Interpreter, unsupported};
use crate::error::{Error, Result, closest};
use crate::load::constants;

/// The most `for` clauses in one comprehension.
const MAX_CLAUSES: usize = 8;

impl<'a> Interpreter<'a> {
    pub fn expression(&mut self, expression: &'a Expr) -> Result<Object> {
        let result = crate::limits::check().and_then(|()| self.compute(expression));
        match &result {
            Ok(object) => self.note_type(expression, object),
            Err(_) => drop(self.failed_at.get_or_insert(expression.start().into())),
        }
        result
    }

    pub fn note_type(&mut self, expression: &Expr, object: &Object) {
        if let Some(types) = &mut self.types {
            let known = types.entry(expression.range()).or_insert(Some(object.type_of()));
            *known = known.filter(|known| *known == object.type_of());
        }
    }

    pub fn test(&mut self, expression: &'a Expr) -> Result<bool> {
        self.expression(expression).map(|object| self.heap.is_true(&object))
    }

    fn compute(&mut self, expression: &'a Expr) -> Result<Object> {
        match expression {
            Expr::StringLiteral(literal) => self.heap.string(literal.value.to_str()),
            Expr::NumberLiteral(literal) => number(&literal.value),
            Expr::BooleanLiteral(literal) => Ok(Object::Bool(literal.value)),
            Expr::NoneLiteral(_) => Ok(Object::None),
            Expr::FString(literal) => self.f_string(literal),
            Expr::Name(name) => {
                self.used.insert(&name.id);
                self.variable(&name.id)
            }
            Expr::List(list) => self.spread(&list.elts).and_then(|items| self.heap.list(items)),
            Expr::Tuple(tuple) => self.spread(&tuple.elts).and_then(|items| self.heap.tuple(items)),
            Expr::Set(set) => self.spread(&set.elts).and_then(|items| self.heap.set(items)),
            Expr::Dict(dict) => self.dict(dict),
            Expr::ListComp(_) | Expr::Generator(_) | Expr::SetComp(_) | Expr::DictComp(_) => {
                self.comprehension(expression)
            }
            Expr::BinOp(operation) => self.binary(operation),
            Expr::UnaryOp(operation) => {
                self.expression(&operation.operand).and_then(|operand| self.heap.unary(operation.op, &operand))
            }
            Expr::BoolOp(operation) => self.short_circuit(operation),
            Expr::Compare(comparison) => self.comparison(comparison),
            Expr::If(choice) => self
                .test(&choice.test)
                .and_then(|holds| self.expression(if holds { &choice.body } else { &choice.orelse })),
            Expr::Subscript(subscript) => self.subscript(subscript),
            Expr::Call(call) => self.call(call),
            Expr::Attribute(attribute) => {
                self.expression(&attribute.value).and_then(|owner| self.attribute(&owner, &attribute.attr))
            }
            Expr::Lambda(_) => Err(unsupported("`lambda`")),
            Expr::BytesLiteral(_) => Err(unsupported("a bytes literal")),
            _ => Err(unsupported("this expression")),
        }
    }

    pub fn variable(&mut self, name: &str) -> Result<Object> {
        let local = self.locals.iter().rfind(|(local, _)| *local == name).map(|(_, object)| object);
        if let Some(object) = local.or(self.globals.get(name).map(|(object, _)| object)) {
            return Ok(object.clone());
        }
        if let Some(imported) = self.imports.get(name) {
            return Ok(Object::Builtin(imported));
        }
        if let Some(value) = constants::get(name, self.family) {
            return self.heap.import(&value, true);
        }
        if let Some(builtin) = builtins::NAMES.split(' ').find(|builtin| *builtin == name) {
            return Ok(Object::Builtin(builtin));
        }
        if name == "os" {
            return Err(Error::new("`os` is not defined").help("write `import os` first"));
        }
        if builtins::WITHHELD.split(' ').any(|withheld| withheld == name) {
            return Err(unsupported(&format!("`{name}`")));
        }
        let known = self.globals.keys().copied().chain(constants::names().map(|name| -> &str { name }));
        Err(Error::new(format!("`{name}` is not defined")).help(
            match closest(name, known.chain(["True", "False", "None"])) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "give it a value first, or put it in quotes if it is text".into(),
            },
        ))
    }

    /// The values of `expressions`, with each `*list` spread out.
    fn spread(&mut self, expressions: &'a [Expr]) -> Result<Vec<Object>> {
        let mut items = Vec::with_capacity(expressions.len());
        for expression in expressions {
            match expression {
                Expr::Starred(starred) => {
                    items.extend(self.expression(&starred.value).and_then(|list| self.heap.items(&list))?)
                }
                _ => items.push(self.expression(expression)?),
            }
        }
        Ok(items)
    }

    fn dict(&mut self, literal: &'a ast::ExprDict) -> Result<Object> {
        let dict = self.heap.dict([])?;
        for item in &literal.items {
            let key = item.key.as_ref().map(|key| self.expression(key)).transpose()?;
            let value = self.expression(&item.value)?;
            match key {
                Some(key) => self.heap.insert(dict, key, value)?,
                None => self.heap.merge(dict, &value)?,
            }
        }
        Ok(Object::Dict(dict))
    }

    fn comprehension(&mut self, expression: &'a Expr) -> Result<Object> {
        let (key, value, clauses) = match expression {
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. }) => (None, elt, generators),
            Expr::DictComp(ast::ExprDictComp { key: Some(key), value, generators, .. }) => {
                (Some(&**key), value, generators)
            }
            _ => return Err(unsupported("this comprehension")),
        };
        if clauses.len() > MAX_CLAUSES {
            return Err(unsupported("a comprehension with so many loops"));
        }
        let mut results = Vec::new();
        self.run_clauses(clauses, key, value, &mut results)?;
        match expression {
            Expr::SetComp(_) => self.heap.set(results),
            Expr::DictComp(_) => {
                self.heap.dict(results.chunks(2).map(|pair| (pair[0].clone(), pair[1].clone()))).map(Object::Dict)
            }
            _ => self.heap.list(results),
        }
    }

    fn run_clauses(
        &mut self,
        clauses: &'a [ast::Comprehension],
        key: Option<&'a Expr>,
        value: &'a Expr,
        results: &mut Vec<Object>,
    ) -> Result<()> {
        let Some((clause, inner)) = clauses.split_first() else {
            for part in key.into_iter().chain([value]) {
                results.push(self.expression(part)?);
            }
            return Ok(());
        };
        let (items, outer) = (self.expression(&clause.iter)?, self.locals.len());
        for item in self.heap.items(&items)? {
            self.bind(&clause.target, item, Binding::Comprehension)?;
            if clause.ifs.iter().try_fold(true, |holds, test| if holds { self.test(test) } else { Ok(false) })? {
                self.run_clauses(inner, key, value, results)?;
            }
            self.locals.truncate(outer);
        }
        Ok(())
    }

    fn binary(&mut self, operation: &'a ast::ExprBinOp) -> Result<Object> {
        let (left, right) = (self.expression(&operation.left)?, self.expression(&operation.right)?);
        self.heap.binary(operation.op, &left, &right)
    }

    fn short_circuit(&mut self, operation: &'a ast::ExprBoolOp) -> Result<Object> {
        let mut last = Object::None;
        for operand in &operation.values {
            last = self.expression(operand)?;
            if self.heap.is_true(&last) == (operation.op == BoolOp::Or) {
                break;
            }
        }
        Ok(last)
    }

    fn comparison(&mut self, comparison: &'a ast::ExprCompare) -> Result<Object> {
        let mut left = self.expression(&comparison.left)?;
        for (operator, right) in comparison.ops.iter().zip(&comparison.comparators) {
            let right = self.expression(right)?;
            let holds = match (operator, &right) {
                (CmpOp::In | CmpOp::NotIn, Object::Builtin(ENVIRON)) => {
                    self.getenv(left.text()?).is_some() == (*operator == CmpOp::In)
                }
                _ => self.heap.holds(*operator, &left, &right)?,
            };
            if !holds {
                return Ok(Object::Bool(false));
            }
            left = right;
        }
        Ok(Object::Bool(true))
    }

    fn subscript(&mut self, subscript: &'a ast::ExprSubscript) -> Result<Object> {
        let (container, index) = (self.expression(&subscript.value)?, self.index(&subscript.slice)?);
        match (&container, &index) {
            (Object::Builtin(ENVIRON), Index::One(name)) => self.required_variable(name.text()?),
            _ => self.heap.item(&container, &index),
        }
    }

    pub fn index(&mut self, expression: &'a Expr) -> Result<Index> {
        let Expr::Slice(slice) = expression else { return self.expression(expression).map(Index::One) };
        let mut bound =
            |bound: &'a Option<Box<Expr>>| match bound.as_ref().map(|bound| self.expression(bound)).transpose()? {
                None | Some(Object::None) => Ok(None),
                Some(other) => other.int().map(Some),
            };
        Ok(Index::Slice {
            start: bound(&slice.lower)?,
            stop: bound(&slice.upper)?,
            step: bound(&slice.step)?.unwrap_or(1),
        })
    }

    fn call(&mut self, call: &'a ast::ExprCall) -> Result<Object> {
        let (callee, method) = match &*call.func {
            Expr::Attribute(attribute) => (self.expression(&attribute.value)?, Some(attribute.attr.as_str())),
            other => (self.expression(other)?, None),
        };
        let mut arguments = Arguments::new(self.spread(&call.arguments.args)?);
        for keyword in &call.arguments.keywords {
            match (&keyword.arg, self.expression(&keyword.value)?) {
                (Some(name), value) => arguments.named.push((self.heap.string(name)?, value)),
                (None, Object::Dict(dict)) => arguments.named.extend(self.heap.entries(dict)?),
                (None, other) => return Err(other.expected("a dict after **")),
            }
        }
        match (&callee, method) {
            (Object::Builtin("locals" | "globals" | "vars"), None) => self.all_variables(),
            (Object::Builtin(name), None) if name.starts_with("os") => self.call_os(name, arguments),
            (Object::Builtin(name), Some(method)) if name.starts_with("os") => {
                self.call_os(&format!("{name}.{method}"), arguments)
            }
            (Object::Builtin(name), None) => self.heap.call_builtin(name, arguments),
            (_, None) => Err(callee.expected("a function").help("a comma may be missing before the bracket")),
            (_, Some(method)) => self.heap.call_method(&callee, method, arguments),
        }
    }

    fn all_variables(&mut self) -> Result<Object> {
        let mut globals: Vec<_> =
            self.globals.iter().map(|(name, (object, at))| (*at, *name, object.clone())).collect();
        globals.sort_by_key(|(at, name, _)| (*at, *name));
        let dict = self.heap.dict([])?;
        for (name, object) in globals.into_iter().map(|(_, name, object)| (name, object)).chain(self.locals.clone()) {
            self.used.insert(name);
            self.heap.insert(dict, Object::Str(name.into()), object)?;
        }
        Ok(Object::Dict(dict))
    }

    fn f_string(&mut self, literal: &'a ast::ExprFString) -> Result<Object> {
        let mut text = String::new();
        for part in literal.value.iter() {
            match part {
                FStringPart::Literal(plain) => text += &plain.value,
                FStringPart::FString(part) => text += &self.interpolate(&part.elements)?,
            }
        }
        self.heap.string(&text)
    }

    fn interpolate(&mut self, elements: &'a [InterpolatedStringElement]) -> Result<String> {
        let mut text = String::new();
        for element in elements {
            match element {
                InterpolatedStringElement::Literal(plain) => text += &plain.value,
                InterpolatedStringElement::Interpolation(field) => {
                    let (value, mut conversion) = (self.expression(&field.expression)?, field.conversion.to_char());
                    let spec = field.format_spec.as_ref().map(|spec| self.interpolate(&spec.elements)).transpose()?;
                    if let Some(debug) = &field.debug_text {
                        text.extend([debug.leading(), debug.expression(), debug.trailing()]);
                        conversion = conversion.or(spec.is_none().then_some('r'));
                    }
                    text += &self.heap.format_field(value, conversion, spec.as_deref().unwrap_or_default())?;
                }
            }
        }
        Ok(text)
    }
}

fn number(literal: &Number) -> Result<Object> {
    match literal {
        Number::Int(number) => number.as_i64().map(Object::Int).ok_or_else(|| unsupported("a number so large")),
        Number::Float(number) => Ok(Object::Float(*number)),
        Number::Complex { .. } => Err(unsupported("a complex number")),
    }
}
