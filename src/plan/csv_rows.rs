//! The rows of a CSV file, as spreadsheets save them.

use std::sync::Arc;

use super::row::Row;
use super::source::Source;
use crate::error::Result;
use crate::model::Value;
use crate::sql::Dialect;
use crate::sql::lexer::{self, Kind};
use crate::{limits, text};

pub fn read(source: &Arc<Source>) -> Result<Vec<Row>> {
    let line_of =
        |record: &csv::StringRecord| source.line(record.position().map_or(1, |position| position.line() as usize));
    let delimiter = delimiter(source)?;
    if let Some(at) = unclosed_quote(&source.text, delimiter.into()) {
        return Err(source.at(at..at + 1).mistake(
            "this quote is not closed where its value ends, so it would take in what follows. A quote inside a value must be doubled.",
        ));
    }
    let mut records = records(source, delimiter);
    let Some(header) = records.next() else { return Ok(Vec::new()) };
    let columns = line_of(&header).check(Row::header(&header))?;
    let named = 1 + columns.iter().rposition(|column| !column.is_empty()).unwrap_or(0);
    let mut rows = Vec::new();
    for record in records {
        if record.len() < named || record.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
            return Err(line_of(&record).mistake(format!(
                "this row has {}, but the header ({}) has {named}. The header must be the first line, and a value that holds the separator needs double quotes.",
                text::count(record.len(), "value"),
                text::list(&header, 5),
            )));
        }
        if rows.len() == limits::TASKS {
            return Err(line_of(&record).mistake(format!("a run is limited to {}", text::count(limits::TASKS, "task"))));
        }
        rows.push(Row::new(
            columns.clone(),
            record.iter().take(named).map(|cell| Value::Text(cell.to_owned())).collect(),
        ));
    }
    Ok(rows)
}

/// Where a value opens with a quote and does not end with one. The reader would accept that in silence.
fn unclosed_quote(text: &str, delimiter: char) -> Option<usize> {
    let (ends, mut at) = ([delimiter, '\r', '\n'], 0);
    while at < text.len() {
        let quoted = text[at..].starts_with('"').then(|| lexer::token_at(text, at, Dialect::TSql)).flatten();
        let from = quoted.map_or(at, |quoted| quoted.end());
        let end = from + text[from..].find(ends).unwrap_or(text.len() - from);
        if quoted.is_some_and(|quoted| quoted.kind == Kind::Unclosed || !text[from..end].trim().is_empty()) {
            return Some(at);
        }
        at = end + 1;
    }
    None
}

/// The records that hold something. Text that is already decoded gives the reader no error to report.
fn records(source: &Source, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> + '_ {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .delimiter(delimiter)
        .from_reader(source.text.as_bytes());
    let is_excel_hint =
        |record: &csv::StringRecord| record.get(0).is_some_and(|first| first.starts_with("sep=") && first.len() <= 5);
    reader
        .into_records()
        .flatten()
        .skip_while(is_excel_hint)
        .filter(|record| record.iter().any(|cell| !cell.is_empty()))
}

/// Excel writes commas, semicolons or tabs by locale and file type; the header shows which.
fn delimiter(source: &Arc<Source>) -> Result<u8> {
    let splits_header = |delimiter: &u8| {
        let holds_name = |record: &csv::StringRecord| record.iter().any(|cell| cell.contains(char::is_alphanumeric));
        records(source, *delimiter).find(holds_name).is_some_and(|header| header.len() > 1)
    };
    match b",;\t".iter().copied().filter(splits_header).collect::<Vec<_>>()[..] {
        [] => Ok(b','),
        [only] => Ok(only),
        _ => Err(source.line(1).mistake("the header mixes commas, semicolons or tabs, so its separator is ambiguous")),
    }
}
