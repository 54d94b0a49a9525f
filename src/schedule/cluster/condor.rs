//! HTCondor: each submission is one DAGMan graph. A job's id is `GRAPH.NODE`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::script::{self, PASSED, output_file};
use super::{Backend, MEMORY_PER_CORE, Needs, Seen, Submission, Ticket, answer_of};
use crate::arch::Target;
use crate::env::Env;
use crate::error::{Error, Exit, Result};
use crate::files::write_atomically;
use crate::process::Cmd;
use crate::schedule::report::Abort;
use crate::schedule::units::MIB;

/// The exit code with which `--job-await` says "not yet".
const NOT_YET: u8 = Exit::NotYet as u8;
const EVENT_LOG: &str = "condor.log";
/// A job that the pool put on hold, or that machine after machine fails to start, would keep its graph waiting for
/// ever. Code 1 is a person's condor_hold.
const HOPELESS: &str = "(JobStatus == 5 && HoldReasonCode != 1) || (JobStatus == 1 && NumShadowStarts >= 10)";
/// The CPU features that machines advertise, as `has_NAME`.
const ADVERTISED: [&str; 8] = ["ssse3", "sse4_1", "sse4_2", "avx", "avx2", "avx512f", "avx512dq", "avx512_vnni"];
/// These name files of the host, which an image does not have.
const PASSED_WITHOUT_IMAGE: [&str; 9] = [
    "PATH",
    "MODULEPATH",
    "LMOD_CMD",
    "MODULES_CMD",
    "MODULESHOME",
    "LMOD_PACKAGE_PATH",
    "LMOD_RC",
    "LMOD_CONFIG_DIR",
    "LMOD_SYSTEM_NAME",
];

pub struct Condor {
    env: Env,
}

impl Condor {
    pub fn new(env: &Env) -> Self {
        Self { env: env.clone() }
    }

    /// Writes the job's script, and gives its submit description.
    fn describe(&self, job: &Submission) -> Result<String> {
        let Submission { ticket, needs, command, .. } = job;
        let Needs { resources, options, .. } = needs;
        let host = PASSED_WITHOUT_IMAGE.iter().filter(|_| options.image.is_none());
        let variables =
            PASSED.iter().chain(host).map(|name| (*name).to_owned()).chain(options.passed_variables.clone());
        script::write(&ticket.folder.join(script::FILE), variables, command, None, &self.env)?;
        let path = |path: &Path| path.to_string_lossy().replace('$', "$(DOLLAR)");
        let mut lines = vec![
            format!("executable = {}", path(&ticket.folder.join(script::FILE))),
            format!("initialdir = {}", path(&ticket.folder)),
            format!("log = {EVENT_LOG}"),
            format!("output = {}", path(&output_file(job))),
            format!("error = {}", path(&output_file(job))),
            format!("description = {}", ticket.name),
            "should_transfer_files = NO".to_owned(),
            "transfer_executable = false".to_owned(),
            format!("requirements = {}", requirements(needs)),
            format!("request_cpus = {}", resources.cores.unwrap_or(1)),
            format!("periodic_remove = {HOPELESS}"),
        ];
        lines.extend(resources.memory.map(|bytes| format!("request_memory = {}", bytes.div_ceil(MIB))));
        lines.extend(resources.seconds.map(|seconds| format!("allowed_execute_duration = {seconds}")));
        lines.extend((resources.most_gpus() > 0).then(|| format!("request_gpus = {}", resources.most_gpus())));
        if let Some(image) = &options.image {
            lines.push(format!("universe = container\ncontainer_image = {}\ntransfer_container = false", path(image)));
        }
        lines.extend(options.passed_on.iter().cloned());
        Ok(lines.join("\n") + "\nqueue\n")
    }

    /// Writes the graph and its nodes into `folder`, under short names, since DAGMan's syntax has no quoting.
    fn write_graph(&self, jobs: &[Submission], folder: &Path) -> Result<()> {
        let write = |name: &str, text: &str| write_atomically(&folder.join(name), text.as_bytes(), 0o644);
        let mut graph = vec!["CONFIG dagman.config".to_owned()];
        let mut edges = Vec::new();
        let mut awaited: BTreeMap<&Path, usize> = BTreeMap::new();
        for (node, job) in jobs.iter().enumerate() {
            write(&format!("n{node}.sub"), &self.describe(job)?)?;
            graph.push(format!("JOB n{node} n{node}.sub"));
            edges.extend(job.after_new.iter().map(|parent| format!("PARENT n{parent} CHILD n{node}")));
            for ticket in &job.after_queued {
                let next = awaited.len();
                edges.push(format!("PARENT w{} CHILD n{node}", awaited.entry(&ticket.folder).or_insert(next)));
            }
        }
        // A graph cannot name another's nodes, so a node that runs nothing stands in for each, until that one is over.
        for (earlier, node) in awaited {
            let command = [jobs[0].needs.options.binary.clone(), format!("--job-await={}", earlier.display())];
            let variables = ["HOME", "PATH", "CONDOR_CONFIG"].map(str::to_owned);
            script::write(&folder.join(format!("w{node}.sh")), variables, &command, None, &self.env)?;
            graph.push(format!("JOB w{node} n0.sub NOOP\nSCRIPT DEFER {NOT_YET} 10 PRE w{node} w{node}.sh"));
        }
        // Strict mode refuses a tree in a temporary folder.
        write("dagman.config", "DAGMAN_USE_STRICT = 0\n")?;
        write("ebb.dag", &([graph, edges].concat().join("\n") + "\n"))
    }
}

fn requirements(needs: &Needs) -> String {
    let constraint = needs.place.constraint.iter().map(|constraint| format!("({constraint})"));
    cpu_requirements(needs.target).into_iter().chain(constraint).collect::<Vec<_>>().join(" && ")
}

fn cpu_requirements(target: &Target) -> Vec<String> {
    let has = |feature: &str| target.features.contains(feature);
    let levels = [("avx512vl", "v4"), ("avx2", "v3"), ("sse4_2", "v2")];
    let level = levels.into_iter().find(|(feature, _)| has(feature));
    let mut all = vec![format!("TARGET.Arch == \"{}\"", target.family.to_uppercase())];
    all.extend(level.map(|(_, level)| format!("TARGET.Microarch >= \"x86_64-{level}\"")));
    all.extend(ADVERTISED.into_iter().filter(|feature| has(feature)).map(|feature| format!("TARGET.has_{feature}")));
    all
}

fn graph_of(ticket: &Ticket) -> &str {
    ticket.id.split('.').next().unwrap_or_default()
}

impl Backend for Condor {
    /// HTCondor's own default is 128 MiB, which no compiler lives on.
    fn usual_memory(&self, cores: usize) -> Option<u64> {
        Some(cores as u64 * MEMORY_PER_CORE)
    }

    fn refusal(&self, needs: &Needs) -> Result<Option<String>> {
        let resources = &needs.resources;
        let mut terms = vec![requirements(needs), format!("TotalSlotCpus >= {}", resources.cores.unwrap_or(1))];
        terms.extend(resources.memory.map(|bytes| format!("TotalSlotMemory >= {}", bytes.div_ceil(MIB))));
        terms.extend((resources.most_gpus() > 0).then(|| format!("TotalSlotGPUs >= {}", resources.most_gpus())));
        // Here the machine is not the other side of a match.
        let terms =
            ["TARGET.", "Target.", "target."].iter().fold(terms.join(" && "), |text, side| text.replace(side, ""));
        let machines = Cmd::args(["condor_status", "-constraint", &terms, "-af", "Name"], &self.env).text()?;
        Ok(machines.trim().is_empty().then(|| format!("no machine has {terms}")))
    }

    fn submit(
        &self,
        jobs: &[Submission],
        accepted: &mut dyn FnMut(usize, String, PathBuf) -> Result<()>,
    ) -> Result<()> {
        // The last job's folder, since old folders are removed by age.
        let Some(folder) = jobs.last().map(|job| job.ticket.folder.join("graph")) else { return Ok(()) };
        self.write_graph(jobs, &folder)?;
        let answer = Cmd::args(["condor_submit_dag", "-batch-name", "ebb", "ebb.dag"], &self.env).cwd(folder).text()?;
        let graph = answer.split_once("submitted to cluster ").and_then(|(_, rest)| rest.split('.').next());
        let graph = graph.ok_or_else(|| Error::new("condor_submit_dag gave no job id").detail(&answer))?;
        jobs.iter().enumerate().try_for_each(|(node, job)| accepted(node, format!("{graph}.n{node}"), output_file(job)))
    }

    fn look(&self, tickets: &[&Ticket]) -> Result<Vec<Seen>> {
        let graphs: BTreeSet<&str> = tickets.iter().map(|ticket| graph_of(ticket)).collect();
        let ours = format!("member(ClusterId, {{{}}})", Vec::from_iter(graphs).join(","));
        let alive = Cmd::args(["condor_q", "-allusers", "-constraint", &ours, "-af", "ClusterId"], &self.env).text()?;
        let see = |ticket: &&Ticket| {
            let log = fs::read(ticket.folder.join(EVENT_LOG)).unwrap_or_default();
            match last_event(&String::from_utf8_lossy(&log)) {
                Seen::Pending(_) | Seen::Running if !alive.lines().any(|graph| graph == graph_of(ticket)) => {
                    Seen::Aborted(Abort::Cancelled, format!("its graph, job {}, has left the queue", graph_of(ticket)))
                }
                seen => seen,
            }
        };
        Ok(tickets.iter().map(see).collect())
    }

    /// A node that DAGMan has not submitted yet finds its verdict when it starts.
    fn cancel(&self, tickets: &[&Ticket], staying: &[&Ticket]) -> Result<()> {
        let which = |ticket: &&Ticket| match ticket.id.split_once('.') {
            Some((graph, node)) if staying.iter().any(|other| graph_of(other) == graph) => {
                format!("(DAGManJobId =?= {graph} && DAGNodeName =?= \"{node}\")")
            }
            _ => format!("ClusterId == {}", graph_of(ticket)),
        };
        let constraint = Vec::from_iter(tickets.iter().map(which).collect::<BTreeSet<_>>()).join(" || ");
        let remove = Cmd::args(["condor_rm", "-constraint", &constraint], &self.env);
        answer_of(&remove, "Couldn't find/remove all jobs").map(drop)
    }
}

/// Reads a job's event log: each event is a numbered line, then indented lines, then `...`.
fn last_event(log: &str) -> Seen {
    let mut seen = Seen::Pending("Dependency".to_owned());
    let mut trouble: Option<&str> = None;
    for event in log.split_inclusive("\n...\n").filter(|event| event.ends_with("\n...\n")) {
        let words = event.lines().nth(1).unwrap_or_default().trim();
        seen = match event.get(..3).unwrap_or_default() {
            "000" | "004" | "013" => Seen::Pending("Idle".to_owned()),
            "001" => {
                trouble = None;
                Seen::Running
            }
            "007" | "021" => {
                trouble = Some(words);
                Seen::Pending(words.to_owned())
            }
            "005" if words.contains("(return value 0)") => Seen::Succeeded,
            "005" if words.contains("(signal ") => Seen::Aborted(Abort::Killed, words.to_owned()),
            "005" => Seen::Gone,
            "012" => {
                trouble = Some(words);
                Seen::Pending(format!("Held: {words}"))
            }
            "009" => {
                let abort = match trouble.map(str::to_lowercase) {
                    Some(reason) if reason.contains("memory") => Abort::OutOfMemory,
                    Some(reason) if reason.contains("duration") => Abort::TimedOut,
                    Some(reason) if !reason.contains("condor_hold") => Abort::Killed,
                    _ => Abort::Cancelled,
                };
                Seen::Aborted(abort, trouble.unwrap_or(words).to_owned())
            }
            _ => seen,
        };
    }
    seen
}
