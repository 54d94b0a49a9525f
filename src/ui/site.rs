//! The settings, this CPU, and what an audit found.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use super::{Answer, print};
use crate::arch::{self, Target};
use crate::audit::Report;
use crate::error::Exit;

pub struct Config(pub BTreeMap<String, Setting>);

#[derive(Serialize)]
pub struct Setting {
    pub value: String,
    pub origin: String,
}

impl Answer for Config {
    fn print(&self) {
        let width = self.0.keys().map(String::len).max().unwrap_or(0);
        for (name, Setting { value, origin }) in &self.0 {
            print(format_args!("{name:width$} = {value}  ({origin})"));
        }
    }

    fn json(&self) -> impl Display {
        json!(self.0)
    }
}

pub struct Host(pub Target);

impl Answer for Host {
    fn print(&self) {
        print(&self.0.name);
    }

    fn json(&self) -> impl Display {
        let Self(host) = self;
        let runs = arch::all().into_iter().filter(|target| target.runs_on(host).is_ok());
        let runs: Vec<_> = runs.map(|target| target.name).collect();
        json!({ "name": host.name, "family": host.family, "features": host.features, "runs": runs })
    }
}

impl Answer for Report {
    fn print(&self) {
        print(self);
    }

    fn json(&self) -> impl Display {
        json!(self)
    }

    fn failure(&self) -> Option<Exit> {
        self.fails().then_some(Exit::SanityCheck)
    }
}
