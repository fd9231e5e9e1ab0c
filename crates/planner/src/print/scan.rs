//! What a scan asks of its table, in Spark's notation.

use std::collections::BTreeMap;

use firesteel_plan::table::Usage;
use firesteel_plan::{Comparison, Expr, ExprKind as K, StringPredicate, with_stack};
use firesteel_types::{DataType, StructField};
use itertools::Itertools;

use crate::Scan;

/// The columns that are read from the table's storage, without the fields that are not.
pub(super) fn read_schema(scan: &Scan) -> DataType {
    let mut read = BTreeMap::new();
    for column in &scan.columns {
        let usage = scan.usage.of(*column);
        let (column, usage) = match scan.table.parts() {
            Some(parts) => parts.in_column(*column, usage),
            // CSV and JSON are parsed whole.
            None if scan.table.location().is_some() => (*column, Usage::Whole),
            None => (*column, usage.clone()),
        };
        read.entry(column).or_insert(Usage::OUTLINE).add(&usage);
    }
    read.retain(|column, _| !scan.table.partition_columns().contains(column));
    let field = |(column, usage): (usize, Usage)| {
        let field = &scan.table.schema()[column];
        StructField::new(field.name.clone(), usage.read_type(&field.data_type), true)
    };
    DataType::Struct(read.into_iter().map(field).collect())
}

/// Such as `GreaterThan(device.cores,4)`. `None` unless it only compares columns with constants.
pub(super) fn source_filter(filter: &Expr) -> Option<String> {
    let column = |expr: &Expr| Some(expr.as_attribute()?.name.clone());
    let constant = |expr: &Expr| expr.as_literal().map(|_| expr.to_string());
    let test =
        |name: &str, tested: &Expr, value: &Expr| Some(format!("{name}({},{})", column(tested)?, constant(value)?));
    let chain = |name: &str, operands: &[Expr]| {
        let operands: Vec<_> = with_stack(|| operands.iter().map(source_filter).collect::<Option<_>>())?;
        operands.into_iter().reduce(|left, right| format!("{name}({left},{right})"))
    };
    match filter.parts() {
        (K::Attribute(tested), _) => Some(format!("EqualTo({},true)", tested.name)),
        (K::IsNull, [tested]) => Some(format!("IsNull({})", column(tested)?)),
        (K::IsNotNull, [tested]) => Some(format!("IsNotNull({})", column(tested)?)),
        (K::Not, [operand]) => Some(format!("Not({})", with_stack(|| source_filter(operand))?)),
        (K::And, operands) => chain("And", operands),
        (K::Or, operands) => chain("Or", operands),
        (K::Comparison(op), [left, right]) => {
            test(comparison(*op), left, right).or_else(|| test(comparison(op.flipped()), right, left))
        }
        (K::StringPredicate(StringPredicate::StartsWith), [tested, part]) => test("StringStartsWith", tested, part),
        (K::StringPredicate(StringPredicate::EndsWith), [tested, part]) => test("StringEndsWith", tested, part),
        (K::StringPredicate(StringPredicate::Contains), [tested, part]) => test("StringContains", tested, part),
        (K::In, [tested, list @ ..]) => {
            let values: Vec<_> = list.iter().map(constant).collect::<Option<_>>()?;
            Some(format!("In({}, [{}])", column(tested)?, values.join(",")))
        }
        (K::InSet(set), [tested]) => {
            let values = set.values.iter().map(|value| Expr::literal(value.clone(), tested.data_type().clone()));
            let null = set.has_null.then(|| Expr::null(DataType::Null));
            Some(format!("In({}, [{}])", column(tested)?, values.chain(null).join(",")))
        }
        _ => None,
    }
}

fn comparison(op: Comparison) -> &'static str {
    match op {
        Comparison::Equal => "EqualTo",
        Comparison::EqualNullSafe => "EqualNullSafe",
        Comparison::Less => "LessThan",
        Comparison::LessOrEqual => "LessThanOrEqual",
        Comparison::Greater => "GreaterThan",
        Comparison::GreaterOrEqual => "GreaterThanOrEqual",
    }
}
