//! `sqlherd clean`

use super::console::{self, say};
use super::context::Context;
use crate::engine::Server;
use crate::error::{Exit, Result};
use crate::report::{json, plain};
use crate::text;

pub fn run(context: &Context) -> Result<Exit> {
    let engine = context.engine()?;
    let orphans = engine.server().map(Server::orphans).transpose()?.unwrap_or_default();
    if context.json || !orphans.is_empty() {
        console::print(|out| if context.json { json::orphans(out, &orphans) } else { plain::orphans(out, &orphans) })?;
    }
    let Some(server) = engine.server().filter(|_| !orphans.is_empty()) else {
        say(format_args!("There are no orphaned jobs from {}.", engine.place()));
        return Ok(Exit::Success);
    };
    context.confirm(&format!("Delete {}?", text::count(orphans.len(), "job")))?;
    let (mut deleted, mut exit) = (0, Exit::Success);
    for orphan in &orphans {
        match server.delete_orphan(orphan) {
            Ok(true) => deleted += 1,
            Ok(false) => say(format_args!("{} was left, because it is gone or no longer an orphan.", orphan.name)),
            Err(error) => {
                say(format_args!("{} was left: {error}", orphan.name));
                exit = error.exit();
            }
        }
    }
    say(format_args!("Deleted {}.", text::count(deleted, "job")));
    Ok(exit)
}
