//! One row of a `for_each`: values by column, whatever the letter case.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Value;
use crate::text;
use crate::text::Fold;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    columns: Arc<[String]>,
    values: Arc<[Value]>,
}

impl Row {
    /// Column names, ready to share between rows. Unnamed columns are allowed, and unreachable.
    pub fn header(columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Arc<[String]>, String> {
        let columns: Arc<[String]> = columns
            .into_iter()
            .map(|column| column.as_ref().trim().folded())
            .collect();
        let mut seen = HashSet::new();
        match columns
            .iter()
            .find(|column| !column.is_empty() && !seen.insert(*column))
        {
            Some(twice) => Err(format!("there are two columns named `{twice}`")),
            None => Ok(columns),
        }
    }

    pub fn new(columns: Arc<[String]>, values: Vec<Value>) -> Self {
        Self {
            columns,
            values: values.into(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, column: &str) -> Option<&Value> {
        let column = column.trim().folded();
        self.values.get(
            self.columns
                .iter()
                .position(|known| *known == column && !known.is_empty())?,
        )
    }

    pub fn require(&self, column: &str) -> Result<&Value, String> {
        self.get(column).ok_or_else(|| match self.columns.len() {
            0 => format!("{{{{{column}}}}} has no value, because this task has no `for_each`. Write one in its place."),
            _ => format!(
                "there is no column `{column}` for {{{{{column}}}}}; there are: {}",
                self.column_names()
            ),
        })
    }

    pub fn column_names(&self) -> String {
        text::list(self.columns.iter(), 12)
    }

    pub fn has_same_columns(&self, other: &Self) -> bool {
        self.columns.len() == other.columns.len() && self.columns.iter().all(|column| other.columns.contains(column))
    }

    /// Its values, to tell apart tasks whose name has none of them.
    pub fn label(&self) -> Option<String> {
        let named = self
            .columns
            .iter()
            .zip(self.values.iter())
            .filter(|(column, _)| !column.is_empty());
        named
            .map(|(_, value)| value.to_string())
            .reduce(|label, value| format!("{label}, {value}"))
    }
}
