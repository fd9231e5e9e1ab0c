//! Results that are computed as they are read.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use arrow::array::{RecordBatch, RecordBatchReader};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use firesteel_columns::Flow;
use firesteel_types::{Error, Result};

use super::{Arguments, CancelHandle};
use crate::QueryExecution;

/// A query's result as an Arrow [`RecordBatchReader`]. Dropping it stops the query, and waits until it has stopped.
///
/// An error arrives as [`ArrowError::ExternalError`] around an [`Error`], and ends the stream.
///
/// ```
/// let frame = firesteel::Session::new().sql("SELECT id FROM range(1000000000000)")?;
/// let first = frame.run().stream()?.next().unwrap()?;
/// assert!(first.num_rows() > 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct BatchStream {
    schema: SchemaRef,
    /// `None` once it is dropped.
    running: Option<(Receiver<Result<RecordBatch>>, JoinHandle<()>)>,
    dropped: CancelHandle,
}

impl BatchStream {
    pub(super) fn start(execution: QueryExecution, mut arguments: Arguments) -> Result<Self> {
        execution.prepared()?;
        let layout = execution.layout()?.clone();
        let (schema, dropped) = (layout.arrow_schema().clone(), CancelHandle::new());
        arguments.interrupt.cancelled[2] = Some(dropped.flag());
        let (sender, receiver) = sync_channel(1);
        let produce = move || {
            let outcome = execution.stream(&arguments, &mut |batch| {
                let sent = sender.send(Ok(layout.record_batch(&batch)?));
                Ok(if sent.is_ok() { Flow::Continue } else { Flow::Stop })
            });
            if let Err(error) = outcome {
                // Nobody is left to tell if the reader has gone.
                sender.send(Err(error)).ok();
            }
        };
        let thread = std::thread::Builder::new().name("firesteel-stream".into()).spawn(produce);
        let thread = thread.map_err(|error| Error::new("INTERNAL_ERROR", format!("No thread could start: {error}")))?;
        Ok(Self { schema, running: Some((receiver, thread)), dropped })
    }
}

impl Iterator for BatchStream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.running.as_ref()?.0.recv().ok()?;
        Some(batch.map_err(|error| ArrowError::ExternalError(Box::new(error))))
    }
}

impl RecordBatchReader for BatchStream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Drop for BatchStream {
    fn drop(&mut self) {
        self.dropped.cancel();
        if let Some((receiver, thread)) = self.running.take() {
            drop(receiver);
            // The thread turns its panics into errors, so there is nothing to learn from it.
            thread.join().ok();
        }
    }
}
