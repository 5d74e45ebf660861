//! What can be told about a batch from its tokens alone.

use super::Dialect;
use super::lexer::{self, Kind, Token};
use super::name::ObjectName;

/// The `@variables` that it mentions, without the `@`, each spelling once.
pub fn variables(sql: &str, dialect: Dialect) -> Vec<&str> {
    let words = lexer::code(sql, dialect).filter(|token| token.kind == Kind::Word);
    let mut names: Vec<_> =
        words.filter_map(|word| word.text.strip_prefix('@')).filter(|name| !name.starts_with('@')).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// Whether it defines a procedure, function, trigger or view, whose body does not run now.
pub fn defines_module(code: &[Token]) -> bool {
    let mut words = code.iter().skip_while(|token| token.is_any(&["CREATE", "OR", "ALTER"]));
    code.first().is_some_and(|first| first.is_any(&["CREATE", "ALTER"]))
        && words.next().is_some_and(|kind| kind.is_any(&["PROC", "PROCEDURE", "FUNCTION", "TRIGGER", "VIEW"]))
}

pub fn defines_module_in(sql: &str) -> bool {
    defines_module(&lexer::code(sql, Dialect::TSql).take(4).collect::<Vec<_>>())
}

/// The procedures that running it calls by name.
pub fn calls(sql: &str) -> Vec<ObjectName> {
    let start = call_at(sql, 0);
    if defines_module(&start) {
        return Vec::new();
    }
    // A batch's first statement may call a procedure without EXEC.
    let bare = ObjectName::leading(&start).filter(|&(_, used)| used > 1 || !starts_statement(&start[0]));
    bare.map(|(name, _)| name).into_iter().chain(executed_in(sql)).collect()
}

/// As many tokens as `EXEC @code = server.database.schema.name` has.
fn call_at(sql: &str, at: usize) -> Vec<Token<'_>> {
    lexer::code(&sql[at..], Dialect::TSql).take(10).collect()
}

/// The procedures named after `EXEC` in this text, which may be a module's.
pub fn executed_in(sql: &str) -> impl Iterator<Item = ObjectName> + '_ {
    let verbs = lexer::code(sql, Dialect::TSql).filter(|token| token.is_any(&["EXEC", "EXECUTE"]));
    verbs.filter_map(|verb| executed(&call_at(sql, verb.at)).next())
}

/// The procedures named after `EXEC` in these tokens.
pub fn executed<'a>(code: &'a [Token]) -> impl Iterator<Item = ObjectName> + 'a {
    (0..code.len()).filter(|&at| code[at].is_any(&["EXEC", "EXECUTE"])).filter_map(|at| {
        let takes_return_code = code.get(at + 2).is_some_and(|token| token.is("="));
        let (name, _) = ObjectName::leading(code.get(at + if takes_return_code { 3 } else { 1 }..)?)?;
        Some(name).filter(|name| !name.last().starts_with('@') && !name.last().eq_ignore_ascii_case("AS"))
    })
}

/// Its last statement, if that statement's row count cannot be the amount of work done.
pub fn last_count_is_not_the_work(sql: &str, dialect: Dialect) -> Option<&'static str> {
    let code = outermost(sql, dialect);
    let mut verb = None;
    for (at, token) in code.iter().enumerate() {
        let sets_column =
            token.is("SET") && code.get(at + 1).is_some_and(|next| next.is_name() && !next.text.starts_with('@'));
        let in_merge = verb == Some("MERGE") && !token.is(";");
        verb = match verb {
            Some("MERGE") if token.is(";") => Some("MERGE;"),
            _ if in_merge => verb,
            Some("UPDATE") if sets_column => verb,
            Some("INSERT") if token.is("VALUES") => Some("INSERT … VALUES"),
            Some("INSERT") if token.is("SELECT") => Some("INSERT … SELECT"),
            Some("SELECT") if token.is("FROM") => Some("SELECT … FROM"),
            _ => VERBS.iter().copied().find(|known| token.is(known)).or(verb),
        };
    }
    verb.filter(|verb| {
        ["INSERT … VALUES", "SELECT", "SET", "PRINT", "COMMIT", "WAITFOR", "CHECKPOINT", "RAISERROR", "DROP"]
            .contains(verb)
    })
}

/// How many columns a query returns, if it is one plain `SELECT` with no `*` in its list.
pub fn column_count(query: &str) -> Option<usize> {
    let code = outermost(query, Dialect::TSql);
    let code = code.strip_suffix(code.last().filter(|last| last.is(";")).map_or(&[][..], std::slice::from_ref))?;
    let select = code.iter().position(|token| token.is("SELECT")).filter(|&at| at == 0 || code[0].is("WITH"))?;
    let is_plain = !code[select + 1..]
        .iter()
        .any(|token| token.is_any(&[";", "INTO", "FOR"]) || starts_statement(token) && !token.is("WITH"));
    let list = code[select + 1..]
        .split(|token| {
            token.is_any(&["FROM", "WHERE", "ORDER", "GROUP", "HAVING", "UNION", "EXCEPT", "INTERSECT", "OPTION"])
        })
        .next()?;
    let columns: Vec<_> = list.split(|token| token.is(",")).collect();
    (is_plain && columns.iter().all(|column| column.last().is_some_and(|last| !last.is("*")))).then_some(columns.len())
}

/// The code outside parentheses, with each `)` standing for what it closes.
fn outermost(sql: &str, dialect: Dialect) -> Vec<Token<'_>> {
    let mut depth = 0;
    let is_outermost = |token: &Token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0
    };
    lexer::code(sql, dialect).filter(is_outermost).collect()
}

const VERBS: [&str; 14] = [
    "INSERT",
    "UPDATE",
    "DELETE",
    "MERGE",
    "SELECT",
    "EXEC",
    "EXECUTE",
    "SET",
    "PRINT",
    "COMMIT",
    "WAITFOR",
    "CHECKPOINT",
    "RAISERROR",
    "DROP",
];

pub(super) fn starts_statement(token: &Token) -> bool {
    const OTHERS: [&str; 18] = [
        "WITH", "DECLARE", "IF", "WHILE", "BEGIN", "CREATE", "ALTER", "TRUNCATE", "USE", "BACKUP", "RESTORE", "DBCC",
        "GRANT", "DENY", "REVOKE", "THROW", "RETURN", "ROLLBACK",
    ];
    token.is_any(&VERBS) || token.is_any(&OTHERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_found_in_code_only() {
        let found = |sql| calls(sql).iter().map(|name| name.last().to_owned()).collect::<Vec<_>>();
        assert_eq!(found("EXEC @rc = dbo.[A b] 1; -- EXEC no\nPRINT 'EXEC no'; execute B; EXEC (@sql)"), ["A b", "B"]);
        assert_eq!(found("dbo.Bare 1"), ["Bare"]);
        assert!(found("CREATE PROC p AS EXEC q").is_empty());
    }

    #[test]
    fn columns_are_counted_only_where_that_is_sure() {
        assert_eq!(
            column_count("SELECT TOP (1) CONCAT(a, b), COUNT(*) FROM t WITH (NOLOCK), u ORDER BY a, b;"),
            Some(2)
        );
        assert_eq!(column_count("WITH c AS (SELECT a, b FROM t) SELECT a FROM c"), Some(1));
        assert_eq!(
            ["SELECT t.* FROM t", "EXEC p", "SELECT 1; SELECT 2", "SELECT 1 SELECT 2"].map(column_count),
            [None; 4]
        );
    }

    #[test]
    fn a_last_statement_with_a_fixed_count_is_named() {
        let last = |sql| last_count_is_not_the_work(sql, Dialect::TSql);
        assert_eq!(last("DELETE TOP (@batch) t; INSERT log (n) VALUES (@@ROWCOUNT)"), Some("INSERT … VALUES"));
        assert_eq!(last("BEGIN TRAN DELETE TOP (@batch) t COMMIT"), Some("COMMIT"));
        assert_eq!(last("UPDATE TOP (@batch) t SET a = 1; SET @n = 1"), Some("SET"));
        assert_eq!(last("DELETE TOP (@batch) t; SELECT @@ROWCOUNT"), Some("SELECT"));
        assert_eq!(last("SET NOCOUNT ON; UPDATE TOP (@batch) t SET a = (SELECT 1) WHERE a IS NULL;"), None);
        assert_eq!(last("INSERT a SELECT TOP (@batch) * FROM b"), None);
        assert_eq!(last("MERGE TOP (@batch) a USING b ON 1 = 0 WHEN NOT MATCHED THEN INSERT VALUES (1);"), None);
    }
}
