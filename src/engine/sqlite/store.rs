//! Stores a new run, in the same transaction that makes it live.

use rusqlite::Connection;

use super::connection::{Statements, Values};
use super::lock_file::LockFile;
use super::log::{self, Log, query};
use super::state::Change;
use super::steer;
use crate::engine::record::{Record, milliseconds};
use crate::error::{Error, Result};
use crate::model::{RunId, RunSpec, Work};

pub fn add(log: &Log, connection: &Connection, spec: &RunSpec) -> Result<(RunId, Option<LockFile>)> {
    steer::refuse_rival(connection, &spec.name, RunId(0))?;
    let values: &Values = &[
        (":name", &spec.name),
        (":parallel", &spec.parallel),
        (":chunk", &spec.chunk),
        (":on_failure", &spec.on_failure.word()),
        (":stop_after", &spec.stop_after.map(milliseconds)),
        (":wait_while", &spec.wait_while),
        (":by", &log.user),
        (":now", &log::now()),
        (":tasks", &(spec.tasks.len() as u32)),
    ];
    let run = RunId(connection.row(query("add_run"), values, |row| row.number("run_id"))?.unwrap_or_default());
    let change = Change::begin(log, connection, run)?;

    for ((task_no, task), (is_needed, unmet)) in (1..).zip(&spec.tasks).zip(spec.needs.standings(spec.tasks.len())) {
        let (policy, repeat) = (&task.policy, task.policy.repeat.as_ref());
        let values: &Values = &[
            (":task", &task_no as &i32),
            (":name", &task.name),
            (":order", &task.position),
            (":timeout", &policy.timeout.map(milliseconds)),
            (":retries", &policy.retries),
            (":retry_delay", &milliseconds(policy.retry_delay)),
            (":is_transaction", &policy.transaction),
            (":is_repeat", &repeat.is_some()),
            (":lock", &task.lock),
            (":is_needed", &is_needed),
            (":unmet", &unmet),
            (":sql", &task.work.text()),
            (":kind", &task.work.kind().word()),
            (":layout", &layout(&task.work)),
            (":bindings", &(!task.bindings.is_empty()).then(|| json(&task.bindings)).transpose()?),
            (":fail_if", &task.fail_if.as_deref()),
            (":batch", &repeat.and_then(|repeat| repeat.batch)),
            (":pause", &repeat.map(|repeat| milliseconds(repeat.pause))),
            (":max_rows", &repeat.and_then(|repeat| repeat.max_rows)),
            (":max_time", &repeat.and_then(|repeat| repeat.max_time).map(milliseconds)),
        ];
        change.run("add_task", values)?;
        change.run("add_work", values)?;
    }
    for (gate_no, gate) in (1..).zip(&spec.needs.gates) {
        change.run("add_gate", &[(":gate", &gate_no as &i32), (":unmet", &(gate.members.len() as u32))])?;
    }
    for (gate_no, task, is_member) in spec.needs.links() {
        change.run(if is_member { "add_member" } else { "add_waiter" }, &[(":gate", &gate_no), (":task", &task.0)])?;
    }
    Ok((run, steer::wake(&change)?))
}

pub fn layout(work: &Work) -> Option<String> {
    work.script().map(|script| script.layout.json())
}

fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::usage(error.to_string()))
}
