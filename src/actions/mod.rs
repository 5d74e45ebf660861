//! What a user can do with runs, from the command line and from the screen alike.

mod changes;
pub mod clean;
pub mod delays;
mod earlier_runs;
pub mod hosting;
pub mod jobs;
pub mod launch;
pub mod morning;
pub mod query;
mod repeated_batches;
pub mod rerun;
pub mod schedule;
pub mod selftest;
mod signature;
pub mod standstills;
pub mod starter;
pub mod steer;
mod unreached;
