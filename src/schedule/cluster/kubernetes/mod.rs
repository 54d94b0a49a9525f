//! Kubernetes, through kubectl. A job's id is `NAMESPACE/NAME`.
//!
//! Kubernetes has no dependencies between Jobs. So one that must wait is created suspended, and its submission gets
//! one more Job, the steward, which lets each go in its turn.

mod contexts;
mod nodes;
mod objects;
mod pods;
pub mod steward;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::ledger::{Note, Record};
use super::{Backend, JobOptions, Needs, Seen, Submission, Ticket, script};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::process::{Cmd, own_binary};
use crate::schedule::report::End;
use contexts::Contexts;
pub use objects::{NODE_NAME, check_options};

pub struct Kubernetes {
    env: Env,
    contexts: OnceLock<Contexts>,
}

impl Kubernetes {
    pub fn new(env: &Env) -> Self {
        Self { env: env.clone(), contexts: OnceLock::new() }
    }

    fn kubectl(&self, flags: impl IntoIterator<Item = String>, words: &[&str]) -> Cmd {
        // An image of compilers seldom has it.
        let beside = own_binary().ok().map(|ebb| ebb.with_file_name("kubectl")).filter(|file| file.is_file());
        let program = self.env.which("kubectl").or(beside).map_or("kubectl".into(), |file| file.display().to_string());
        Cmd::args([program].into_iter().chain(flags).chain(words.iter().map(|word| (*word).to_owned())), &self.env)
    }

    /// Aimed where `--job-option` says.
    fn as_submitter(&self, options: &JobOptions, words: &[&str]) -> Cmd {
        self.kubectl(options.passed_on.iter().filter(|option| option.starts_with('-')).cloned(), words)
    }

    fn contexts(&self) -> &Contexts {
        let ask = || self.kubectl([], &["config", "view", "--output=json"]).text().and_then(|answer| parse(&answer));
        self.contexts.get_or_init(|| Contexts(ask().unwrap_or_default()))
    }

    /// The flags that lead to a job, if this user can reach its cluster.
    fn way_to(&self, ticket: &Ticket) -> Option<Vec<String>> {
        let context = match self.env.get(objects::STEWARDS_MARK) {
            // A steward has only its own cluster, under another address.
            Some(_) => Vec::new(),
            None => self.contexts().flags_for(ticket.cluster.as_deref().unwrap_or_default())?,
        };
        Some([context, vec![format!("--namespace={}", namespace_and_name(ticket).0)]].concat())
    }

    /// Runs a command once for each cluster and namespace that these jobs are in, and gives what each run printed.
    fn for_each_namespace<'a>(
        &self,
        tickets: &[&'a Ticket],
        words: impl Fn(&[&'a Ticket]) -> Vec<&'a str>,
    ) -> Result<Vec<String>> {
        let mut groups = BTreeMap::<_, Vec<&Ticket>>::new();
        for ticket in tickets {
            let way = self.way_to(ticket).ok_or_else(|| {
                Error::new(format!("kubectl has no context for the cluster of job {}", ticket.id))
                    .help("set KUBECONFIG as it was when the job was submitted")
            })?;
            groups.entry(way).or_default().push(ticket);
        }
        groups.into_iter().map(|(flags, group)| self.kubectl(flags, &words(&group)).text()).collect()
    }

    /// Has the server admit a pod without making it. A Job whose pod is not admitted would wait in silence.
    fn complaint_about(&self, pod: &Value, options: &JobOptions) -> Result<Option<String>> {
        let create = self.as_submitter(options, &["create", "--dry-run=server", "--filename=-"]);
        let output = create.stdin(pod.to_string()).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        if output.status.success() || nodes::would_fit_quota(&complaint) {
            Ok(None)
        } else if complaint.contains("Error from server") || complaint.contains(" is invalid") {
            Ok(Some(complaint))
        } else {
            Err(Error::new("Kubernetes does not answer").detail(complaint).help("see whether `kubectl get jobs` works"))
        }
    }

    fn lacks_claim(&self, options: &JobOptions) -> Result<Option<String>> {
        for claim in options.volumes.iter().filter_map(|volume| volume.claim.as_deref()) {
            let ask = ["get", "persistentvolumeclaim", claim, "--ignore-not-found", "--output=name"];
            if self.as_submitter(options, &ask).text()?.trim().is_empty() {
                return Ok(Some(format!("the namespace has no PersistentVolumeClaim {claim}")));
            }
        }
        Ok(None)
    }

    fn write_script(&self, job: &Submission) -> Result<()> {
        let options = job.needs.options;
        objects::expect_shared(options, "the install tree", &job.ticket.folder)?;
        let variables = script::PASSED.map(str::to_owned).into_iter().chain(options.passed_variables.clone());
        let output = script::output_file(job);
        script::write(&job.ticket.folder.join(script::FILE), variables, &job.command, Some(&output), &self.env)
    }
}

fn namespace_and_name(ticket: &Ticket) -> (&str, &str) {
    ticket.id.split_once('/').unwrap_or_default()
}

fn parse(answer: &str) -> Result<Value> {
    serde_json::from_str(answer).map_err(|cause| Error::new(format!("kubectl's answer cannot be read: {cause}")))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Maps are merged and lists joined. The one container takes the fields of the site's first.
fn merge(into: &mut Value, more: Value) {
    match (into, more) {
        (Value::Object(known), Value::Object(more)) => {
            for (key, mut value) in more {
                let is_container = key == "containers";
                let slot = known.entry(key).or_insert(Value::Null);
                match value.get_mut(0).filter(|_| is_container) {
                    Some(first) => merge(&mut slot[0], first.take()),
                    None => merge(slot, value),
                }
            }
        }
        (Value::Array(known), Value::Array(more)) => known.extend(more),
        (into, more) => *into = more,
    }
}

impl Backend for Kubernetes {
    /// A pod that asks for no memory is the first to be evicted.
    fn usual_memory(&self, cores: usize) -> Option<u64> {
        Some(cores as u64 * super::MEMORY_PER_CORE)
    }

    fn refusal(&self, needs: &Needs) -> Result<Option<String>> {
        let options = needs.options;
        let (build, steward) = objects::trial_pods(needs)?;
        if let Some(complaint) = self.complaint_about(&build, options)? {
            return Ok(Some(complaint));
        }
        if let Some(complaint) = self.complaint_about(&steward, options)? {
            return Err(steward::cannot_start(&complaint));
        }
        if let Some(complaint) = self.lacks_claim(options)? {
            return Ok(Some(complaint));
        }
        let selector = format!("--selector={}", nodes::selector(needs));
        let listing = self.as_submitter(options, &["get", "nodes", &selector, "--output=json"]).output()?;
        // Whoever has only a namespace may not see the nodes.
        let seen = listing.status.success().then(|| parse(&String::from_utf8_lossy(&listing.stdout))).transpose()?;
        Ok(seen.and_then(|list| nodes::refusal(items(&list["items"]), needs)))
    }

    fn cluster(&self, options: &JobOptions) -> Option<String> {
        let given = |flag| options.passed_on.iter().rev().find_map(|option| option.strip_prefix(flag));
        Some(self.contexts().place(given("--context="), given("--namespace=")))
    }

    fn submit(
        &self,
        jobs: &[Submission],
        accepted: &mut dyn FnMut(usize, String, PathBuf) -> Result<()>,
    ) -> Result<()> {
        let Some(options) = jobs.first().map(|job| job.needs.options) else { return Ok(()) };
        jobs.iter().try_for_each(|job| self.write_script(job))?;
        let all = objects::jobs(jobs, steward::write_script(jobs, &self.env)?.as_deref())?;
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": all }).to_string();
        let create = ["create", "--filename=-", "--output=jsonpath={.metadata.namespace} "];
        let namespaces = self.as_submitter(options, &create).stdin(&list).text().map_err(|error| {
            // Those that were made would wait for the rest for ever.
            let undo = ["delete", "--filename=-", "--ignore-not-found", "--wait=false"];
            let _ = self.as_submitter(options, &undo).stdin(&list).output();
            error.within("Kubernetes refused the jobs")
        })?;
        let namespace = namespaces.split_whitespace().next().unwrap_or_default();
        jobs.iter().enumerate().try_for_each(|(position, job)| {
            accepted(position, format!("{namespace}/{}", objects::name(&job.ticket)), script::output_file(job))
        })
    }

    fn look(&self, tickets: &[&Ticket]) -> Result<Vec<Seen>> {
        let ask = |_: &[&Ticket]| vec!["get", "jobs,pods", "--selector", objects::OURS, "--output=json"];
        let visible = Vec::from_iter(tickets.iter().copied().filter(|ticket| self.way_to(ticket).is_some()));
        let lists: Vec<Value> =
            self.for_each_namespace(&visible, ask)?.iter().map(|answer| parse(answer)).collect::<Result<_>>()?;
        let found = pods::Found::among(lists.iter().flat_map(|list| items(&list["items"])));
        let see = |ticket: &&Ticket| {
            let name = namespace_and_name(ticket).1;
            let end = Note::read(&ticket.folder).ok().flatten().and_then(|note| note.end);
            match end {
                // Pods and Jobs are removed in time, which must not take the place of the build's own error.
                Some(End::Failed(_) | End::Aborted(..)) if !found.has_pod(name) => Seen::Gone,
                _ if self.way_to(ticket).is_none() => Seen::Pending("kubectl has no context for its cluster".into()),
                _ => found.see(name),
            }
        };
        Ok(tickets.iter().map(see).collect())
    }

    fn cancel(&self, tickets: &[&Ticket], _staying: &[&Ticket]) -> Result<()> {
        let delete = ["delete", "jobs", "--ignore-not-found", "--wait=false"];
        let words = |group: &[_]| delete.into_iter().chain(names(group)).collect();
        self.for_each_namespace(tickets, words).map(drop)
    }
}

fn names<'a>(tickets: &[&'a Ticket]) -> Vec<&'a str> {
    tickets.iter().map(|ticket| namespace_and_name(ticket).1).collect()
}
