//! A report as a bar chart.

use crate::suite::Report;

const ROW: usize = 26;
const LABELS: f64 = 130.0;
const LONGEST_BAR: f64 = 520.0;

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

pub fn svg(report: &Report) -> String {
    let longest = report.timings.iter().map(|it| it.total.max(it.rival)).fold(f64::MIN_POSITIVE, f64::max);
    let (height, rival, speed) = (ROW * report.timings.len() + 50, escaped(&report.rival), report.speed());
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="11">
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-size="14">Milliseconds: <tspan fill="#d9480f">firesteel</tspan> and <tspan fill="#748089">{rival}</tspan>. Geometric mean {speed:.2}×</text>
"##
    );
    for (at, timing) in report.timings.iter().enumerate() {
        let top = 40 + at * ROW;
        svg += &format!(
            r#"<text x="{}" y="{}" text-anchor="end">{}</text>"#,
            LABELS - 8.0,
            top + 14,
            escaped(&timing.name)
        );
        for (y, time, colour) in [(top, timing.total, "#d9480f"), (top + 11, timing.rival, "#748089")] {
            let width = LONGEST_BAR * time / longest;
            svg += &format!(r#"<rect x="{LABELS}" y="{y}" width="{width:.1}" height="10" fill="{colour}"/>"#);
            svg += &format!(r#"<text x="{:.1}" y="{}" font-size="9">{time:.1}</text>"#, LABELS + width + 4.0, y + 8);
        }
        svg.push('\n');
    }
    svg + "</svg>\n"
}
