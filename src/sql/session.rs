//! What one batch of a T-SQL script leaves behind for the next.
//!
//! Each batch runs in a scope of its own, which forgets `USE`, `SET` and temporary tables. So the
//! `USE` and `SET` statements that are sure to have run are replayed before each later batch, and a
//! script that relies on anything else is refused.

use std::collections::HashSet;

use super::Dialect;
use super::lexer::{self, Kind, Token};
use super::name::ObjectName;
use super::script::{RawBatch, Refusal};
use super::shape;
use crate::model::Batch;

/// Options that take one value, rather than `ON` or `OFF`.
const VALUED: [&str; 8] = [
    "DATEFIRST",
    "DATEFORMAT",
    "DEADLOCK_PRIORITY",
    "LANGUAGE",
    "LOCK_TIMEOUT",
    "QUERY_GOVERNOR_COST_LIMIT",
    "ROWCOUNT",
    "TEXTSIZE",
];
/// Options that would stop the replay itself from running, or leave a transaction open.
const UNREPLAYABLE: [&str; 8] = [
    "NOEXEC",
    "PARSEONLY",
    "FMTONLY",
    "SHOWPLAN_ALL",
    "SHOWPLAN_TEXT",
    "SHOWPLAN_XML",
    "IMPLICIT_TRANSACTIONS",
    "ANSI_DEFAULTS",
];
const CONTROL_FLOW: [&str; 5] = ["IF", "WHILE", "GOTO", "RETURN", "TRY"];

#[derive(Default)]
pub(super) struct Session {
    database: Option<String>,
    /// What each `SET` in force is about, and its text, oldest first.
    options: Vec<(String, String)>,
    temporary_tables: HashSet<String>,
}

/// A fault at a byte offset in its batch.
type Fault = (usize, String);

impl Session {
    pub fn follow(raw: &[RawBatch], dialect: Dialect) -> Result<Vec<Batch>, Refusal> {
        let (mut session, mut batches) = (Self::default(), Vec::new());
        for (index, batch) in raw.iter().enumerate() {
            let code: Vec<_> = lexer::code(batch.sql, dialect).filter(|_| dialect == Dialect::TSql).collect();
            let code = if shape::defines_module(&code) { &[] } else { &code[..] };
            let refuse = |(at, message): Fault| Refusal {
                line: batch.first_line + batch.sql[..at].matches('\n').count(),
                message,
            };
            // A batch that opens with USE must not be run from inside the database that it is leaving.
            let enters = code.first().is_some_and(|first| first.is("USE"));
            let before = session.prelude(enters);
            session.follow_temporary_tables(code).map_err(refuse)?;
            if index + 1 < raw.len() || batch.times > 1 {
                session.follow_settings(batch.sql, code).map_err(refuse)?;
                open_scope(code).map_or(Ok(()), Err).map_err(refuse)?;
            }
            let sql = batch.sql.trim_start_matches(['\r', '\n']).to_owned();
            let after = session.prelude(enters);
            if batch.times > 1 && before != after {
                batches.push(Batch { prelude: before, sql: sql.clone(), times: 1 });
                batches.push(Batch { prelude: after, sql, times: batch.times - 1 });
            } else {
                batches.push(Batch { prelude: before, sql, times: batch.times });
            }
        }
        Ok(batches)
    }

    fn prelude(&self, without_database: bool) -> String {
        let database = self.database.iter().filter(|_| !without_database);
        database
            .chain(self.options.iter().map(|(_, statement)| statement))
            .map(|statement| format!("{statement}; "))
            .collect()
    }

    fn follow_settings(&mut self, sql: &str, code: &[Token]) -> Result<(), Fault> {
        let (mut at, mut depth, mut is_leading, mut is_sure) = (0, 0, true, true);
        while let Some(token) = code.get(at) {
            let fault = |message: &str| Err((token.at, message.to_owned()));
            let of_database = at >= 2 && code[at - 2].is("DATABASE") && at >= 3 && code[at - 3].is("ALTER");
            if token.is("USE") && depth == 0 {
                let name = code.get(at + 1).filter(|name| name.is_name() && is_leading);
                let Some(name) = name else {
                    return fault(
                        "this USE cannot be carried past the next GO. Put it first in a batch, with no condition.",
                    );
                };
                if self.options.iter().any(|(about, _)| about.starts_with("IDENTITY_INSERT")) {
                    return fault("this USE comes while IDENTITY_INSERT is on. Turn that off first.");
                }
                self.database = Some(format!("USE {}", name.text));
                at += 2;
            } else if let Some(set) =
                (token.is("SET") && depth == 0 && !of_database).then(|| Set::read(sql, &code[at + 1..])).flatten()
            {
                if !is_sure || set.value.starts_with('@') {
                    return fault(
                        "this SET depends on what ran before it, so it cannot be carried past the next GO. Put it in a batch of its own.",
                    );
                }
                self.remember(&set).or_else(|message| fault(&message))?;
                at += 1 + set.tokens;
            } else {
                depth += i32::from(token.is("(")) - i32::from(token.is(")"));
                is_leading &= token.is(";");
                is_sure &= !token.is_any(&CONTROL_FLOW) || (at >= 2 && code[at - 2].is("DROP"));
                at += 1;
            }
        }
        Ok(())
    }

    fn remember(&mut self, set: &Set) -> Result<(), String> {
        let is_off = set.value.eq_ignore_ascii_case("OFF");
        for option in &set.options {
            let about = option.to_uppercase();
            if UNREPLAYABLE.contains(&about.as_str()) && !is_off {
                return Err(format!("SET {about} ON cannot be carried past the next GO"));
            }
            // A session has IDENTITY_INSERT on for one table at most.
            let about = if about.starts_with("IDENTITY_INSERT") { "IDENTITY_INSERT".to_owned() } else { about };
            self.options.retain(|(known, _)| *known != about);
            if !(is_off && (about == "IDENTITY_INSERT" || about.starts_with("SHOWPLAN"))) {
                self.options.push((about, format!("SET {option} {}", set.value)));
            }
        }
        Ok(())
    }

    fn follow_temporary_tables(&mut self, code: &[Token]) -> Result<(), Fault> {
        let name = |token: &Token| {
            Some(token.unquoted().to_lowercase())
                .filter(|name| token.is_name() && name.starts_with('#') && !name.starts_with("##"))
        };
        let (mut created, mut left, mut inherited) = (HashSet::new(), HashSet::new(), Vec::new());
        for (at, token) in code.iter().enumerate().filter(|(_, token)| token.text.contains('#')) {
            let Some(table) = name(token) else { continue };
            let before = |back: usize, words: &[&str]| at >= back && code[at - back].is_any(words);
            if before(2, &["CREATE"]) || (before(1, &["INTO"]) && !before(2, &["INSERT", "MERGE"])) {
                created.insert(table.clone());
                left.insert(table);
            } else if before(2, &["DROP"]) || before(4, &["DROP"]) {
                left.remove(&table);
                inherited.push((table, token));
            } else {
                inherited.push((table, token));
            }
        }
        match inherited.iter().find(|(table, _)| self.temporary_tables.contains(table) && !created.contains(table)) {
            Some((_, token)) => Err((
                token.at,
                format!(
                    "the temporary table {} was made before a GO, and would be gone here. Keep its uses in one batch.",
                    token.text
                ),
            )),
            None => {
                self.temporary_tables.extend(left);
                Ok(())
            }
        }
    }
}

/// A transaction or an impersonation that the batch begins and does not end.
fn open_scope(code: &[Token]) -> Option<Fault> {
    let unended = |begins: &dyn Fn(&[Token]) -> bool, ends: &[&str], what: &str| {
        let at = code.windows(2).rposition(begins)?;
        let ended = code[at..].iter().any(|token| token.is_any(ends));
        (!ended).then(|| (code[at].at, format!("this {what} would cross the next GO. End it in its own batch.")))
    };
    let transaction =
        |pair: &[Token]| pair[0].is_any(&["BEGIN", "DISTRIBUTED"]) && pair[1].is_any(&["TRAN", "TRANSACTION"]);
    let impersonation =
        |pair: &[Token]| pair[0].is("SETUSER") || (pair[0].is_any(&["EXEC", "EXECUTE"]) && pair[1].is("AS"));
    unended(&transaction, &["COMMIT"], "transaction").or_else(|| unended(&impersonation, &["REVERT"], "change of user"))
}

/// A `SET` of session options.
struct Set {
    options: Vec<String>,
    value: String,
    /// How many tokens follow the word `SET`.
    tokens: usize,
}

impl Set {
    /// Reads what follows `SET`, unless that assigns to a variable or a column.
    fn read(sql: &str, code: &[Token]) -> Option<Self> {
        let text = |from: usize, to: usize| Some(sql[code.get(from)?.at..code.get(to - 1)?.end()].to_owned());
        let one = |option_end, end| {
            Some(Self { options: vec![text(0, option_end)?], value: text(option_end, end)?, tokens: end })
        };
        let (first, second) = (code.first()?, code.get(1)?);
        if first.kind != Kind::Word || first.text.starts_with('@') || first.is_any(&["NULL", "DEFAULT"]) {
            return None;
        }
        if first.is("TRANSACTION") {
            let options = vec!["TRANSACTION ISOLATION LEVEL".to_owned()];
            let end = if code.get(3)?.is_any(&["READ", "REPEATABLE"]) { 5 } else { 4 };
            return Some(Self { options, value: text(3, end)?, tokens: end });
        }
        if first.is("IDENTITY_INSERT") {
            let (_, used) = ObjectName::leading(&code[1..])?;
            return one(1 + used, 2 + used);
        }
        if first.is_any(&VALUED) {
            let has_prefix = second.is_any(&["-", "N"]) && code.get(2).is_some_and(|third| !third.is("="));
            return (has_prefix || second.kind != Kind::Symbol).then(|| one(1, if has_prefix { 3 } else { 2 }))?;
        }
        let (prefix, start) = if first.is("STATISTICS") { ("STATISTICS ", 1) } else { ("", 0) };
        let commas = code[start..].chunks(2).take_while(|pair| pair.len() == 2 && pair[1].is(",")).count();
        let end = start + 2 * commas + 1;
        let value = code.get(end).filter(|value| value.is_any(&["ON", "OFF"]))?;
        let options = code[start..end].iter().step_by(2).map(|option| format!("{prefix}{}", option.text)).collect();
        Some(Self { options, value: value.text.to_owned(), tokens: end + 1 })
    }
}

#[cfg(test)]
mod tests {
    use crate::sql::{Dialect, script};

    fn last_prelude(text: &str) -> String {
        script::parse(text, None, Dialect::TSql).unwrap().batches.pop().unwrap().prelude
    }

    #[test]
    fn what_surely_ran_is_replayed() {
        for (text, prelude) in [
            (
                "USE [a b]\nGO\nSET ANSI_NULLS, NOCOUNT ON\nGO\nPRINT 1",
                "USE [a b]; SET ANSI_NULLS ON; SET NOCOUNT ON; ",
            ),
            ("SET NOCOUNT ON; USE a; PRINT 1\nGO\nUSE b SET nocount OFF\nGO\nPRINT 1", "USE b; SET nocount OFF; "),
            (
                "SET LANGUAGE N'Deutsch' SET LOCK_TIMEOUT -1\nGO\nPRINT 1",
                "SET LANGUAGE N'Deutsch'; SET LOCK_TIMEOUT -1; ",
            ),
            (
                "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED\nGO\nPRINT 1",
                "SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; ",
            ),
            ("SET IDENTITY_INSERT dbo.[t] ON\nGO\nPRINT 1", "SET IDENTITY_INSERT dbo.[t] ON; "),
            ("SET IDENTITY_INSERT t ON INSERT t (a) VALUES (1) SET IDENTITY_INSERT t OFF\nGO\nPRINT 1", ""),
            ("UPDATE t SET language = 1, b = 2 OPTION (USE HINT ('x')); SET @x = 1\nGO\nPRINT 1", ""),
            ("ALTER DATABASE d SET ANSI_NULLS OFF\nGO\nPRINT 1", ""),
            ("ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES u ON DELETE SET NULL ON UPDATE CASCADE\nGO\nPRINT 1", ""),
            ("CREATE PROC p AS SET NOCOUNT ON BEGIN TRAN\nGO\nPRINT 1", ""),
            ("CREATE TABLE #t (a int)\nGO\nDROP TABLE IF EXISTS #t; SELECT 1 a INTO #t; IF 1 = 1 USE a", ""),
        ] {
            assert_eq!(last_prelude(text), prelude, "{text}");
        }
    }

    #[test]
    fn what_cannot_be_carried_is_refused_with_its_line() {
        for (text, line, named) in [
            ("PRINT 1\nGO\nIF 1 = 1\nUSE a\nGO\nPRINT 1", 4, "USE"),
            ("PRINT 1\nUSE a\nGO 2", 2, "USE"),
            ("IF 1 = 1\n  SET NOCOUNT ON\nGO\nPRINT 1", 2, "SET"),
            ("SET NOEXEC ON\nGO\nPRINT 1", 1, "NOEXEC"),
            ("SELECT 1 a INTO #t\nGO\n\nINSERT INTO #T VALUES (1)", 4, "#T"),
            ("\nBEGIN TRAN\nGO\nCOMMIT", 2, "transaction"),
            ("EXECUTE AS USER = 'u'\nGO\nREVERT", 1, "change of user"),
        ] {
            let refusal = script::parse(text, None, Dialect::TSql).unwrap_err();
            assert!(refusal.line == line && refusal.message.contains(named), "{text}: {refusal}");
        }
    }
}
