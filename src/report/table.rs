//! Columns of plain text, safe to print.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::text;

/// `rows` is called twice: to measure, and to write. A title that starts with `>` is aligned right,
/// and a column with nothing in it is left out.
pub fn write<const N: usize, Rows: Iterator<Item = [String; N]>>(
    out: &mut impl Write,
    titles: [&str; N],
    rows: impl Fn() -> Rows,
) -> io::Result<()> {
    let mut widths = [0; N];
    for row in rows() {
        widths.iter_mut().zip(&row).for_each(|(width, cell)| *width = text::one_line(cell).width().max(*width));
    }
    for row in std::iter::once(titles.map(|title| title.trim_start_matches('>').to_owned())).chain(rows()) {
        let mut line = String::new();
        for ((cell, title), width) in row.iter().zip(titles).zip(widths).filter(|(_, width)| *width > 0) {
            let cell = text::one_line(cell);
            let gap = " ".repeat(width.max(title.trim_start_matches('>').len()) - cell.width());
            line += &if title.starts_with('>') { format!("{gap}{cell}  ") } else { format!("{cell}{gap}  ") };
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
