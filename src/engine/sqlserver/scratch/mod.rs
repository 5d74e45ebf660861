//! The database and the login in which a selftest works. While it lives it holds an application lock on its id,
//! so whatever has an id with a free lock is left from a crash.

mod id;
mod removal;

use std::collections::BTreeSet;

pub use self::id::Id;
use self::removal::Home;
use super::Bystander;
use crate::connect::Server;
use crate::engine::queries::sqlserver_selftest as query;
use crate::error::{Error, Result};
use crate::sql::lexer;

/// A server on which nothing has been made yet.
pub struct Venue {
    server: Server,
    /// The empty database that the user has named.
    lent: Option<String>,
    /// In master, where there is one to share. It holds the locks.
    keeper: Bystander,
    is_azure: bool,
}

pub struct Scratch {
    venue: Venue,
    pub id: Id,
}

impl Venue {
    /// Refuses a database that is not empty. It changes nothing.
    pub fn survey(server: &Server, lent: Option<&str>) -> Result<Self> {
        let mut first = Bystander::open(&lent.map_or_else(|| server.clone(), |name| server.in_database(name)))?;
        let is_azure = first.finds(query::IS_AZURE)?;
        match lent {
            Some(name) if !removal::holds_only_ours(&mut first)? => {
                return Err(Error::usage(format!(
                    "{name} is not empty. Name an empty database, or leave out -d to have one made."
                )));
            }
            None if is_azure => {
                return Err(Error::usage(
                    "a new database on Azure would be billed, so none is made. Name an empty one with -d.",
                ));
            }
            _ => {}
        }
        let keeper = if is_azure {
            first
        } else {
            Bystander::open(&server.in_database("master"))?
        };
        Ok(Self {
            server: server.clone(),
            lent: lent.map(str::to_owned),
            keeper,
            is_azure,
        })
    }

    /// The server's version and settings, with no name in them.
    pub fn about(&mut self) -> Result<String> {
        Ok(self.keeper.ask(query::ABOUT)?.concat())
    }

    /// Removes what crashed selftests have left. Gives the id of each, and how that went.
    pub fn sweep(&mut self) -> Result<Vec<(Id, Result<()>)>> {
        let mut swept = Vec::new();
        if let Some(name) = self.lent.clone() {
            let marker = self.session_in(&name)?.ask(query::READ_MARKER)?;
            if let Some(id) = marker.first().and_then(|text| Id::parse(text)) {
                if !self.takes_lock(&id)? {
                    return Err(Error::usage(format!("another selftest is at work in {name}")));
                }
                self.remove(&id, Home::Lent(&name))?;
                swept.push((id, Ok(())));
            }
        }
        for id in self.ids_on_server()? {
            if !self.takes_lock(&id)? {
                continue;
            }
            let has_database = self.ids(query::IDS_OF_DATABASES)?.contains(&id);
            let removed = match has_database.then(|| self.is_look_alike(&id)) {
                None => self.remove(&id, Home::Elsewhere),
                Some(Ok(false)) => self.remove(&id, Home::Made),
                Some(Ok(true)) => continue,
                Some(Err(error)) => Err(error),
            };
            swept.push((id, removed));
        }
        Ok(swept)
    }

    fn ids_on_server(&mut self) -> Result<BTreeSet<Id>> {
        let mut ids = self.ids(query::IDS_OF_DATABASES)?;
        ids.extend(self.ids(query::IDS_OF_LOGINS)?);
        ids.extend(self.ids(query::IDS_OF_JOBS)?);
        Ok(ids)
    }

    /// There are none where this login or edition may not look.
    fn ids(&mut self, sql: &str) -> Result<BTreeSet<Id>> {
        const NOT_ALLOWED: [Option<i32>; 2] = [Some(229), Some(916)];
        if self.is_azure {
            return Ok(BTreeSet::new());
        }
        match self.keeper.ask(sql) {
            Err(Error::Server(error)) if NOT_ALLOWED.contains(&error.number) => Ok(BTreeSet::new()),
            names => Ok(names?.iter().filter_map(|name| Id::parse(name)).collect()),
        }
    }

    /// Whether the database of this name has somebody else's things, and not our marker.
    fn is_look_alike(&self, id: &Id) -> Result<bool> {
        let mut inside = self.session_in(&id.to_string())?;
        Ok(inside.ask(query::READ_MARKER)? != [id.to_string()] && inside.finds(query::SCHEMAS_IN_USE)?)
    }

    fn takes_lock(&mut self, id: &Id) -> Result<bool> {
        self.keeper.finds(&id.fill(query::TAKE_LOCK))
    }

    fn session_in(&self, database: &str) -> Result<Bystander> {
        Bystander::open(&self.server.in_database(database))
    }

    /// Makes the database, unless one is lent, and marks it as ours.
    pub fn settle(mut self) -> Result<Scratch> {
        let id = Id::new()?;
        self.takes_lock(&id)?;
        if self.lent.is_none() {
            self.create_database(&id)?;
        }
        let scratch = Scratch { venue: self, id };
        let marked =
            Bystander::open(&scratch.server()).and_then(|mut inside| inside.run(&scratch.id.fill(query::MARK)));
        match marked {
            Ok(()) => Ok(scratch),
            // Another selftest may have come first.
            Err(error) if scratch.venue.lent.is_some() => Err(error),
            Err(error) => scratch.remove().and(Err(error)),
        }
    }

    fn create_database(&mut self, id: &Id) -> Result<()> {
        let refused = |error| match error {
            Error::Server(why) => {
                Error::Refused(format!("no database could be made: {why}. Name an empty one with -d."))
            }
            other => other,
        };
        self.keeper.run(&id.fill(query::CREATE_DATABASE)).map_err(refused)?;
        // The checks that need a setting look for it themselves.
        for setting in [query::SET_COLLATION, query::SET_RECOVERY] {
            _ = self.keeper.run(&id.fill(setting));
        }
        Ok(())
    }
}

impl Scratch {
    pub fn server(&self) -> Server {
        let name = self.venue.lent.clone().unwrap_or_else(|| self.id.to_string());
        self.venue.server.in_database(&name)
    }

    /// Has Agent start a job that does nothing, which is the only sure way to learn whether it will.
    pub fn try_agent(&self) -> Result<()> {
        Bystander::open(&self.server())?.run(&self.id.fill(query::START_A_JOB))
    }

    /// Makes a German-speaking login that has only the roles of an operator, once the schema is installed.
    /// `None` if the server takes no SQL logins.
    pub fn add_login(&mut self) -> Result<Option<Server>> {
        let (id, keeper) = (&self.id, &mut self.venue.keeper);
        if !keeper.finds(query::TAKES_SQL_LOGINS)? {
            return Ok(None);
        }
        // Its start meets any policy on kinds of character.
        let password = format!("Aa1-{}", id::random_hex::<16>()?);
        keeper.run(&id.fill(query::CREATE_LOGIN).replace("herd_password", &password))?;
        // The check that needs it looks for it.
        _ = keeper.run(&id.fill(query::SET_LANGUAGE));
        let join = |server: &Server, role| {
            Bystander::open(server)?.run(&lexer::substitute(&id.fill(query::ADD_USER), &[("herd_role", role)]))
        };
        join(&self.server(), "herd_operator")?;
        // Without this, its checks on Agent are skipped.
        _ = join(&self.venue.server.in_database("msdb"), "SQLAgentUserRole");
        Ok(Some(Server {
            user: Some(id.to_string()),
            password: Some(password.into()),
            token: None,
            ..self.server()
        }))
    }

    /// The caller has closed its own connections to the database.
    pub fn remove(mut self) -> Result<()> {
        let lent = self.venue.lent.clone();
        self.venue
            .remove(&self.id, lent.as_deref().map_or(Home::Made, Home::Lent))
    }
}
