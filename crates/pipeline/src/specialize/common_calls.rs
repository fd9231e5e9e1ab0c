//! A call that a program makes more than once for a row is made once, and kept in a register.

use firesteel_plan::function::ScalarRole;
use firesteel_plan::{Expr, ExprKind, Patterns, TreeNode, and, with_stack};
use rustc_hash::FxHashMap;

use super::Specializer;
use crate::{Step, Terminal};

const CALLS: Patterns = Patterns::FUNCTION.or(Patterns::LAMBDA);

/// Whether `expr` is a call that costs more than keeping its value does.
fn is_worth_sharing(expr: &Expr) -> bool {
    let is_call = match expr.kind() {
        ExprKind::Function(function) => {
            use ScalarRole::*;
            !matches!(
                function.role,
                SquareRoot | Size | Item | ElementAt | CreateArray | FieldOfEach(_) | Sequence | Zip
            )
        }
        // A loop that gives an array is fused with the loop that takes it.
        ExprKind::HigherOrder(_) => !expr.data_type().is_nested(),
        _ => false,
    };
    is_call && expr.is_deterministic()
}

/// How often each call is made. Those within a repeated call count once, and those within a lambda not at all.
fn count_calls(expr: &Expr, counts: &mut FxHashMap<Expr, usize>) {
    if !expr.contains(CALLS) || matches!(expr.kind(), ExprKind::Lambda(_)) {
        return;
    }
    if is_worth_sharing(expr) {
        let count = counts.entry(expr.clone()).or_default();
        *count += 1;
        if *count > 1 {
            return;
        }
    }
    with_stack(|| expr.children().iter().for_each(|child| count_calls(child, counts)));
}

/// How sure it is that a row which reaches a step evaluates an expression of it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    /// Not even its registers need be set before the step.
    Within,
    Maybe,
    /// Unless an earlier operand is NULL.
    Likely,
    Certain,
}

struct Sharing<'s, 'a> {
    specializer: &'s mut Specializer<'a>,
    counts: FxHashMap<Expr, usize>,
    held: FxHashMap<Expr, Expr>,
}

impl Sharing<'_, '_> {
    /// Adds the steps that compute the shared calls of `expr`, which it then reads.
    fn rewrite(&mut self, expr: &Expr, reach: Reach) -> Expr {
        if !expr.contains(CALLS) {
            return expr.clone();
        }
        if let Some(held) = self.held.get(expr) {
            return held.clone();
        }
        let later = match expr.kind() {
            ExprKind::And | ExprKind::Or | ExprKind::In | ExprKind::CaseWhen | ExprKind::Coalesce => Reach::Maybe,
            ExprKind::HigherOrder(_) => Reach::Within,
            _ => Reach::Likely,
        };
        let child = |(position, child)| self.rewrite(child, if position > 0 && later < reach { later } else { reach });
        let rewritten = expr.with_children(with_stack(|| expr.children().iter().enumerate().map(child).collect()));
        let least = match expr {
            _ if expr.can_fail() => Reach::Certain,
            // A parse gives many values, and is wanted even if each is only wanted sometimes.
            _ if expr.data_type().is_nested() => Reach::Maybe,
            _ => Reach::Likely,
        };
        if reach < least || self.counts.get(expr).is_none_or(|count| *count < 2) {
            return rewritten;
        }
        let held = self.specializer.in_register(rewritten);
        self.held.insert(expr.clone(), held.clone());
        held
    }

    fn step(&mut self, mut step: Step) {
        if let Step::Filter(condition) = &step {
            return self.filter(condition);
        }
        match &mut step {
            Step::Compute(_, value) => *value = self.rewrite(value, Reach::Certain),
            Step::Generate(generate) => generate.collection = self.rewrite(&generate.collection, Reach::Certain),
            Step::Probe(probe) => {
                probe.keys.iter_mut().for_each(|key| *key = self.rewrite(key, Reach::Certain));
                probe.condition.iter_mut().for_each(|condition| *condition = self.rewrite(condition, Reach::Within));
            }
            Step::Expand { projections, .. } => {
                projections.iter_mut().flatten().for_each(|value| *value = self.rewrite(value, Reach::Certain));
            }
            _ => {}
        }
        self.specializer.steps.push(step);
    }

    /// A conjunct's calls are computed only for the rows that pass those before it.
    fn filter(&mut self, condition: &Expr) {
        let mut pending = Vec::new();
        for conjunct in condition.conjuncts() {
            let before = self.specializer.steps.len();
            let conjunct = self.rewrite(conjunct, Reach::Certain);
            if self.specializer.steps.len() > before && !pending.is_empty() {
                self.specializer.steps.insert(before, Step::Filter(and(std::mem::take(&mut pending))));
            }
            pending.push(conjunct);
        }
        self.specializer.steps.push(Step::Filter(and(pending)));
    }
}

impl Specializer<'_> {
    pub(super) fn share_common_calls(&mut self, terminal: &mut Terminal) {
        let mut counts = FxHashMap::default();
        self.steps.iter().flat_map(Step::expressions).for_each(|expr| count_calls(expr, &mut counts));
        terminal.expressions_mut().for_each(|expr| count_calls(expr, &mut counts));
        if counts.values().all(|count| *count < 2) {
            return;
        }
        let steps = std::mem::take(&mut self.steps);
        let mut sharing = Sharing { specializer: self, counts, held: FxHashMap::default() };
        steps.into_iter().for_each(|step| sharing.step(step));
        terminal.expressions_mut().for_each(|expr| *expr = sharing.rewrite(expr, Reach::Certain));
    }
}
