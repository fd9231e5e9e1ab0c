use firesteel_types::text::DoubleText;
use firesteel_types::{Conf, DataType, Datum};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::Options;

fn compact(syntax: Syntax, text: &str) -> Option<String> {
    let mut out = Vec::new();
    syntax.parse(text.as_bytes())?.root().write(&mut out);
    Some(String::from_utf8(out).unwrap())
}

#[test]
fn a_value_is_rewritten_without_spaces() {
    let text = r#" {"a\/" : [1, -0, 2.50, 1e2, {}, []], "b": "\ud83d\ude00\u0001\n", "c": null} trailing"#;
    assert_eq!(compact(Syntax::default(), text).unwrap(), r#"{"a/":[1,0,2.5,100.0,{},[]],"b":"😀\u0001\n","c":null}"#);
}

#[test]
fn leniencies_are_off_until_asked_for() {
    let text = "{a: /* note */ '\\q', 'b': [007, -INF]}";
    let lenient = Syntax {
        comments: true,
        unquoted_names: true,
        single_quotes: true,
        leading_zeros: true,
        non_numeric_numbers: true,
        any_escape: true,
        control_characters: true,
    };
    assert_eq!(compact(lenient, text).unwrap(), r#"{"a":"q","b":[7,"-Infinity"]}"#);
    assert_eq!(compact(Syntax::default(), text), None);
}

#[test]
fn no_prefix_of_an_object_is_a_value() {
    let text = r#"{"a":[true,{"b":"\u00e9\\"}],"c":-1.5e+3}"#;
    assert!(compact(Syntax::default(), text).is_some());
    assert!((0..text.len()).all(|end| compact(Syntax::default(), &text[..end]).is_none()));
}

#[test]
fn malformed_text_is_refused() {
    for text in ["[1,]", "[1}", "{\"a\" 1}", "{,}", "1.", "1x", "truer", "\"\\u12\"", &"[".repeat(100_000)] {
        assert_eq!(compact(Syntax::default(), text), None);
    }
}

#[test]
fn a_quote_or_control_character_is_seen_at_any_place() {
    for length in 0..150 {
        let plain = "é!# ]".chars().cycle().take(length).collect::<String>();
        for text in [format!(r#""{plain}""#), format!(r#"["{plain}\"{plain}","{plain}\\"]"#)] {
            assert_eq!(compact(Syntax::default(), &text), Some(text));
        }
        assert_eq!(compact(Syntax::default(), &format!("\"{plain}\u{1f}{plain}\"")), None);
    }
}

#[test]
fn text_of_any_length_is_escaped_at_any_place() {
    let writer = JsonWriter::new(&DataType::String, &Options::default(), &Conf::default()).unwrap();
    let marks: [(&[u8], &str); 5] =
        [(b"", ""), (b"\"", "\\\""), (b"\\", "\\\\"), (b"\0", "\\u0000"), (b"\xff", "\u{fffd}")];
    let letters = "abcdefghij !#klmnopqrs";
    for (before, after) in (0..=letters.len()).flat_map(|end| (0..=end).map(move |at| letters[..end].split_at(at))) {
        for (mark, written) in marks {
            let mut out = b"[".to_vec();
            writer.write(Datum::Bytes(&[before.as_bytes(), mark, after.as_bytes()].concat()), &mut out).unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), format!("[\"{before}{written}{after}\""));
        }
    }
}

#[test]
fn nesting_stops_at_jacksons_limit() {
    let is_read = |depth| Syntax::default().parse(("[".repeat(depth) + &"]".repeat(depth)).as_bytes()).is_some();
    assert_eq!([1000, 1001].map(is_read), [true, false]);
}

/// Small keys, so that objects share some.
fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        (any::<i64>(), 0..64).prop_map(|(bits, shift)| json!(bits >> shift)),
        (-999..999).prop_map(|eighths| json!(f64::from(eighths) / 8.0)),
        "[ -~\n\té😀]{0,12}".prop_map(Json::from),
    ];
    leaf.prop_recursive(4, 30, 4, |inner| {
        let object = prop::collection::btree_map("[ab\"]{0,2}", inner.clone(), 0..4);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Json::from), object.prop_map(|fields| json!(fields))]
    })
}

/// An object that may repeat a key, spell one in several ways, or be malformed.
fn loose_object() -> impl Strategy<Value = String> {
    let member = r#"("a"|'a'|"\\u0061"|""|"b"|"a key of more than a (head|hand)"): ?([0-9]|"[a,]"|\{"a":1\})"#;
    (prop::collection::vec(member, 0..5), "\\}|\\} {16}|,\\}|\\{\"a\":1\\}\\}|")
        .prop_map(|(members, end)| format!("{{{}{end}", members.join(",")))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn standard_json_is_read_as_serde_wrote_it(value in any_json()) {
        for text in [format!("{value}"), format!("{value:#}")] {
            prop_assert_eq!(compact(Syntax::default(), &text), Some(value.to_string()));
        }
    }

    #[test]
    fn a_changed_byte_is_refused_when_serde_refuses_it(value in any_json(), at: prop::sample::Index, byte in b' '..b'~') {
        let mut text = json!([value]).to_string().replace(['é', '😀'], "x").into_bytes();
        *at.get_mut(&mut text[1..]) = byte;
        let first = serde_json::Deserializer::from_slice(&text).into_iter::<Json>().next().unwrap();
        // Jackson reads a number that is too large as an infinity.
        let is_valid = first.err().is_none_or(|error| error.to_string().contains("out of range"));
        prop_assert_eq!(Syntax::default().parse(&text).is_some(), is_valid);
    }

    #[test]
    fn what_came_before_does_not_change_how_an_object_is_read(objects in prop::collection::vec(loose_object(), 2..6)) {
        let syntax = Syntax { single_quotes: true, ..Syntax::default() };
        let keys = Keys::new(["a", "", "a key of more than a head"].map(str::as_bytes).into_iter().collect());
        for text in objects {
            let mut found = Vec::new();
            let mut cursor = Cursor::new(&syntax, text.as_bytes());
            let read = cursor.members(&keys, |key, cursor| cursor.value(|node| found.push((key, node.source().to_vec()))));
            let wanted = |(key, value): (Node, Node)| Some((key.position_in(&keys.wanted)?, value.source().to_vec()));
            let expected = syntax.parse(text.as_bytes()).map(|json| json.root().fields().filter_map(wanted).collect());
            prop_assert_eq!(read.map(|()| found), expected);
        }
    }

    #[test]
    fn an_integer_has_its_value(text in "-?[0-9]{1,20}") {
        let document = Syntax { leading_zeros: true, ..Syntax::default() }.parse(text.as_bytes()).unwrap();
        prop_assert_eq!(document.root().integer(), text.parse().ok());
    }

    #[test]
    fn a_fraction_is_written_as_its_double_prints(text in "-?(0|[1-9][0-9]{0,9})\\.0{0,4}[0-9]{1,9}0{0,2}(e1)?") {
        prop_assert_eq!(compact(Syntax::default(), &text), Some(DoubleText(text.parse().unwrap()).to_string()));
    }

    #[test]
    fn a_name_is_found_at_its_last_position(all in prop::collection::vec("a{0,30}[b\0]?a{0,9}", 1..60)) {
        let listed = &all[..all.len() / 2];
        let names: Names = listed.iter().map(String::as_bytes).collect();
        for name in &all {
            prop_assert_eq!(names.position(name.as_bytes()), listed.iter().rposition(|other| other == name));
        }
    }

    #[test]
    fn observing_values_is_merging_their_types(values in prop::collection::vec(any_json(), 1..4)) {
        let inference = JsonInference::new(&Options::default(), &Conf::default()).unwrap();
        let mut observed = Observed::default();
        let mut merged = DataType::Null;
        for text in values.iter().map(Json::to_string) {
            let document = Syntax::default().parse(text.as_bytes()).unwrap();
            inference.observe(document.root(), &mut observed);
            merged = merge(&merged, &inference.infer(document.root()));
        }
        prop_assert_eq!(observed.data_type(), merged);
    }
}
