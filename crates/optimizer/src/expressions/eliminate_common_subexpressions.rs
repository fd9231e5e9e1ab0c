//! A value that a projection or an aggregate computes twice is computed once, beneath it. One of the two must be
//! computed for every row: `x / y` in two guarded branches stays where it is.

use firesteel_plan::{ExprKind as E, PlanKind as K, *};
use firesteel_types::Result;
use rustc_hash::FxHashMap;

use crate::algebra::aggregation::{AggregateCall, calls, replace_calls};
use crate::algebra::columns::{Extracted, append};

const PATTERNS: Patterns = Patterns::ARITHMETIC.or(Patterns::FUNCTION).or(Patterns::CAST).or(Patterns::CASE_WHEN);

pub const ELIMINATE_COMMON_SUBEXPRESSIONS: Rule<Plan> =
    Rule::top_down("EliminateCommonSubexpressions", PATTERNS, eliminate)
        .summary("Computes a repeated expression once, unless every use of it is guarded.");

fn eliminate(plan: &Plan, context: &RuleContext) -> Result<Option<Plan>> {
    let (mut uses, mut extracted) = (Uses::default(), Extracted::default());
    let (kind, input) = match plan.parts() {
        (K::Project(list), [input]) => {
            list.iter().for_each(|item| uses.add(item.unaliased(), false));
            if !uses.repeats {
                return Ok(None);
            }
            (K::Project(list.iter().map(|item| uses.share(item, &mut extracted, context)).collect()), input)
        }
        (K::Aggregate { keys, results }, [input]) => {
            // Calls with the same argument share it as it is.
            let arguments =
                calls(results).flat_map(|call| call.arguments.iter().map(move |a| (a, call.filter.is_some())));
            itertools::Itertools::unique(arguments).for_each(|(argument, guarded)| uses.add(argument, guarded));
            if !uses.repeats {
                return Ok(None);
            }
            let results = replace_calls(results, &mut |call| {
                let arguments: Vec<_> = call.arguments.iter().map(|a| uses.share(a, &mut extracted, context)).collect();
                AggregateCall { arguments: &arguments, ..call }.expr()
            });
            (K::Aggregate { keys: keys.clone(), results }, input)
        }
        _ => return Ok(None),
    };
    Ok(Some(append(input, extracted.items).wrap(kind)))
}

#[derive(Default)]
struct Uses<'a> {
    seen: FxHashMap<&'a Expr, Use>,
    repeats: bool,
}

#[derive(Default)]
struct Use {
    count: usize,
    on_every_row: bool,
}

impl Use {
    fn is_shared(&self) -> bool {
        self.count > 1 && self.on_every_row
    }
}

impl<'a> Uses<'a> {
    fn add(&mut self, expr: &'a Expr, guarded: bool) {
        if !expr.contains(PATTERNS) || matches!(expr.kind(), E::Lambda(_)) {
            return;
        }
        if expr.is_deterministic() && expr.contains(Patterns::ATTRIBUTE) {
            let found = self.seen.entry(expr).or_default();
            found.count += 1;
            found.on_every_row |= !guarded;
            if found.is_shared() {
                self.repeats = true;
                return;
            }
        }
        let skips = matches!(expr.kind(), E::And | E::Or | E::CaseWhen | E::Coalesce | E::In);
        let mut guarded_later = guarded;
        for operand in expr.children() {
            // A NULL operand may also spare the later ones.
            with_stack(|| self.add(operand, guarded || (guarded_later && (skips || operand.can_fail()))));
            guarded_later |= skips || operand.nullable();
        }
    }

    fn share(&self, expr: &Expr, extracted: &mut Extracted, context: &RuleContext) -> Expr {
        expr.replace(PATTERNS, &mut |node| match node.kind() {
            E::Lambda(_) => Some(node.clone()),
            _ => self.seen.get(node)?.is_shared().then(|| extracted.column(node, "_common_expr", context).expr()),
        })
    }
}
