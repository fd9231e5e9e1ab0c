//! The core operators that take the values of all their operands.

use std::sync::Arc;

use firesteel_plan::function::Kernel;
use firesteel_plan::{Comparison, Expr, ExprKind, ValueSet};
use firesteel_runtime::{Vector, Width};
use firesteel_types::{Error, Result};

use crate::cast::Conversion;
use crate::comparison::Compare;
use crate::like::{Like, PartTest};
use crate::logic::{Not, NullTest};
use crate::membership::{InList, InSet};
use crate::nested::{CreateStruct, GetStructField, Normalize};
use crate::{arithmetic, columns};

pub trait Operator: Kernel {
    /// Any NULL operand gives NULL, and `call` never sees it.
    fn is_strict(&self) -> bool {
        true
    }

    /// What `call` gives for each row, or `None` if this loop cannot tell. It runs on the bytes under NULLs too.
    fn vectorised(&self, _operands: &[Vector]) -> Option<Vector> {
        None
    }
}

pub fn prepare(expr: &Expr) -> Result<Arc<dyn Operator>> {
    if !expr.is_resolved() {
        return Err(Error::internal(format_args!("{expr:?} is not resolved")));
    }
    Ok(match expr.parts() {
        (ExprKind::Cast(cast), [value]) => Arc::new(Conversion::new(value.data_type(), cast)?),
        (ExprKind::Arithmetic(arithmetic), [left, right]) => {
            arithmetic::binary(*arithmetic, left.data_type(), right.data_type(), expr.data_type())
        }
        (ExprKind::Unary(op, mode), [value]) => Arc::new(arithmetic::Unary::new(*op, *mode, value.data_type())),
        (ExprKind::CheckOverflow(data_type, mode), [_]) => Arc::new(arithmetic::CheckOverflow::new(data_type, *mode)),
        (ExprKind::Comparison(op), [left, _]) => Arc::new(Compare::new(*op, left.data_type())),
        (ExprKind::Not, [_]) => Arc::new(Not),
        (ExprKind::IsNull, [_]) => Arc::new(NullTest { is_null: true }),
        (ExprKind::IsNotNull, [_]) => Arc::new(NullTest { is_null: false }),
        (ExprKind::InSet(set), [value]) => Arc::new(InSet::new(set, value.data_type())),
        (ExprKind::In, [value, candidates @ ..]) => {
            match candidates.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>() {
                Some(constants) => Arc::new(InSet::new(&ValueSet::new(constants), value.data_type())),
                None => Arc::new(InList(Compare::new(Comparison::Equal, value.data_type()))),
            }
        }
        (ExprKind::Like { escape, ignore_case }, [_, pattern]) => {
            Arc::new(Like::new(*escape, *ignore_case, pattern.as_literal()))
        }
        (ExprKind::StringPredicate(test), [_, part]) => Arc::new(PartTest::new(*test, part.as_literal())),
        (ExprKind::NormalizeNaNAndZero, [value]) => Arc::new(Normalize(value.data_type().clone())),
        (ExprKind::CreateStruct(_), fields) => {
            Arc::new(CreateStruct(fields.iter().map(|field| field.data_type().clone()).collect()))
        }
        (ExprKind::GetStructField(position), [_]) => Arc::new(GetStructField(*position)),
        (kind, _) => return Err(Error::internal(format_args!("{kind:?} cannot be evaluated on a row"))),
    })
}

/// Runs `operator` on columns that each have every row or one for them all.
pub fn apply(operator: &dyn Operator, operands: Vec<Vector>, width: Width) -> Result<Vector> {
    let strict = operator.is_strict();
    if strict && operands.iter().any(|operand| operand.len() == 1 && operand.is_null(0)) {
        return Ok(columns::null(width));
    }
    let rows = operands.iter().map(Vector::len).max().unwrap_or(1);
    if rows > 1
        && let Some(result) = operator.vectorised(&operands)
    {
        return Ok(result);
    }
    let operands: Vec<_> = operands.into_iter().map(|operand| columns::expand(operand, rows)).collect();
    operator.call_batch(&operands, rows, strict, width)
}
