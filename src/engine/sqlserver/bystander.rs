//! A session that is no part of any run, such as a DBA's or an application's.

use tiberius::Row;

use super::pool::Pool;
use super::session::{Patience, Session};
use super::values;
use crate::connect;
use crate::error::Result;

pub struct Bystander {
    session: Session,
    pool: Pool,
}

impl Bystander {
    pub fn open(server: &connect::Server) -> Result<Self> {
        let pool = Pool::new(server.clone())?;
        let session = pool.take()?;
        Ok(Self { session, pool })
    }

    /// Runs a batch, and gives the first value of each row.
    pub fn ask(&mut self, sql: &str) -> Result<Vec<String>> {
        let answer = Patience::Errand.bound(self.session.batch(sql));
        let results = self.pool.runtime.block_on(answer)?;
        results.iter().flatten().filter_map(first_value).collect()
    }

    pub fn run(&mut self, sql: &str) -> Result<()> {
        self.ask(sql).map(drop)
    }

    /// Whether the batch returns a row.
    pub fn finds(&mut self, sql: &str) -> Result<bool> {
        Ok(!self.ask(sql)?.is_empty())
    }
}

fn first_value(row: &Row) -> Option<Result<String>> {
    let (column, data) = row.cells().next()?;
    Some(values::value(column, data).map(|value| value.to_string()))
}
