//! The formats of `to_number` and `to_char`, such as `S$9,999.00`.

use firesteel_types::pow10;
use firesteel_types::text::DecimalText;

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// `S`.
    Either,
    /// `MI`.
    Minus,
    /// `PR`.
    Brackets,
}

/// The digits between two separators.
struct Group {
    width: usize,
    /// It starts with `0`, so all its digits are always there.
    padded: bool,
}

pub(super) struct Template {
    pub text: String,
    leading: Option<Sign>,
    dollar: bool,
    groups: Vec<Group>,
    /// The digits after the point, if there is a point.
    fraction: Option<usize>,
    trailing: Option<Sign>,
}

/// Takes `prefix` off `rest`, if it is there.
fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take_while<'a>(rest: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.len() - rest.trim_start_matches(test).len());
    *rest = after;
    taken
}

impl Prepare for Template {
    fn prepare(text: &[u8], _: &Context) -> Result<Self> {
        Self::new(&lossy(text))
    }
}

impl Template {
    pub fn new(text: &str) -> Result<Self> {
        let format = text.to_uppercase().replace('G', ",").replace('D', ".");
        let mut rest = &*format;
        let sign =
            |rest: &mut &str, choices: &[(&str, Sign)]| choices.iter().find(|(word, _)| eat(rest, word)).map(|c| c.1);
        let signs = [("S", Sign::Either), ("MI", Sign::Minus), ("PR", Sign::Brackets)];
        let (leading, dollar) = (sign(&mut rest, &signs[..2]), eat(&mut rest, "$"));
        let whole = take_while(&mut rest, |c| matches!(c, '0' | '9' | ','));
        let groups: Vec<_> = (whole.split(',').filter(|_| !whole.is_empty()))
            .map(|digits| Group { width: digits.len(), padded: digits.starts_with('0') })
            .collect();
        let fraction = eat(&mut rest, ".").then(|| take_while(&mut rest, |c| matches!(c, '0' | '9')).len());
        let trailing = sign(&mut rest, &signs);
        let (subclass, problem) = match () {
            _ if text.is_empty() => ("EMPTY", "is empty"),
            _ if !format.contains(['0', '9', ',']) => ("WRONG_NUM_DIGIT", "has no digit"),
            _ if rest.contains('$') => ("CUR_MUST_BEFORE_DIGIT", "has `$` in the wrong place"),
            _ if groups.iter().any(|group| group.width == 0) => {
                ("CONT_THOUSANDS_SEPS", "needs digits around each separator")
            }
            _ if fraction.is_some() && rest.contains(',') => {
                ("THOUSANDS_SEPS_MUST_BEFORE_DEC", "has a separator after its point")
            }
            _ if [".", "S", "MI", "PR"].iter().any(|token| format.matches(token).count() > 1) => {
                ("WRONG_NUM_TOKEN", "repeats a point or a sign")
            }
            _ if !rest.is_empty() => ("UNEXPECTED_TOKEN", "has a character out of place"),
            _ => return Ok(Self { text: text.to_owned(), leading, dollar, groups, fraction, trailing }),
        };
        bail!(format!("INVALID_FORMAT.{subclass}"), "The format '{text}' {problem}.")
    }

    pub fn precision_and_scale(&self) -> (usize, usize) {
        let scale = self.fraction.unwrap_or(0);
        (self.groups.iter().map(|group| group.width).sum::<usize>() + scale, scale)
    }

    /// The unscaled value, if `text` matches. White space among the digits is ignored.
    pub fn read(&self, mut text: &str) -> Option<i128> {
        let rest = &mut text;
        let minus = |rest: &mut &str, sign| match sign {
            Some(Sign::Either) => !eat(rest, "+") && eat(rest, "-"),
            Some(Sign::Minus) => eat(rest, "-"),
            _ => false,
        };
        let digits = |rest: &mut &str, wanted: bool| -> String {
            let taken = take_while(rest, |c| wanted && (c.is_ascii_digit() || c == ',' || c.is_whitespace()));
            taken.split_whitespace().collect()
        };
        let bracketed = self.trailing == Some(Sign::Brackets) && eat(rest, "<");
        let negative = minus(rest, self.leading);
        (!self.dollar || eat(rest, "$")).then_some(())?;
        let whole = digits(rest, !self.groups.is_empty());
        let (scale, has_point) = (self.fraction.unwrap_or(0), self.fraction.is_some() && eat(rest, "."));
        let fraction = digits(rest, has_point && scale > 0);
        let negative = negative ^ minus(rest, self.trailing) ^ bracketed;
        let mut given = whole.rsplit(',').map(str::len);
        let suits =
            |group: &Group, width: usize| if group.padded { width == group.width } else { width <= group.width };
        let grouped = self.groups.iter().rev().all(|group| suits(group, given.next().unwrap_or(0)))
            && (whole.is_empty() || given.next().is_none());
        (grouped && (!bracketed || eat(rest, ">")) && rest.is_empty()).then_some(())?;
        let padding = pow10(scale.checked_sub(fraction.len())?.try_into().ok()?);
        let size = (whole.replace(',', "") + &fraction).parse::<i128>().ok()?.checked_mul(padding)?;
        Some(if negative { -size } else { size })
    }

    pub fn write(&self, unscaled: i128, scale: u8) -> String {
        let (precision, places) = self.precision_and_scale();
        let plain = DecimalText(unscaled, scale).to_string();
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let (whole, fraction) = (whole.trim_start_matches(['-', '0']), fraction.trim_end_matches('0'));
        let digits = match (precision - places).checked_sub(whole.len()).zip(places.checked_sub(fraction.len())) {
            Some((spaces, zeros)) => [&" ".repeat(spaces), whole, fraction, &"0".repeat(zeros)].concat(),
            None => "#".repeat(precision),
        };
        let (whole, fraction) = digits.split_at(precision - places);
        let negative = unscaled < 0;
        let sign = |sign| match sign {
            Some(Sign::Either | Sign::Minus) if negative => "-",
            Some(Sign::Either) => "+",
            Some(Sign::Minus) => " ",
            Some(Sign::Brackets) => {
                if negative {
                    ">"
                } else {
                    "  "
                }
            }
            None => "",
        };
        let opening = if negative && self.trailing == Some(Sign::Brackets) { "<" } else { "" };
        let (prefix, whole) =
            ([opening, sign(self.leading), if self.dollar { "$" } else { "" }].concat(), self.grouped(whole));
        // A sign moves right, to meet the first digit.
        let (fixed, floating) = prefix.split_at(prefix.trim_end_matches(['<', '+', '-']).len());
        let (spaces, whole) = whole.split_at(whole.len() - whole.trim_start().len());
        let mut out = [fixed, spaces, floating, whole].concat();
        if self.fraction.is_some() {
            if out.ends_with(' ') {
                out.replace_range(out.len() - 1.., "0");
            }
            out.extend([if places == 0 { " " } else { "." }, fraction]);
        }
        out.insert_str(out.trim_end().len(), sign(self.trailing));
        out
    }

    /// `digits`, which fill the groups, with their zeros and separators.
    fn grouped(&self, mut digits: &str) -> String {
        let mut out = String::new();
        for group in &self.groups {
            out.extend(out.chars().last().map(|last| if last.is_ascii_digit() { ',' } else { ' ' }));
            let (next, rest) = digits.split_at(group.width);
            out.extend(next.chars().map(|digit| if digit == ' ' && group.padded { '0' } else { digit }));
            digits = rest;
        }
        out
    }
}
