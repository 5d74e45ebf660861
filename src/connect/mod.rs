//! Which database to use, and how to reach it.

mod address;
mod args;
mod explain;
mod fleet;
mod login;
mod open;
pub mod profile;
mod refusal;
mod secret_command;
pub mod server_list;
mod string;
mod token;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub use address::Address;
pub use args::{ConnectionArgs, respell};
pub use explain::{advice_on_loss, lost};
pub use fleet::Fleet;
pub use open::{Client, check_login, open};
pub use token::Token;

use crate::sql::variables::CONNECTION_VARIABLES;

const CONNECTION_VARIABLE: &str = CONNECTION_VARIABLES[0];
const PASSWORD_VARIABLE: &str = CONNECTION_VARIABLES[1];
const TOKEN_VARIABLE: &str = CONNECTION_VARIABLES[2];

#[derive(Debug, Clone)]
pub enum Target {
    Server(Box<Server>),
    Sqlite(PathBuf),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Server {
    pub address: Address,
    pub database: Option<String>,
    /// A SQL login, or `DOMAIN\user`. With neither a user nor a token, the login is that of whoever runs the program.
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub token: Option<Token>,
    pub encryption: Encryption,
    pub trusts_certificate: bool,
    /// A certificate to trust, as a file.
    pub certificate: Option<String>,
    pub host_in_certificate: Option<String>,
    pub is_multi_subnet: bool,
    pub login_timeout: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encryption {
    /// TLS before anything else (TDS 8)
    #[value(alias = "s")]
    Strict,
    /// Everything is encrypted
    #[default]
    #[value(aliases = ["m", "true", "yes"])]
    Mandatory,
    /// Only the login is encrypted, unless the server wants more
    #[value(aliases = ["o", "false", "no"])]
    Optional,
}

/// A password or token. It cannot be printed.
#[derive(Clone, Default, PartialEq)]
pub struct Secret(String);

impl From<String> for Secret {
    fn from(secret: String) -> Self {
        Self(secret)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

impl Server {
    pub fn in_database(&self, name: &str) -> Self {
        Self {
            database: Some(name.to_owned()),
            ..self.clone()
        }
    }

    pub fn from_connection_string(text: &str) -> crate::error::Result<Self> {
        string::parse(text).map_err(|why| crate::error::Error::usage(format!("in the connection string, {why}")))
    }
}
