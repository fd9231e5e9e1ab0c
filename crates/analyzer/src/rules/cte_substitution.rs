//! Resolves each definition of a `WITH` once, in order, and then the query that reads them.

use std::rc::Rc;

use firesteel_plan::{
    Attribute, Expr, ExprId, ExprKind, JoinType, Name, Patterns, Plan, PlanKind, TreeNode, with_stack,
};
use firesteel_types::coercion::wider_type;
use firesteel_types::{Error, Result, bail};

use super::AnalyzerRule;
use crate::columns::visible;
use crate::errors::quoted;
use crate::scope::{Cte, CteState, Scope};

pub const CTE_SUBSTITUTION: AnalyzerRule =
    AnalyzerRule::whole("CTESubstitution", Patterns::UNRESOLVED_WITH, substitute)
        .summary("Turns `WITH` into definitions that references share, and a recursive one into a loop.")
        .required();

fn substitute(plan: &Plan, scope: &Scope) -> Result<Option<Plan>> {
    let (PlanKind::UnresolvedWith { names, recursive }, [definitions @ .., query]) = plan.parts() else {
        return Ok(None);
    };
    let (mut scope, mut ids, mut children) = (scope.clone(), Vec::new(), Vec::new());
    for ((name, max_depth), definition) in names.iter().zip(definitions) {
        let definition = match *recursive && reads(definition, name, &scope) {
            true => Recursion { name, id: scope.next_id(), max_depth: *max_depth }.resolve(definition, &scope)?,
            false => visible(&scope.resolve(definition)?),
        };
        let id = scope.next_id();
        declare(&mut scope, name, id, CteState::Defined(definition.output().to_vec()));
        ids.push(id);
        children.push(definition);
    }
    children.push(scope.resolve(query)?);
    Ok(Some(Plan::new(PlanKind::WithCte(ids), children)))
}

fn declare(scope: &mut Scope, name: &Name, id: ExprId, state: CteState) {
    Rc::make_mut(&mut scope.ctes).push(Cte { name: name.clone(), id, state });
}

fn subqueries(node: &Plan) -> impl Iterator<Item = &Plan> {
    let exprs = node.expressions().into_iter().flat_map(|expr| expr.walk(Patterns::SUBQUERY));
    exprs.filter_map(|expr| if let ExprKind::Subquery(subquery) = expr.kind() { Some(&subquery.plan) } else { None })
}

/// Whether an unresolved plan reads `name`, apart from where an inner `WITH` gives it another meaning.
fn reads(plan: &Plan, name: &str, scope: &Scope) -> bool {
    let inputs = match plan.parts() {
        (PlanKind::UnresolvedRelation(parts) | PlanKind::PinnedRelation(parts, _), _) => {
            return matches!(&parts[..], [only] if scope.conf.same_name(only, name));
        }
        (PlanKind::UnresolvedWith { names, recursive }, inputs) => {
            let shadow = names.iter().position(|(inner, _)| scope.conf.same_name(inner, name));
            &inputs[..shadow.map_or(inputs.len(), |at| at + usize::from(!recursive))]
        }
        (_, inputs) => inputs,
    };
    with_stack(|| inputs.iter().chain(subqueries(plan)).any(|input| reads(input, name, scope)))
}

/// A definition that reads itself.
struct Recursion<'a> {
    name: &'a Name,
    id: ExprId,
    max_depth: Option<i64>,
}

impl Recursion<'_> {
    fn resolve(&self, definition: &Plan, scope: &Scope) -> Result<Plan> {
        let (columns, body) = match definition.parts() {
            (PlanKind::UnresolvedColumnAliases(_), [body]) => (Some(definition), body),
            _ => (None, definition),
        };
        // An inner `WITH` may read the loop's rows, so it goes inside each of the two terms.
        let (with, body) = match body.parts() {
            (PlanKind::UnresolvedWith { .. }, [.., query]) => (Some(body), query),
            _ => (None, body),
        };
        let term = |inputs: &[Plan]| {
            let term = if let [only] = inputs { only.clone() } else { Plan::new(PlanKind::Union, inputs.to_vec()) };
            with.map_or(term.clone(), |with| with_query(with, &term, self.name, scope))
        };
        let (anchor, step) = match body.parts() {
            (PlanKind::Union, [anchor @ .., step]) => (term(anchor), term(std::slice::from_ref(step))),
            (PlanKind::Distinct, [union]) if *union.kind() == PlanKind::Union => bail!(
                "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE",
                "The recursive CTE {} must use UNION ALL, not UNION.",
                quoted(&[self.name])
            ),
            _ => return Err(invalid_recursion(self.name)),
        };
        let mut inner = scope.clone();
        declare(&mut inner, self.name, self.id, CteState::Pending);
        let anchor = inner.resolve(&columns.map_or(anchor.clone(), |columns| columns.with_children(vec![anchor])))?;
        let anchor = visible(&anchor);
        let output: Vec<_> = scope.renew(anchor.output()).iter().map(|column| column.with_nullable(true)).collect();
        declare(&mut inner, self.name, self.id, CteState::Looping(output.clone()));
        let step = visible(&inner.resolve(&step)?);
        self.check_references(&step)?;
        let step = with_types_of(&output, &step, scope)?;
        let kind = PlanKind::UnionLoop { id: self.id, max_depth: self.max_depth, limit: None, output };
        Ok(Plan::new(kind, vec![anchor, step]))
    }

    /// A step must be linear in the loop's rows: its result for all of them is the union of those for each.
    fn check_references(&self, step: &Plan) -> Result<()> {
        let is_reference = |node: &Plan| matches!(node.kind(), PlanKind::UnionLoopRef { id, .. } if *id == self.id);
        let loops = |plan: &Plan| plan.walk(Patterns::UNION_LOOP).any(is_reference);
        for node in step.walk(Patterns::UNION_LOOP) {
            let forbidden = match node.parts() {
                (PlanKind::Join { join_type, .. }, [left, right]) => match join_type {
                    JoinType::Inner => false,
                    JoinType::RightOuter => loops(left),
                    JoinType::FullOuter => loops(left) || loops(right),
                    _ => loops(right),
                },
                (PlanKind::Aggregate { .. } | PlanKind::Sort { .. }, [input]) => loops(input),
                (_, [input]) => node.own_patterns().intersects(Patterns::WINDOW_EXPRESSION) && loops(input),
                _ => false,
            };
            if forbidden {
                bail!(
                    "INVALID_RECURSIVE_REFERENCE.PLACE",
                    "{} cannot read itself under an aggregate, a window or a sort, or on the side of a join that may have no match.",
                    quoted(&[self.name])
                );
            }
        }
        Ok(())
    }
}

/// `with` around another query. If that query has no use for the loop's rows, the definitions that read them go.
fn with_query(with: &Plan, query: &Plan, name: &str, scope: &Scope) -> Plan {
    let (PlanKind::UnresolvedWith { names, recursive }, [definitions @ .., _]) = with.parts() else {
        return query.clone();
    };
    let (mut kept_names, mut kept) = (Vec::new(), vec![query.clone()]);
    for (inner, definition) in names.iter().zip(definitions).rev() {
        if !reads(definition, name, scope) || kept.iter().any(|reader| reads(reader, &inner.0, scope)) {
            kept_names.insert(0, inner.clone());
            kept.insert(0, definition.clone());
        }
    }
    if kept_names.is_empty() {
        return query.clone();
    }
    Plan::new(PlanKind::UnresolvedWith { names: kept_names, recursive: *recursive }, kept)
}

/// The step's columns as the anchor's types, which must be able to hold them.
fn with_types_of(anchor: &[Attribute], step: &Plan, scope: &Scope) -> Result<Plan> {
    if anchor.len() != step.output().len() {
        let (first, other) = (anchor.len(), step.output().len());
        bail!(
            "NUM_COLUMNS_MISMATCH",
            "The first term of the recursion has {first} columns, but the second has {other}."
        );
    }
    let convert = |(to, from): (&Attribute, &Attribute)| -> Result<Expr> {
        match wider_type(&to.data_type, &from.data_type, scope.conf.ansi())
            .filter(|wider| wider.same_shape(&to.data_type))
        {
            Some(_) => Ok(scope.named(&from.expr().cast(&to.data_type, &scope.conf))),
            None => bail!(
                "CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE",
                "The column {} starts as {}, and cannot go on as {}.",
                quoted(&[&to.name]),
                to.data_type,
                from.data_type
            ),
        }
    };
    if anchor.iter().zip(step.output()).all(|(to, from)| to.data_type == from.data_type) {
        return Ok(step.clone());
    }
    Ok(step.project(anchor.iter().zip(step.output()).map(convert).collect::<Result<_>>()?))
}

pub fn invalid_recursion(name: &str) -> Error {
    let message = format!("{} may only read itself in the second term of a UNION ALL.", quoted(&[name]));
    Error::new("INVALID_RECURSIVE_CTE", message)
}
