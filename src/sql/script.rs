//! Scripts as sqlcmd reads them: `GO`, `GO n`, `:setvar` and `$(name)`.

use std::collections::HashMap;

use super::Dialect;
use super::lexer::{self, Kind};
use super::session::Session;
use crate::limits;
use crate::model::Script;

/// What is wrong with a script, and on which line from 1.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Refusal {
    pub line: usize,
    pub message: String,
}

/// Scripting variables, whose names ignore letter case.
#[derive(Debug, Clone, Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    /// Later pairs win.
    pub fn new(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect())
    }

    fn replace(&self, text: &str, out: &mut String) -> Result<(), String> {
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("$(") {
            out.push_str(before);
            let length = after.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(after.len());
            let (name, tail) = after.split_at(length);
            let Some(tail) = tail.strip_prefix(')').filter(|_| !name.is_empty()) else {
                out.push_str("$(");
                rest = after;
                continue;
            };
            let undefined =
                || format!("the variable $({name}) is not defined. Give it with `--set {name}=VALUE` or `:setvar`.");
            out.push_str(self.0.get(&name.to_lowercase()).ok_or_else(undefined)?);
            if out.len() as u64 > limits::SCRIPT_BYTES {
                return Err(format!(
                    "with its variables replaced, the script is over {} MB",
                    limits::SCRIPT_BYTES >> 20
                ));
            }
            rest = tail;
        }
        out.push_str(rest);
        Ok(())
    }

    fn set(&mut self, arguments: &str) -> Result<(), String> {
        let (name, value) = arguments.trim().split_once(char::is_whitespace).unwrap_or((arguments.trim(), ""));
        let mut code = lexer::code(value, Dialect::Sqlite);
        let value = match (code.next(), value.trim()) {
            _ if name.is_empty() => return Err("`:setvar` needs a name".into()),
            (None, _) => None,
            (Some(first), _)
                if first.kind == Kind::QuotedName && first.text.starts_with('"') && code.next().is_none() =>
            {
                Some(first.unquoted())
            }
            (_, bare) if !bare.contains([' ', '\t', '"']) => Some(bare.to_owned()),
            _ => {
                return Err(format!("the value of `:setvar {name}` must be in double quotes, with any inside doubled"));
            }
        };
        match value {
            Some(value) => {
                let mut replaced = String::new();
                self.replace(&value, &mut replaced)?;
                self.0.insert(name.to_lowercase(), replaced)
            }
            None => self.0.remove(&name.to_lowercase()),
        };
        Ok(())
    }
}

/// A batch as it stands in the script.
pub(super) struct RawBatch<'a> {
    pub sql: &'a str,
    pub first_line: usize,
    pub times: u32,
}

/// Reads a script. Without `variables`, `$(name)` is ordinary text and `:setvar` is refused.
pub fn parse(text: &str, variables: Option<&Variables>, dialect: Dialect) -> Result<Script, Refusal> {
    let mut variables = variables.cloned();
    let (mut source, mut spans, mut batch_start, mut first_line) = (String::new(), Vec::new(), 0, 1);
    let (mut at, mut line, mut starts_line) = (0, 1, true);
    while let Some(token) = lexer::token_at(text, at, dialect) {
        let refuse = |message| Refusal { line, message };
        let whole_line = starts_line.then(|| text[at..].split(['\r', '\n']).next().unwrap_or_default());
        if let Some((whole_line, command)) = whole_line.and_then(|line| Some((line, Command::on(line, dialect)?))) {
            match (command, &mut variables) {
                (Command::Go(count), variables) => {
                    let times = go_count(count, variables.as_ref()).map_err(refuse)?;
                    spans.push((batch_start..source.len(), first_line, times));
                    source += &if times == 1 { "GO".to_owned() } else { format!("GO {times}") };
                    (batch_start, first_line) = (source.len(), line);
                }
                (Command::SetVar(arguments), Some(variables)) => variables.set(arguments).map_err(refuse)?,
                (Command::SetVar(_), None) => return Err(refuse("`:setvar` works only in a `file`".into())),
                (Command::Other(name), _) => {
                    return Err(refuse(format!("the sqlcmd command `{name}` is not supported")));
                }
            }
            (at, starts_line) = (at + whole_line.len(), false);
            continue;
        }
        let mut piece = token.text;
        if token.kind == Kind::Word && piece.ends_with('$') && text[token.end()..].starts_with('(') {
            let rest_of_name = text[token.end()..]
                .find([')', '\n', '\'', ' '])
                .filter(|&end| text[token.end() + end..].starts_with(')'));
            piece = &text[at..rest_of_name.map_or(token.end(), |end| token.end() + end + 1)];
        }
        match (token.kind, &variables) {
            (Kind::Unclosed, _) => {
                return Err(refuse(format!(
                    "the `{}` here is never closed",
                    &piece[..if piece.starts_with('/') { 2 } else { 1 }]
                )));
            }
            // SQLite would not end a `--` comment at a bare carriage return.
            (Kind::Newline, _) if piece == "\r" => source.push('\n'),
            (Kind::Comment, _) | (_, None) => source.push_str(piece),
            (_, Some(variables)) => variables.replace(piece, &mut source).map_err(refuse)?,
        }
        starts_line = token.kind == Kind::Newline;
        line += if starts_line { 1 } else { piece.matches('\n').count() };
        at += piece.len();
    }
    spans.push((batch_start..source.len(), first_line, 1));
    let raw = spans.into_iter().map(|(span, first_line, times)| RawBatch { sql: &source[span], first_line, times });
    let raw: Vec<_> = raw.filter(|batch| lexer::code(batch.sql, dialect).next().is_some()).collect();
    let batches = Session::follow(&raw, dialect)?;
    Ok(Script { source, batches })
}

enum Command<'a> {
    Go(&'a str),
    SetVar(&'a str),
    Other(&'a str),
}

impl<'a> Command<'a> {
    fn on(line: &'a str, dialect: Dialect) -> Option<Self> {
        const SQLCMD: [&str; 16] = [
            "r",
            "connect",
            "on",
            "out",
            "error",
            "exit",
            "quit",
            "reset",
            "ed",
            "list",
            "listvar",
            "help",
            "xml",
            "perftrace",
            "serverlist",
            "!!",
        ];
        let line = line.trim();
        let name_end =
            line.char_indices().skip(1).find(|&(_, c)| !lexer::is_word_char(c)).map_or(line.len(), |(at, _)| at);
        let (name, rest) = line.split_at(name_end);
        let after_colon = name.strip_prefix(':').map(str::to_lowercase);
        match after_colon.as_deref() {
            None if name.eq_ignore_ascii_case("GO") => Some(Self::Go(rest)),
            Some("setvar") => Some(Self::SetVar(rest)),
            // In SQLite a line may start with a `:parameter`.
            Some(word) if SQLCMD.contains(&word) || (dialect == Dialect::TSql && !word.is_empty()) => {
                Some(Self::Other(name))
            }
            _ if line.trim_start_matches(':').starts_with("!!") => Some(Self::Other("!!")),
            None if dialect == Dialect::TSql && name.eq_ignore_ascii_case("EXIT") => Some(Self::Other(name)),
            None if rest.is_empty() && ["QUIT", "RESET"].iter().any(|word| name.eq_ignore_ascii_case(word)) => {
                Some(Self::Other(name))
            }
            _ => None,
        }
    }
}

fn go_count(rest: &str, variables: Option<&Variables>) -> Result<u32, String> {
    let mut count = String::new();
    variables.unwrap_or(&Variables::default()).replace(rest.split("--").next().unwrap_or_default(), &mut count)?;
    match count.trim() {
        "" => Ok(1),
        digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            let times = digits.parse().ok().filter(|times| (1..=limits::GO_COUNT).contains(times));
            times.ok_or_else(|| format!("`GO {digits}`: the count must be from 1 to {}", limits::GO_COUNT))
        }
        other => Err(format!("only a count or a `--` comment may follow GO on its line, not `{other}`")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> Result<Vec<(String, u32)>, Refusal> {
        let variables = Variables::new([("Table".to_owned(), "Orders".to_owned())]);
        let script = parse(text, Some(&variables), Dialect::TSql)?;
        Ok(script.batches.into_iter().map(|batch| (batch.sql.trim().to_owned(), batch.times)).collect())
    }

    #[test]
    fn go_splits_and_repeats() {
        let batches = read("SELECT 1\r\n  go 3 -- thrice\r\nGOTO x\r\nGO\r\n-- nothing\r\nGO").unwrap();
        assert_eq!(batches, [("SELECT 1".into(), 3), ("GOTO x".into(), 1)]);
        assert_eq!(read("-- old Mac\rSELECT 1\rGO 2").unwrap(), [("-- old Mac\nSELECT 1".into(), 2)]);
    }

    #[test]
    fn variables_are_replaced_everywhere_but_in_comments() {
        let batches = read(
            "SELECT '$(table)', [$(TABLE)], x$(Table) -- $(no)\n:setvar Table \"a \"\"b\"\"\"\nSELECT '$(Table) $( 5'",
        );
        assert_eq!(batches.unwrap()[0].0, "SELECT 'Orders', [Orders], xOrders -- $(no)\n\nSELECT 'a \"b\" $( 5'");
    }

    #[test]
    fn what_is_not_understood_is_refused_by_name_and_line() {
        for (text, line, named) in [
            ("SELECT 1\n:r other.sql", 2, "`:r`"),
            (":on error exit", 1, "`:on`"),
            ("!! dir", 1, "`!!`"),
            ("/*\n*/\nSELECT $(Missing)", 3, "$(Missing)"),
            (":setvar Table\nSELECT $(Table)", 2, "$(Table)"),
            ("SELECT 1\nGO;", 2, "`;`"),
            ("SELECT 1\nGO 0", 2, "from 1 to"),
            ("SELECT 1\nGO 99999999999", 2, "from 1 to"),
            ("\nSELECT 'open\nGO", 2, "never closed"),
        ] {
            let refusal = read(text).unwrap_err();
            assert!(refusal.line == line && refusal.message.contains(named), "{text}: {refusal}");
        }
    }

    proptest! {
        #[test]
        fn batches_come_back_whatever_they_hide(
            batches in prop::collection::vec(prop::collection::vec(prop::sample::select(vec![
                "PRINT 'a\nGO\n''b'", "SELECT [a\nGO\n]]]", "SELECT \"\ngo\n\"", "/* /* \nGO\n */ \nGO\n ' */ PRINT 1",
                "PRINT 1 -- it's GO\nPRINT 2", "SELECT 1 GO", "PRINT '\n:r x\n'", "PRINT N'😀'",
            ]), 1..4), 1..6),
            go in prop::sample::select(vec!["\nGO\n", "\r\n\tgo \r\n", "\nGo -- '\n", "\nGO\nGO\n"]),
            trailing: bool,
        ) {
            let batches: Vec<_> = batches.iter().map(|statements| (statements.join("\n"), 1)).collect();
            let text = batches.iter().map(|(sql, _)| sql.as_str()).collect::<Vec<_>>().join(go) + if trailing { go } else { "" };
            prop_assert_eq!(read(&text).unwrap(), batches);
        }

        #[test]
        fn no_text_makes_it_panic(text in r#"([ \n\r'"\[\]/*$():;!é😀#-]|GO|USE|SET|setvar|Table|ON|1)*"#) {
            if let Err(refusal) = read(&text) {
                prop_assert!(refusal.line <= 1 + text.matches(['\n', '\r']).count());
            }
        }
    }
}
