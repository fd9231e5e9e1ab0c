//! The usual patterns, in which each field has a fixed place, are read and printed by position.

use firesteel_types::datetime::{Date, MICROS_PER_SECOND, NANOS_PER_MICRO};
use firesteel_types::pow10;
use firesteel_types::text::two_digits;

use super::parse::fixed_width;
use super::{Item, MONTHS, Parsed};

/// Where each part starts. It declines what is unusual, such as a long year or a literal in another case.
#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    /// The literals, with room for the fields between them.
    template: Vec<u8>,
    /// The positions of the literals' bytes.
    literals: Vec<usize>,
    /// The first two digits of `yyyy`.
    century: Option<usize>,
    year_of_century: Option<usize>,
    month: Option<usize>,
    month_name: Option<usize>,
    day: Option<usize>,
    hour: Option<usize>,
    minute: Option<usize>,
    second: Option<usize>,
    fraction: Option<usize>,
    fraction_digits: usize,
}

/// Whether `yyyy` takes exactly four digits when these items follow it, and the text has their layout.
fn ends_year(following: &[Item]) -> bool {
    match following.iter().find(|item| fixed_width(item).is_none()) {
        Some(Item::Literal(text)) => text.first().is_some_and(|first| !first.is_ascii_digit()),
        next => next.is_none(),
    }
}

impl Layout {
    pub fn new(items: &[Item], for_parsing: bool) -> Option<Self> {
        let mut layout = Self::default();
        for (number, item) in items.iter().enumerate() {
            let start = layout.template.len();
            match *item {
                Item::Literal(ref text) => {
                    layout.literals.extend(start..start + text.len());
                    layout.template.extend(text);
                }
                Item::Field(b'y', 4) if for_parsing && !ends_year(&items[number + 1..]) => return None,
                Item::Field(letter, count) => layout.add_field(letter, count)?,
                Item::Optional(_) => return None,
            }
        }
        (layout.month.is_none() || layout.month_name.is_none()).then_some(layout)
    }

    /// `None` if the field has no fixed width, or comes twice.
    fn add_field(&mut self, letter: u8, count: usize) -> Option<()> {
        let mut start = self.template.len();
        self.template.resize(start + count, b'0');
        let place = match (letter, count) {
            (b'y', 4) => {
                self.century = Some(start);
                start += 2;
                &mut self.year_of_century
            }
            (b'y', 2) => &mut self.year_of_century,
            (b'M', 2) => &mut self.month,
            (b'M', 3) => &mut self.month_name,
            (b'd', 2) => &mut self.day,
            (b'H', 2) => &mut self.hour,
            (b'm', 2) => &mut self.minute,
            (b's', 2) => &mut self.second,
            (b'S', _) => {
                self.fraction_digits = count;
                &mut self.fraction
            }
            _ => return None,
        };
        place.replace(start).is_none().then_some(())
    }

    /// The nanoseconds that the fraction's last digit stands for.
    fn fraction_unit(&self) -> u32 {
        pow10(9 - self.fraction_digits as u8) as u32
    }

    #[inline]
    pub fn parse(&self, text: &[u8]) -> Option<Parsed> {
        if text.len() != self.template.len() || self.literals.iter().any(|&at| text[at] != self.template[at]) {
            return None;
        }
        // `yy` is in this century, and a missing year is 1970.
        let century = pair(text, self.century, if self.year_of_century.is_some() { 20 } else { 19 })?;
        let year = century * 100 + pair(text, self.year_of_century, 70)?;
        let month = match self.month_name {
            Some(start) => 1 + MONTHS.iter().position(|name| name.as_bytes()[..3] == text[start..start + 3])? as i64,
            None => pair(text, self.month, 1)?,
        };
        let date = Date::new(year, month, pair(text, self.day, 1)?)?;
        let hour = pair(text, self.hour, 0).filter(|&hour| hour < 24)?;
        let minute = pair(text, self.minute, 0).filter(|&minute| minute < 60)?;
        let second = pair(text, self.second, 0).filter(|&second| second < 60)?;
        let mut nanos = ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND * NANOS_PER_MICRO;
        if let Some(start) = self.fraction {
            nanos += number(&text[start..start + self.fraction_digits])? * i64::from(self.fraction_unit());
        }
        Some(Parsed { date, nanos, zone: None })
    }

    /// Appends a date and the microseconds since its midnight, or else nothing.
    #[inline]
    pub fn format(&self, date: Date, micros: i64, out: &mut Vec<u8>) -> Option<()> {
        let year = u32::try_from(date.year).ok().filter(|&year| year <= 9999)?;
        let start = out.len();
        out.extend_from_slice(&self.template);
        let text = &mut out[start..];
        let mut put_pair = |start: Option<usize>, value: u32| {
            if let Some(start) = start {
                text[start..start + 2].copy_from_slice(&two_digits(value));
            }
        };
        let seconds = (micros / MICROS_PER_SECOND) as u32;
        put_pair(self.century, year / 100);
        put_pair(self.year_of_century, year);
        put_pair(self.month, date.month.into());
        put_pair(self.day, date.day.into());
        put_pair(self.hour, seconds / 3600);
        put_pair(self.minute, seconds / 60 % 60);
        put_pair(self.second, seconds % 60);
        if let Some(start) = self.month_name {
            text[start..start + 3].copy_from_slice(&MONTHS[usize::from(date.month) - 1].as_bytes()[..3]);
        }
        if let Some(start) = self.fraction {
            let mut rest = (micros % MICROS_PER_SECOND * NANOS_PER_MICRO) as u32 / self.fraction_unit();
            for digit in text[start..start + self.fraction_digits].iter_mut().rev() {
                *digit = b'0' + (rest % 10) as u8;
                rest /= 10;
            }
        }
        Some(())
    }
}

/// The two digits at `start`, or `default` if the pattern lacks that part.
#[inline(always)]
fn pair(text: &[u8], start: Option<usize>, default: i64) -> Option<i64> {
    let Some(start) = start else { return Some(default) };
    let &[tens, ones] = text.get(start..)?.first_chunk()?;
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens.max(ones) < 10).then(|| i64::from(tens * 10 + ones))
}

#[inline]
fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0')))
}
