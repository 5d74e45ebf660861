//! A plain login that is a member of one of sqlherd's roles.

use sqlherd::connect::Server;

use super::{Db, Lab, db, until};

/// Its login is dropped with it.
pub struct Member<'a> {
    pub db: Db,
    login: String,
    lab: &'a Lab,
}

impl Lab {
    pub fn member(&self, role: &str) -> Member<'_> {
        let (login, password) = (format!("{}_a_{role}", self.name), "Only-for-tests-2");
        self.db.run(&format!(
            "CREATE LOGIN {login} WITH PASSWORD = '{password}'\nGO\nCREATE USER {login} FOR LOGIN {login}\nGO\nALTER ROLE {role} ADD MEMBER {login}"
        ));
        let server =
            Server { user: Some(login.clone()), password: Some(password.to_owned().into()), ..db::server(&self.name) };
        Member { db: Db::on(server, false), login, lab: self }
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.db.disconnect();
        _ = self.lab.db.try_rows(&format!("DROP USER {}", self.login));
        until("its session has gone", || self.lab.db.try_rows(&format!("DROP LOGIN {}", self.login)).is_ok());
    }
}
