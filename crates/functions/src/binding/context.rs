//! What a kernel keeps from the time of binding: the session's mode and zone, and its parsed constants.

use std::sync::{Arc, Mutex, PoisonError};

use firesteel_plan::Expr;
use firesteel_types::{DataType, Result, Value};
use jiff::tz::TimeZone;
use rustc_hash::FxHashMap;

/// The circumstances of one call.
#[derive(Clone, Debug)]
pub(crate) struct Context {
    pub ansi: bool,
    pub zone: TimeZone,
    /// The arguments' types.
    pub types: Vec<DataType>,
    pub result: DataType,
}

/// What a string argument, such as a pattern or a format, parses into.
pub(crate) trait Prepare: Sized + Send + Sync {
    fn prepare(text: &[u8], context: &Context) -> Result<Self>;

    /// Whether a function that is given this never raises an error, although it returns a `Result`.
    fn is_infallible(&self) -> bool {
        false
    }
}

/// An argument that is parsed once if it is constant, and otherwise once for each of its recent values.
pub(crate) struct Prepared<T> {
    constant: Option<T>,
    recent: Mutex<FxHashMap<Vec<u8>, Arc<T>>>,
}

impl<T: Prepare> Prepared<T> {
    const RECENT: usize = 64;

    /// A constant that does not parse raises its error only when a row reaches it.
    pub fn new(argument: Option<&Expr>, context: &Context) -> Self {
        let constant = match argument.filter(|argument| argument.is_foldable()).map(firesteel_eval::fold) {
            Some(Ok(Value::Bytes(text))) => T::prepare(&text, context).ok(),
            _ => None,
        };
        Self { constant, recent: Mutex::default() }
    }

    /// Whether preparing can fail, or else the function can if it is `fallible`.
    pub fn can_fail(&self, fallible: bool) -> bool {
        self.constant.as_ref().is_none_or(|constant| fallible && !constant.is_infallible())
    }

    /// `held` keeps a result alive that is not the constant.
    #[inline]
    pub fn get<'a>(&'a self, text: &[u8], context: &Context, held: &'a mut Option<Arc<T>>) -> Result<&'a T> {
        match &self.constant {
            Some(constant) => Ok(constant),
            None => Ok(held.insert(self.varying(text, context)?)),
        }
    }

    fn varying(&self, text: &[u8], context: &Context) -> Result<Arc<T>> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = recent().get(text) {
            return Ok(known.clone());
        }
        let fresh = Arc::new(T::prepare(text, context)?);
        let mut recent = recent();
        if recent.len() >= Self::RECENT {
            recent.clear();
        }
        recent.insert(text.to_vec(), fresh.clone());
        Ok(fresh)
    }
}
