//! Tables and well-typed queries, from a list of choices. A shorter list, or smaller choices, give a simpler query.

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Int,
    Long,
    Decimal,
    Double,
    Text,
    Boolean,
    Date,
}

use Type::*;

const COLUMNS: [(&str, Type); 8] =
    [("i", Int), ("j", Int), ("l", Long), ("d", Decimal), ("f", Double), ("s", Text), ("b", Boolean), ("t", Date)];
pub const TABLES: usize = 3;

type Columns = Vec<(String, Type)>;

/// For each type its literals, the ordinary ones first. Sums of the doubles are exact, so their order is of no account.
fn literals(kind: Type) -> &'static [&'static str] {
    match kind {
        Int => &["1", "0", "2", "3", "-1", "7", "127", "128", "-32769", "2147483647", "-2147483648"],
        Long => &["1L", "0L", "2L", "-5L", "3L", "4294967296L", "9223372036854775807L", "-9223372036854775808L"],
        Decimal => &["1.00", "0.00", "2.50", "-0.01", "3.00", "9999999999.99", "-9999999999.99"],
        Double => &["1D", "0D", "2.5D", "-0.25D", "-0.0D", "double('NaN')", "double('Infinity')"],
        Text => &["'a'", "''", "'b'", "'ab'", "'é'", "'1'", "'twelve bytes'", "'twelve bytes.'", "'twelve bytes!'"],
        Boolean => &["true", "false"],
        Date => &["DATE '2000-01-01'", "DATE '2000-02-29'", "DATE '1969-12-31'", "DATE '9999-12-31'"],
    }
}

/// In a template, `{i}` stands for an expression of the type of column `i`, and `{x}` for one of the template's own type.
fn templates(kind: Type) -> &'static [&'static str] {
    match kind {
        Int => &[
            "{x} + {x}",
            "{x} - {x}",
            "{x} * {x}",
            "{x} % {x}",
            "- {x}",
            "abs({x})",
            "{x} & {x}",
            "length({s})",
            "year({t})",
            "int({l})",
            "int({b})",
            "try_add({x}, {x})",
            "try_cast({s} AS INT)",
            "datediff({t}, {t})",
            "int({d})",
        ],
        Long => &[
            "{x} + {i}",
            "{x} * {x}",
            "{x} DIV {i}",
            "bigint({i}) * {i}",
            "pmod({x}, 5)",
            "try_multiply({x}, {i})",
            "bigint({f})",
        ],
        Decimal => &[
            "{x} + {x}",
            "{x} * {x}",
            "{x} - {i}",
            "try_divide({x}, {x})",
            "round({x}, 1)",
            "CAST({l} AS DECIMAL(19,0))",
            "- {x}",
            "try_cast({x} AS DECIMAL(5,1))",
        ],
        Double => &["{x} + {x}", "- {x}", "abs({x})", "double({i} % 100)", "nanvl({x}, {x})", "{x} * 2"],
        Text => &["{x} || {x}", "upper({x})", "substr({x}, {i} % 4, 3)", "string({i})", "string({d})", "trim({x})"],
        Boolean => &[
            "{i} = {i}",
            "{i} < {i}",
            "{x} AND {x}",
            "{x} OR {x}",
            "NOT {x}",
            "{i} IS NULL",
            "{s} IS NOT NULL",
            "{s} = {s}",
            "{s} >= {s}",
            "{l} > {i}",
            "{d} <= {d}",
            "{d} = {i}",
            "{f} < {f}",
            "{f} = {f}",
            "{t} > {t}",
            "{i} <=> {i}",
            "{l} <> {l}",
            "{i} IN (1, 2, NULL)",
            "{i} NOT IN (0, {i})",
            "{s} IN ('a', 'ab', 'twelve bytes.')",
            "{s} LIKE '%b%'",
            "{s} LIKE 'a_'",
            "{i} BETWEEN {i} AND {i}",
        ],
        Date => &["date_add({x}, {i} % 40)", "trunc({x}, 'MM')"],
    }
}

const ANY_TYPE: [&str; 5] = [
    "coalesce({x}, {x})",
    "if({b}, {x}, {x})",
    "CASE WHEN {b} THEN {x} WHEN {b} THEN {x} END",
    "nullif({x}, {x})",
    "greatest({x}, {x})",
];

const AGGREGATES: [(&str, Type); 14] = [
    ("count(*)", Long),
    ("sum({i})", Long),
    ("count({s})", Long),
    ("min({s})", Text),
    ("max({i})", Int),
    ("sum({d})", Decimal),
    ("min({f})", Double),
    ("max({t})", Date),
    ("avg({d})", Decimal),
    ("sum({f})", Double),
    ("bool_or({b})", Boolean),
    ("try_sum({l})", Long),
    ("count(DISTINCT {i})", Long),
    ("count(DISTINCT {s}) FILTER (WHERE {b})", Long),
];

pub struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    names: usize,
}

impl<'a> Generator<'a> {
    pub fn new(choices: &'a [u8]) -> Self {
        Self { choices: choices.iter(), names: 0 }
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
                let template = self.pick(if choice == 10 { &ANY_TYPE } else { templates(kind) });
                format!("({})", self.fill(template, kind, columns, depth - 1))
            }
        }
    }

    fn fill(&mut self, template: &str, own: Type, columns: &Columns, depth: usize) -> String {
        let part = |(at, part): (usize, &str)| match at % 2 {
            0 => part.to_owned(),
            _ => {
                self.expr(COLUMNS.iter().find(|column| column.0 == part).map_or(own, |column| column.1), columns, depth)
            }
        };
        template.split(['{', '}']).enumerate().map(part).collect()
    }

    fn predicate(&mut self, columns: &Columns) -> String {
        let template = self.pick(templates(Boolean));
        self.fill(template, Boolean, columns, 1)
    }

    /// An equality between two sides, and perhaps more.
    fn condition(&mut self, left: &Columns, right: &Columns) -> String {
        let (kind, both) = (self.pick(left).1, [&left[..], right].concat());
        let (a, b) = (self.expr(kind, left, 0), self.column(kind, right).unwrap_or_else(|| self.expr(kind, right, 1)));
        match self.below(7) {
            0..3 => format!("{a} = {b}"),
            3 => format!("{a} <=> {b}"),
            4 => format!("{a} = {b} AND {}", self.condition(left, right)),
            5 => format!("{a} = {b} AND {}", self.predicate(&both)),
            _ => self.predicate(&both),
        }
    }

    /// A select list with fresh names.
    fn named(&mut self, items: impl IntoIterator<Item = (String, Type)>) -> (String, Columns) {
        let (list, columns): (Vec<_>, Columns) = items
            .into_iter()
            .map(|(item, kind)| {
                self.names += 1;
                (format!("{item} AS c{}", self.names), (format!("c{}", self.names), kind))
            })
            .unzip();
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
        let choice = if depth == 0 { 0 } else { self.below(12) };
        if choice == 0 {
            let (list, columns) = self.named(COLUMNS.map(|(name, kind)| (name.to_owned(), kind)));
            return (format!("SELECT {list} FROM t{}", self.below(TABLES)), columns);
        }
        let (input, columns) = self.relation(depth - 1);
        let all = names(&columns);
        match choice {
            1 => (format!("SELECT * FROM ({input}) WHERE {}", self.predicate(&columns)), columns),
            2 => {
                let items = self.values(4, &columns, 2);
                let (list, output) = self.named(items);
                (format!("SELECT {}{list} FROM ({input})", self.pick(&["", "", "DISTINCT "])), output)
            }
            3..6 => self.join(&input, columns, depth),
            6 | 7 => self.grouped(&input, &columns),
            8 => self.windowed(&input, columns),
            9 => {
                let (other, theirs) = self.relation(depth - 1);
                let items: Vec<_> = columns.iter().map(|column| self.expr(column.1, &theirs, 0)).collect();
                let operator = self.pick(&["UNION ALL", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL", "INTERSECT ALL"]);
                (format!("({input}) {operator} SELECT {} FROM ({other})", items.join(", ")), columns)
            }
            10 => self.with_subquery(&input, columns, depth),
            _ => {
                let (first, direction) = (self.pick(&columns).0, self.pick(&["", "DESC", "NULLS LAST"]));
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
        let hint = self.pick(&["", "", "", "", "/*+ MERGE(r) */", "/*+ SHUFFLE_HASH(l) */", "/*+ BROADCAST(l) */"]);
        let sql =
            format!("SELECT {hint} * FROM ({left}) l {kind} JOIN ({right}) r ON {}", self.condition(&columns, &theirs));
        (sql, if ["SEMI", "ANTI"].contains(&kind) { columns } else { [columns, theirs].concat() })
    }

    fn grouped(&mut self, input: &str, columns: &Columns) -> (String, Columns) {
        let mut keys = self.some(3, |this| this.pick(columns));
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
            if self.below(4) < 3 { format!("PARTITION BY {}", self.pick(&columns).0) } else { String::new() };
        let (key, all) = (self.pick(&columns), names(&columns));
        let (call, kind, order) = match self.below(5) {
            0 => ("row_number()".to_owned(), Int, all),
            1 => (self.pick(&["rank()", "dense_rank()"]).to_owned(), Int, format!("{} DESC", key.0)),
            2 => (format!("lag({})", key.0), key.1, all),
            choice => {
                let (call, kind) = self.aggregate(&columns, AGGREGATES.len() - 2);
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
            (format!("FROM ({inner}) WHERE {filter}"), self.pick(&theirs), self.pick(&["", "NOT"]));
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
    pub fn query(&mut self) -> (String, String) {
        let depth = 1 + self.below(3);
        let (input, columns) = self.relation(depth);
        let items = self.values(4, &columns, 1);
        let (list, output) = self.named(items);
        (format!("SELECT {list} FROM ({input})"), self.predicate(&output))
    }
}

fn names(columns: &Columns) -> String {
    columns.iter().map(|column| column.0.as_str()).collect::<Vec<_>>().join(", ")
}

fn sql_type(kind: Type) -> &'static str {
    ["INT", "BIGINT", "DECIMAL(12,2)", "DOUBLE", "STRING", "BOOLEAN", "DATE"][kind as usize]
}
