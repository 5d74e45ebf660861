//! Finds a statement in a file of `sql/`, where each stands under a line `-- name: …`.

/// A name that is not there gives an empty statement, which no test survives.
pub fn named(file: &'static str, name: &str) -> &'static str {
    let section = file.split("-- name: ").find_map(|section| section.strip_prefix(name)?.strip_prefix('\n'));
    debug_assert!(section.is_some(), "no statement is named {name}");
    section.unwrap_or_default().trim_end().trim_end_matches("\nGO")
}
