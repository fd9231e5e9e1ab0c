//! Rewrites a regular expression from Java's syntax into that of the `regex` and `fancy-regex` crates.
//!
//! Flags are applied here and every literal is escaped, so the result means the same whatever the engine's defaults.

use super::classes;
use crate::prelude::*;

const TERMINATORS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const DEEPEST: usize = 60;

#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    pub ignore_case: bool,
    pub unicode_case: bool,
    pub unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

/// What an escape, or a member of a class, stands for.
enum Item {
    Literal(char),
    Class(String),
}

/// Where a line terminator in the text changes the meaning of an anchor.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SeesLines {
    Nowhere,
    AtTheEnd,
    Anywhere,
}

pub(super) struct Translation {
    pub pattern: String,
    /// It needs look-around, back references or atomic groups.
    pub backtracks: bool,
    pub sees_lines: SeesLines,
    pub group_names: Vec<Option<String>>,
}

struct Translator<'a> {
    source: &'a str,
    rest: &'a str,
    flags: Flags,
    /// Translate for texts with no line terminators, where anchors need no look-around.
    one_line: bool,
    depth: usize,
    out: Translation,
}

pub(super) fn translate(source: &str, one_line: bool) -> Result<Translation> {
    let out = Translation {
        pattern: String::new(),
        backtracks: false,
        sees_lines: SeesLines::Nowhere,
        group_names: vec![None],
    };
    let unquoted = without_quotes(source);
    let mut translator = Translator { source, rest: &unquoted, flags: Flags::default(), one_line, depth: 0, out };
    translator.alternatives()?;
    if translator.rest.is_empty() { Ok(translator.out) } else { Err(translator.invalid("a `)` has no `(`")) }
}

fn escaped(character: char) -> String {
    if character.is_ascii_alphanumeric() { character.into() } else { format!(r"\x{{{:X}}}", u32::from(character)) }
}

/// Escapes each character between `\Q` and `\E`.
fn without_quotes(mut rest: &str) -> String {
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        if let Some(quoted) = after.strip_prefix('Q') {
            let literal;
            (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            out.extend(literal.chars().map(|character| format!(r"\x{{{:X}}}", u32::from(character))));
        } else {
            let mut characters = after.chars();
            out.extend(['\\'].into_iter().chain(characters.next()));
            rest = characters.as_str();
        }
    }
    out + rest
}

impl<'a> Translator<'a> {
    fn invalid(&self, problem: &str) -> Error {
        Error::new(
            "INVALID_PARAMETER_VALUE.PATTERN",
            format!("In the regular expression '{}', {problem}.", self.source),
        )
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Result<char> {
        let next = self.rest.chars().next().ok_or_else(|| self.invalid("the end comes too soon"))?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn until(&mut self, close: char) -> Result<&'a str> {
        let inside;
        (inside, self.rest) = self.rest.split_once(close).ok_or_else(|| self.invalid("a bracket is not closed"))?;
        Ok(inside)
    }

    fn skip_comments(&mut self) {
        while self.flags.comments {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\x0B', '\x0C', '\r']);
            if !self.eat("#") {
                break;
            }
            self.rest = self.rest.split_once(['\n', '\r']).map_or("", |(_, rest)| rest);
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Error::unsupported(format_args!("regular expressions nested over {DEEPEST} deep")));
        }
        read(self).inspect(|_| self.depth -= 1)
    }

    fn emit(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn emit_backtracking(&mut self, text: &str) {
        self.out.backtracks = true;
        self.emit(text);
    }

    fn alternatives(&mut self) -> Result<()> {
        loop {
            self.skip_comments();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok(());
            } else if self.eat("|") {
                self.emit("|");
            } else if self.atom()? {
                self.quantifier()?;
            }
        }
    }

    /// False if it only set flags.
    fn atom(&mut self) -> Result<bool> {
        if self.rest.starts_with('{') {
            self.emit("(?:)");
            return Ok(true);
        }
        match self.next()? {
            '(' => return self.nested(Self::group),
            '*' | '+' | '?' => return Err(self.invalid("a quantifier has nothing to repeat")),
            '[' => {
                let class = self.nested(Self::class)?;
                self.emit_item(Item::Class(class));
            }
            '.' if self.flags.dot_all => self.emit("(?s:.)"),
            '.' => self.emit(&format!("[^{}]", self.terminators())),
            '^' if self.flags.multiline => self.line_start(),
            '^' => self.emit(r"\A"),
            '$' => self.line_end(self.flags.multiline),
            '\\' => self.escape()?,
            literal => self.emit_item(Item::Literal(literal)),
        }
        Ok(true)
    }

    fn quantifier(&mut self) -> Result<()> {
        self.skip_comments();
        if let Some(symbol) = ["*", "+", "?"].into_iter().find(|symbol| self.eat(symbol)) {
            self.emit(symbol);
        } else if self.eat("{") {
            let bounds = self.until('}')?;
            let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
            let count =
                |digits: &str| digits.parse::<i32>().ok().filter(|_| digits.bytes().all(|b| b.is_ascii_digit()));
            if !count(least).is_some_and(|least| most.is_empty() || count(most).is_some_and(|most| least <= most)) {
                return Err(self.invalid("a repetition is malformed"));
            }
            self.emit(&format!("{{{bounds}}}"));
        } else {
            return Ok(());
        }
        if self.eat("?") {
            self.emit("?");
        } else if self.eat("+") {
            self.emit_backtracking("+");
        }
        Ok(())
    }

    fn terminators(&self) -> &'static str {
        if self.flags.unix_lines { r"\n" } else { TERMINATORS }
    }

    /// No line starts or ends between the two characters of `\r\n`.
    fn outside_pair(&self) -> &'static str {
        if self.flags.unix_lines { "" } else { r"(?!(?<=\r)\n)" }
    }

    fn line_start(&mut self) {
        self.emit_backtracking(&format!(r"(?:(?<![^{}]){}(?!\z))", self.terminators(), self.outside_pair()));
    }

    fn line_end(&mut self, anywhere: bool) {
        self.out.sees_lines = self.out.sees_lines.max(if anywhere { SeesLines::Anywhere } else { SeesLines::AtTheEnd });
        let (terminators, outside_pair) = (self.terminators(), self.outside_pair());
        let pair = if self.flags.unix_lines { "" } else { r"\r\n|" };
        match (self.one_line, anywhere) {
            (true, _) => self.emit(r"\z"),
            (false, true) => self.emit_backtracking(&format!("(?:(?![^{terminators}]){outside_pair})")),
            (false, false) => self.emit_backtracking(&format!(r"(?:(?=(?:{pair}[{terminators}])?\z){outside_pair})")),
        }
    }

    fn group(&mut self) -> Result<bool> {
        let outer = self.flags;
        if let Some(opening) = ["?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|opening| self.eat(opening)) {
            self.emit_backtracking(&format!("({opening}"));
        } else if self.eat("?<") {
            let name =
                Some(self.until('>')?).filter(|name| name.starts_with(|first: char| first.is_ascii_alphabetic()));
            let name =
                name.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric()) && self.group_named(name).is_none());
            self.out.group_names.push(Some(name.ok_or_else(|| self.invalid("a group has a bad name"))?.to_owned()));
            self.emit("(");
        } else if self.eat("?") {
            if !self.set_flags()? {
                return Ok(false);
            }
            self.emit("(?:");
        } else {
            self.out.group_names.push(None);
            self.emit("(");
        }
        self.alternatives()?;
        self.next()?;
        self.emit(")");
        self.flags = outer;
        Ok(true)
    }

    fn group_named(&self, name: &str) -> Option<usize> {
        self.out.group_names.iter().position(|known| known.as_deref() == Some(name))
    }

    /// Whether a group follows the flags.
    fn set_flags(&mut self) -> Result<bool> {
        let mut on = true;
        loop {
            match self.next()? {
                end @ (':' | ')') => return Ok(end == ':'),
                '-' if on => on = false,
                'i' => self.flags.ignore_case = on,
                'm' => self.flags.multiline = on,
                's' => self.flags.dot_all = on,
                'd' => self.flags.unix_lines = on,
                'x' => self.flags.comments = on,
                'u' => self.flags.unicode_case = on,
                'U' => (self.flags.unicode_classes, self.flags.unicode_case) = (on, on),
                _ => return Err(self.invalid("a flag is unknown")),
            }
        }
    }

    fn emit_item(&mut self, item: Item) {
        let text = match item {
            Item::Literal(letter) if self.flags.ignore_case && letter.is_ascii_alphabetic() => {
                format!("[{}]", self.range(letter, letter))
            }
            Item::Literal(literal) => escaped(literal),
            Item::Class(class) => class,
        };
        let any_case = self.flags.ignore_case && self.flags.unicode_case;
        self.emit(&if any_case { format!("(?i:{text})") } else { text });
    }

    /// A range within a class. Java ignores the case only of ASCII letters, unless told otherwise.
    fn range(&self, low: char, high: char) -> String {
        let mut range = format!("{}-{}", escaped(low), escaped(high));
        if self.flags.ignore_case {
            let letters = ('A'..='z').filter(|letter| letter.is_ascii_alphabetic() && (low..=high).contains(letter));
            range.extend(letters.map(|letter| char::from(letter as u8 ^ 0x20)));
        }
        range
    }

    /// What follows a `[`.
    fn class(&mut self) -> Result<String> {
        let negation = if self.eat("^") { "^" } else { "" };
        let mut members = String::new();
        loop {
            self.skip_comments();
            if !members.is_empty() && self.eat("]") {
                return Ok(format!("[{negation}{}]", members.trim_start_matches("&&").trim_end_matches("&&")));
            } else if self.eat("&&") {
                members.push_str("&&");
            } else if self.eat("[") {
                members += &self.nested(Self::class)?;
            } else {
                members += &self.member()?;
            }
        }
    }

    fn member(&mut self) -> Result<String> {
        let item = |this: &mut Self| if this.eat("\\") { this.escaped_item() } else { this.next().map(Item::Literal) };
        let low = match item(self)? {
            Item::Class(class) => return Ok(class),
            Item::Literal(low) => low,
        };
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.eat("-") {
            return Ok(self.range(low, low));
        }
        match item(self)? {
            Item::Literal(high) if low <= high => Ok(self.range(low, high)),
            _ => Err(self.invalid("a range is malformed")),
        }
    }

    /// What follows a `\` outside a class.
    fn escape(&mut self) -> Result<()> {
        let before = self.rest;
        match self.next()? {
            anchor @ ('A' | 'z' | 'b' | 'B') => self.emit(&format!(r"\{anchor}")),
            'Z' => self.line_end(false),
            'R' => self.emit(&format!(r"(?:\r\n|[\x0B\x0C{TERMINATORS}])")),
            feature @ ('G' | 'X' | 'N') => {
                return Err(Error::unsupported(format_args!(r"\{feature} in a regular expression")));
            }
            'k' if self.eat("<") => {
                let name = self.until('>')?;
                self.back_reference(self.group_named(name).ok_or_else(|| self.invalid("no group has that name"))?);
            }
            first @ '1'..='9' => {
                // Digits belong to the number for as long as there is such a group.
                let mut group = first as usize - '0' as usize;
                while let Some(digit) = self.rest.chars().next().and_then(|digit| digit.to_digit(10))
                    && group * 10 + (digit as usize) < self.out.group_names.len()
                {
                    (group, self.rest) = (group * 10 + digit as usize, &self.rest[1..]);
                }
                self.back_reference(group);
            }
            _ => {
                self.rest = before;
                let item = self.escaped_item()?;
                self.emit_item(item);
            }
        }
        Ok(())
    }

    fn back_reference(&mut self, group: usize) {
        self.emit_backtracking(&format!(r"(?{}:\{group})", if self.flags.ignore_case { "i" } else { "" }));
    }

    /// Between `least` and `most` digits, as a number.
    fn digits(&mut self, radix: u32, least: usize, most: usize) -> Result<u32> {
        let digits;
        (digits, self.rest) =
            self.rest.split_at(self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        let value = u32::from_str_radix(digits, radix).ok().filter(|_| digits.len() >= least);
        value.ok_or_else(|| self.invalid("an escape lacks digits"))
    }

    /// An escape that means the same inside a class as outside one.
    fn escaped_item(&mut self) -> Result<Item> {
        let code = match self.next()? {
            't' => 0x09,
            'n' => 0x0A,
            'f' => 0x0C,
            'r' => 0x0D,
            'a' => 0x07,
            'e' => 0x1B,
            'c' => u32::from(self.next()?) ^ 0x40,
            '0' => self.digits(8, 1, if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 })?,
            'x' if self.eat("{") => {
                let code = self.digits(16, 1, 8)?;
                if self.eat("}") { code } else { return Err(self.invalid("an escape is not closed")) }
            }
            'x' => self.digits(16, 2, 2)?,
            'u' => match self.digits(16, 4, 4)? {
                high @ 0xD800..0xDC00 if self.eat(r"\u") => {
                    0x10000 + ((high & 0x3FF) << 10 | self.digits(16, 4, 4)? & 0x3FF)
                }
                code => code,
            },
            letter @ ('p' | 'P') => {
                let name = if self.eat("{") { self.until('}')?.to_owned() } else { self.next()?.into() };
                let members =
                    classes::property(&name, self.flags)?.ok_or_else(|| self.invalid("a property is unknown"))?;
                return Ok(Item::Class(format!("[{}{members}]", if letter == 'P' { "^" } else { "" })));
            }
            letter if letter.is_ascii_alphanumeric() => {
                let members =
                    classes::shorthand(letter, self.flags).ok_or_else(|| self.invalid("an escape is unknown"))?;
                return Ok(Item::Class(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" })));
            }
            literal => literal.into(),
        };
        char::from_u32(code)
            .map(Item::Literal)
            .ok_or_else(|| Error::unsupported("a lone surrogate in a regular expression"))
    }
}
