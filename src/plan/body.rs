//! What an entry runs: its `sql`, `proc`, `file` or `job`.

use super::entry::{Context, Lack};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::format::{self, TaskEntry};
use super::script_file::ScriptFile;
use super::source::{Located, Place};
use super::work::{self};
use super::{check, script_file, template};
use crate::error::Result;
use crate::model::{Value, Work};
use crate::sql::name::ObjectName;
use crate::sql::{Dialect, effects, lexer, script, shape};
use crate::text::Fold;

#[derive(Debug)]
pub enum Body {
    /// One batch, which may use the row's values.
    Sql(Arc<str>),
    Procedure(ObjectName, Vec<(String, Value)>),
    /// A script, which is the same for every row.
    Fixed(Work),
    Job(String),
}

impl Body {
    /// Its SQL as it is written, if it has any.
    pub fn text(&self) -> &str {
        match self {
            Self::Sql(sql) => sql,
            Self::Fixed(work) => work.text(),
            Self::Procedure(..) | Self::Job(_) => "",
        }
    }

    /// Whether it uses `@name`. A procedure does through an argument whose value is just that.
    pub fn uses(&self, name: &str, dialect: Dialect) -> bool {
        match self {
            Self::Sql(sql) => shape::variables(sql, dialect)
                .iter()
                .any(|used| used.folded() == name.folded()),
            Self::Procedure(_, args) => args
                .iter()
                .any(|(_, value)| Self::names(value).is_some_and(|used| used.folded() == name.folded())),
            Self::Fixed(_) | Self::Job(_) => false,
        }
    }

    /// The name in an argument written "@name" or "{{name}}".
    pub fn names(argument: &Value) -> Option<&str> {
        let Value::Text(text) = argument else { return None };
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(lexer::is_word_char);
        text.strip_prefix('@')
            .filter(is_name)
            .or_else(|| template::sole_placeholder(text))
    }

    pub fn handles_own_errors(&self) -> bool {
        match self {
            Self::Sql(sql) => effects::handles_own_errors(sql),
            Self::Procedure(name, _) => name
                .quoted(Dialect::TSql)
                .is_ok_and(|name| effects::handles_own_errors(&name)),
            Self::Fixed(_) | Self::Job(_) => false,
        }
    }
}

impl Context<'_> {
    /// What the entry runs, and the name that this suggests.
    pub fn body(
        &self,
        written: &mut TaskEntry,
        entry: &Place,
        encoding: Option<&'static Encoding>,
        has_variables: bool,
    ) -> Result<(Located<Body>, Option<String>)> {
        let given = [
            ("sql", &mut written.sql),
            ("proc", &mut written.proc),
            ("file", &mut written.file),
            ("job", &mut written.job),
        ];
        let mut given = given
            .into_iter()
            .filter_map(|(key, text)| Some((key, self.source.locate(text.take()?))));
        let Some((key, Located { value: text, place })) = given.next() else {
            return Err(entry.mistake("this task needs one of `sql`, `proc`, `file` and `job`"));
        };
        if let Some((other, second)) = given.next() {
            return Err(second
                .place
                .mistake(format!("a task has `{key}` or `{other}`, not both")));
        }
        let args = written.args.take().map(|args| self.source.locate(args));
        if let Some(args) = args.as_ref().filter(|_| key != "proc") {
            return Err(args.place.mistake("`args` goes with `proc`"));
        }
        let body = match key {
            "sql" => place.check(self.inline_sql(&text))?,
            "file" if written.for_each.is_some() && template::has_placeholder(&text) => {
                return Err(place.mistake("a script is the same for every row. Write a task for each file."));
            }
            "file" => {
                let file = self.script(&self.folder.join(text.replace('\\', "/")), encoding, has_variables);
                Body::Fixed(Work::Script(Arc::new(
                    file.map_err(|error| place.blame("", error))?.script,
                )))
            }
            _ if self.dialect == Dialect::Sqlite => return Err(place.mistake(format!("`{key}` needs SQL Server"))),
            "job" if self.options.is_local => return Err(place.mistake(format!("`job` needs {}", Lack::Schema))),
            "proc" => Body::Procedure(
                place.check(procedure(&text))?,
                args.map(|args| args.place.check(arguments(args.value)))
                    .transpose()?
                    .unwrap_or_default(),
            ),
            _ => Body::Job(text.clone()),
        };
        Ok((Located { value: body, place }, (key != "sql").then_some(text)))
    }

    fn inline_sql(&self, text: &str) -> Result<Body, String> {
        let is_used = |name: &str| text.folded().contains(&format!("$({})", name.folded()));
        if let Some((name, _)) = self.options.variables.iter().find(|(name, _)| is_used(name)) {
            return Err(format!(
                "`--set` fills in $({name}) only in a `file`, and would leave it here as written"
            ));
        }
        let script = script::parse(text, None, self.dialect).map_err(|refusal| format!("in this SQL, {refusal}"))?;
        match work::simplest(script)? {
            Work::Sql(sql) => Ok(Body::Sql(sql)),
            _ if template::has_placeholder(text) => Err("SQL with GO cannot have {{placeholders}}".into()),
            script => Ok(Body::Fixed(script)),
        }
    }

    pub fn script(&self, path: &Path, encoding: Option<&'static Encoding>, has_variables: bool) -> Result<ScriptFile> {
        let variables = (has_variables && !self.options.has_no_variables).then_some(self.variables);
        script_file::read(path, &self.options.folder, encoding, variables, self.dialect)
    }
}

fn procedure(text: &str) -> Result<ObjectName, String> {
    let bare_words = lexer::code(text, Dialect::TSql)
        .collect::<Vec<_>>()
        .windows(2)
        .any(|pair| pair[0].is_name() && (pair[1].is_name() || pair[1].is("(")));
    if bare_words {
        return Err("`proc` takes only a name, in [brackets] if it has spaces. Arguments go in `args`.".into());
    }
    ObjectName::parse(text)
}

fn arguments(values: format::Values) -> Result<Vec<(String, Value)>, String> {
    let argument = |(key, value): (String, toml::Value)| {
        let name = key.strip_prefix('@').unwrap_or(&key);
        if name.is_empty() || !name.chars().all(lexer::is_word_char) {
            return Err(format!("`{key}` cannot be the name of a parameter"));
        }
        Ok((name.to_owned(), check::value(name, value)?))
    };
    values.into_iter().map(argument).collect()
}
