//! Canonical forms: equal for two trees that differ only in ids, names and the order of commutative operands.
//!
//! They are only for comparing and hashing. Equal forms give equal rows only if the trees are deterministic.

use std::hash::BuildHasher;
use std::sync::Arc;

use firesteel_types::DataType;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::*;

/// Where each of an operator's input columns is.
#[derive(Default)]
pub struct Positions(FxHashMap<ExprId, usize>);

impl Positions {
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Attribute>) -> Self {
        let mut positions = FxHashMap::default();
        for (position, column) in columns.into_iter().enumerate() {
            positions.entry(column.id).or_insert(position);
        }
        Self(positions)
    }

    pub fn get(&self, column: &Attribute) -> Option<usize> {
        self.0.get(&column.id).copied()
    }
}

impl Expr {
    /// The form for comparing expressions over the same input. Columns keep their ids.
    pub fn canonical(&self) -> Self {
        self.canonical_over(&Positions::default())
    }

    /// The form for comparing expressions over different inputs. Columns become positions.
    pub fn canonical_over(&self, input: &Positions) -> Self {
        Scope::default().expr(self, input)
    }
}

impl Plan {
    /// The form of a resolved plan. Two plans with equal forms have the same columns, by position.
    pub fn canonical(&self) -> Self {
        Scope::default().plan(self)
    }
}

/// The ids that enclosing nodes define: lambda variables, CTEs, and the columns that a subquery can see.
#[derive(Default)]
struct Scope(Vec<ExprId>);

impl Scope {
    /// An id that is defined in the tree is numbered by where. Any other stays.
    fn id(&self, id: ExprId) -> ExprId {
        self.0.iter().rposition(|defined| *defined == id).map_or(id, |at| ExprId(u32::MAX - at as u32))
    }

    fn column(&self, column: &Attribute) -> Attribute {
        column.with_id(self.id(column.id))
    }

    fn within<R>(&mut self, ids: impl IntoIterator<Item = ExprId>, visit: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.0.len();
        self.0.extend(ids);
        let result = with_stack(|| visit(self));
        self.0.truncate(outer);
        result
    }

    fn expr(&mut self, expr: &Expr, input: &Positions) -> Expr {
        use ExprKind as K;
        let variables = if let K::Lambda(variables) = expr.kind() { &variables[..] } else { &[] };
        self.within(variables.iter().map(|variable| variable.id), |scope| {
            let kind = match expr.parts() {
                (K::Alias { .. } | K::RuntimeReplaceable(_), [value]) => return scope.expr(value, input),
                (K::Attribute(column), _) => match input.get(column) {
                    Some(position) => K::BoundReference(position, column.data_type.clone(), true),
                    None => return expr.clone(),
                },
                (K::OuterReference(column), _) => K::OuterReference(scope.column(column)),
                (K::LambdaVariable(column), _) => K::LambdaVariable(scope.column(column)),
                (K::Lambda(variables), _) => K::Lambda(variables.iter().map(|column| scope.column(column)).collect()),
                (K::Subquery(Subquery { kind, plan, id }), _) => {
                    K::Subquery(Subquery { kind: *kind, plan: scope.plan(plan), id: id.and(Some(ExprId(0))) })
                }
                (_, []) => return expr.clone(),
                (kind, _) => kind.clone(),
            };
            commuted(kind, expr.children().iter().map(|child| scope.expr(child, input)).collect())
        })
    }

    fn plan(&mut self, plan: &Plan) -> Plan {
        use PlanKind as K;
        let defined = match plan.kind() {
            K::WithCte(ids) => &ids[..],
            K::UnionLoop { id, .. } => std::slice::from_ref(id),
            _ => &[],
        };
        self.within(defined.iter().copied(), |scope| match plan.parts() {
            (K::SubqueryAlias(_) | K::ResolvedHint(_), [input]) => scope.plan(input),
            (K::Project(list), [input]) if only_renames(list, input.output()) => scope.plan(input),
            // Values do not know their types, so the types go in the place of a name.
            (K::LocalRelation { output, rows }, _) => {
                Plan::leaf(K::LocalRelation { output: vec![], rows: rows.clone() })
                    .wrap(K::SubqueryAlias(output.iter().map(|column| column.data_type.to_string().into()).collect()))
            }
            (kind, children) => {
                let columns = || children.iter().flat_map(Plan::output);
                let (mut kind, input) = (scope.without_ids(kind.clone()), Positions::of(columns()));
                let visible = plan.contains(Patterns::SUBQUERY.or(Patterns::LATERAL_JOIN));
                let outer = || columns().filter(|_| visible).map(|column| column.id);
                scope.within(outer(), |scope| kind.for_each_expression_mut(&mut |e| *e = scope.expr(e, &input)));
                let lateral = matches!(kind, K::LateralJoin { .. });
                let mut child = |child| scope.within(outer().filter(|_| lateral), |scope| scope.plan(child));
                Plan::new(kind, children.iter().map(&mut child).collect())
            }
        })
    }

    fn without_ids(&self, mut kind: PlanKind) -> PlanKind {
        use PlanKind as K;
        let anonymous = || Attribute::new(ExprId(0), "", DataType::Null, true);
        match &mut kind {
            K::Relation { name, output, .. } => (*name, *output) = (Arc::default(), vec![]),
            K::Range { output, .. } | K::Join { join_type: JoinType::Existence(output), .. } => *output = anonymous(),
            K::Expand { output, .. } | K::Generate { output, .. } => output.clear(),
            K::WithCte(ids) => ids.iter_mut().for_each(|id| *id = self.id(*id)),
            K::CteRef { id, name, output } => (*id, *name, *output) = (self.id(*id), Arc::default(), vec![]),
            K::UnionLoop { id, output, .. } | K::UnionLoopRef { id, output } => (*id, *output) = (self.id(*id), vec![]),
            _ => {}
        }
        kind
    }
}

fn only_renames(list: &[Expr], input: &[Attribute]) -> bool {
    list.iter().map(|item| item.unaliased().as_attribute()).eq(input.iter().map(Some))
}

/// Puts the operands of a commutative operator in one order.
fn commuted(mut kind: ExprKind, mut operands: Vec<Expr>) -> Expr {
    use ArithmeticOp::*;
    if let [left, right] = &mut operands[..]
        && FxBuildHasher.hash_one(&*left) > FxBuildHasher.hash_one(&*right)
    {
        match &mut kind {
            ExprKind::Comparison(comparison) => {
                *comparison = comparison.flipped();
                std::mem::swap(left, right);
            }
            ExprKind::Arithmetic(Arithmetic { op: Add | Multiply | BitwiseAnd | BitwiseOr | BitwiseXor, .. }) => {
                std::mem::swap(left, right);
            }
            _ => {}
        }
    }
    Expr::new(kind, operands)
}
