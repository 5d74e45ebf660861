//! Reads the server's values: the log's columns, and a query's values without losing a digit.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, Utc};
use tiberius::{ColumnData, FromSql, Row};

use crate::engine::record::Record;
use crate::error::{Error, Result};
use crate::model::Value;

pub fn integer(data: &ColumnData) -> Option<i64> {
    match *data {
        ColumnData::Bit(value) => value.map(i64::from),
        ColumnData::U8(value) => value.map(i64::from),
        ColumnData::I16(value) => value.map(i64::from),
        ColumnData::I32(value) => value.map(i64::from),
        ColumnData::I64(value) => value,
        _ => None,
    }
}

impl Record for Row {
    fn maybe_int(&self, column: &str) -> Result<Option<i64>> {
        Ok(integer(self.get_column_data(column)?))
    }

    fn maybe_text(&self, column: &str) -> Result<Option<String>> {
        match self.get_column_data(column)? {
            ColumnData::Guid(id) => Ok(id.map(|id| id.to_string().to_uppercase())),
            _ => Ok(self.try_get::<&str, _>(column)?.map(str::to_owned)),
        }
    }

    fn maybe_time(&self, column: &str) -> Result<Option<DateTime<Utc>>> {
        Ok(self.try_get::<NaiveDateTime, _>(column)?.map(|time| time.and_utc()))
    }
}

pub fn value(data: &ColumnData<'static>) -> Result<Value> {
    let typed = |sql_type: &str, text: String| Value::Typed { sql_type: sql_type.to_owned(), text };
    // chrono writes nine digits, and SQL Server reads seven.
    let seven = |time: NaiveTime| time.format("%H:%M:%S%.9f").to_string()[..16].to_owned();
    let stamp = |at: NaiveDateTime| format!("{}T{}", at.date(), seven(at.time()));
    let value = match data {
        ColumnData::Bit(value) => value.map(Value::Bool),
        ColumnData::U8(_) | ColumnData::I16(_) | ColumnData::I32(_) | ColumnData::I64(_) => {
            integer(data).map(Value::Integer)
        }
        ColumnData::F32(value) => value.map(|value| Value::Real(value.into())),
        ColumnData::F64(value) => value.map(Value::Real),
        ColumnData::String(text) => text.as_deref().map(|text| Value::Text(text.to_owned())),
        ColumnData::Guid(id) => id.map(|id| typed("uniqueidentifier", id.to_string().to_uppercase())),
        ColumnData::Numeric(number) => number.map(|number| {
            typed(&format!("decimal(38, {})", number.scale()), decimal(number.value(), number.scale().into()))
        }),
        ColumnData::DateTime(_) | ColumnData::SmallDateTime(_) => NaiveDateTime::from_sql(data)?
            .map(|at| typed("datetime", at.round_subsecs(3).format("%Y-%m-%dT%H:%M:%S%.3f").to_string())),
        ColumnData::DateTime2(_) => NaiveDateTime::from_sql(data)?.map(|at| typed("datetime2", stamp(at))),
        ColumnData::Date(_) => NaiveDate::from_sql(data)?.map(|date| typed("date", date.to_string())),
        ColumnData::Time(_) => NaiveTime::from_sql(data)?.map(|time| typed("time", seven(time))),
        ColumnData::DateTimeOffset(_) => DateTime::<FixedOffset>::from_sql(data)?
            .map(|at| typed("datetimeoffset", format!("{}{}", stamp(at.naive_local()), at.offset()))),
        ColumnData::Binary(_) | ColumnData::Xml(_) => {
            return Err(Error::usage("a binary or xml column cannot be a value. CAST it to text."));
        }
    };
    Ok(value.unwrap_or(Value::Null))
}

fn decimal(value: i128, scale: usize) -> String {
    let digits = format!("{:0width$}", value.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if value < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" })
}

#[cfg(test)]
mod tests {
    use tiberius::time;

    use super::*;

    #[test]
    fn decimals_keep_their_sign_and_zeros() {
        assert_eq!([decimal(-5, 2), decimal(1050, 2), decimal(7, 0)], ["-0.05", "10.50", "7"]);
    }

    #[test]
    fn times_keep_every_digit_that_their_type_has() {
        let last_tick = time::DateTime2::new(time::Date::new(0), time::Time::new(863_999_999_999, 7));
        assert_eq!(value(&ColumnData::DateTime2(Some(last_tick))).unwrap().to_string(), "0001-01-01T23:59:59.9999999");
        assert_eq!(
            value(&ColumnData::DateTime(Some(time::DateTime::new(0, 2)))).unwrap().to_string(),
            "1900-01-01T00:00:00.007"
        );
    }
}
