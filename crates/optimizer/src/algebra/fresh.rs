//! Copies of a plan under new ids, so that both can be in one query.

use firesteel_plan::{PlanKind as K, *};
use firesteel_types::Result;
use rustc_hash::FxHashMap;

/// The same rows and positions, with a new id for each column that the plan makes.
pub fn fresh_copy(plan: &Plan, context: &RuleContext) -> Result<Plan> {
    Copier { context, ids: FxHashMap::default() }.plan(plan)
}

struct Copier<'a> {
    context: &'a RuleContext,
    ids: FxHashMap<ExprId, ExprId>,
}

impl Copier<'_> {
    fn renew(&mut self, id: &mut ExprId) {
        *id = *self.ids.entry(*id).or_insert_with(|| self.context.ids.next());
    }

    /// Leaves alone what was made outside the plan.
    fn follow(&self, id: ExprId) -> ExprId {
        self.ids.get(&id).copied().unwrap_or(id)
    }

    fn plan(&mut self, plan: &Plan) -> Result<Plan> {
        let mut kind = plan.kind().clone();
        match &mut kind {
            K::UnionLoop { id, .. } => self.renew(id),
            K::UnionLoopRef { id, .. } => *id = self.follow(*id),
            _ => {}
        }
        let children = with_stack(|| plan.children().iter().map(|child| self.plan(child)).collect::<Result<_>>())?;
        match &mut kind {
            K::Relation { output, .. }
            | K::LocalRelation { output, .. }
            | K::Expand { output, .. }
            | K::Generate { output, .. }
            | K::CteRef { output, .. }
            | K::UnionLoop { output, .. }
            | K::UnionLoopRef { output, .. } => output.iter_mut().for_each(|column| self.renew(&mut column.id)),
            K::Range { output, .. } | K::Join { join_type: JoinType::Existence(output), .. } => {
                self.renew(&mut output.id)
            }
            _ => {}
        }
        let mut outcome = Ok(());
        kind.for_each_expression_mut(&mut |expr| match self.expr(expr) {
            Ok(copy) => *expr = copy,
            Err(error) => outcome = Err(error),
        });
        outcome.map(|()| Plan::new(kind, children))
    }

    fn expr(&mut self, expr: &Expr) -> Result<Expr> {
        const NAMES: Patterns =
            Patterns::ATTRIBUTE.or(Patterns::OUTER_REFERENCE).or(Patterns::ALIAS).or(Patterns::SUBQUERY);
        let copy = expr.transform_up(NAMES, &mut |node| {
            let mut kind = match node.kind() {
                kind @ (ExprKind::Attribute(_)
                | ExprKind::OuterReference(_)
                | ExprKind::Alias { .. }
                | ExprKind::Subquery(_)) => kind.clone(),
                _ => return Ok(None),
            };
            match &mut kind {
                ExprKind::Attribute(column) | ExprKind::OuterReference(column) => column.id = self.follow(column.id),
                ExprKind::Alias { id, .. } => self.renew(id),
                ExprKind::Subquery(subquery) => {
                    subquery.plan = self.plan(&subquery.plan)?;
                    subquery.id = Some(self.context.ids.next());
                }
                _ => {}
            }
            Ok(Some(node.with_kind(kind)))
        })?;
        Ok(copy.unwrap_or_else(|| expr.clone()))
    }
}
