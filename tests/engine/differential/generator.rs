//! Tables and well-typed queries, from a list of choices. A shorter list, or smaller choices, give a simpler query.

use super::vocabulary::Type::*;
use super::vocabulary::*;

pub const TABLES: usize = 3;

/// A lambda's body picks its variable this many times as often as any one column.
const VARIABLE_WEIGHT: usize = 4;

type Columns = Vec<(String, Type)>;

/// The steps that a recursive CTE takes after its anchor.
const RECURSION_STEPS: usize = 3;

/// Where a run may leave rows out, and so lose their errors.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipping {
    Never,
    /// A filter lets a scan skip what its table's statistics rule out.
    InScans,
    /// A join or a limit may end early, or filter its inputs, as each plan sees fit.
    Anywhere,
}

pub struct Query {
    pub sql: String,
    /// A condition on its rows.
    pub condition: String,
    pub skipping: Skipping,
    /// If it has a recursive CTE, the same query with each step written out.
    pub unrolled: Option<String>,
}

impl Query {
    pub fn new(choices: &[u8]) -> Self {
        let mut generator = Generator::new(choices);
        let (sql, condition) = generator.query();
        let (unrolled, _) = Generator { unrolls: true, ..Generator::new(choices) }.query();
        Self { unrolled: (unrolled != sql).then_some(unrolled), sql, condition, skipping: generator.skipping }
    }
}

pub struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    names: usize,
    skipping: Skipping,
    unrolls: bool,
}

impl<'a> Generator<'a> {
    pub fn new(choices: &'a [u8]) -> Self {
        Self { choices: choices.iter(), names: 0, skipping: Skipping::Never, unrolls: false }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.choices.next().map_or(0, |choice| usize::from(*choice) % bound)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Statements that make the tables: one may be large or end at a chunk's edge, and any may be empty.
    pub fn tables(&mut self) -> String {
        let mut table = |number| {
            let rows = self.pick(if number == 0 {
                &[30, 1, 63, 64, 65, 300, 1023, 1025, 2047, 2048, 2049, 20000][..]
            } else {
                &[9, 0, 1, 2, 5, 17, 40]
            });
            let columns = COLUMNS.map(|(name, kind)| {
                let (all, draw) = (literals(kind), format!("hash(id, {})", self.below(256)));
                let pool = &all[..self.pick(&[all.len().min(5), all.len().min(5), all.len(), 1])];
                let value = match (kind, self.below(4)) {
                    (Int | Long, 0) => "id".to_owned(),
                    (Int, 1) => format!("{draw} % {}", rows + 1),
                    (_, 0 | 1) if varied(kind).is_some() => varied(kind).unwrap().to_owned(),
                    _ => format!("array({})[pmod({draw}, {})]", pool.join(", "), pool.len()),
                };
                let nulls = self.pick(&[0, 0, 1, 1, 5, 10]);
                format!("CAST(if(pmod(hash({draw}), 10) < {nulls}, NULL, {value}) AS {}) AS {name}", sql_type(kind))
            });
            format!("CREATE TABLE t{number} AS SELECT {} FROM range({rows});", columns.join(", "))
        };
        (0..TABLES).map(&mut table).collect()
    }

    fn column(&mut self, kind: Type, columns: &Columns) -> Option<String> {
        let fitting: Vec<_> = columns.iter().filter(|column| column.1 == kind).collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting).0.clone())
    }

    fn expr(&mut self, kind: Type, columns: &Columns, depth: usize) -> String {
        match self.below(if depth == 0 { 5 } else { 11 }) {
            0..3 => self.column(kind, columns).unwrap_or_else(|| self.pick(literals(kind)).to_owned()),
            3 if self.below(6) == 5 => format!("CAST(NULL AS {})", sql_type(kind)),
            3 | 4 => format!("({})", self.pick(literals(kind))),
            choice => {
                let any_type = if kind == Map { &ANY_TYPE[..UNORDERED] } else { &ANY_TYPE };
                let template = self.pick(if choice == 10 { any_type } else { templates(kind) });
                format!("({})", self.fill(template, kind, columns, depth - 1))
            }
        }
    }

    fn fill(&mut self, template: &str, own: Type, columns: &Columns, mut depth: usize) -> String {
        let kind = |name: &str| COLUMNS.iter().find(|column| column.0 == name).map_or(own, |column| column.1);
        let mut scope = columns.clone();
        let part = |(at, part): (usize, &str)| match (at % 2, part.strip_prefix('=')) {
            (0, _) => part.to_owned(),
            (_, None) => self.expr(kind(part), &scope, depth),
            (_, Some(name)) => {
                let variable = self.fresh(kind(name));
                scope.extend(std::iter::repeat_n(variable.clone(), VARIABLE_WEIGHT));
                depth = depth.max(1);
                variable.0
            }
        };
        template.split(['{', '}']).enumerate().map(part).collect()
    }

    fn fresh(&mut self, kind: Type) -> (String, Type) {
        self.names += 1;
        (format!("c{}", self.names), kind)
    }

    /// One of the columns, as a value that can be compared.
    fn key(&mut self, columns: &Columns) -> (String, Type) {
        match self.pick(columns) {
            (name, Map) => (format!("map_values({name})"), Array),
            column => column,
        }
    }

    fn predicate(&mut self, columns: &Columns) -> String {
        let template = self.pick(templates(Boolean));
        self.fill(template, Boolean, columns, 1)
    }

    /// An equality between two sides or a range, and perhaps more.
    fn condition(&mut self, left: &Columns, right: &Columns) -> String {
        let (kind, both) = (self.key(left).1, [&left[..], right].concat());
        let (a, b) = (self.expr(kind, left, 0), self.column(kind, right).unwrap_or_else(|| self.expr(kind, right, 1)));
        match self.below(10) {
            0..3 => format!("{a} = {b}"),
            3 => format!("{a} <=> {b}"),
            4 => format!("{a} = {b} AND {}", self.condition(left, right)),
            5 => format!("{a} = {b} AND {}", self.predicate(&both)),
            6 => self.predicate(&both),
            7 => format!("{a} BETWEEN {b} AND {}", self.expr(kind, right, 1)),
            8 => format!("{a} < {} AND {} >= {b}", self.expr(kind, right, 1), self.expr(kind, left, 1)),
            _ => format!("{a} > {b} AND {}", self.condition(left, right)),
        }
    }

    /// A select list with fresh names.
    fn named(&mut self, items: impl IntoIterator<Item = (String, Type)>) -> (String, Columns) {
        let named = |(item, kind): (String, Type)| {
            let column = self.fresh(kind);
            (format!("{item} AS {}", column.0), column)
        };
        let (list, columns): (Vec<_>, Columns) = items.into_iter().map(named).unzip();
        (list.join(", "), columns)
    }

    fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> (String, Type)) -> Columns {
        (0..=self.below(most)).map(|_| make(self)).collect()
    }

    fn values(&mut self, most: usize, columns: &Columns, depth: usize) -> Columns {
        self.some(most, |this| {
            let kind = this.pick(columns).1;
            (this.expr(kind, columns, depth), kind)
        })
    }

    fn aggregate(&mut self, columns: &Columns, choices: usize) -> (String, Type) {
        let (template, kind) = self.pick(&AGGREGATES[..choices]);
        (self.fill(template, kind, columns, 1), kind)
    }

    fn relation(&mut self, depth: usize) -> (String, Columns) {
        let choice = if depth == 0 { 0 } else { self.below(17) };
        if choice == 0 {
            let (list, columns) = self.named(COLUMNS.map(|(name, kind)| (name.to_owned(), kind)));
            return (format!("SELECT {list} FROM t{}", self.below(TABLES)), columns);
        }
        let (input, columns) = self.relation(depth - 1);
        let all = sort_keys(&columns);
        self.skipping = self.skipping.max(match choice {
            2 | 6..=8 | 12 | 15 => Skipping::Never,
            1 => Skipping::InScans,
            _ => Skipping::Anywhere,
        });
        match choice {
            1 => (format!("SELECT * FROM ({input}) WHERE {}", self.predicate(&columns)), columns),
            2 => {
                let items = self.values(4, &columns, 2);
                let (list, output) = self.named(items);
                let quantifier = if has_map(&output) { "" } else { self.pick(&["", "", "DISTINCT "]) };
                (format!("SELECT {quantifier}{list} FROM ({input})"), output)
            }
            3..6 => self.join(&input, columns, depth),
            6 | 7 => self.grouped(&input, &columns),
            8 => self.windowed(&input, columns),
            9 => {
                let (other, theirs) = self.relation(depth - 1);
                let items: Vec<_> = columns.iter().map(|column| self.expr(column.1, &theirs, 0)).collect();
                let operators = ["UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL", "INTERSECT ALL"];
                let operator = self.pick(&operators);
                let is_kept = |(_, column): &(String, (String, Type))| operator == "UNION ALL" || column.1 != Map;
                let (mut items, mut columns): (Vec<_>, Columns) =
                    items.into_iter().zip(columns).filter(is_kept).unzip();
                let mut list = names(&columns);
                if columns.is_empty() {
                    (list, columns) = self.named([("1".to_owned(), Int)]);
                    items.push("1".to_owned());
                }
                (format!("SELECT {list} FROM ({input}) {operator} SELECT {} FROM ({other})", items.join(", ")), columns)
            }
            10 => self.with_subquery(&input, columns, depth),
            12 | 15 => self.exploded(&input, columns),
            13 => self.read_twice(&input, columns),
            16 => self.recursive(&input, &columns, depth),
            14 => self.lateral(&input, columns, depth),
            _ => {
                let (first, direction) = (self.key(&columns).0, self.pick(&["", "DESC", "NULLS LAST"]));
                let (limit, offset) = (self.pick(&[3, 0, 1, 100, 5000]), self.pick(&[0, 0, 2]));
                (
                    format!(
                        "SELECT * FROM ({input}) ORDER BY {first} {direction}, {all} LIMIT {limit} OFFSET {offset}"
                    ),
                    columns,
                )
            }
        }
    }

    fn join(&mut self, left: &str, columns: Columns, depth: usize) -> (String, Columns) {
        let (right, theirs) = self.relation(depth - 1);
        let kind = self.pick(&["", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"]);
        let hint = self.hint();
        let sql =
            format!("SELECT {hint} * FROM ({left}) l {kind} JOIN ({right}) r ON {}", self.condition(&columns, &theirs));
        (sql, if ["SEMI", "ANTI"].contains(&kind) { columns } else { [columns, theirs].concat() })
    }

    /// For a join of `l` and `r`.
    fn hint(&mut self) -> String {
        let side = self.pick(&["l", "r"]);
        match self.pick(&["", "", "", "", "MERGE", "MERGE", "SHUFFLE_HASH", "BROADCAST", "SHUFFLE_REPLICATE_NL"]) {
            "" => String::new(),
            method => format!("/*+ {method}({side}) */"),
        }
    }

    /// Each step computes its rows from the last step's, which it may first join to another relation.
    fn recursive(&mut self, input: &str, columns: &Columns, depth: usize) -> (String, Columns) {
        let cast = |(value, kind): (String, Type)| (format!("CAST({value} AS {})", sql_type(kind)), kind);
        let starts = self.values(3, columns, 0);
        let (anchor, carried) = self.named(starts.into_iter().map(cast));
        let (level, name) = (self.fresh(Int).0, self.fresh(Int).0);
        let anchor = format!("SELECT {anchor}, 0 AS {level} FROM ({input})");
        let mut visible = carried.clone();
        let mut join = String::new();
        let hint = self.hint();
        if let Some(kind) = self.pick(&[Some(""), Some(""), None, Some("LEFT"), Some("SEMI"), Some("ANTI")]) {
            let (right, theirs) = self.relation(depth - 1);
            join = format!("{kind} JOIN ({right}) r ON {}", self.condition(&carried, &theirs));
            visible.extend(theirs.into_iter().filter(|_| !["SEMI", "ANTI"].contains(&kind)));
        }
        let next = |(column, kind): &(String, Type)| {
            let (value, _) = cast((self.expr(*kind, &visible, 1), *kind));
            format!("{value} AS {column}, ")
        };
        let next: String = carried.iter().map(next).collect();
        let step = |last: &str| {
            format!("SELECT {hint} {next}{level} + 1 AS {level} FROM {last} l {join} WHERE {level} < {RECURSION_STEPS}")
        };
        let sql = if self.unrolls {
            let steps = std::iter::successors(Some(anchor), |last| Some(step(&format!("({last})"))));
            steps.take(1 + RECURSION_STEPS).collect::<Vec<_>>().join(" UNION ALL ")
        } else {
            format!("WITH RECURSIVE {name} AS ({anchor} UNION ALL {}) SELECT * FROM {name}", step(&name))
        };
        (format!("SELECT * FROM ({sql})"), [carried, vec![(level, Int)]].concat())
    }

    fn lateral(&mut self, input: &str, columns: Columns, depth: usize) -> (String, Columns) {
        let (inner, theirs) = self.relation(depth - 1);
        let inner = format!("SELECT * FROM ({inner}) WHERE {}", self.condition(&columns, &theirs));
        let (inner, added) = match self.below(3) {
            0 => (inner, theirs),
            1 => self.grouped(&inner, &theirs),
            _ => (format!("{inner} ORDER BY {} LIMIT 2", sort_keys(&theirs)), theirs),
        };
        let kind = self.pick(&["", "LEFT"]);
        (format!("SELECT * FROM ({input}) {kind} JOIN LATERAL ({inner})"), [columns, added].concat())
    }

    fn exploded(&mut self, input: &str, columns: Columns) -> (String, Columns) {
        let (template, kinds) = self.pick(&GENERATORS);
        let call = self.fill(template, Int, &columns, 1);
        let added: Columns = kinds.iter().map(|kind| self.fresh(*kind)).collect();
        (format!("SELECT * FROM ({input}) LATERAL VIEW {call} AS {}", names(&added)), [columns, added].concat())
    }

    fn read_twice(&mut self, input: &str, columns: Columns) -> (String, Columns) {
        let (key, some) = (self.key(&columns).0, format!("FROM w WHERE {}", self.predicate(&columns)));
        let rest = match self.below(3) {
            0 => format!("UNION ALL SELECT * {some}"),
            1 => format!("WHERE {key} IN (SELECT {key} {some})"),
            _ => format!("WHERE {key} < (SELECT max({key}) {some})"),
        };
        (format!("WITH w AS ({input}) SELECT * FROM w {rest}"), columns)
    }

    fn grouped(&mut self, input: &str, columns: &Columns) -> (String, Columns) {
        let mut keys = self.some(3, |this| this.key(columns));
        keys.sort_by(|a, b| a.0.cmp(&b.0));
        keys.dedup();
        let clause = self
            .pick(&["GROUP BY {}", "GROUP BY {}", "", "GROUP BY ROLLUP ({})", "GROUP BY CUBE ({})"])
            .replace("{}", &names(&keys));
        keys.retain(|_| !clause.is_empty());
        let calls = self.some(3, |this| this.aggregate(columns, AGGREGATES.len()));
        let (list, output) = self.named([keys, calls].concat());
        (format!("SELECT {list} FROM ({input}) {clause}"), output)
    }

    /// Ordered by every column, so that only equal rows tie.
    fn windowed(&mut self, input: &str, columns: Columns) -> (String, Columns) {
        let partition =
            if self.below(4) < 3 { format!("PARTITION BY {}", self.key(&columns).0) } else { String::new() };
        let (key, all) = (self.key(&columns), sort_keys(&columns));
        let (call, kind, order) = match self.below(7) {
            0 => (self.pick(&["row_number()", "ntile(3)"]).to_owned(), Int, all),
            1 => (self.pick(&["rank()", "dense_rank()"]).to_owned(), Int, format!("{} DESC", key.0)),
            2 | 5 => {
                let call = self.pick(&["lag({})", "lead({}, 2)", "last({}) IGNORE NULLS", "nth_value({}, 2)"]);
                (call.replace("{}", &key.0), key.1, all)
            }
            6 => {
                let ((call, kind), key) = (self.aggregate(&columns, WINDOWED), self.expr(Int, &columns, 0));
                (call, kind, format!("{key} % 50 RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING"))
            }
            choice => {
                let (call, kind) = self.aggregate(&columns, WINDOWED);
                let frame = self.pick(&[
                    "1 PRECEDING AND 2 FOLLOWING",
                    "UNBOUNDED PRECEDING AND 1 PRECEDING",
                    "70 PRECEDING AND CURRENT ROW",
                ]);
                (call, kind, if choice == 3 { key.0 } else { format!("{all} ROWS BETWEEN {frame}") })
            }
        };
        let (list, added) = self.named([(format!("{call} OVER ({partition} ORDER BY {order})"), kind)]);
        (format!("SELECT *, {list} FROM ({input})"), [columns, added].concat())
    }

    fn with_subquery(&mut self, input: &str, columns: Columns, depth: usize) -> (String, Columns) {
        let (inner, theirs) = self.relation(depth - 1);
        let filter = if self.below(3) < 2 { self.condition(&columns, &theirs) } else { "true".to_owned() };
        let (from, (key, kind), not) =
            (format!("FROM ({inner}) WHERE {filter}"), self.key(&theirs), self.pick(&["", "NOT"]));
        let (value, kind) = match self.below(3) {
            0 => (format!("{not} EXISTS (SELECT 1 {from})"), Boolean),
            1 => (format!("{} {not} IN (SELECT {key} {from})", self.expr(kind, &columns, 0)), Boolean),
            _ => {
                let (call, kind) = self.aggregate(&theirs, AGGREGATES.len());
                (format!("(SELECT {call} {from})"), kind)
            }
        };
        if kind == Boolean && self.below(2) == 0 {
            return (format!("SELECT * FROM ({input}) WHERE {value}"), columns);
        }
        let (list, added) = self.named([(value, kind)]);
        (format!("SELECT *, {list} FROM ({input})"), [columns, added].concat())
    }

    /// A query, and a condition on its rows.
    fn query(&mut self) -> (String, String) {
        let depth = self.below(4);
        let (input, columns) = self.relation(depth);
        let items = if depth == 0 {
            // One number alone, so that no other's error can hide that its own was lost.
            let kind = self.pick(&[Int, Long, Decimal]);
            let template = self.pick(&templates(kind)[..ARITHMETIC]);
            vec![(self.fill(template, kind, &columns, 1), kind)]
        } else {
            self.values(4, &columns, 1)
        };
        let (list, output) = self.named(items);
        (format!("SELECT {list} FROM ({input})"), self.predicate(&output))
    }
}

fn has_map(columns: &Columns) -> bool {
    columns.iter().any(|column| column.1 == Map)
}

/// Keys under which only equal rows tie.
fn sort_keys(columns: &Columns) -> String {
    let key = |(name, kind): &(String, Type)| if *kind == Map { format!("map_entries({name})") } else { name.clone() };
    columns.iter().map(key).collect::<Vec<_>>().join(", ")
}

fn names(columns: &Columns) -> String {
    columns.iter().map(|column| column.0.as_str()).collect::<Vec<_>>().join(", ")
}
