//! Tests of one rule: that it fires, and that a guard makes it decline.
//!
//! A query runs through the whole engine. For a rule of the optimizer, the optimizer's other optional rules are switched
//! off, so that a change to one of them leaves the test alone.

use firesteel::Session;
use firesteel::catalyst::RuleChange;

use super::{BackEnd, run};

pub const EXCLUDED_RULES: &str = "spark.sql.optimizer.excludedRules";

const TABLES: &str = "
    CREATE TABLE t (a INT, b INT, s STRING) USING parquet;
    INSERT INTO t VALUES (1, 10, 'apple'), (2, 0, 'Banana'), (2, 20, NULL), (3, NULL, 'cherry'), (NULL, 30, 'apple');
    CREATE TABLE u (x INT, y INT) USING parquet;
    INSERT INTO u VALUES (1, 100), (2, NULL), (4, 400), (NULL, 500)";

pub fn optional_optimizer_rules() -> impl Iterator<Item = &'static str> {
    let rules = firesteel_optimizer::BATCHES.iter().flat_map(|batch| batch.rules);
    rules.filter(|rule| !rule.required).map(|rule| rule.name)
}

/// Whether `spark.sql.optimizer.excludedRules` can switch the rule off.
pub fn is_optional(name: &str) -> bool {
    let mut preparations = firesteel_planner::PREPARATIONS.iter().flat_map(|batch| batch.rules);
    optional_optimizer_rules().any(|rule| rule == name) || preparations.any(|rule| rule.name == name && !rule.required)
}

/// Runs `script` over the tables `t(a, b, s)` and `u(x, y)`, and shows what the rule did to its last statement.
///
/// `rules` is the rule's name, and then after commas any optional rules that must prepare the way for it. The rows must
/// be the same as without the rule.
#[track_caller]
pub fn fires(rules: &str, script: &str) -> String {
    let trial = Trial::new(rules, script);
    let (changes, rows) = trial.run(true);
    let mut own = changes.iter().skip_while(|change| change.rule != trial.rule).take_while(|it| it.rule == trial.rule);
    let Some(first) = own.next() else { panic!("{} did not fire on {}", trial.rule, trial.query) };
    if trial.is_deterministic() {
        assert_eq!(rows, trial.run(false).1, "{} changed the rows", trial.rule);
    }
    format!("{}\n==>\n{}", first.before.trim_end(), own.last().unwrap_or(first).after.trim_end())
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
        let in_optimizer = firesteel_optimizer::BATCHES.iter().flat_map(|batch| batch.rules).any(|it| it.name == rule);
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
