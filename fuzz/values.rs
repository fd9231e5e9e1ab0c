//! The parsers of numbers, dates, intervals, date patterns, JSON and CSV.
#![no_main]

use firesteel_formats::csv::{CsvReader, Fields};
use firesteel_formats::json::Syntax;
use firesteel_formats::{Options, TemporalFormats};
use firesteel_types::IntervalField::{Day, Month, Second, Year};
use firesteel_types::{Conf, DataType, Value, text};

libfuzzer_sys::fuzz_target!(|input: &str| {
    static CONF: std::sync::LazyLock<Conf> = std::sync::LazyLock::new(Conf::default);
    let (pattern, value) = input.split_once('\n').unwrap_or(("", input));
    let bytes = value.as_bytes();
    let _ = (text::parse_integer(bytes), text::parse_decimal(bytes, 38, 9), text::decimal_literal(value));
    let _ = (
        text::parse_timestamp(bytes, CONF.time_zone()),
        text::parse_time(bytes),
        text::parse_multi_unit_interval(value),
    );
    let _ = (text::parse_ansi_interval(bytes, Day, Second), text::parse_ansi_interval(bytes, Year, Month));
    if let Some(number) = text::parse_double(bytes).filter(|number| !number.is_nan()) {
        assert_eq!(text::parse_double(text::DoubleText(number).to_string().as_bytes()), Some(number));
    }
    if let Some(day) = text::parse_date(bytes) {
        assert_eq!(text::parse_date(text::DateText(day).to_string().as_bytes()), Some(day));
    }
    let options: Options = [("timestampFormat", pattern)].into_iter().collect();
    if let Ok(formats) = TemporalFormats::for_writing(&options, &CONF) {
        let _ = formats.format(&Value::Int(text::parse_integer(bytes).unwrap_or(0)), &DataType::Timestamp);
    }
    if let Ok(csv) = CsvReader::new(&options, &CONF) {
        csv.infer(bytes);
        assert!(csv.dialect.split(bytes, true, &mut Fields::default()) <= bytes.len());
    }
    if let Some(document) = Syntax::new(&options).ok().and_then(|syntax| syntax.parse(bytes)) {
        document.root().write(&mut Vec::new());
    }
});
