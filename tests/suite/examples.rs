//! Every example in `assets/examples` does what the manual says.

use crate::lab::{AGENT, CLASSIC, Db, Lab, Report, SQLITE, repository};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(AGENT, None; the_examples_on_tables, the_examples_on_databases_and_jobs),
        group!(AGENT, Some(CLASSIC); the_classic_example),
        group!(SQLITE, None; the_manual_is_true),
    ]
}

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

#[track_caller]
fn run(lab: &Lab, example: &str, more: &[&str]) -> Report {
    let path = repository("assets/examples").join(example);
    lab.call(&[&["run", path.to_str().unwrap(), "--json"], more].concat()).exits(0).report()
}

fn the_examples_on_tables(lab: &Lab) {
    lab.db.run(&read("assets/examples/tables.sql"));
    assert_eq!(run(lab, "validate.toml", &["--parallel", "2"]).tasks().len(), 3 * 4 + 2);
    let errors =
        lab.db.column("SELECT CONCAT(CustomerId, ' ', LOWER(ColumnName), ' ', RuleName) FROM dbo.ErrorLog ORDER BY 1");
    assert_eq!(
        errors,
        ["2 email trimmed", "2 name required", "2 phone not blank", "3 email required", "3 phone length"]
    );
    assert_eq!(run(lab, "backfill.toml", &[]).each("rows"), "3334 3333 3333");
    assert_eq!(run(lab, "purge.toml", &[]).each("rows"), "2500 700");
    assert_eq!(lab.db.number("SELECT COUNT(Total) FROM dbo.Orders"), 9300);
    run(lab, "script.toml", &["--set", "Year=2026"]);
    assert_eq!(lab.db.number("SELECT COUNT(*) FROM dbo.Archive2026"), 300);
}

fn the_examples_on_databases_and_jobs(lab: &Lab) {
    lab.db.run(&read("assets/examples/tables.sql"));
    let _tenants = ["a", "b"].map(|tenant| Db::create(&format!("Tenant_{tenant}_{}", lab.name)));
    assert!(run(lab, "per-database.toml", &[]).tasks().len() >= 2);

    for job in ["extract orders", "extract customers", "load"] {
        lab.add_job(&format!("ETL {job}"), &[&format!("INSERT ledger VALUES ('{job}')")]);
    }
    let report = run(lab, "etl.toml", &[]);
    assert!(report.span("extract orders").1.max(report.span("extract customers").1) <= report.span("ETL load").0);
    assert_eq!(lab.ledger(), "extract customers extract orders load");

    let nightly = format!("{} nightly", lab.name);
    lab.add_job(&nightly, &[&read("assets/examples/nightly.sql")]);
    lab.db.run(&format!("EXEC msdb.dbo.sp_start_job @job_name = N'{nightly}'"));
    lab.awaits("missing mail", "succeeded");
    lab.call(&["wait"]).exits(0).says("(nightly) succeeded");
}

fn the_classic_example(lab: &Lab) {
    crate::classic::install(lab, &[]);
    let report = run(lab, "classic.toml", &[]);
    assert_eq!((report.each("chunk").as_str(), report.most_at_once()), ("1 1 1 2 2 2 3", 3));
    assert_eq!(lab.db.number("SELECT COUNT(*) FROM dbo.AsyncProcessStatusLog WHERE ProcessStatus = 'S'"), 7);
}

fn the_manual_is_true(lab: &Lab) {
    assert!(
        read("docs/screen.md").contains(&sqlherd::tui::keys::markdown()),
        "docs/screen.md should hold:\n{}",
        sqlherd::tui::keys::markdown()
    );

    let files = |folder| {
        std::fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    let (recipes, tests) = (read("docs/recipes.md"), include_str!("examples.rs"));
    for example in files("assets/examples").filter(|name| name.ends_with(".toml") || name == "nightly.sql") {
        assert!(recipes.contains(&example) && tests.contains(&example), "{example} needs a recipe and a test");
    }

    let (schema, plans) =
        (serde_json::from_str::<serde_json::Value>(&sqlherd::plan::json_schema()).unwrap(), read("docs/plans.md"));
    let objects = schema["definitions"]
        .as_object()
        .unwrap()
        .values()
        .chain([&schema])
        .filter_map(|object| object["properties"].as_object());
    objects
        .flat_map(|keys| keys.keys())
        .for_each(|key| assert!(plans.contains(&format!("`{key}`")) || key == "task", "docs/plans.md lacks `{key}`"));

    let (help, commands) = (lab.call(&["--help"]).exits(0).stdout, read("docs/commands.md"));
    let verbs = help
        .split("Commands:\n")
        .nth(1)
        .unwrap()
        .lines()
        .map_while(|line| line.split_whitespace().next())
        .filter(|verb| *verb != "help");
    verbs.for_each(|verb| assert!(commands.contains(&format!("`{verb}")), "docs/commands.md lacks `{verb}`"));

    // A plan in the manual is an example, whole, or else one that loads.
    let examples: Vec<_> = files("assets/examples").map(|name| read(&format!("assets/examples/{name}"))).collect();
    for page in files("docs").map(|name| read(&format!("docs/{name}"))).chain([read("README.md")]) {
        for plan in page
            .split("```toml\n")
            .skip(1)
            .filter_map(|rest| rest.split("```").next())
            .filter(|block| block.contains("[[task]]"))
        {
            lab.write("plan.toml", plan);
            let options = sqlherd::plan::Options { paths: vec![lab.path("plan.toml")], ..Default::default() };
            assert!(
                examples.iter().any(|example| example.ends_with(plan))
                    || sqlherd::plan::Plan::load(&options, sqlherd::sql::Dialect::TSql).is_ok(),
                "{plan}"
            );
        }
    }
}
