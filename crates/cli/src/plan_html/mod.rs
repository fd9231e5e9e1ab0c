//! `--plan-html`: one page, which needs no other file, about one query.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use firesteel::catalyst::{Operator, RuleChange, SparkPlan, TreeNode};
use firesteel::{ExplainMode, Metrics, QueryExecution, Result, Session};

use crate::failure::Failure;
use crate::trace::{LinePair, align};

/// Operators deeper than this are not drawn. Browsers flatten deeper markup anyway.
const MAX_DEPTH: usize = 200;
const STAGE_COLOURS: usize = 6;

/// Keeps a file up to date with the latest query of a session.
pub struct PlanPage {
    path: PathBuf,
    queries: Receiver<QueryExecution>,
}

impl PlanPage {
    pub fn watch(session: &Session, path: &Path) -> Result<Self> {
        let (sender, queries) = channel();
        session.on_query(move |execution| drop(sender.send(execution.clone())))?;
        Ok(Self { path: path.to_owned(), queries })
    }

    /// Writes the page for the statement that has just run, if it held a query.
    pub fn write(&self, sql: &str) -> Result<(), Failure> {
        let Some(execution) = self.queries.try_iter().last() else { return Ok(()) };
        let page = page(sql, &execution)?;
        // Listing the code counts as explaining the query again.
        self.queries.try_iter().for_each(drop);
        std::fs::write(&self.path, page).map_err(|error| Failure::of_file(&self.path, &error))
    }
}

fn page(sql: &str, execution: &QueryExecution) -> Result<String> {
    let metrics = execution.metrics();
    let executed = metrics.as_ref().map_or(execution.executed_plan()?, Metrics::final_plan);
    let sections = [
        ("Query", text("pre", sql)),
        (
            "Executed plan",
            format!("<div class=scroll><ul class=tree>{}</ul></div>", operator(executed, None, 0, metrics.as_ref())),
        ),
        ("Times", times(execution, metrics.as_ref())),
        ("Phases", phases(execution)?),
        ("Rules", rules(&execution.tracker().changes())),
        ("Generated code", code(&execution.explain(ExplainMode::Codegen)?)),
    ];
    let body: String =
        sections.iter().map(|(title, body)| format!("<section><h2>{title}</h2>{body}</section>\n")).collect();
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    Ok(format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>\n\
         <title>firesteel plan</title>\n<style>{style}</style>\n<main>{body}</main>\n<script>{script}</script></html>\n"
    ))
}

/// An element that holds only text. Everything that comes from a query passes through here.
fn text(tag: &str, content: impl ToString) -> String {
    let escaped = content.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<{tag}>{escaped}</{tag}>")
}

fn folded(title: &str, content: impl ToString) -> String {
    format!("<details>{}{}</details>", text("summary", title), text("pre", content))
}

fn operator(node: &SparkPlan, stage: Option<usize>, depth: usize, metrics: Option<&Metrics>) -> String {
    let below = |stage| -> String {
        node.children()
            .iter()
            .filter(|_| depth < MAX_DEPTH)
            .map(|child| operator(child, stage, depth + 1, metrics))
            .collect()
    };
    match node.operator() {
        Operator::WholeStageCodegen(number) => return below(Some(*number)),
        Operator::InputAdapter => return below(None),
        _ => {}
    }
    let printed = node.to_string();
    let label = printed.lines().next().unwrap_or_default();
    let (name, arguments) = label.split_at(label.find([' ', '(']).unwrap_or(label.len()));
    let (class, badge) = match stage {
        Some(number) => (format!("stage{}", number % STAGE_COLOURS), text("mark", format!("stage {number}"))),
        None => Default::default(),
    };
    let estimate = format!("{:.0} estimated", node.estimated_rows());
    let rows = metrics
        .and_then(|metrics| metrics.rows(node))
        .map_or(estimate.clone(), |rows| format!("{rows} rows, {estimate}"));
    let children = if node.children().is_empty() { String::new() } else { format!("<ul>{}</ul>", below(stage)) };
    let card = [badge, text("b", name), text("code", arguments.trim()), text("small", rows)].concat();
    format!("<li><div class='operator {class}' tabindex=0>{card}</div>{children}</li>")
}

fn times(execution: &QueryExecution, metrics: Option<&Metrics>) -> String {
    let millis = |time: Duration| format!("{:.3}", time.as_secs_f64() * 1e3);
    let phases = execution.tracker().phases().into_iter().map(|(phase, time)| [phase.to_owned(), millis(time)]);
    let stages = metrics.map(Metrics::stages).unwrap_or_default().into_iter().map(|stage| {
        [stage.sink.to_owned(), stage.rows.to_string(), millis(stage.compile_time), millis(stage.run_time)]
    });
    let tables = [table(["Phase", "ms"], phases), table(["Pipelines into", "Rows", "Compile ms", "Run ms"], stages)];
    format!("<div class=times>{}</div>", tables.concat())
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("<tr>{}</tr>", row.map(|cell| text("td", cell)).concat())).collect();
    format!("<table><tr>{}</tr>{rows}</table>", header.map(|cell| text("th", cell)).concat())
}

fn phases(execution: &QueryExecution) -> Result<String> {
    Ok([
        folded("Parsed", execution.logical()),
        folded("Analyzed", execution.analyzed()?),
        folded("With cached data", execution.with_cached_data()?),
        folded("Optimized", execution.optimized_plan()?),
        folded("Physical", execution.spark_plan()?),
        folded("Prepared", execution.executed_plan()?),
    ]
    .concat())
}

fn rules(changes: &[RuleChange]) -> String {
    let line = |pair: &LinePair| {
        let (old, new) = if pair.changed { ("del", "ins") } else { ("span", "span") };
        format!("<tr><td>{}</td><td>{}</td></tr>", text(old, pair.before), text(new, pair.after))
    };
    let step = |change: &RuleChange| {
        format!(
            "<table class=step>{}</table>",
            align(&change.before, &change.after).iter().map(line).collect::<String>()
        )
    };
    let names: String =
        (1..).zip(changes).map(|(number, change)| text("option", format!("{number}. {}", change.rule))).collect();
    format!(
        "<nav><button id=back>Back</button><select id=rule aria-label=Rule>{names}</select><button id=next>Next</button>\
         <small>or the arrow keys</small></nav>{}",
        changes.iter().map(step).collect::<String>()
    )
}

fn code(listing: &str) -> String {
    let pipeline = |part: &str| part.split_once(" ==\n").map(|(title, body)| folded(title, body));
    listing.split("\n== ").filter_map(pipeline).collect()
}
