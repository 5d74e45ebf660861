//! Stores a run as a draft, which nobody sees or runs until it is started.

use tiberius::{ColumnData, IntoRow, IntoSql, ToSql, TokenRow};

use super::session::{Call, Session};
use super::{log_query, render};
use crate::engine::record::milliseconds;
use crate::error::Result;
use crate::model::{RunId, RunSpec, TaskNo, TaskSpec, Work};

/// Each load is one statement on each table, and these keep it well short of escalating its locks.
const TASKS_A_LOAD: usize = 1000;
const LINKS_A_LOAD: usize = 2000;
/// tiberius loads at most 65,535 bytes of UTF-16 in bulk. Longer texts follow as parameters.
const BULK_TEXT_BYTES: usize = 32_000;

pub fn create(spec: &RunSpec) -> Call {
    Call::new("herd.create_run")
        .with("@name", spec.name.clone())
        .with("@parallel", spec.parallel as i32)
        .maybe("@chunk", spec.chunk.map(|size| size as i32))
        .with("@on_failure", spec.on_failure.word())
        .with("@stop_after_seconds", spec.stop_after.map(|window| window.as_secs_f64()))
        .maybe("@wait_while", spec.wait_while.clone())
        .with("@status_table", spec.status_table.clone().unwrap_or_default())
        .out("@run_id")
}

pub async fn load(session: &mut Session, run: RunId, spec: &RunSpec) -> Result<()> {
    let standings = spec.needs.standings(spec.tasks.len());
    let mut tasks = spec.tasks.iter().zip(standings).enumerate().peekable();
    let link = |kind: &'static str, gate: Option<i32>, number: i32, lock: Option<String>, row: Option<String>| {
        (kind, gate, number, lock, row).into_row()
    };
    let gates = (1..)
        .zip(&spec.needs.gates)
        .map(|(gate_no, gate)| link("gate", Some(gate_no), gate.members.len() as i32, None, None));
    let sides = spec.needs.links().map(|(gate_no, task, is_member)| {
        link(if is_member { "member" } else { "waiter" }, Some(gate_no), task.0, None, None)
    });
    let locks = (1..)
        .zip(&spec.tasks)
        .flat_map(|(task_no, task)| locks(task).map(move |(name, row)| link("lock", None, task_no, Some(name), row)));
    let secrets = (1..).zip(&spec.tasks).flat_map(|(task_no, task)| {
        let names = task.work.script().map(|script| script.secret_names()).unwrap_or_default();
        names.into_iter().map(move |name| link("secret", None, task_no, Some(name), None))
    });
    let mut links = gates.chain(sides).chain(locks).chain(secrets).peekable();

    session.batch(log_query("stage_tasks")).await?;
    while tasks.peek().is_some() || links.peek().is_some() {
        let mut long = Vec::new();
        let rows = tasks.by_ref().take(TASKS_A_LOAD).map(|(index, (task, standing))| {
            let short = short_texts(task);
            long.extend(short.is_none().then_some((TaskNo::at(index), task)));
            task_row(TaskNo::at(index), task, standing, short.unwrap_or_default())
        });
        session.load("#herd_task", rows).await?;
        for (no, task) in long {
            // tiberius sends a NULL with no type, so an empty text stands for one.
            let texts = texts(task).map(Option::unwrap_or_default);
            let values: Vec<&dyn ToSql> = [&no.0 as _].into_iter().chain(texts.iter().map(|text| text as _)).collect();
            session.results(log_query("stage_long_texts"), &values).await?;
        }
        session.load("#herd_link", links.by_ref().take(LINKS_A_LOAD)).await?;
        session.call(&Call::new("herd.load_tasks").with("@run_id", run.0)).await?;
    }
    Ok(())
}

/// Each lock's name, and the row of the status table that it guards. `herd.add_task` names them alike.
fn locks(task: &TaskSpec) -> impl Iterator<Item = (String, Option<String>)> + '_ {
    let database = task.database.as_ref().map(|name| format!("{name}.")).unwrap_or_default();
    let rows = task
        .status_rows
        .iter()
        .map(move |row| (format!("status row {database}{row}").to_lowercase(), Some(row.clone())));
    task.lock.iter().map(|lock| (format!("lock {lock}"), None)).chain(rows)
}

/// The columns that may be long, in the order of `stage_long_texts`.
type Texts = [Option<String>; 6];

fn texts(task: &TaskSpec) -> Texts {
    let render::WorkTexts { sql_text, script_text, layout, agent_obstacle } = render::work(&task.work);
    [sql_text, script_text, layout, agent_obstacle, render::binding(task), task.fail_if.as_deref().map(render::check)]
}

fn short_texts(task: &TaskSpec) -> Option<Texts> {
    let is_short = |text: &str| text.len() <= BULK_TEXT_BYTES;
    is_short(task.work.text()).then(|| texts(task)).filter(|texts| texts.iter().flatten().all(|text| is_short(text)))
}

/// The columns of `#herd_task`, in order.
fn task_row(no: TaskNo, task: &TaskSpec, (is_needed, unmet): (bool, i32), texts: Texts) -> TokenRow<'static> {
    let (policy, repeat) = (&task.policy, task.policy.repeat.as_ref());
    let [sql_text, script_text, layout, agent_obstacle, binding, check_sql] = texts;
    let columns: [ColumnData<'static>; 28] = [
        no.0.into_sql(),
        task.name.clone().into_sql(),
        (task.position as i32).into_sql(),
        policy.timeout.map(milliseconds).into_sql(),
        (policy.retries as i32).into_sql(),
        milliseconds(policy.retry_delay).into_sql(),
        policy.transaction.into_sql(),
        policy.catch.into_sql(),
        repeat.is_some().into_sql(),
        locks(task).next().is_some().into_sql(),
        is_needed.into_sql(),
        unmet.into_sql(),
        matches!(task.work, Work::Job(_)).then(|| task.work.text().to_owned()).into_sql(),
        sql_text.into_sql(),
        script_text.into_sql(),
        binding.into_sql(),
        check_sql.into_sql(),
        task.database.clone().into_sql(),
        task.is_range.into_sql(),
        repeat.and_then(|repeat| repeat.batch).into_sql(),
        repeat.is_some_and(|repeat| repeat.sets_rows).into_sql(),
        repeat.map(|repeat| milliseconds(repeat.pause)).into_sql(),
        repeat.and_then(|repeat| repeat.max_rows).into_sql(),
        repeat.and_then(|repeat| repeat.max_time).map(milliseconds).into_sql(),
        task.work.kind().word().into_sql(),
        task.has_own_session.into_sql(),
        layout.into_sql(),
        agent_obstacle.into_sql(),
    ];
    let mut row = TokenRow::with_capacity(columns.len());
    columns.into_iter().for_each(|column| row.push(column));
    row
}
