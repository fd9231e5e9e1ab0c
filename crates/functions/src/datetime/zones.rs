//! Conversion between time zones.

use firesteel_types::datetime::{self, IndexedZone};

use super::timestamp_overflow;
use crate::prelude::*;

/// A zone that an argument names.
pub(super) struct Zone(IndexedZone);

impl Prepare for Zone {
    /// Enough for a column that names every region.
    const RECENT: usize = 1024;

    fn prepare(id: &[u8], _: &Context) -> Result<Self> {
        let id = lossy(id);
        match datetime::parse_zone(&id) {
            Some(zone) => Ok(Self(IndexedZone::new(&zone))),
            None => {
                bail!("INVALID_TIMEZONE", "'{id}' is no time zone. Give a region, as in 'Asia/Tokyo', or an offset.")
            }
        }
    }
}

impl Zone {
    #[inline]
    pub fn instant(&self, reading: i64) -> Result<i64> {
        datetime::from_local(reading, &self.0).ok_or_else(timestamp_overflow)
    }

    #[inline]
    fn reading(&self, instant: i64) -> Result<i64> {
        datetime::to_local(instant, &self.0).try_into().map_err(|_| timestamp_overflow())
    }
}

/// The timestamp, moved forward by the zone's offset from UTC.
#[scalar("from_utc_timestamp(timestamp: timestamp, zone: string) -> timestamp", batch)]
#[example("from_utc_timestamp('2031-05-17 21:00:00', 'Asia/Kolkata')" => "2031-05-18 02:30:00")]
fn from_utc_timestamp(instant: i64, zone: &Zone) -> Result<i64> {
    zone.reading(instant)
}

/// The timestamp, moved back by the zone's offset from UTC.
#[scalar("to_utc_timestamp(timestamp: timestamp, zone: string) -> timestamp", batch)]
#[example("to_utc_timestamp('2031-05-17 21:00:00', '+02:00')" => "2031-05-17 19:00:00")]
fn to_utc_timestamp(reading: i64, zone: &Zone) -> Result<i64> {
    zone.instant(reading)
}

/// What the clocks of `target` read when those of `source` read `reading`.
#[scalar("convert_timezone(source: string, target: string, reading: timestamp_ntz) -> timestamp_ntz")]
#[example("convert_timezone('Asia/Tokyo', 'UTC', TIMESTAMP_NTZ '2031-05-17 08:00:00')" => "2031-05-16 23:00:00")]
fn convert_timezone(source: &Zone, target: &Zone, reading: i64) -> Result<i64> {
    target.reading(source.instant(reading)?)
}

/// What the clocks of `target` read when those of the session's zone read `reading`.
#[function("convert_timezone(target: string, reading: timestamp_ntz) -> timestamp_ntz")]
#[example("convert_timezone(current_timezone(), TIMESTAMP_NTZ '2031-05-17 08:00:00')" => "2031-05-17 08:00:00")]
fn convert_from_session_zone(call: &Bound) -> Result<Expr> {
    call.invoke("convert_timezone", &[call.invoke("current_timezone", &[])?, call[0].clone(), call[1].clone()])
}
