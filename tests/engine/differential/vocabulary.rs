//! The types, literals and functions that generated queries are made of.

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Int,
    Long,
    Decimal,
    Double,
    Text,
    Boolean,
    Date,
    Timestamp,
    Array,
}

use Type::*;

pub const COLUMNS: [(&str, Type); 10] = [
    ("i", Int),
    ("j", Int),
    ("l", Long),
    ("d", Decimal),
    ("f", Double),
    ("s", Text),
    ("b", Boolean),
    ("t", Date),
    ("z", Timestamp),
    ("a", Array),
];

/// For each type its literals, the ordinary ones first. Sums of the doubles are exact, so their order is of no account.
pub fn literals(kind: Type) -> &'static [&'static str] {
    match kind {
        Int => &["1", "0", "2", "3", "-1", "7", "127", "128", "-32769", "2147483647", "-2147483648"],
        Long => &["1L", "0L", "2L", "-5L", "3L", "4294967296L", "9223372036854775807L", "-9223372036854775808L"],
        Decimal => &["1.00", "0.00", "2.50", "-0.01", "3.00", "9999999999.99", "-9999999999.99"],
        Double => &["1D", "0D", "2.5D", "-0.25D", "-0.0D", "double('NaN')", "double('Infinity')"],
        Text => &["'a'", "''", "'b'", "'ab'", "'é'", "'1'", "'twelve bytes'", "'twelve bytes.'", "'twelve bytes!'"],
        Boolean => &["true", "false"],
        Date => &["DATE '2000-01-01'", "DATE '2000-02-29'", "DATE '1969-12-31'", "DATE '9999-12-31'"],
        Timestamp => {
            &["TIMESTAMP '2000-01-01'", "TIMESTAMP '2000-02-29 23:59:59.999999'", "TIMESTAMP '1969-12-31 12:00:00.5'"]
        }
        Array => {
            &["array(1)", "array(2, 1, 2)", "CAST(array() AS ARRAY<INT>)", "array(0, NULL)", "array(1, 2, 3, 7, -1)"]
        }
    }
}

/// In a template, `{i}` stands for an expression of the type of column `i`, and `{x}` for one of the template's own type.
pub fn templates(kind: Type) -> &'static [&'static str] {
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
            "int(try_cast({x} AS TINYINT))",
            "hash({s}, {l})",
            "instr({s}, {s})",
            "hour({z})",
            "size({a})",
            "get({a}, {x} % 3)",
            "named_struct('p', {x}, 'q', {s}).p",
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
        Text => &[
            "{x} || {x}",
            "upper({x})",
            "substr({x}, {i} % 4, 3)",
            "string({i})",
            "string({d})",
            "trim({x})",
            "replace({x}, 'b', {x})",
            "concat_ws('-', {x}, {x})",
            "lpad({x}, 13, 'é')",
            "string({t})",
        ],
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
            "startswith({s}, {s})",
            "{z} >= {t}",
            "{a} = {a}",
            "array_contains({a}, {i})",
        ],
        Date => &["date_add({x}, {i} % 40)", "trunc({x}, 'MM')", "date({z})"],
        Timestamp => &["{x} + INTERVAL '25' HOUR", "date_trunc('HOUR', {x})", "timestamp({t})"],
        Array => &[
            "array({i}, {i})",
            "concat({x}, {x})",
            "filter({x}, v -> v > {i})",
            "transform({x}, v -> v & {i})",
            "array_distinct({x})",
        ],
    }
}

pub const ANY_TYPE: [&str; 5] = [
    "coalesce({x}, {x})",
    "if({b}, {x}, {x})",
    "CASE WHEN {b} THEN {x} WHEN {b} THEN {x} END",
    "nullif({x}, {x})",
    "greatest({x}, {x})",
];

/// The first this many aggregates can have a window.
pub const WINDOWED: usize = 15;

pub const AGGREGATES: [(&str, Type); 23] = [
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
    ("bit_xor({l})", Long),
    ("count_if({b})", Long),
    ("max({a})", Array),
    ("sort_array(collect_list({i}))", Array),
    ("sort_array(collect_set({i} % 9))", Array),
    ("median({i})", Double),
    ("round(avg({i}))", Double),
    ("min({z}) FILTER (WHERE {b})", Timestamp),
    ("sum(DISTINCT {d})", Decimal),
    ("count(DISTINCT {i})", Long),
    ("count(DISTINCT {s}) FILTER (WHERE {b})", Long),
];

pub fn sql_type(kind: Type) -> &'static str {
    ["INT", "BIGINT", "DECIMAL(12,2)", "DOUBLE", "STRING", "BOOLEAN", "DATE", "TIMESTAMP", "ARRAY<INT>"][kind as usize]
}
