//! Batch jobs, as a table.

use std::fmt::Display;

use serde_json::json;

use super::{Answer, Plain, table};
use crate::event::Reporter;
use crate::schedule::cluster::{State, Status, Ticket};
use crate::schedule::{End, now, units};

/// Each job, with its state in a word and more about it.
pub struct Jobs(Vec<(Ticket, (&'static str, String))>);

impl Jobs {
    pub fn submitted(tickets: Vec<(Ticket, bool)>) -> Self {
        Plain.note("Follow them with --job-status or --job-wait; stop them with --job-cancel.".to_owned());
        let state = |is_new| (if is_new { "submitted" } else { "queued already" }, String::new());
        Self(tickets.into_iter().map(|(ticket, is_new)| (ticket, state(is_new))).collect())
    }

    pub fn with_status(statuses: Vec<Status>) -> Self {
        Self(statuses.iter().map(|status| (status.ticket.clone(), describe(status))).collect())
    }

    pub fn cancelled(tickets: Vec<Ticket>) -> Self {
        Self(tickets.into_iter().map(|ticket| (ticket, ("cancelled", String::new()))).collect())
    }
}

impl Answer for Jobs {
    fn print(&self) {
        let mut rows = vec![["job", "package", "target", "state"].map(str::to_owned).to_vec()];
        for (Ticket { id, module, target, .. }, (state, detail)) in &self.0 {
            rows.push(vec![id.clone(), module.clone(), target.clone(), (*state).to_owned(), detail.clone()]);
        }
        if !self.0.is_empty() {
            table(&rows);
        }
    }

    fn json(&self) -> impl Display {
        serde_json::Value::from_iter(self.0.iter().map(|(Ticket { id, module, target, output, .. }, (state, detail))| {
            let output = output.to_string_lossy();
            json!({ "id": id, "module": module, "target": target, "state": state, "detail": detail, "output": output })
        }))
    }
}

/// Its state in a word, and more about it.
fn describe(Status { state, host, trace, unpushed, .. }: &Status) -> (&'static str, String) {
    let took = trace.started.map(|started| units::time((trace.ended.unwrap_or_else(now) - started).max(0.0)));
    let place = took.map(|took| format!("on {host}, {took}"));
    let with_place = |more: Option<&String>| Vec::from_iter(place.clone().into_iter().chain(more.cloned())).join(": ");
    match state {
        State::Queued(reason) => ("queued", reason.clone()),
        State::Running => ("running", with_place(trace.step())),
        State::Over(end @ End::Skipped(cause)) => (end.word(), format!("cancelled, since it needs {cause}")),
        State::Over(end) => (end.word(), with_place(end.error().or(unpushed.as_ref()).map(|error| &error.message))),
    }
}
