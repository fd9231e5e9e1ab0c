//! The query templates, filled with the specification's validation values.

use tpchgen::q_and_a::{answers_sf1, queries as templates};

/// For each query, the values of `:1`, `:2` and so on, and the number of rows that it keeps.
#[rustfmt::skip]
const VALIDATION: [(&[&str], Option<u32>); 22] = [
    (&["90"], None),
    (&["15", "BRASS", "EUROPE"], Some(100)),
    (&["BUILDING", "1995-03-15"], Some(10)),
    (&["1993-07-01"], None),
    (&["ASIA", "1994-01-01"], None),
    (&["1994-01-01", "0.06", "24"], None),
    (&["FRANCE", "GERMANY"], None),
    (&["BRAZIL", "AMERICA", "ECONOMY ANODIZED STEEL"], None),
    (&["green"], None),
    (&["1993-10-01"], Some(20)),
    (&["GERMANY", "0.0001 / :scale"], None),
    (&["MAIL", "SHIP", "1994-01-01"], None),
    (&["special", "requests"], None),
    (&["1995-09-01"], None),
    (&["1996-01-01"], None),
    (&["Brand#45", "MEDIUM POLISHED", "49", "14", "23", "45", "19", "3", "36", "9"], None),
    (&["Brand#23", "MED BOX"], None),
    (&["300"], Some(100)),
    (&["Brand#12", "Brand#23", "Brand#34", "1", "10", "20"], None),
    (&["forest", "1994-01-01", "CANADA"], None),
    (&["SAUDI ARABIA"], Some(100)),
    (&["13", "31", "23", "29", "30", "18", "17"], None),
];

/// One of the 22 queries.
#[derive(Clone, Debug)]
pub struct Query {
    /// `q1` to `q22`.
    pub name: String,
    /// One statement of Spark SQL.
    pub sql: String,
    answer: &'static str,
}

/// The queries for a scale factor, in order.
pub fn queries(scale: f64) -> Vec<Query> {
    let query = |(number, (values, limit)): (i32, (&[&str], Option<u32>))| {
        let mut sql = one_statement(templates::query(number)?).replace(" day (3)", " day");
        // From the last, since `:1` begins `:10`.
        for (index, value) in values.iter().enumerate().rev() {
            sql = sql.replace(&format!(":{}", index + 1), value);
        }
        sql = sql.replace(":scale", &scale.to_string());
        sql.extend(limit.map(|rows| format!("\nlimit {rows}")));
        Some(Query { name: format!("q{number}"), sql, answer: answers_sf1::answer(number)? })
    };
    (1..).zip(VALIDATION).filter_map(query).collect()
}

/// A template without its semicolon. One that makes, reads and drops a view gets a `WITH` clause instead.
fn one_statement(template: &str) -> String {
    match firesteel::script::statements(&template.replace(":s", "0"))[..] {
        [view, query, _] => {
            format!("{})\n{query}", view.replacen("create view", "with", 1).replacen(" as\n", " as (\n", 1))
        }
        ref only => only.concat(),
    }
}

impl Query {
    /// The published answer to q11 has keys that lack their last two digits.
    fn as_published(&self, row: &[String]) -> Vec<String> {
        match (&*self.name, row) {
            ("q11", [key, value]) => vec![key.chars().take(key.len().saturating_sub(2)).collect(), value.clone()],
            _ => row.to_vec(),
        }
    }

    /// Compares rows with the reference answer for scale factor 1, which rounds numbers to two places.
    pub fn check(&self, rows: &[Vec<String>]) -> Result<(), String> {
        let expected: Vec<_> = self.answer.lines().filter(|line| !line.trim().is_empty()).skip(1).collect();
        if rows.len() != expected.len() {
            return Err(format!("{} rows, where the answer has {}", rows.len(), expected.len()));
        }
        // The published ratio of q17 is 0.03 from the exact one.
        let tolerance = if self.name == "q17" { 0.05 } else { 0.0101 };
        for (row, line) in rows.iter().zip(expected) {
            let cells: Vec<_> = line.split('|').collect();
            let row = self.as_published(row);
            if cells.len() != row.len()
                || !row.iter().zip(cells).all(|(got, cell)| same_cell(got.trim(), cell.trim(), tolerance))
            {
                return Err(format!("{row:?}, where the answer has {line}"));
            }
        }
        Ok(())
    }
}

fn same_cell(got: &str, expected: &str, tolerance: f64) -> bool {
    match (got.parse::<f64>(), expected.parse::<f64>()) {
        (Ok(got), Ok(expected)) => (got - expected).abs() <= tolerance,
        _ => got == expected,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_is_filled() {
        let queries = queries(1.0);
        assert_eq!(queries.len(), 22);
        assert!(queries.iter().all(|query| !query.sql.contains([':', ';'])));
    }

    #[test]
    fn the_flaws_of_the_published_answers_are_allowed_for() {
        let queries = queries(1.0);
        assert_eq!(queries[10].as_published(&["34452".into(), "1.5".into()]), ["344", "1.5"]);
        assert_eq!(queries[16].check(&[vec!["348406.054286".into()]]), Ok(()));
    }

    #[test]
    fn an_answer_allows_only_rounding() {
        let q6 = &queries(1.0)[5];
        assert_eq!(q6.check(&[vec!["123141078.2283".into()]]), Ok(()));
        assert!(q6.check(&[vec!["123141078.3".into()]]).is_err() && q6.check(&[]).is_err());
    }
}
