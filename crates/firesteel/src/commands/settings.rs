//! `SET` and `RESET`.

use firesteel_plan::Plan;
use firesteel_types::{Conf, Result};

use super::strings;
use crate::Session;

/// With no value, only shows the setting.
pub(super) fn set(session: &Session, key: &str, value: Option<&str>) -> Result<Plan> {
    if let Some(value) = value {
        session.update_conf(|conf| change_from_sql(conf, |conf| conf.set(key, value)))?;
    }
    Ok(strings(["key", "value"], [[key, session.state().conf.get(key).unwrap_or("<undefined>")]]))
}

pub(super) fn show_all(session: &Session, verbose: bool) -> Plan {
    let conf = &session.state().conf;
    if verbose {
        let known = Conf::KNOWN
            .iter()
            .map(|(key, default, meaning)| [key, conf.get(key).unwrap_or(default), meaning.trim(), ""]);
        return strings(["key", "value", "meaning", "Since version"], known);
    }
    strings(["key", "value"], conf.given().iter().map(|(key, value)| [key, value]))
}

/// With no key, resets every setting.
pub(super) fn reset(session: &Session, key: Option<&str>) -> Result<()> {
    session.update_conf(|conf| {
        let is_resettable = |key: &&String| !KEPT.contains(&key.as_str());
        let all: Vec<_> = conf.given().keys().filter(is_resettable).cloned().collect();
        change_from_sql(conf, |conf| {
            key.map_or(all, |key| vec![key.to_owned()]).iter().for_each(|key| conf.reset(key));
            Ok(())
        })
    })
}

/// The host's settings, which `RESET` leaves.
const KEPT: [&str; 4] =
    ["spark.sql.warehouse.dir", "spark.sql.files.access.enabled", "spark.master", "spark.driver.memory"];

/// SQL that is denied files must not be able to win them back.
fn change_from_sql(conf: &mut Conf, change: impl FnOnce(&mut Conf) -> Result<()>) -> Result<()> {
    let before = conf.clone();
    change(conf)?;
    let names_files = conf.file_access || conf.codegen_perf_map || conf.warehouse != before.warehouse;
    if names_files { before.check_file_access() } else { Ok(()) }
}
