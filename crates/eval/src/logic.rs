//! Three-valued logic, and filtering.

use firesteel_columns::Vector;
use firesteel_plan::function::Kernel;
use firesteel_types::{DataType, Datum, Result};

use crate::columns;
use crate::comparison::Compare;
use crate::node::{Kind, Node};
use crate::operator::{self, Operator};
use crate::scope::Scope;

pub fn boolean(value: bool) -> Datum<'static> {
    Datum::Int(value.into())
}

/// 1 for each of `rows` rows where `column` is `wanted`, and 0 where it is not or is NULL.
pub fn flags(column: &Vector, wanted: bool, rows: usize) -> Vec<u8> {
    let values = column.i8s();
    let is_wanted = |value: i8| u8::from((value != 0) == wanted);
    let mut flags: Vec<u8> = match column.nulls() {
        Some(nulls) => values.iter().zip(nulls).map(|(&value, &null)| is_wanted(value) & !null).collect(),
        None => values.iter().map(|&value| is_wanted(value)).collect(),
    };
    flags.resize(rows, flags.first().copied().unwrap_or(0));
    flags
}

/// The ascending positions at which `condition` is TRUE.
pub fn filter(condition: &Node, scope: &Scope) -> Result<Vec<u32>> {
    let conjuncts =
        if let Kind::And = condition.kind { &condition.children[..] } else { std::slice::from_ref(condition) };
    let rows = scope.len();
    let (mut passing, mut count) = (vec![1u8; rows], rows);
    let mut conjuncts = conjuncts.iter().peekable();
    while let Some(conjunct) = conjuncts.next_if(|next| count == rows || worth_speculating(next, count, rows)) {
        let passed = flags(&conjunct.evaluate(scope)?, true, rows);
        passing.iter_mut().zip(passed).for_each(|(passing, passed)| *passing &= passed);
        count = count_set(&passing);
    }
    let mut positions = columns::positions(rows, passing.iter().map(|&flag| flag != 0));
    for conjunct in conjuncts {
        let passed = flags(&conjunct.evaluate(&scope.subset(&positions))?, true, positions.len());
        let kept = columns::positions(passed.len(), passed.iter().map(|&flag| flag != 0));
        positions = kept.into_iter().map(|index| positions[index as usize]).collect();
    }
    Ok(positions)
}

fn count_set(flags: &[u8]) -> usize {
    flags.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize
}

/// Whether running on all rows beats gathering the `needed` ones.
fn worth_speculating(node: &Node, needed: usize, rows: usize) -> bool {
    node.speculable && needed * 2 > rows
}

/// An `AND` or an `OR` in progress.
struct Verdicts {
    /// The value that settles a row: TRUE for `OR`.
    decisive: bool,
    decided: Vec<u8>,
    saw_null: Vec<u8>,
}

impl Verdicts {
    fn new(decisive: bool, rows: usize) -> Self {
        Self { decisive, decided: vec![0; rows], saw_null: vec![0; rows] }
    }

    fn undecided(&self) -> Vec<u32> {
        columns::positions(self.decided.len(), self.decided.iter().map(|&decided| decided == 0))
    }

    /// Takes in an operand's values at `positions`, or at every row.
    fn absorb(&mut self, values: Vector, positions: Option<&[u32]>) {
        let rows = positions.map_or(self.decided.len(), <[u32]>::len);
        let merge = |into: &mut [u8], flags: &[u8]| match positions {
            Some(positions) => positions.iter().zip(flags).for_each(|(&at, flag)| into[at as usize] |= flag),
            None => into.iter_mut().zip(flags).for_each(|(into, flag)| *into |= flag),
        };
        merge(&mut self.decided, &flags(&values, self.decisive, rows));
        if values.has_nulls()
            && let Some(nulls) = columns::expand(values, rows).nulls()
        {
            merge(&mut self.saw_null, nulls);
        }
    }

    fn finish(self) -> Vector {
        verdicts(self.decisive, &self.decided, &self.saw_null)
    }
}

/// `decisive` where a row was `decided`, else NULL where it saw one, else the opposite.
pub fn verdicts(decisive: bool, decided: &[u8], saw_null: &[u8]) -> Vector {
    let values: Vec<_> = decided.iter().map(|&decided| i8::from((decided != 0) == decisive)).collect();
    let nulls = columns::zip(saw_null, decided, |null, decided| null & !decided);
    Vector::new(values, nulls.contains(&1).then(|| nulls.into()))
}

/// `OR` if `decisive` is true, and otherwise `AND`.
pub fn chain(operands: &[Node], decisive: bool, scope: &Scope) -> Result<Vector> {
    let rows = scope.len();
    let mut verdicts = Verdicts::new(decisive, rows);
    for operand in operands {
        match rows - count_set(&verdicts.decided) {
            0 => break,
            open if open == rows || worth_speculating(operand, open, rows) => {
                verdicts.absorb(operand.evaluate(scope)?, None);
            }
            _ => {
                let open = verdicts.undecided();
                verdicts.absorb(operand.evaluate(&scope.subset(&open))?, Some(&open));
            }
        }
    }
    Ok(verdicts.finish())
}

/// `IN` over candidates that vary by row. Each runs only where the value is not NULL and has not yet been found.
pub fn any_equal(operands: &[Node], equal: &Compare, scope: &Scope) -> Result<Vector> {
    let mut verdicts = Verdicts::new(true, scope.len());
    if let [value, candidates @ ..] = operands {
        let value = columns::expand(value.evaluate(scope)?, scope.len());
        if let Some(nulls) = value.nulls() {
            verdicts.saw_null.copy_from_slice(nulls);
        }
        for candidate in candidates {
            let mut open = verdicts.undecided();
            open.retain(|&position| !value.is_null(position as usize));
            if open.is_empty() {
                break;
            }
            let pair = vec![value.select(&open), candidate.evaluate(&scope.subset(&open))?];
            verdicts.absorb(operator::apply(equal, pair, &DataType::Boolean)?, Some(&open));
        }
    }
    Ok(verdicts.finish())
}

pub struct Not;

impl Kernel for Not {
    fn call<'a>(&self, arguments: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        Ok(boolean(arguments[0].i64() == 0))
    }
}

impl Operator for Not {
    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        let values: Vec<_> = operands[0].i8s().iter().map(|&value| i8::from(value == 0)).collect();
        Some(columns::strict_result(values, operands))
    }
}

/// `IS NULL` or `IS NOT NULL`.
pub struct NullTest {
    pub is_null: bool,
}

impl Kernel for NullTest {
    fn call<'a>(&self, arguments: &[Datum<'a>], _: &'a mut Vec<u8>) -> Result<Datum<'a>> {
        Ok(boolean(arguments[0].is_null() == self.is_null))
    }
}

impl Operator for NullTest {
    fn is_strict(&self) -> bool {
        false
    }

    fn vectorised(&self, operands: &[Vector]) -> Option<Vector> {
        let answer = |null: u8| i8::from((null != 0) == self.is_null);
        let values = operands[0].nulls().map_or(vec![answer(0)], |nulls| nulls.iter().copied().map(answer).collect());
        Some(Vector::new(values, None))
    }
}
