//! The options of a read or a write.

use std::collections::BTreeMap;

use firesteel_types::{Conf, Error, Result};

/// Options whose names match in any case.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options<'a>(pub &'a BTreeMap<String, String>);

fn parse_flag(name: &str, text: &str) -> Result<bool> {
    let invalid = |_| Error::new("INVALID_OPTIONS", format!("{name} must be true or false, not '{text}'."));
    text.trim().to_ascii_lowercase().parse().map_err(invalid)
}

impl<'a> Options<'a> {
    pub fn get(self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn flag(self, name: &str, default: bool) -> Result<bool> {
        self.get(name).map_or(Ok(default), |text| parse_flag(name, text))
    }
}

/// A setting of the session that is true or false.
pub(crate) fn setting(conf: &Conf, key: &str, default: bool) -> Result<bool> {
    conf.get(key).map_or(Ok(default), |text| parse_flag(key, text))
}
