//! Tests of one rule: that it fires, and that a guard makes it decline.
//!
//! A query runs through the whole engine. For a rule of the optimizer, the optimizer's other optional rules are switched
//! off, so that a change to one of them leaves the test alone.

use std::sync::Arc;

use firesteel::Session;
use firesteel::catalyst::RuleChange;
use firesteel_optimizer::BATCHES;
use firesteel_plan::verify::Verify;
use firesteel_plan::{RuleBatch, RuleContext, RuleExecutor, Strategy};
use firesteel_planner::PREPARATIONS;
use firesteel_types::Conf;

use super::{BackEnd, run};

pub const EXCLUDED_RULES: &str = "spark.sql.optimizer.excludedRules";

const TABLES: &str = "
    CREATE TABLE t (a INT, b INT, s STRING) USING parquet;
    INSERT INTO t VALUES (1, 10, 'apple'), (2, 0, 'Banana'), (2, 20, NULL), (3, NULL, 'cherry'), (NULL, 30, 'apple');
    CREATE TABLE u (x INT, y INT) USING parquet;
    INSERT INTO u VALUES (1, 100), (2, NULL), (4, 400), (NULL, 500)";

/// No plan in these tests has an id this high, so a rule that is run apart from its query can take its own from here.
const UNUSED_IDS: u32 = 10_000;

/// These add an implied filter that then sinks out of their sight, so a second run would add it again. They run once.
const REPEATING: [&str; 2] = ["PushExtraPredicateThroughJoin", "PushPredicatesThroughCTE"];

fn has_rule<T>(batches: &[RuleBatch<T>], name: &str) -> bool {
    batches.iter().flat_map(|batch| batch.rules).any(|rule| rule.name == name)
}

pub fn optional_optimizer_rules() -> impl Iterator<Item = &'static str> {
    let rules = BATCHES.iter().flat_map(|batch| batch.rules);
    rules.filter(|rule| !rule.required).map(|rule| rule.name)
}

/// Whether `spark.sql.optimizer.excludedRules` can switch the rule off.
pub fn is_optional(name: &str) -> bool {
    let mut preparations = PREPARATIONS.iter().flat_map(|batch| batch.rules);
    optional_optimizer_rules().any(|rule| rule == name) || preparations.any(|rule| rule.name == name && !rule.required)
}

/// Runs `script` over the tables `t(a, b, s)` and `u(x, y)`, and shows what the rule did to its last statement.
///
/// `rules` is the rule's name, and then after commas any optional rules that must prepare the way for it. The rule must
/// leave its own result alone. The rows must be the same as without it; a required rule cannot be left out, so its rows
/// are shown instead.
#[track_caller]
pub fn fires(rules: &str, script: &str) -> String {
    let trial = Trial::new(rules, script);
    let (changes, rows) = trial.run(true);
    let mut own = changes.iter().skip_while(|change| change.rule != trial.rule).take_while(|it| it.rule == trial.rule);
    let Some(first) = own.next() else { panic!("{} did not fire on {}", trial.rule, trial.query) };
    let mut shown = format!("{}\n==>\n{}", first.before.trim_end(), own.last().unwrap_or(first).after.trim_end());
    trial.check_idempotence();
    if !trial.is_deterministic() {
        assert!(rows.is_ok(), "{} fails with {rows:?}", trial.query);
    } else if is_optional(trial.rule) {
        let (changes, rows_without) = trial.run(false);
        assert!(changes.iter().all(|change| change.rule != trial.rule), "{} was not left out", trial.rule);
        assert_eq!(rows, rows_without, "{} changed the rows", trial.rule);
    } else {
        let rows = rows.map(|rows| rows.iter().map(|row| row.join(", ")).collect::<Vec<_>>().join("\n"));
        shown += &format!("\n-- gives\n{}", rows.unwrap_or_else(|condition| format!("error {condition}")));
    }
    shown
}

/// Runs `batches` over `plan`, and the rule `name` a second time wherever it makes a change in a batch that runs once.
/// A batch that runs to a fixed point ends only when every rule declines.
#[track_caller]
fn replay<T: Verify>(batches: &[RuleBatch<T>], mut plan: T, name: &str, context: &RuleContext) {
    let executor = RuleExecutor::new(context);
    for batch in batches {
        if batch.strategy != Strategy::Once {
            plan = executor.execute_batch(batch, plan).unwrap();
            continue;
        }
        for rule in batch.rules {
            let Some(changed) = executor.apply(rule, &plan).unwrap() else { continue };
            plan = changed;
            if rule.name == name {
                match executor.apply(rule, &plan).unwrap() {
                    Some(again) => {
                        assert!(REPEATING.contains(&name), "{name} changed its own result\n{plan}into\n{again}")
                    }
                    None => assert!(!REPEATING.contains(&name), "{name} no longer repeats itself"),
                }
            }
        }
    }
    assert_eq!(context.tracker.warnings(), [""; 0]);
    assert!(context.tracker.rules().iter().any(|(rule, runs)| *rule == name && runs.effective_runs > 0));
}

/// As [`fires`], for a query that the rule must leave alone.
#[track_caller]
pub fn declines(rules: &str, script: &str) {
    let trial = Trial::new(rules, script);
    if let Some(change) = trial.run(true).0.iter().find(|change| change.rule == trial.rule) {
        panic!("{} fired on\n{}and made\n{}", change.rule, change.before, change.after);
    }
}

struct Trial<'a> {
    session: Session,
    rule: &'a str,
    excluded: Vec<&'a str>,
    /// What the script itself switched off.
    excluded_by_script: String,
    query: &'a str,
}

impl<'a> Trial<'a> {
    #[track_caller]
    fn new(rules: &'a str, script: &'a str) -> Self {
        let kept: Vec<_> = rules.split(',').map(str::trim).collect();
        let rule = kept[0];
        let in_optimizer = has_rule(BATCHES, rule);
        let excluded = optional_optimizer_rules().filter(|other| in_optimizer && !kept.contains(other)).collect();
        let session = BackEnd::Interpreted.session();
        let mut statements = firesteel::script::statements(script);
        let query = statements.pop().expect("a script has a query");
        run(&session, &format!("{TABLES}; {}; SET spark.sql.planChangeLog.level=INFO", statements.join(";")));
        Self { excluded_by_script: session.get(EXCLUDED_RULES).unwrap(), session, rule, excluded, query }
    }

    fn is_deterministic(&self) -> bool {
        self.session.sql(self.query).unwrap().query_execution().unwrap().analyzed().unwrap().is_deterministic()
    }

    /// The analyzer's rules need its scope, so they are checked only for reaching a fixed point.
    #[track_caller]
    fn check_idempotence(&self) {
        let frame = self.session.sql(self.query).unwrap();
        let execution = frame.query_execution().unwrap();
        execution.executed_plan().unwrap();
        assert_eq!(execution.tracker().warnings(), [""; 0]);
        let mut conf = Conf::default();
        for setting in self.session.sql("SET").unwrap().rows().unwrap().to_text() {
            conf.set(&setting[0], &setting[1]).unwrap();
        }
        let context = RuleContext::new(Arc::new(conf), firesteel_functions::builtin());
        while context.ids.next().0 < UNUSED_IDS {}
        if has_rule(BATCHES, self.rule) {
            replay(BATCHES, execution.with_cached_data().unwrap().clone(), self.rule, &context);
        } else if has_rule(PREPARATIONS, self.rule) {
            replay(PREPARATIONS, execution.spark_plan().unwrap().clone(), self.rule, &context);
        }
    }

    /// The changes that all rules made, and the sorted rows or the error's condition.
    #[track_caller]
    fn run(&self, with_rule: bool) -> (Vec<RuleChange>, Result<Vec<Vec<String>>, String>) {
        let excluded: Vec<_> = self.excluded.iter().copied().chain((!with_rule).then_some(self.rule)).collect();
        self.session.set(EXCLUDED_RULES, &format!("{},{}", excluded.join(","), self.excluded_by_script)).unwrap();
        let frame = self.session.sql(self.query).unwrap();
        let execution = frame.query_execution().unwrap();
        execution.executed_plan().unwrap();
        let mut rows = frame.rows().map(|rows| rows.to_text()).map_err(|error| error.condition().to_owned());
        rows.iter_mut().for_each(|rows| rows.sort());
        (execution.tracker().changes(), rows)
    }
}
