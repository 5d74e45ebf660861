//! Lines of aligned cells, with a gutter for the selection and the marks.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::style;
use crate::text;

const GUTTER: usize = 2;

/// Each column's title and width. A title that starts with `>` is aligned right, a width of 0 hides
/// its column, and the last column takes what is left.
pub struct Columns<const N: usize>([(&'static str, usize); N], usize);

impl<const N: usize> Columns<N> {
    pub fn new(mut columns: [(&'static str, usize); N], width: usize) -> Self {
        columns[N - 1].1 = 0;
        columns[N - 1].1 = Self::spare(&columns, width);
        Self(columns, width)
    }

    /// The width that these leave.
    pub fn spare(columns: &[(&str, usize)], width: usize) -> usize {
        width.saturating_sub(
            GUTTER + columns.iter().filter(|(_, width)| *width > 0).map(|(_, width)| width + 1).sum::<usize>(),
        )
    }

    pub fn header(&self) -> Line<'static> {
        self.row(self.0.map(|(title, _)| Span::styled(title.trim_start_matches('>'), style::DIM)), false, false)
    }

    pub fn row(&self, cells: [Span; N], is_selected: bool, is_marked: bool) -> Line<'static> {
        let cell = |(cell, &(title, width)): (Span, &(&str, usize))| {
            let clipped = text::clip(&cell.content, width);
            let gap = " ".repeat(width.saturating_sub(clipped.width()));
            Span::styled(
                if title.starts_with('>') { format!("{gap}{clipped} ") } else { format!("{clipped}{gap} ") },
                cell.style,
            )
        };
        self.line(cells.into_iter().zip(&self.0).filter(|(_, (_, width))| *width > 0).map(cell), is_selected, is_marked)
    }

    /// A row that ignores the columns.
    pub fn line(
        &self,
        spans: impl IntoIterator<Item = Span<'static>>,
        is_selected: bool,
        is_marked: bool,
    ) -> Line<'static> {
        let gutter = format!("{}{}", if is_selected { '›' } else { ' ' }, if is_marked { '*' } else { ' ' });
        let mut line = Line::from_iter([Span::styled(gutter, style::BOLD)].into_iter().chain(spans));
        if is_selected {
            line.push_span(" ".repeat(self.1.saturating_sub(line.width())));
            // One even bar reads better than a patchwork of reversed colours.
            line.spans.iter_mut().for_each(|span| span.style = style::SELECTED);
        }
        line
    }
}
