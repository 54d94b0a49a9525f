//! Statements, and binding names.

use ruff_python_ast::{self as ast, Expr, Operator, Stmt};
use ruff_text_size::Ranged;

use super::heap::Object;
use super::state::{Binding, Interpreter, unsupported};
use crate::error::{Error, Result};

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl<'a> Interpreter<'a> {
    pub fn module(&mut self, body: &'a [Stmt]) -> Result<()> {
        for statement in body {
            if self.block(std::slice::from_ref(statement))? != Flow::Next {
                self.failed_at = Some(statement.start().into());
                return Err(Error::new("`break` and `continue` belong inside a loop"));
            }
        }
        Ok(())
    }

    fn block(&mut self, body: &'a [Stmt]) -> Result<Flow> {
        for statement in body {
            match self.statement(statement) {
                Ok(Flow::Next) => {}
                Ok(flow) => return Ok(flow),
                Err(error) => {
                    self.failed_at.get_or_insert(statement.start().into());
                    return Err(error);
                }
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &'a Stmt) -> Result<Flow> {
        match statement {
            Stmt::Assign(ast::StmtAssign { targets, value, .. }) => {
                let value = self.expression(value)?;
                targets.iter().try_for_each(|target| self.bind(target, value.clone(), Binding::Assignment))?;
            }
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                let value = self.expression(value)?;
                self.bind(target, value, Binding::Assignment)?;
            }
            Stmt::AugAssign(update) => self.update(update)?,
            Stmt::Expr(ast::StmtExpr { value, .. }) => drop(self.expression(value)?),
            Stmt::If(ast::StmtIf { test, body, elif_else_clauses, .. }) => {
                let others = elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
                for (test, body) in std::iter::once((Some(&**test), &body[..])).chain(others) {
                    if test.map_or(Ok(true), |test| self.test(test))? {
                        return self.block(body);
                    }
                }
            }
            Stmt::For(ast::StmtFor { target, iter, body, orelse, is_async: false, .. }) => {
                let items = self.expression(iter)?;
                for item in self.heap.items(&items)? {
                    self.bind(target, item, Binding::Helper)?;
                    if self.block(body)? == Flow::Break {
                        return Ok(Flow::Next);
                    }
                }
                return self.block(orelse);
            }
            Stmt::Delete(ast::StmtDelete { targets, .. }) => {
                targets.iter().try_for_each(|target| self.delete(target))?
            }
            Stmt::Assert(ast::StmtAssert { test, msg, .. }) => {
                if !self.test(test)? {
                    let reason = msg.as_ref().map(|text| self.expression(text).and_then(|text| self.heap.show(&text)));
                    return Err(Error::new("the recipe's assertion fails").details(reason.transpose()?));
                }
            }
            Stmt::Pass(_) => {}
            Stmt::Break(_) => return Ok(Flow::Break),
            Stmt::Continue(_) => return Ok(Flow::Continue),
            Stmt::Import(import) => import.names.iter().try_for_each(|name| self.import(None, name))?,
            Stmt::ImportFrom(ast::StmtImportFrom { module, names, .. }) => {
                names.iter().try_for_each(|name| self.import(Some(module.as_deref().unwrap_or_default()), name))?
            }
            Stmt::FunctionDef(_) => return Err(unsupported("`def`")),
            Stmt::ClassDef(_) => return Err(unsupported("`class`")),
            Stmt::While(_) => return Err(unsupported("`while`")),
            Stmt::With(_) => return Err(unsupported("`with`")),
            Stmt::Try(_) => return Err(unsupported("`try`")),
            _ => return Err(unsupported("this statement")),
        }
        Ok(Flow::Next)
    }

    pub fn bind(&mut self, target: &'a Expr, mut value: Object, binding: Binding) -> Result<()> {
        match target {
            Expr::Name(name) if binding == Binding::Comprehension => self.locals.push((&name.id, value)),
            Expr::Name(name) => {
                if let Some(replacement) = self.tweaks.replacement(&name.id) {
                    let replacement = self.heap.import(&replacement, false)?;
                    self.has_new_version |= name.id == "version" && !self.heap.equal(&value, &replacement)?;
                    value = replacement;
                }
                if binding == Binding::Helper {
                    self.used.insert(&name.id);
                }
                self.globals.insert(&name.id, (value, name.start().into()));
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                self.unpack(elts, &value, if binding == Binding::Assignment { Binding::Helper } else { binding })?;
            }
            Expr::Subscript(ast::ExprSubscript { value: container, slice, .. }) => {
                let (container, index) = (self.expression(container)?, self.index(slice)?);
                self.heap.set_item(&container, index, Some(value))?;
            }
            _ => return Err(unsupported("assigning to this")),
        }
        Ok(())
    }

    fn unpack(&mut self, targets: &'a [Expr], value: &Object, binding: Binding) -> Result<()> {
        let mut items = self.heap.items(value)?;
        let count = items.len();
        if let Some(star) = targets.iter().position(Expr::is_starred_expr)
            && count + 1 >= targets.len()
        {
            let rest = items.drain(star..star + count + 1 - targets.len()).collect();
            items.insert(star, self.heap.list(rest)?);
        }
        if items.len() != targets.len() {
            return Err(Error::new(format!("cannot unpack {count} values into {} names", targets.len())));
        }
        targets.iter().zip(items).try_for_each(|(target, item)| match target {
            Expr::Starred(starred) => self.bind(&starred.value, item, binding),
            _ => self.bind(target, item, binding),
        })
    }

    /// `+=` and its kin.
    fn update(&mut self, update: &'a ast::StmtAugAssign) -> Result<()> {
        match &*update.target {
            Expr::Name(name) => {
                let old = self.variable(&name.id)?;
                self.note_type(&update.target, &old);
                let new = self.updated(old, update)?;
                self.globals.insert(&name.id, (new, name.start().into()));
                Ok(())
            }
            Expr::Subscript(ast::ExprSubscript { value: container, slice, .. }) => {
                let (container, index) = (self.expression(container)?, self.index(slice)?);
                let old = self.heap.item(&container, &index)?;
                self.note_type(&update.target, &old);
                let new = self.updated(old, update)?;
                self.heap.set_item(&container, index, Some(new))
            }
            _ => Err(unsupported("assigning to this")),
        }
    }

    /// A list or a dict changes in place, under all of its names.
    fn updated(&mut self, old: Object, update: &'a ast::StmtAugAssign) -> Result<Object> {
        let operand = self.expression(&update.value)?;
        match (&old, update.op) {
            (Object::List(list), Operator::Add) => self.heap.extend(*list, &operand).map(|()| old),
            (Object::Dict(dict), Operator::BitOr) => self.heap.merge(*dict, &operand).map(|()| old),
            _ => self.heap.binary(update.op, &old, &operand),
        }
    }

    fn delete(&mut self, target: &'a Expr) -> Result<()> {
        match target {
            Expr::Name(name) => self.variable(&name.id).map(|_| drop(self.globals.remove(name.id.as_str()))),
            Expr::Subscript(ast::ExprSubscript { value, slice, .. }) => {
                let (container, index) = (self.expression(value)?, self.index(slice)?);
                self.heap.set_item(&container, index, None)
            }
            Expr::Tuple(targets) => targets.iter().try_for_each(|target| self.delete(target)),
            _ => Err(unsupported("deleting this")),
        }
    }
}
