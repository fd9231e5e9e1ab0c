//! Whether dropping a query gives back its plan and its code.

use firesteel::Session;

use crate::Result;

fn resident() -> Result<String> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    Ok(status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or_default().trim().to_owned())
}

pub fn run(cycles: u64) -> Result {
    let session = Session::new();
    for cycle in 1..=cycles {
        let query =
            session.compile(&format!("SELECT sum(id * {cycle}) FROM range(100) WHERE id % {} = 0", cycle % 50 + 2))?;
        query.run().rows()?;
        if cycle % cycles.div_ceil(10) == 0 {
            println!("{cycle:>8} cycles: {} resident", resident()?);
        }
    }
    Ok(())
}
