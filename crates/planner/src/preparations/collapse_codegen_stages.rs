//! Marks each maximal run of operators that generated code can fuse, and numbers the runs from the leaves up.

use firesteel_plan::{Patterns, Rule, RuleContext, TreeNode, with_stack};

use crate::compilable::is_compilable;
use crate::{Operator, SparkPlan};

pub const COLLAPSE_CODEGEN_STAGES: Rule<SparkPlan> =
    Rule::whole("CollapseCodegenStages", Patterns::ALL, |plan, context| Ok(collapse(plan, context)))
        .summary("Groups the operators that compile together into stages, which print as `*(n)`.")
        .required();

pub(crate) fn collapse(plan: &SparkPlan, context: &RuleContext) -> Option<SparkPlan> {
    let mut stages = Stages::default();
    let collapsed = context.conf.whole_stage.then(|| stages.outside(plan))?;
    (stages.count > 0).then_some(collapsed)
}

/// The plan with no stages marked.
pub(crate) fn expand(plan: &SparkPlan) -> SparkPlan {
    with_each_child(plan.unmarked(), expand)
}

#[derive(Default)]
struct Stages {
    count: usize,
}

impl Stages {
    /// A node whose parent is not in a stage.
    fn outside(&mut self, plan: &SparkPlan) -> SparkPlan {
        match plan.operator() {
            Operator::WholeStageCodegen(_) => plan.clone(),
            _ if is_compilable(plan) => {
                let stage = self.inside(plan);
                self.count += 1;
                stage.wrap(Operator::WholeStageCodegen(self.count))
            }
            _ => with_each_child(plan, |child| self.outside(child)),
        }
    }

    /// A node that is in a stage. Each side of a join that does not broadcast is a stage of its own.
    fn inside(&mut self, plan: &SparkPlan) -> SparkPlan {
        let streams = !matches!(plan.operator(), Operator::Join(join) if !join.algorithm.is_broadcast());
        with_each_child(plan, |child| match streams && is_compilable(child) {
            true => self.inside(child),
            false => self.outside(child).wrap(Operator::InputAdapter),
        })
    }
}

fn with_each_child(plan: &SparkPlan, rewrite: impl FnMut(&SparkPlan) -> SparkPlan) -> SparkPlan {
    plan.with_children(with_stack(|| plan.children().iter().map(rewrite).collect()))
}
