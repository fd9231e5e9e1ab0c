//! Compiled programs, the least recently used of which are forgotten first.

use std::sync::Arc;

use firesteel_codegen::Code;
use firesteel_pipeline::Program;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct CodeCache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    code: FxHashMap<Arc<Program>, (Arc<Code>, u64)>,
    clock: u64,
}

impl CodeCache {
    pub fn get(&self, program: &Program) -> Option<Arc<Code>> {
        let Entries { code, clock } = &mut *self.0.lock();
        let (found, used) = code.get_mut(program)?;
        *clock += 1;
        *used = *clock;
        Some(found.clone())
    }

    pub fn insert(&self, program: &Arc<Program>, compiled: &Arc<Code>, capacity: usize) {
        let Entries { code, clock } = &mut *self.0.lock();
        *clock += 1;
        if capacity > 0 {
            code.insert(program.clone(), (compiled.clone(), *clock));
        }
        while code.len() > capacity {
            let oldest = code.values().map(|(_, used)| *used).min();
            code.retain(|_, (_, used)| Some(*used) != oldest);
        }
    }
}
