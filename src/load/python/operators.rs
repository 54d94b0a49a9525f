//! Arithmetic and comparisons.

use ruff_python_ast::{CmpOp, Operator, UnaryOp};

use super::heap::{Heap, Object, expect_room_for_items};
use super::state::unsupported;
use crate::error::{Error, Result};
use crate::limits::expect_room;

impl Heap {
    pub fn binary(&mut self, operator: Operator, left: &Object, right: &Object) -> Result<Object> {
        use Object::{Dict, List, Set, Str, Tuple};
        match (operator, left, right) {
            (Operator::Add, Str(a), Str(b)) => self.string(&[&**a, b].concat()),
            (Operator::Add, List(a), List(b)) | (Operator::Add, Tuple(a), Tuple(b)) => {
                self.like(left, [&self.sequences[*a][..], &self.sequences[*b]].concat())
            }
            (Operator::Mod, Str(pattern), _) => self.percent_format(pattern, right).and_then(|text| self.string(&text)),
            (Operator::Mult, Str(_) | List(_) | Tuple(_), _) => self.repeat(left, right.int()?),
            (Operator::Mult, _, Str(_) | List(_) | Tuple(_)) => self.repeat(right, left.int()?),
            (Operator::BitOr, Dict(_), Dict(_)) => {
                let dict = self.dict([])?;
                self.merge(dict, left).and_then(|()| self.merge(dict, right)).map(|()| Dict(dict))
            }
            (Operator::BitOr, Set(_), Set(_)) => {
                let items = [self.items(left)?, self.items(right)?].concat();
                self.set(items)
            }
            (Operator::BitAnd | Operator::Sub, Set(_), Set(_)) => {
                let mut kept = Vec::new();
                for item in self.items(left)? {
                    if self.contains(right, &item)? == (operator == Operator::BitAnd) {
                        kept.push(item);
                    }
                }
                self.set(kept)
            }
            _ => arithmetic(operator, left, right),
        }
    }

    fn repeat(&mut self, object: &Object, count: i64) -> Result<Object> {
        let count = usize::try_from(count).unwrap_or(0);
        if let Object::Str(text) = object {
            return expect_room(text.len().saturating_mul(count)).and_then(|()| self.string(&text.repeat(count)));
        }
        let items = self.items(object)?;
        let length = items.len().saturating_mul(count);
        expect_room_for_items(length)?;
        self.like(object, items.iter().cycle().take(length).cloned().collect())
    }

    pub fn unary(&mut self, operator: UnaryOp, operand: &Object) -> Result<Object> {
        match (operator, operand) {
            (UnaryOp::Not, _) => Ok(Object::Bool(!self.is_true(operand))),
            (UnaryOp::Invert, _) => Ok(Object::Int(!operand.int()?)),
            (UnaryOp::USub, Object::Float(number)) => Ok(Object::Float(-number)),
            (UnaryOp::USub, _) => arithmetic(Operator::Sub, &Object::Int(0), operand),
            (UnaryOp::UAdd, _) => arithmetic(Operator::Add, &Object::Int(0), operand),
        }
    }

    pub fn holds(&mut self, operator: CmpOp, left: &Object, right: &Object) -> Result<bool> {
        Ok(match operator {
            CmpOp::Eq | CmpOp::NotEq => self.equal(left, right)? == (operator == CmpOp::Eq),
            CmpOp::In | CmpOp::NotIn => self.contains(right, left)? == (operator == CmpOp::In),
            CmpOp::Is | CmpOp::IsNot => self.is_same(left, right)? == (operator == CmpOp::Is),
            CmpOp::Lt => self.compare(left, right)?.is_lt(),
            CmpOp::LtE => self.compare(left, right)?.is_le(),
            CmpOp::Gt => self.compare(left, right)?.is_gt(),
            CmpOp::GtE => self.compare(left, right)?.is_ge(),
        })
    }

    fn is_same(&mut self, left: &Object, right: &Object) -> Result<bool> {
        match (left, right) {
            (Object::List(a), Object::List(b)) | (Object::Dict(a), Object::Dict(b)) => Ok(a == b),
            _ => Ok(left.type_of() == right.type_of() && self.equal(left, right)?),
        }
    }
}

fn arithmetic(operator: Operator, left: &Object, right: &Object) -> Result<Object> {
    let mismatch = || {
        let error =
            Error::new(format!("cannot compute {} {} {}", left.type_name(), operator.as_str(), right.type_name()));
        if operator == Operator::Add {
            error.help("both sides must be strings, or both lists, or both numbers")
        } else {
            error
        }
    };
    let (x, y) = left.as_float().zip(right.as_float()).ok_or_else(mismatch)?;
    if y == 0.0 && matches!(operator, Operator::Div | Operator::FloorDiv | Operator::Mod) {
        return Err(Error::new("division by zero"));
    }
    let is_fraction = operator == Operator::Div || (operator == Operator::Pow && y < 0.0);
    if let Some((a, b)) = left.as_int().zip(right.as_int()).filter(|_| !is_fraction) {
        return integer(operator, a, b).map(Object::Int).ok_or_else(|| unsupported("a number outside 64 bits"));
    }
    Ok(Object::Float(match operator {
        Operator::Add => x + y,
        Operator::Sub => x - y,
        Operator::Mult => x * y,
        Operator::Div => x / y,
        Operator::FloorDiv => (x / y).floor(),
        Operator::Mod if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        Operator::Mod => x % y,
        Operator::Pow => x.powf(y),
        _ => return Err(mismatch()),
    }))
}

fn integer(operator: Operator, a: i64, b: i64) -> Option<i64> {
    // Python rounds quotients down, where Rust rounds them towards zero.
    let is_short = || Some(a.checked_rem(b)? != 0 && (a < 0) != (b < 0));
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::FloorDiv => Some(a.checked_div(b)? - i64::from(is_short()?)),
        Operator::Mod => Some(a.checked_rem(b)? + if is_short()? { b } else { 0 }),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
        Operator::LShift => a.checked_mul(2i64.checked_pow(b.try_into().ok()?)?),
        Operator::RShift => a.checked_shr(b.min(63).try_into().ok()?),
        Operator::BitAnd => Some(a & b),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
        Operator::Div | Operator::MatMult => None,
    }
}
