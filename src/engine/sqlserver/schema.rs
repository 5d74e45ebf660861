//! The scripts that install and remove the `herd` schema, put together from `sql/sqlserver`.

use crate::engine::SCHEMA_VERSION;
use crate::sql::lexer;

struct Object {
    folder: &'static str,
    name: &'static str,
    sql: &'static str,
}

macro_rules! objects {
    ($($folder:ident: $($name:ident)+;)+) => {
        &[$($(Object {
            folder: stringify!($folder),
            name: stringify!($name),
            sql: include_str!(concat!("../../../sql/sqlserver/", stringify!($folder), "/", stringify!($name), ".sql")),
        },)+)+]
    };
}

/// In an order in which they can be created.
const OBJECTS: &[Object] = objects! {
    tables: schema_version run task task_work task_lock held_lock gate gate_member gate_waiter worker attempt receipt;
    views: run_access session_access open_worker busy_attempt run_summary status_log;
    state: refuse steady_run check_run admit settle open_run read_turn claim open_gates skip_dependents recount_gates request_kill halt close_attempt suspend;
    worker: register absorb_conflict advance await_change ask_wait_while note_progress on_status_rows read_status_rows
        close_status_rows reset_session run_sql run_batch rest run_repeat run_attempt rehearse work;
    agent: own_job launch_job read_activity read_history read_job stop_job delete_job run_job list_orphans;
    supervisor: abandon kill_worker deliver_kills bury reap sweep hire staff tend wants_supervisor supervise wake;
    program: attend report_exit load_tasks retry_tasks skip_tasks read_changes read_duties;
    api: create_run add_task add_need copy_run start_run wait_run pause_run resume_run stop_run resize_run kill_attempt prune_run;
};

impl Object {
    fn kind(&self) -> &str {
        self.sql.lines().find_map(|line| line.strip_prefix("CREATE ")?.split(' ').next()).unwrap_or_default()
    }

    /// Whether `herd_operator` may call it. The rest are reached only through these.
    fn is_entry(&self) -> bool {
        matches!(self.folder, "api" | "program") || matches!(self.name, "work" | "supervise" | "list_orphans")
    }

    fn create(&self) -> String {
        // Azure SQL Database refuses even to create a module that names msdb.
        let condition = match self.folder {
            "tables" => "IF @installed IS NULL\n",
            "agent" => "IF @has_msdb = 1\n",
            _ => "",
        };
        let grant =
            self.is_entry().then(|| format!("{condition}GRANT EXECUTE ON herd.{} TO herd_operator;\n", self.name));
        format!("{condition}EXEC (N'{}');\n{}", self.sql.replace('\'', "''"), grant.unwrap_or_default())
    }
}

fn drops(tables: bool) -> String {
    let objects = OBJECTS.iter().rev().filter(|object| (object.folder == "tables") == tables);
    objects
        .map(|object| format!("DROP {} IF EXISTS herd.{};", object.kind(), object.name))
        .collect::<Vec<_>>()
        .join("\n")
}

/// One batch, so that it is one transaction however it is run.
pub fn install_script() -> String {
    let script = lexer::substitute(
        include_str!("../../../sql/sqlserver/setup/install.sql"),
        &[("herd_version", &SCHEMA_VERSION.to_string())],
    );
    script
        .replace("-- {drop modules}", &drops(false))
        .replace("-- {create}", &OBJECTS.iter().map(Object::create).collect::<Vec<_>>().join("\n"))
}

pub(super) fn uninstall_script() -> String {
    include_str!("../../../sql/sqlserver/setup/uninstall.sql")
        .replace("-- {drop modules}", &drops(false))
        .replace("-- {drop tables}", &drops(true))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_file_is_installed_as_the_object_that_it_is_named_after() {
        let folders = std::fs::read_dir("sql/sqlserver").unwrap().map(|folder| folder.unwrap().path());
        let files = folders
            .filter(|folder| !folder.ends_with("setup") && !folder.ends_with("queries"))
            .flat_map(|folder| std::fs::read_dir(folder).unwrap());
        let on_disk: BTreeSet<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        assert_eq!(on_disk, OBJECTS.iter().map(|object| format!("{}.sql", object.name)).collect());
        for object in OBJECTS {
            let words: Vec<_> =
                lexer::code(object.sql, crate::sql::Dialect::TSql).take(5).map(|token| token.text).collect();
            assert_eq!(words, ["CREATE", object.kind(), "herd", ".", object.name]);
        }
    }

    /// A case-sensitive database finds a name only in the case in which it was created.
    #[test]
    fn every_herd_name_is_spelt_as_it_is_created() {
        for object in OBJECTS {
            let code: Vec<_> = lexer::code(object.sql, crate::sql::Dialect::TSql).collect();
            for used in code.windows(3).filter(|run| run[0].is("herd") && run[1].is(".")) {
                assert!(
                    used[0].text == "herd" && OBJECTS.iter().any(|known| known.name == used[2].text),
                    "{} in {}",
                    used[2].text,
                    object.name
                );
            }
        }
    }
}
