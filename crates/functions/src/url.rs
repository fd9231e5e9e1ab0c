//! URLs, as Java's `URI`, `URLEncoder` and `URLDecoder` treat them.

use crate::encodings::write_hex;
use crate::prelude::*;

/// The string as a value in an HTML form: a space is `+`, and most other characters are `%XX`.
#[scalar("url_encode(str: string) -> string")]
#[example("url_encode('a b/é')" => "a+b%2F%C3%A9")]
fn url_encode(text: &str, out: &mut Vec<u8>) {
    for byte in text.bytes() {
        match byte {
            b' ' => out.push(b'+'),
            _ if byte.is_ascii_alphanumeric() || b".-*_".contains(&byte) => out.push(byte),
            _ => {
                out.push(b'%');
                write_hex(&[byte], out);
            }
        }
    }
}

/// The byte that two hexadecimal digits at the start of `text` stand for.
fn escaped_byte(text: &str) -> Option<u8> {
    u8::from_str_radix(text.get(..2).filter(|digits| !digits.starts_with('+'))?, 16).ok()
}

#[kernel]
fn form_decode(text: &str) -> Result<String> {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let Some(byte) = escaped_byte(piece) else { bail!("CANNOT_DECODE_URL", "'{text}' has a malformed escape.") };
        bytes.push(byte);
        bytes.extend(piece.bytes().skip(2));
    }
    Ok(lossy(&bytes).into_owned())
}

/// The reverse of `url_encode`. `try_url_decode` gives NULL for a malformed escape.
#[function("url_decode | try_url_decode(str: string) -> string")]
#[example("url_decode('a+b%2F%C3%A9'), try_url_decode('100%')" => "a b/é, NULL")]
fn url_decode(call: &Bound) -> Result<Expr> {
    call.kernel(&FORM_DECODE, DataType::String).or_null_if(call.is_try()).build()
}

/// The parts of a URI reference by RFC 2396, with their escapes intact.
#[derive(Default)]
struct Uri<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    user: Option<&'a str>,
    host: Option<&'a str>,
    path: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

/// Whether `text` has only unreserved characters, escapes, visible characters beyond ASCII, and `others`.
fn is_made_of(text: &str, others: &str) -> bool {
    text.char_indices().all(|(at, character)| match character {
        '%' => escaped_byte(&text[at + 1..]).is_some(),
        '\u{80}'.. => !character.is_control() && !character.is_whitespace(),
        _ => character.is_ascii_alphanumeric() || "_-!.~'()*".contains(character) || others.contains(character),
    })
}

fn split_off(text: &str, delimiter: char) -> (&str, Option<&str>) {
    text.split_once(delimiter).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_host(host: &str) -> bool {
    if let Some(address) = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        return split_off(address, '%').0.parse::<std::net::Ipv6Addr>().is_ok();
    }
    let is_octet = |label: &str| label.bytes().all(|byte| byte.is_ascii_digit()) && label.parse::<u8>().is_ok();
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
    };
    let name = host.strip_suffix('.').unwrap_or(host);
    let ends_in_word = name.rsplit_once('.').is_none_or(|(_, last)| last.starts_with(char::is_alphabetic));
    (host.split('.').count() == 4 && host.split('.').all(is_octet)) || (name.split('.').all(is_label) && ends_in_word)
}

/// The user and host of an authority that has the form `user@host:port`.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, address) = authority.split_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
    let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((address, ""));
    let is_port = port.is_empty() || (port.bytes().all(|byte| byte.is_ascii_digit()) && port.parse::<i32>().is_ok());
    (user.is_none_or(|user| is_made_of(user, ";:&=+$,")) && is_host(host) && is_port).then_some((user, host))
}

impl<'a> Uri<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        const RESERVED: &str = ";/?:@&=+$,[]";
        let (mut rest, fragment) = split_off(text, '#');
        let mut uri = Self { fragment, ..Self::default() };
        let mut is_valid = fragment.is_none_or(|fragment| is_made_of(fragment, RESERVED));
        if let Some((scheme, after)) = rest.split_once(':').filter(|(scheme, _)| !scheme.contains(['/', '?'])) {
            is_valid &= scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
            (uri.scheme, rest) = (Some(scheme), after);
            if !rest.starts_with('/') {
                return (is_valid && !rest.is_empty() && is_made_of(rest, RESERVED)).then_some(uri);
            }
        }
        (rest, uri.query) = split_off(rest, '?');
        if let Some(after) = rest.strip_prefix("//") {
            let authority;
            (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
            uri.authority = Some(authority).filter(|authority| !authority.is_empty());
            match server(authority) {
                Some((user, host)) => (uri.user, uri.host) = (user, Some(host)),
                None if authority.is_empty() => is_valid &= !rest.is_empty() || uri.query.or(fragment).is_some(),
                None => is_valid &= is_made_of(authority, "$,;:@&=+"),
            }
        }
        uri.path = Some(rest);
        (is_valid && is_made_of(rest, ":@&=+$,;/") && uri.query.is_none_or(|query| is_made_of(query, RESERVED)))
            .then_some(uri)
    }
}

fn parse<'a>(url: &'a str, context: &Context) -> Result<Option<Uri<'a>>> {
    match Uri::parse(url) {
        None if context.ansi => bail!("INVALID_URL", "'{url}' is not a valid URL."),
        uri => Ok(uri),
    }
}

#[kernel]
fn url_part(url: &str, part: &[u8], context: &Context) -> Result<Option<String>> {
    let Some(uri) = parse(url, context)? else { return Ok(None) };
    let part = match (part, uri.path.zip(uri.query)) {
        (b"FILE", Some((path, query))) => return Ok(Some(format!("{path}?{query}"))),
        (b"PATH" | b"FILE", _) => uri.path,
        (b"PROTOCOL", _) => uri.scheme,
        (b"AUTHORITY", _) => uri.authority,
        (b"USERINFO", _) => uri.user,
        (b"HOST", _) => uri.host,
        (b"QUERY", _) => uri.query,
        (b"REF", _) => uri.fragment,
        _ => None,
    };
    Ok(part.map(str::to_owned))
}

/// Finds a key's value in a query. Spark reads the key as a regular expression.
struct QueryKey(crate::regex::Pattern);

impl Prepare for QueryKey {
    fn prepare(key: &[u8], context: &Context) -> Result<Self> {
        Prepare::prepare(&[b"(&|^)", key, b"=([^&]*)"].concat(), context).map(Self)
    }
}

#[kernel]
fn query_value(url: &str, part: &[u8], key: &QueryKey, context: &Context) -> Result<Option<String>> {
    let uri = if part == b"QUERY" { parse(url, context)? } else { None };
    let Some(query) = uri.and_then(|uri| uri.query) else { return Ok(None) };
    Ok(key.0.first_match(query, true)?.map(|found| found.group(2, query).to_owned()))
}

/// The URL's `PROTOCOL`, `AUTHORITY`, `USERINFO`, `HOST`, `PATH`, `FILE`, `REF` or `QUERY`, or one key's value in its
/// query. `try_parse_url` gives NULL for a malformed URL.
#[function("parse_url | try_parse_url(url: exact string, part: exact string, key?: exact string) -> string")]
#[example("parse_url('https://example.org/a?k=v', 'HOST'), parse_url('/a?k=v&n=2', 'QUERY', 'n')" => "example.org, 2")]
fn parse_url(call: &Bound) -> Result<Expr> {
    let kernel = if call.arguments.len() == 2 { &URL_PART } else { &QUERY_VALUE };
    call.kernel(kernel, DataType::String).or_null_if(call.is_try()).build()
}
