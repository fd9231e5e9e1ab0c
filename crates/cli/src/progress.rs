//! A sign of life while a statement takes long.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::failure::note;

/// A statement that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const FRAME: Duration = Duration::from_millis(100);
const TRACK: usize = 24;
const BLOCK: &str = "====";

/// Draws a moving bar and the time so far on standard error, and erases it when dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start() -> Self {
        let (stop, stopped) = channel();
        let start = Instant::now();
        let draw = move || {
            let mut frame = 0;
            while stopped.recv_timeout(if frame == 0 { PATIENCE } else { FRAME }) == Err(RecvTimeoutError::Timeout) {
                let left = TRACK - (frame % (2 * TRACK)).abs_diff(TRACK);
                let (right, seconds) = (TRACK - left, start.elapsed().as_secs_f64());
                note(format_args!("\r[{:left$}{BLOCK}{:right$}] {seconds:.1} s, Ctrl-C cancels", "", ""));
                frame += 1;
            }
            if frame > 0 {
                note("\r\x1b[K");
            }
        };
        Self(std::thread::Builder::new().spawn(draw).ok().map(|thread| (stop, thread)))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
