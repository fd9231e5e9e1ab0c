//! `${name}` in a statement.

use std::borrow::Cow;

use firesteel::Session;

/// Replaces `${name}` with a variable or setting, and `${env:NAME}` with an environment variable. An unknown name stays
/// as it was written.
pub fn substitute<'a>(sql: &'a str, session: &Session) -> Cow<'a, str> {
    if !sql.contains("${")
        || session.get("spark.sql.variable.substitute").is_some_and(|on| on.eq_ignore_ascii_case("false"))
    {
        return sql.into();
    }
    let mut pieces = sql.split("${");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((value(name, session)?, rest))) {
            Some((value, rest)) => text.extend([&value, rest]),
            None => text.extend(["${", piece]),
        }
    }
    text.into()
}

fn value(name: &str, session: &Session) -> Option<String> {
    let bare = match name.split_once(':') {
        Some(("env", variable)) => return std::env::var(variable).ok(),
        Some(("hivevar" | "hiveconf" | "spark" | "sparkconf", bare)) => bare,
        _ => name,
    };
    session.get(&format!("hivevar:{bare}")).or_else(|| session.get(bare))
}
