//! The steps that bring an older log up to date.

use rusqlite::Connection;

use crate::engine::SCHEMA_VERSION;
use crate::error::Result;

type Step = fn(&Connection) -> Result<()>;

/// The first makes version 2.
const STEPS: [Step; SCHEMA_VERSION as usize - 1] = [to_version_2];

/// The caller holds the transaction.
pub fn from(version: i32, log: &Connection) -> Result<()> {
    (2..).zip(STEPS).filter(|(makes, _)| *makes > version).try_for_each(|(_, step)| step(log))
}

fn to_version_2(log: &Connection) -> Result<()> {
    Ok(log.execute_batch(include_str!("../../../sql/sqlite/migrations/002.sql"))?)
}
