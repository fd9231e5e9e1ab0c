use super::*;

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
