//! The core operators that take the values of all their operands.

use std::sync::Arc;

use firesteel_columns::Vector;
use firesteel_plan::function::Kernel;
use firesteel_plan::{Comparison, Expr, ExprKind, ValueSet};
use firesteel_types::{DataType, Error, Result};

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
        (ExprKind::Comparison(op), [_, _]) => Arc::new(Compare(*op)),
        (ExprKind::Not, [_]) => Arc::new(Not),
        (ExprKind::IsNull, [_]) => Arc::new(NullTest { is_null: true }),
        (ExprKind::IsNotNull, [_]) => Arc::new(NullTest { is_null: false }),
        (ExprKind::InSet(set), [_]) => Arc::new(InSet::new(set)),
        (ExprKind::In, [_, candidates @ ..]) => {
            match candidates.iter().map(Expr::as_literal).collect::<Option<Vec<_>>>() {
                Some(constants) => Arc::new(InSet::new(&ValueSet::new(constants))),
                None => Arc::new(InList(Compare(Comparison::Equal))),
            }
        }
        (ExprKind::Like { escape, ignore_case }, [_, pattern]) => {
            Arc::new(Like::new(*escape, *ignore_case, pattern.as_literal()))
        }
        (ExprKind::StringPredicate(test), [_, part]) => Arc::new(PartTest::new(*test, part.as_literal())),
        (ExprKind::NormalizeNaNAndZero, [value]) => Arc::new(Normalize(value.data_type().clone())),
        (ExprKind::CreateStruct(_), _) => Arc::new(CreateStruct),
        (ExprKind::GetStructField(position), [_]) => Arc::new(GetStructField(*position)),
        (kind, _) => return Err(Error::internal(format_args!("{kind:?} cannot be evaluated on a row"))),
    })
}

/// Runs `operator` on columns that each have every row or one for them all.
pub fn apply(operator: &dyn Operator, operands: Vec<Vector>, result: &DataType) -> Result<Vector> {
    let strict = operator.is_strict();
    if strict && operands.iter().any(|operand| operand.len() == 1 && operand.is_null(0)) {
        return Ok(columns::null(result));
    }
    let rows = operands.iter().map(Vector::len).max().unwrap_or(1);
    // Even one nested value may be long, and a loop over columns does not copy it.
    if (rows > 1 || result.is_nested())
        && let Some(result) = operator.vectorised(&operands)
    {
        return Ok(result);
    }
    let operands: Vec<_> = operands.into_iter().map(|operand| columns::expand(operand, rows)).collect();
    operator.call_batch(&operands, rows, strict, result)
}
