//! Every example in `assets/examples` does what the manual says.

use crate::lab::{AGENT, Db, Lab, Report, SQLITE, repository};
use crate::schedules::{Night, schedule};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(AGENT, None; the_examples_on_tables, the_examples_on_databases_and_jobs, the_examples_on_schedules),
        group!(AGENT, None; the_classic_example),
        group!(SQLITE, None; the_manual_is_true),
    ]
}

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

/// The examples that one test must run. With the other tests' they are all that there are.
struct Examples<'a>(&'a Lab, Vec<&'static str>);

const ON_TABLES: &[&str] = &[
    "validate.toml",
    "backfill.toml",
    "purge.toml",
    "archive.toml",
    "script.toml",
];
const ON_DATABASES_AND_JOBS: &[&str] = &["per-database.toml", "etl.toml", "nightly.sql"];
const ON_SCHEDULES: &[&str] = &["nightly.toml", "indexes.toml"];
const OF_THE_CLASSIC_PATTERN: &[&str] = &["classic.toml"];

impl Examples<'_> {
    fn take(&mut self, example: &str) -> std::path::PathBuf {
        self.1.retain(|left| *left != example);
        repository("assets/examples").join(example)
    }

    #[track_caller]
    fn run(&mut self, example: &str, more: &[&str]) -> Report {
        let path = self.take(example);
        self.0
            .call(&[&["run", path.to_str().unwrap(), "--json"], more].concat())
            .exits(0)
            .report()
    }
}

impl Drop for Examples<'_> {
    fn drop(&mut self) {
        assert!(
            std::thread::panicking() || self.1.is_empty(),
            "these were not run: {:?}",
            self.1
        );
    }
}

fn the_examples_on_tables(lab: &Lab) {
    let mut examples = Examples(lab, ON_TABLES.to_vec());
    lab.db.run(&read("assets/examples/tables.sql"));
    assert_eq!(
        examples.run("validate.toml", &["--parallel", "2"]).tasks().len(),
        3 * 4 + 2
    );
    let errors = lab
        .db
        .column("SELECT CONCAT(CustomerId, ' ', LOWER(ColumnName), ' ', RuleName) FROM dbo.ErrorLog ORDER BY 1");
    assert_eq!(
        errors,
        [
            "2 email trimmed",
            "2 name required",
            "2 phone not blank",
            "3 email required",
            "3 phone length"
        ]
    );
    assert_eq!(examples.run("backfill.toml", &[]).each("rows"), "10000");
    assert_eq!(examples.run("purge.toml", &[]).each("rows"), "2500 700");
    assert_eq!(lab.db.number("SELECT COUNT(Total) FROM dbo.Orders"), 9300);
    examples.run("archive.toml", &[]);
    let counts = ["Invoices", "InvoiceLines", "InvoicesArchive", "InvoiceLinesArchive"]
        .map(|table| lab.db.number(&format!("SELECT COUNT(*) FROM dbo.{table}")));
    assert_eq!(counts, [7_500, 15_000, 2_500, 5_000]);
    examples.run("script.toml", &["--set", "Year=2026"]);
    assert_eq!(lab.db.number("SELECT COUNT(*) FROM dbo.Archive2026"), 300);
}

fn the_examples_on_databases_and_jobs(lab: &Lab) {
    let mut examples = Examples(lab, ON_DATABASES_AND_JOBS.to_vec());
    lab.db.run(&read("assets/examples/tables.sql"));
    let _tenants = ["a", "b"].map(|tenant| Db::create(&format!("Tenant_{tenant}_{}", lab.name)));
    assert!(examples.run("per-database.toml", &[]).tasks().len() >= 2);

    for job in ["extract orders", "extract customers", "load"] {
        lab.add_job(&format!("ETL {job}"), &[&format!("INSERT ledger VALUES ('{job}')")]);
    }
    let report = examples.run("etl.toml", &[]);
    assert!(report.span("extract orders").1.max(report.span("extract customers").1) <= report.span("ETL load").0);
    assert_eq!(lab.ledger(), "extract customers extract orders load");

    let nightly = format!("{} nightly", lab.name);
    lab.add_job(
        &nightly,
        &[&std::fs::read_to_string(examples.take("nightly.sql")).unwrap()],
    );
    lab.db
        .run(&format!("EXEC msdb.dbo.sp_start_job @job_name = N'{nightly}'"));
    lab.awaits("missing mail", "succeeded");
    lab.call(&["wait"]).exits(0).says("(nightly) succeeded");
}

fn the_examples_on_schedules(lab: &Lab) {
    let mut examples = Examples(lab, ON_SCHEDULES.to_vec());
    let status = || lab.call(&["status", "--json"]).report();
    lab.db.run("CREATE TABLE small (n int); INSERT small VALUES (1)");
    lab.table("large", 500);
    lab.db.run("EXEC sp_updatestats");
    let indexes = examples.take("indexes.toml");
    let indexes = indexes.to_str().unwrap();
    // Babelfish has no ALTER INDEX, so without Ola's procedures the tasks are only listed.
    let plain = lab.call(&["run", indexes, "--dry-run", "--json"]).exits(0).report();
    assert!(
        plain
            .each("name")
            .starts_with("reorganize dbo.large reorganize dbo.small")
    );
    schedule(lab, indexes, &[]).exits(0).says("4 tasks");
    lab.db.run(
        "CREATE PROCEDURE dbo.IndexOptimize @Databases nvarchar(max), @Indexes nvarchar(max), \
         @UpdateStatistics nvarchar(max), @OnlyModifiedStatistics nvarchar(max) AS PRINT @Indexes",
    );
    Night::begin(lab).ends("succeeded", "");
    let report = status();
    assert!(report.each("name").starts_with("optimize dbo.large optimize dbo.small"));
    assert_eq!(
        report.messages("optimize dbo.large"),
        [format!("[{}].[dbo].[large]", lab.name)]
    );

    lab.db.run(&read("assets/examples/tables.sql"));
    let operators = lab.db.rows("EXEC msdb.dbo.sp_help_operator");
    if !operators.iter().any(|operator| operator[1] == "DBA team") {
        lab.db
            .run("EXEC msdb.dbo.sp_add_operator @name = N'DBA team', @email_address = N'dba@example.com'");
    }
    schedule(lab, examples.take("nightly.toml").to_str().unwrap(), &[]).exits(0);
    lab.db.run("ALTER TABLE dbo.Customer ADD Country nchar(2) NULL");
    Night::begin(lab).ends("failed", "3 of 6 tasks did not succeed");
    let mail = lab.db.column(&format!(
        "SELECT body FROM msdb.dbo.sysmail_allitems WHERE subject LIKE '%{}%'",
        lab.name
    ));
    assert!(
        mail.len() == 1 && mail[0].contains("3 tasks failed with error 50000"),
        "{mail:?}"
    );
}

fn the_classic_example(lab: &Lab) {
    let mut examples = Examples(lab, OF_THE_CLASSIC_PATTERN.to_vec());
    lab.install_classic();
    let report = examples.run("classic.toml", &[]);
    assert_eq!(
        (report.each("chunk").as_str(), report.most_at_once()),
        ("1 1 1 2 2 2 3", 3)
    );
    assert_eq!(
        lab.db
            .number("SELECT COUNT(*) FROM dbo.AsyncProcessStatusLog WHERE ProcessStatus = 'S'"),
        7
    );
}

fn the_manual_is_true(lab: &Lab) {
    assert!(
        read("docs/screen.md").matches(&sqlherd::tui::keys::markdown()).count() == 1,
        "docs/screen.md should hold, once:\n{}",
        sqlherd::tui::keys::markdown()
    );

    let files = |folder| {
        std::fs::read_dir(repository(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    let recipes = read("docs/recipes.md");
    let tested = [ON_TABLES, ON_DATABASES_AND_JOBS, ON_SCHEDULES, OF_THE_CLASSIC_PATTERN].concat();
    for example in files("assets/examples").filter(|name| name.ends_with(".toml") || name == "nightly.sql") {
        assert!(
            recipes.contains(&example) && tested.contains(&&*example),
            "{example} needs a recipe and a test"
        );
    }

    let (schema, plans) = (
        serde_json::from_str::<serde_json::Value>(&sqlherd::plan::json_schema()).unwrap(),
        read("docs/plans.md"),
    );
    let objects = schema["definitions"]
        .as_object()
        .unwrap()
        .values()
        .chain([&schema])
        .filter_map(|object| object["properties"].as_object());
    objects.flat_map(|keys| keys.keys()).for_each(|key| {
        assert!(
            plans.contains(&format!("`{key}`")) || key == "task",
            "docs/plans.md lacks `{key}`"
        )
    });

    let (help, commands) = (lab.call(&["--help"]).exits(0).stdout, read("docs/commands.md"));
    let verbs = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .filter(|verb| *verb != "help");
    verbs.for_each(|verb| {
        assert!(
            commands.contains(&format!("`{verb}")),
            "docs/commands.md lacks `{verb}`"
        )
    });

    // A plan in the manual is an example, whole, or else one that loads.
    let examples: Vec<_> = files("assets/examples")
        .map(|name| read(&format!("assets/examples/{name}")))
        .collect();
    for page in files("docs")
        .map(|name| read(&format!("docs/{name}")))
        .chain([read("README.md")])
    {
        for plan in page
            .split("```toml\n")
            .skip(1)
            .filter_map(|rest| rest.split("```").next())
            .filter(|block| block.contains("[[task]]"))
        {
            lab.write("plan.toml", plan);
            let options = sqlherd::plan::Options {
                paths: vec![lab.path("plan.toml")],
                ..Default::default()
            };
            assert!(
                examples.iter().any(|example| example.ends_with(plan))
                    || sqlherd::plan::Plan::load(&options, sqlherd::sql::Dialect::TSql).is_ok(),
                "{plan}"
            );
        }
    }
}
