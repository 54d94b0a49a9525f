//! What the Jobs and their pods say of each build.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{items, objects};
use crate::schedule::cluster::Seen;
use crate::schedule::report::Abort;

/// Why a suspended Job waits.
pub const WAITING: &str = "Dependency";

/// By the Job's name.
#[derive(Default)]
pub struct Found<'a> {
    jobs: BTreeMap<&'a str, &'a Value>,
    pods: BTreeMap<&'a str, &'a Value>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn condition<'a>(object: &'a Value, kind: &str, status: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).iter().find(|one| one["type"] == kind && one["status"] == status)
}

fn container(pod: &Value) -> &Value {
    let statuses = items(&pod["status"]["containerStatuses"]).iter();
    statuses
        .map(|status| (&status["name"], &status["state"]))
        .find(|(name, _)| *name == "ebb")
        .map_or(&Value::Null, |it| it.1)
}

impl<'a> Found<'a> {
    pub fn among(objects: impl Iterator<Item = &'a Value>) -> Self {
        let mut found = Self::default();
        for object in objects {
            let about = &object["metadata"];
            match text(&object["kind"]) {
                "Job" => found.jobs.insert(text(&about["name"]), object),
                _ => found.pods.insert(text(&about["labels"]["job-name"]), object),
            };
        }
        found
    }

    pub fn has_pod(&self, name: &str) -> bool {
        self.pods.contains_key(name)
    }

    pub fn see(&self, name: &str) -> Seen {
        let Some(job) = self.jobs.get(name) else {
            return Seen::Aborted(Abort::Cancelled, "its Job has been deleted".into());
        };
        match self.pods.get(name) {
            Some(pod) => see_pod(pod),
            None if job["spec"]["suspend"] == true => {
                self.see_steward(text(&job["metadata"]["labels"][objects::STEWARD]))
            }
            None if condition(job, "Complete", "True").is_some() => Seen::Succeeded,
            None if condition(job, "Failed", "True").is_some() => {
                Seen::Aborted(Abort::Killed, "its pod has been deleted".into())
            }
            None => Seen::Pending("No pod yet".into()),
        }
    }

    /// What a steward's state means for the Jobs that it is to let go.
    fn see_steward(&self, name: &str) -> Seen {
        let pod = self.pods.get(name);
        if self.jobs.get(name).is_none_or(|job| condition(job, "Failed", "True").is_some()) {
            let last_words = pod.map_or("", |pod| text(&container(pod)["terminated"]["message"]));
            let words = format!("the Job {name}, which was to start it, has failed or is gone\n{last_words}");
            return Seen::Aborted(Abort::Killed, words.trim_end().to_owned());
        }
        Seen::Pending(WAITING.into())
    }
}

fn see_pod(pod: &Value) -> Seen {
    let (status, state) = (&pod["status"], container(pod));
    let end = &state["terminated"];
    let words = |of: &Value| {
        format!("{}: {}", text(&of["reason"]), text(&of["message"])).trim_matches([':', ' ', '\n']).to_owned()
    };
    match text(&status["phase"]) {
        "Succeeded" => Seen::Succeeded,
        "Failed" if status["reason"] == "DeadlineExceeded" => Seen::Aborted(Abort::TimedOut, words(status)),
        "Failed" if end["reason"] == "OOMKilled" => Seen::Aborted(Abort::OutOfMemory, words(end)),
        "Failed" => match (condition(pod, "DisruptionTarget", "True"), end["exitCode"].as_u64()) {
            (Some(disruption), _) => Seen::Aborted(Abort::Killed, words(disruption)),
            (_, None) => Seen::Aborted(Abort::Killed, words(status)),
            (_, Some(code)) if code > 128 => Seen::Aborted(Abort::Killed, format!("by signal {}", code - 128)),
            // Once the script runs, all output goes to a file. So these are the words of a pod that could not start.
            _ if end["message"].is_string() => Seen::Aborted(Abort::Killed, words(end)),
            _ => Seen::Gone,
        },
        "Running" | "Unknown" => Seen::Running,
        _ => Seen::Pending(words(condition(pod, "PodScheduled", "False").unwrap_or(&state["waiting"]))),
    }
}
