//! Statements of extreme size, on a small stack.

use firesteel::Session;

fn on_a_small_stack(sql: String) -> Result<String, String> {
    let run = move || {
        let rows = Session::new().sql(&sql).and_then(|frame| frame.rows());
        rows.map(|rows| rows.to_text()[0][0].clone()).map_err(|error| error.condition().to_owned())
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(run).unwrap().join().unwrap()
}

fn nested(before: &str, middle: &str, after: &str, depth: usize) -> String {
    format!("{}{middle}{}", before.repeat(depth), after.repeat(depth))
}

#[test]
fn deep_statements_run_or_are_refused() {
    let shapes = [
        |depth| format!("SELECT {} FROM range(1, 2)", nested("(0 + ", "id", ")", depth)),
        |depth| format!("SELECT {} FROM range(1, 2)", nested("", "id", " * 1", depth)),
        |depth| format!("SELECT {} FROM range(1, 2)", nested("CASE WHEN id > 0 THEN ", "id", " END", depth)),
        |depth| nested("SELECT max(id) AS id FROM (", "SELECT id FROM range(2)", ")", depth),
        |depth| nested("SELECT (", "SELECT 1", ")", depth),
        |depth| format!("SELECT size(CAST(array(NULL) AS {}))", nested("ARRAY<", "INT", ">", depth)),
        |depth| format!("SELECT size({})", nested("array(", "1", ")", depth)),
    ];
    for shape in shapes {
        assert_eq!(on_a_small_stack(shape(40)), Ok("1".to_owned()), "{}", shape(2));
        for depth in [99, 250, 950] {
            let outcome = on_a_small_stack(shape(depth));
            assert!(
                outcome == Ok("1".into()) || outcome == Err("FAILED_TO_PARSE_TOO_COMPLEX".into()),
                "{}: {outcome:?}",
                shape(2)
            );
        }
        assert_eq!(on_a_small_stack(shape(20_000)), Err("FAILED_TO_PARSE_TOO_COMPLEX".to_owned()), "{}", shape(2));
    }
}

#[test]
fn deep_data_is_no_crash() {
    assert_eq!(on_a_small_stack("SELECT get_json_object(repeat('[', 100000), '$[0]')".into()), Ok("NULL".into()));
    assert!(on_a_small_stack("SELECT 'a' RLIKE repeat('(', 100000)".into()).is_err());
}

#[test]
fn a_statement_past_the_longest_is_refused_by_its_limit() {
    let padded = |length: usize| format!("SELECT 1{}", " ".repeat(length - 8));
    assert_eq!(on_a_small_stack(padded(32 << 20)), Ok("1".into()));
    let error = Session::new().sql(&padded((32 << 20) + 1)).unwrap_err();
    assert_eq!(error.message(), "The statement is longer than 32 MiB.");
}
