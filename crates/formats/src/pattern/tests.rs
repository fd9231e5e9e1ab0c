use firesteel_types::datetime::parse_zone;
use firesteel_types::text::{LocalTimestampText, parse_timestamp};
use jiff::tz::TimeZone;

use super::*;

fn format(pattern: &str, time: &str) -> String {
    let (zone, mut out) = (parse_zone("America/Chicago").unwrap(), Vec::new());
    let instant = parse_timestamp(time.as_bytes(), &zone).unwrap();
    Pattern::new(pattern, false).unwrap().format_instant(instant, &zone, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

/// In UTC.
fn parse(pattern: &str, text: &str) -> Option<String> {
    let parsed = Pattern::new(pattern, true).unwrap().parse(text.as_bytes())?;
    Some(LocalTimestampText(parsed.timestamp(&TimeZone::UTC)?).to_string())
}

#[test]
fn each_letter_prints_its_field() {
    let time = "2031-07-04 00:05:09.25";
    assert_eq!(format("EEEE, MMM d ''yy, QQQQ, DDD", time), "Friday, Jul 4 '31, 3rd quarter, 185");
    assert_eq!(format("h a, kk 'o''clock' mm:ss.SSS", time), "12 AM, 24 o'clock 05:09.250");
    assert_eq!(format("X XXX Z O z zzzz", time), "-05 -05:00 -0500 GMT-5 CDT Central Daylight Time");
    assert_eq!(
        [format("yyyy", "-0043-03-15"), format("y G", "-0043-03-15"), format("yyyy", "12345")],
        ["-0043", "44 BC", "+12345"]
    );
}

#[test]
fn adjacent_numbers_share_their_digits() {
    assert_eq!(parse("yyyyMMddHHmm", "203107041530").unwrap(), "2031-07-04 15:30:00");
    assert_eq!(parse("d MMMM y[ h:mm a][XXX]", "4 JULY 2031 3:30 pm-02:00").unwrap(), "2031-07-04 17:30:00");
    assert_eq!(parse("yy-DDD ss.SSS", "32-060 01.5").unwrap(), "2032-02-29 00:00:01.5");
}

#[test]
fn parsing_is_strict() {
    for (pattern, text) in
        [("MM-dd", "02-29"), ("yyyy", "20311"), ("HH", "24"), ("dd", "4"), ("d", "4 "), ("H a", "13 AM")]
    {
        assert_eq!(parse(pattern, text), None, "{pattern}");
    }
}

#[test]
fn bad_patterns_have_sparks_conditions() {
    let condition =
        |pattern| Pattern::new(pattern, true).unwrap_err().condition().split('.').next_back().unwrap().to_owned();
    assert_eq!(
        ["YYYY", "ddd", "'open", "n", "j"].map(condition),
        [
            "DATETIME_WEEK_BASED_PATTERN",
            "DATETIME_PATTERN_RECOGNITION",
            "WITH_SUGGESTION",
            "ILLEGAL_CHARACTER",
            "WITH_SUGGESTION"
        ]
    );
}

#[test]
fn a_layout_reads_and_prints_what_the_items_do() {
    let patterns = [
        "yyyy-MM-dd HH:mm:ss",
        "yyyyMMddHHmmssSSS",
        "yyyyMMdd'T'HHmmss.SSSSSSSSS",
        "dd/MMM/yy HH:mm:ss.S",
        "yyyy'1'MM",
        "ddMMyyyy",
        "MM-dd",
        "HH:mm",
    ];
    let fields = |parsed: Option<Parsed>| parsed.map(|parsed| (parsed.date, parsed.nanos));
    for text in patterns {
        let printing = Pattern::new(text, false).unwrap();
        let by_items = Pattern { layout: None, ..printing.clone() };
        let parsing = Pattern::new(text, true).unwrap();
        assert!(printing.layout.is_some(), "{text}");
        for local in (-70_000_000_000_000_000..260_000_000_000_000_000).step_by(3_210_987_654_321_987) {
            let (mut printed, mut expected) = (Vec::new(), Vec::new());
            printing.format(local, None, &mut printed).unwrap();
            by_items.format(local, None, &mut expected).unwrap();
            assert_eq!(printed, expected, "{text}");
            for (at, byte) in (0..printed.len()).flat_map(|at| b"0369-t ".map(|byte| (at, byte))) {
                let mut changed = printed.clone();
                changed[at] = byte;
                assert_eq!(fields(parsing.parse(&changed)), fields(parsing.parse_items(&changed)), "{text}");
            }
        }
    }
}
