//! Joins each row to the elements of its array or map.

use firesteel_columns::{CHUNK_ROWS, ElementCursor, Flow};
use firesteel_pipeline::Target;
use firesteel_resources::interrupt;
use firesteel_types::{Error, Result};

use crate::frame::Frame;
use crate::prepare::Generating;
use crate::run::BatchRunner;

impl BatchRunner<'_> {
    pub(crate) fn generate(
        &mut self,
        Generating { generate, collection }: &Generating,
        step: usize,
        mut frame: Frame,
        target: &mut Target,
    ) -> Result<Flow> {
        let collection = frame.evaluate(collection)?;
        let lists = collection.lists().ok_or_else(|| Error::internal("A generator's collection holds no lists"))?;
        let is_used = |register: usize| self.interpreter.last_use[register] > step;
        let uses_element = is_used(generate.element);
        let uses_position = is_used(generate.position);
        for stretch in ElementCursor::new(lists, collection.nulls(), generate.outer, CHUNK_ROWS) {
            interrupt::check()?;
            let mut joined = frame.select(&stretch.rows, false, step + 1);
            if uses_element {
                joined.set_child(generate.element, stretch.elements(lists));
            }
            if uses_position {
                joined.set(generate.position, stretch.positions(lists));
            }
            if self.resume(step + 1, joined, target)? == Flow::Stop {
                return Ok(Flow::Stop);
            }
        }
        Ok(Flow::Continue)
    }
}
