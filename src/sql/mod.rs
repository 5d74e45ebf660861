//! Reading and writing SQL text. Nothing here talks to a server.

pub mod lexer;
pub mod name;
pub mod quote;
pub mod script;
mod session;
pub mod shape;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    TSql,
    Sqlite,
}
