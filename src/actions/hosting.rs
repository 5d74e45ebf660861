//! Letting go of the runs whose workers live in this program.

use std::time::{Duration, Instant};

use super::steer;
use crate::engine::{Engine, Steer};
use crate::model::RunId;

/// Aborts the runs that cannot outlive this program, so that the log says what became of them.
/// `tell` hears of each. Their connections are then given `patience` to close.
pub fn leave(engine: &dyn Engine, patience: Duration, tell: impl Fn(RunId)) {
    for run in engine.hosted() {
        if engine.state(run).is_ok_and(|run| run.is_active()) {
            tell(run);
            if let Err(error) = steer::give(engine, run, &mut Steer::Abort) {
                tracing::warn!(%run, %error, "a hosted run could not be aborted");
            }
        }
    }
    comes_within(patience, || engine.hosted().is_empty());
}

pub fn lets_go_within(engine: &dyn Engine, run: RunId, patience: Duration) -> bool {
    comes_within(patience, || !engine.hosted().contains(&run))
}

/// Waits for a condition that costs nothing to test, and says whether it came.
fn comes_within(patience: Duration, holds: impl Fn() -> bool) -> bool {
    let asked = Instant::now();
    while !holds() && asked.elapsed() < patience {
        std::thread::sleep(Duration::from_millis(10));
    }
    holds()
}
