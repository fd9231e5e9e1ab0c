//! Times a list of queries.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use firesteel::Session;
use serde_json::{Value, json};

use crate::Result;

pub type Rows = Vec<Vec<String>>;
pub type Check = Box<dyn Fn(&Rows) -> std::result::Result<(), String>>;

pub struct Query {
    pub name: String,
    pub sql: String,
    /// Compares rows with a reference answer.
    pub check: Option<Check>,
}

pub struct Suite {
    pub session: Session,
    pub queries: Vec<Query>,
}

/// In milliseconds.
pub struct Timing {
    pub name: String,
    plan: f64,
    compile: f64,
    pub total: f64,
    interpreted: f64,
    /// The peer's time, or with no peer the interpreter's.
    pub rival: f64,
    rows: Rows,
}

pub struct Report {
    pub rival: String,
    pub timings: Vec<Timing>,
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn named_files(folder: &Path, extension: &str) -> Result<Vec<(String, PathBuf)>> {
    let entries = folder.read_dir().map_err(|error| format!("{}: {error}", folder.display()))?;
    let paths =
        entries.flatten().map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == extension));
    let mut files: Vec<_> = paths.filter_map(|path| Some((path.file_stem()?.to_str()?.to_owned(), path))).collect();
    files.sort_by_key(|(name, _)| (name.trim_matches(char::is_alphabetic).parse::<u64>().ok(), name.clone()));
    if files.is_empty() { Err(format!("{} has no .{extension} file", folder.display()).into()) } else { Ok(files) }
}

/// Floating-point sums may differ in their last digits, and tied rows in their order.
fn agree(a: &Rows, b: &Rows) -> bool {
    let same = |(a, b): (&String, &String)| {
        a == b || a.parse::<f64>().ok().zip(b.parse::<f64>().ok()).is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * a.abs())
    };
    let [mut a, mut b] = [a.clone(), b.clone()];
    [&mut a, &mut b].into_iter().for_each(|rows| rows.sort());
    a.len() == b.len() && a.iter().flatten().zip(b.iter().flatten()).all(same)
}

impl Suite {
    pub fn of_folders(queries: &Path, data: &Path, cached: bool) -> Result<Self> {
        let session = Session::new();
        for (name, path) in named_files(data, "parquet")? {
            let table = session.read().parquet(&path.to_string_lossy());
            table.create_or_replace_temp_view(&name)?;
            if cached {
                table.cache()?.count()?;
            }
        }
        let query = |(name, path)| Ok(Query { name, sql: std::fs::read_to_string(path)?, check: None });
        Ok(Self { session, queries: named_files(queries, "sql")?.into_iter().map(query).collect::<Result<_>>()? })
    }

    /// The run of median length: its planning, compiling and whole time, and its rows.
    fn median(&self, sql: &str, runs: usize, compiled: bool) -> Result<([f64; 3], Rows)> {
        self.session.set("spark.sql.codegen.wholeStage", &compiled.to_string())?;
        let (mut times, mut text) = (Vec::new(), Rows::new());
        for _ in 0..runs {
            let start = Instant::now();
            let frame = self.session.sql(sql)?;
            let execution = frame.query_execution()?;
            execution.executed_plan()?;
            let planned = start.elapsed();
            let rows = frame.rows()?;
            let whole = start.elapsed();
            times.push([planned, execution.metrics().map(|it| it.compile_time()).unwrap_or_default(), whole]);
            text = rows.to_text();
        }
        times.sort_by_key(|[.., whole]| *whole);
        Ok((times[runs / 2].map(milliseconds), text))
    }

    pub fn run(&self, runs: usize, peer: Option<&Path>) -> Result<Report> {
        let peer: Value = peer.map_or(Ok(Value::Null), |path| {
            Ok::<_, Box<dyn std::error::Error>>(serde_json::from_slice(&std::fs::read(path)?)?)
        })?;
        let mut report =
            Report { rival: peer["name"].as_str().unwrap_or("interpreter").to_owned(), timings: Vec::new() };
        self.session.set("spark.sql.codegen.cache.maxEntries", "0")?;
        println!(
            "{:<18}{:>9}{:>9}{:>9}{:>9}{:>13}{:>13}{:>8}",
            "ms", "plan", "compile", "run", "total", "interpreted", "peer", "ratio"
        );
        for Query { name, sql, check } in &self.queries {
            let named = |error| format!("{name}: {error}");
            let ([plan, compile, total], rows) = self.median(sql, runs, true).map_err(named)?;
            let ([.., interpreted], other_rows) = self.median(sql, runs, false).map_err(named)?;
            if !agree(&rows, &other_rows) {
                return Err(format!("{name}: the back ends disagree").into());
            }
            check.as_ref().map_or(Ok(()), |check| check(&rows)).map_err(|error| format!("{name}: {error}"))?;
            let peer_time = peer["milliseconds"][name].as_f64();
            if peer_time.is_none() && !peer.is_null() {
                return Err(format!("{name}: the peer has no time for it").into());
            }
            let (rival, shown) =
                (peer_time.unwrap_or(interpreted), peer_time.map_or(String::new(), |it| format!("{it:.1}")));
            let (run, ratio) = (total - plan - compile, rival / total);
            println!(
                "{name:<18}{plan:>9.1}{compile:>9.1}{run:>9.1}{total:>9.1}{interpreted:>13.1}{shown:>13}{ratio:>7.2}x"
            );
            report.timings.push(Timing { name: name.clone(), plan, compile, total, interpreted, rival, rows });
        }
        println!("geometric mean: {:.2}x the speed of {}", report.speed(), report.rival);
        Ok(report)
    }
}

impl Report {
    pub fn speed(&self) -> f64 {
        (self.timings.iter().map(|it| (it.rival / it.total).ln()).sum::<f64>() / self.timings.len() as f64).exp()
    }

    pub fn to_json(&self) -> Value {
        let query = |Timing { name, plan, compile, total, interpreted, rival, rows }: &Timing| json!({ "name": name, "plan": plan, "compile": compile, "total": total, "interpreted": interpreted, "rival": rival, "rows": rows });
        json!({ "rival": self.rival, "speed": self.speed(), "queries": self.timings.iter().map(query).collect::<Vec<_>>() })
    }
}

#[test]
fn answers_agree_only_up_to_rounding_and_order() {
    let rows = |cells: [&str; 2]| cells.map(|cell| vec![cell.to_owned()]).to_vec();
    assert!(agree(&rows(["a", "0.30000000000000004"]), &rows(["0.3", "a"])));
    assert!(!agree(&rows(["a", "0.3001"]), &rows(["a", "0.3"])));
}
