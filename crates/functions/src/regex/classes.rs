//! Java's named classes of characters, as members of a class in the `regex` crate's syntax.

use super::syntax::Flags;
use crate::prelude::*;

/// `\d` and its like, or their complements in upper case. They are ASCII unless a flag says otherwise.
pub(super) fn shorthand(letter: char, flags: Flags) -> Option<&'static str> {
    Some(match (letter.to_ascii_lowercase(), flags.unicode_classes) {
        ('d', false) => "0-9",
        ('d', true) => r"\d",
        ('w', false) => "0-9A-Z_a-z",
        ('w', true) => r"\w",
        ('s', false) => r"\x20\x09-\x0D",
        ('s', true) => r"\s",
        ('h', _) => r"\x09\x20\x{A0}\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}",
        ('v', _) => r"\x0A-\x0D\x{85}\x{2028}\x{2029}",
        _ => return None,
    })
}

/// Each POSIX class, in ASCII and in Unicode.
const POSIX: [(&str, &str, &str); 13] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", r"\x00-\x7F"),
    ("Alpha", "A-Za-z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\d"),
    ("Alnum", "0-9A-Za-z", r"\p{Alphabetic}\d"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E", r"\p{P}"),
    ("Graph", r"\x21-\x7E", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", r"\x20-\x7E", r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]"),
    ("Blank", r"\x20\x09", r"\p{Zs}\x09"),
    ("Cntrl", r"\x00-\x1F\x7F", r"\p{Cc}"),
    ("XDigit", "0-9A-Fa-f", r"\d\p{Hex_Digit}"),
    ("Space", r"\x20\x09-\x0D", r"\s"),
];

/// `\p{name}`, or `None` if there is no such property.
pub(super) fn property(name: &str, flags: Flags) -> Result<Option<String>> {
    let bare = name.strip_prefix("Is").unwrap_or(name);
    let unicode = flags.unicode_classes || bare != name;
    let bare = match bare {
        "Lower" | "Upper" if flags.ignore_case => "Alpha",
        "Lu" | "Ll" | "Lt" if flags.ignore_case => "LC",
        _ => bare,
    };
    if let Some((_, ascii, wide)) = POSIX.iter().find(|class| class.0 == bare) {
        return Ok(Some(String::from(*if unicode { wide } else { ascii })));
    }
    let members = match bare {
        "javaLowerCase" => r"\p{Lowercase}".into(),
        "javaUpperCase" => r"\p{Uppercase}".into(),
        "javaLetter" => r"\p{L}".into(),
        "javaDigit" => r"\d".into(),
        "javaLetterOrDigit" | "LD" => r"\p{L}\d".into(),
        "javaWhitespace" => r"\x1C-\x1F[\s&&[^\x{85}\x{A0}\x{2007}\x{202F}]]".into(),
        _ if ["In", "java", "block=", "blk="].iter().any(|prefix| name.starts_with(prefix)) => {
            return Err(Error::unsupported(format_args!(r"\p{{{name}}} in a regular expression")));
        }
        // Without `Is` or a key, Java takes only a general category.
        _ if bare == name && !name.contains('=') && (name.len() > 2 || !name.starts_with(char::is_uppercase)) => {
            return Ok(None);
        }
        _ => format!(r"\p{{{bare}}}"),
    };
    Ok(::regex::Regex::new(&format!("[{members}]")).is_ok().then_some(members))
}
