//! Calls a Rust function from a compiled loop.

use firesteel::Session;

fn collatz_steps(start: i64) -> i64 {
    let next = |n: &i64| (*n > 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    std::iter::successors(Some(start), next).count() as i64 - 1
}

fn main() -> firesteel::Result<()> {
    let session = Session::new();
    session.register_function("collatz_steps", collatz_steps)?;
    session.sql("SELECT id, collatz_steps(id) AS steps FROM range(1, 100000) ORDER BY steps DESC LIMIT 3")?.show()
}
