//! The selected row of a list.

use std::ops::Range;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cursor(pub usize);

impl Cursor {
    /// Moves by some rows, or by none to come back within a list that has shrunk.
    pub fn step(&mut self, by: isize, length: usize) {
        self.0 = self.0.saturating_add_signed(by).min(length.saturating_sub(1));
    }

    /// The rows to show, with this one in the middle where the list allows.
    pub fn window(self, length: usize, height: usize) -> Range<usize> {
        let start = self.0.saturating_sub(height / 2).min(length.saturating_sub(height));
        start..length.min(start + height)
    }
}
