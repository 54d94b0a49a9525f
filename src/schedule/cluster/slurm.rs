//! Slurm, through sbatch, squeue and scancel.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Backend, JobOptions, Needs, Seen, Submission, Ticket, answer_of};
use crate::env::Env;
use crate::error::{Error, Result};
use crate::process::{Cmd, CommandLine};
use crate::schedule::report::Abort;
use crate::schedule::units::MIB;

/// Variables that would filter squeue's answer, or make a job believe that it has the allocation of its submitter.
const NOT_INHERITED: [&str; 7] =
    ["SQUEUE_", "SINFO_", "SCANCEL_", "SLURM_CPUS_", "SLURM_MEM_", "SLURM_TRES_", "CUDA_VISIBLE_DEVICES"];

pub struct Slurm {
    env: Env,
}

impl Slurm {
    pub fn new(env: &Env) -> Self {
        let mut env = env.clone();
        env.0.retain(|name, _| !NOT_INHERITED.iter().any(|start| name.starts_with(start)));
        Self { env }
    }

    /// The value that `--job-option` or sbatch's own variables give an option. The last one wins.
    fn option(&self, options: &JobOptions, [long, short]: [&str; 2], variables: &[&str]) -> Option<String> {
        let words = &options.passed_on;
        let value_at = |at: usize| {
            let (name, joined) = words[at].split_once('=').map_or((&*words[at], None), |(name, it)| (name, Some(it)));
            if name.len() > 3 && long.starts_with(name) || name == short {
                joined.or(words.get(at + 1).map(String::as_str))
            } else {
                words[at].strip_prefix(short)
            }
        };
        let given = (0..words.len()).rev().find_map(value_at);
        given.or_else(|| variables.iter().find_map(|name| self.env.get(name))).map(|value| value.trim().to_owned())
    }

    /// One of Slurm's commands, aimed at a cluster.
    fn command(&self, args: &[&str], cluster: Option<&str>) -> Cmd {
        let aim = cluster.map(|name| format!("--clusters={name}"));
        let mut cmd =
            Cmd::args(args[..1].iter().copied().chain(aim.as_deref()).chain(args[1..].iter().copied()), &self.env);
        // A job is where it was submitted, whatever the variable says by now.
        cmd.env.remove("SLURM_CLUSTERS");
        cmd
    }

    /// All that sbatch printed, or else its complaint.
    fn sbatch(&self, needs: &Needs, more: Vec<String>, command: &str) -> Result<Result<String, String>> {
        let Needs { resources, place, options, .. } = needs;
        let asked = [
            resources.cores.map(|cores| format!("--cpus-per-task={cores}")),
            resources.memory.map(|bytes| format!("--mem={}M", bytes.div_ceil(MIB))),
            resources.seconds.map(|seconds| format!("--time={}", seconds.div_ceil(60))),
            (resources.most_gpus() > 0).then(|| format!("--gres=gpu:{}", resources.most_gpus())),
            place.constraint.as_ref().map(|constraint| format!("--constraint={constraint}")),
            place.partition.as_ref().map(|partition| format!("--partition={partition}")),
        ];
        let args = ["sbatch", "--parsable", "--nodes=1", "--ntasks=1"].map(str::to_owned).into_iter();
        let args = args.chain(options.passed_on.iter().cloned()).chain(asked.into_iter().flatten()).chain(more);
        let output = Cmd::args(args, &self.env).stdin(format!("#!/bin/sh\nexec {command}\n")).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        if output.status.success() {
            return Ok(Ok(format!("{complaint}\n{}", String::from_utf8_lossy(&output.stdout))));
        }
        let lines: Vec<&str> = complaint.lines().map(|line| line.trim_start_matches("sbatch: error: ")).collect();
        if ["Unable to contact", "configuration source", "Socket timed out"].iter().any(|sign| complaint.contains(sign))
        {
            return Err(Error::new("Slurm does not answer").detail(lines.join("\n")).help("see whether `sinfo` works"));
        }
        Ok(Err(lines.join("; ")))
    }

    /// Slurm accepts a job that asks for more time than its partition or quality of service allows, and never starts it.
    fn over_time_limit(&self, needs: &Needs, partition: Option<&str>) -> Result<Option<String>> {
        let (Some(seconds), cluster) = (needs.resources.seconds, self.cluster(needs.options)) else { return Ok(None) };
        let (mut limits, mut is_lifted) = (Vec::new(), false);
        if let Some(qos) = self.option(needs.options, ["--qos", "-q"], &["SBATCH_QOS"]) {
            let ask = ["sacctmgr", "--noheader", "--parsable2", "show", "qos", &qos, "format=MaxWall,Flags"];
            let answer = Cmd::args(ask, &self.env).text().unwrap_or_default();
            is_lifted = answer.contains("PartitionTimeLimit");
            limits.push((format!("QOS {qos}"), answer.split('|').next().unwrap_or_default().to_owned()));
        }
        if let Some(partition) = needs.place.partition.as_deref().or(partition).filter(|_| !is_lifted) {
            let ask = ["sinfo", "--noheader", "--format=%l", "--partition", partition];
            limits.push((format!("partition {partition}"), self.command(&ask, cluster.as_deref()).text()?));
        }
        Ok(limits.iter().find_map(|(owner, limits)| {
            let limits = limits.lines().filter(|line| !line.starts_with("CLUSTER:"));
            let (longest, limit) = limits.map(|limit| (parse_time(limit).unwrap_or(u64::MAX), limit)).max()?;
            (seconds > longest).then(|| format!("the time limit of the {owner} is {limit}"))
        }))
    }

    /// Slurm's forecast passes over nodes that are drained or down, although a real job would wait for them. So while
    /// there are such nodes, a job for later, cancelled at once, shows whether one would be accepted, and in which
    /// partition. A held job would not: Slurm accepts that unchecked.
    fn would_wait(&self, needs: &Needs) -> Result<Option<String>> {
        let cluster = self.cluster(needs.options);
        let answer = |ask: &[&str]| {
            let text = self.command(ask, cluster.as_deref()).text()?;
            let line = text.lines().find(|line| !line.trim().is_empty() && !line.starts_with("CLUSTER:"));
            Result::<_>::Ok(line.map(|line| line.trim().to_owned()))
        };
        if answer(&["sinfo", "--noheader", "--all", "--states=down,drain,fail", "--format=%N"])?.is_none() {
            return Ok(None);
        }
        let later = ["--begin=now+1hour", "--job-name=ebb-probe", "--output=/dev/null"].map(str::to_owned).to_vec();
        let Some(id) = self.sbatch(needs, later, "true")?.ok().as_deref().and_then(job_id) else { return Ok(None) };
        let partition = answer(&["squeue", "--noheader", "--all", "--format=%P", "--jobs", &id]);
        answer(&["scancel", "--quiet", &id]).and(partition)
    }

    /// Those of these jobs that Slurm still remembers.
    fn remembered<'a>(&self, ids: &[&'a str], cluster: Option<&str>) -> Result<Vec<&'a str>> {
        let jobs = format!("--jobs={}", ids.join(","));
        let squeue = self.command(&["squeue", "--noheader", "--all", "--states=all", "--format=%i", &jobs], cluster);
        let listing = answer_of(&squeue, "Invalid job id")?;
        Ok(ids.iter().copied().filter(|id| listing.lines().any(|line| line.trim() == *id)).collect())
    }

    /// State, reason and wait status, by id and name: ids are used again after a while.
    fn queue(&self, tickets: &[&Ticket]) -> Result<BTreeMap<(String, String), [String; 3]>> {
        let columns = "--Format=JobID:|,Name:|,State:|,Reason:|,exit_code:|";
        let mut jobs = BTreeMap::new();
        for chunk in by_cluster(tickets).flat_map(|group| group.chunks(5000)) {
            let ids = format!("--jobs={}", chunk.iter().map(|ticket| ticket.id.as_str()).collect::<Vec<_>>().join(","));
            let ask = ["squeue", "--noheader", "--all", "--states=all", columns, &ids];
            let squeue = self.command(&ask, chunk[0].cluster.as_deref());
            let listing = answer_of(&squeue, "Invalid job id")?;
            for line in listing.lines() {
                if let [id, name, state, reason, status, ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..] {
                    jobs.insert((id.to_owned(), name.to_owned()), [state, reason, status].map(str::to_owned));
                }
            }
        }
        Ok(jobs)
    }
}

impl Backend for Slurm {
    fn refusal(&self, needs: &Needs) -> Result<Option<String>> {
        if self.cluster(needs.options).is_some_and(|names| names.contains(',') || names == "all") {
            return Err(Error::bad_option(
                "--clusters names several clusters, and a job cannot wait for one on another",
            )
            .help("name one, and run ebb once for each"));
        }
        match self.sbatch(needs, vec!["--test-only".to_owned()], "true")? {
            Ok(forecast) => {
                let chosen = forecast.split_once(" in partition ").and_then(|(_, rest)| rest.split_whitespace().next());
                self.over_time_limit(needs, chosen)
            }
            Err(complaint) => match self.would_wait(needs)? {
                Some(partition) => self.over_time_limit(needs, Some(&partition)),
                None => Ok(Some(complaint)),
            },
        }
    }

    fn leaves_open(&self, options: &JobOptions) -> [bool; 2] {
        let time = self.option(options, ["--time", "-t"], &["SBATCH_TIMELIMIT"]);
        let memory = self.option(
            options,
            ["--mem", "--mem"],
            &["SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"],
        );
        [time.is_none(), memory.is_none()]
    }

    fn cluster(&self, options: &JobOptions) -> Option<String> {
        self.option(options, ["--clusters", "-M"], &["SBATCH_CLUSTERS", "SLURM_CLUSTERS"])
    }

    fn submit(
        &self,
        jobs: &[Submission],
        accepted: &mut dyn FnMut(usize, String, PathBuf) -> Result<()>,
    ) -> Result<()> {
        let mut ids: Vec<String> = Vec::new();
        for (position, Submission { ticket, needs, after_new, after_queued, command }) in jobs.iter().enumerate() {
            let folder = &needs.options.output_dir;
            let args = [
                format!("--job-name={}", ticket.name),
                format!("--output={}/{}-%j.out", folder.to_string_lossy().replace('%', "%%"), ticket.name),
                "--kill-on-invalid-dep=yes".to_owned(),
            ];
            let before = after_new.iter().map(|&job| &ids[job]).chain(after_queued.iter().map(|ticket| &ticket.id));
            let before: Vec<&str> = before.map(String::as_str).collect();
            let submit = |before: &[&str]| {
                let waiting = (!before.is_empty()).then(|| format!("--dependency=afterok:{}", before.join(":")));
                let args = args.iter().cloned().chain(waiting).collect();
                self.sbatch(needs, args, &CommandLine::Args(command.clone()).to_string())
            };
            let mut answer = submit(&before)?;
            // From 23.02, Slurm refuses to wait for a job that it has forgotten. Ours checks how that one ended.
            if answer.as_ref().is_err_and(|complaint| complaint.contains("dependency problem")) && !before.is_empty() {
                answer = submit(&self.remembered(&before, ticket.cluster.as_deref())?)?;
            }
            let refused = |why| Error::new(format!("Slurm refused the job for {}", ticket.module)).detail(why);
            let answer = answer.map_err(refused)?;
            let id = job_id(&answer).ok_or_else(|| refused(format!("sbatch gave no job id: {answer}")))?;
            accepted(position, id.clone(), folder.join(format!("{}-{id}.out", ticket.name)))?;
            ids.push(id);
        }
        Ok(())
    }

    fn look(&self, tickets: &[&Ticket]) -> Result<Vec<Seen>> {
        let mut queue = self.queue(tickets)?;
        let see = |ticket: &&Ticket| {
            let [state, reason, status] = queue.remove(&(ticket.id.clone(), ticket.name.clone())).unwrap_or_default();
            let aborted = |abort| Seen::Aborted(abort, format!("Slurm's state for it is {state}"));
            let signal = status.parse::<u32>().map_or(0, |status| status & 0x7f);
            match state.as_str() {
                "COMPLETED" => Seen::Succeeded,
                "TIMEOUT" | "DEADLINE" => aborted(Abort::TimedOut),
                "OUT_OF_MEMORY" => aborted(Abort::OutOfMemory),
                "NODE_FAIL" | "BOOT_FAIL" | "PREEMPTED" => aborted(Abort::Killed),
                "CANCELLED" => last_words(ticket).unwrap_or_else(|| aborted(Abort::Cancelled)),
                "FAILED" if signal != 0 => last_words(ticket)
                    .filter(|seen| !matches!(seen, Seen::Aborted(Abort::Cancelled, _)))
                    .unwrap_or_else(|| Seen::Aborted(Abort::Killed, format!("by signal {signal}"))),
                "FAILED" | "" => last_words(ticket).unwrap_or(Seen::Gone),
                "RUNNING" | "COMPLETING" | "SUSPENDED" | "STOPPED" | "SIGNALING" | "STAGE_OUT" => Seen::Running,
                _ => Seen::Pending(if reason == "None" { String::new() } else { reason }),
            }
        };
        Ok(tickets.iter().map(see).collect())
    }

    fn cancel(&self, tickets: &[&Ticket], _staying: &[&Ticket]) -> Result<()> {
        by_cluster(tickets).rev().try_for_each(|group| {
            let ids = group.iter().rev().map(|ticket| ticket.id.as_str());
            let args = Vec::from_iter(["scancel", "--quiet"].into_iter().chain(ids));
            self.command(&args, group[0].cluster.as_deref()).text().map(drop)
        })
    }
}

fn by_cluster<'a>(tickets: &'a [&'a Ticket]) -> impl DoubleEndedIterator<Item = &'a [&'a Ticket]> {
    tickets.chunk_by(|one, other| one.cluster == other.cluster)
}

/// A site's submit filter may print before the id, and a cluster's name may follow it.
fn job_id(answer: &str) -> Option<String> {
    answer
        .lines()
        .filter_map(|line| line.split(';').next()?.trim().parse::<u64>().ok())
        .next_back()
        .map(|id| id.to_string())
}

/// `[[DAYS-]HOURS:]MINUTES:SECONDS`.
fn parse_time(text: &str) -> Option<u64> {
    let parts = text.trim().rsplit([':', '-']).zip([1, 60, 3600, 86400]);
    parts.map(|(part, unit)| Some(part.parse::<u64>().ok()? * unit)).sum()
}

/// What Slurm wrote into the job's output as it ended it. That outlasts its memory of the job, and tells a job that
/// it cancelled for using too much memory from one that a person cancelled.
fn last_words(ticket: &Ticket) -> Option<Seen> {
    let signs = [
        ("memory limit", Abort::OutOfMemory),
        ("oom-kill", Abort::OutOfMemory),
        ("oom_kill", Abort::OutOfMemory),
        ("DUE TO TIME LIMIT", Abort::TimedOut),
        (" DUE TO ", Abort::Killed),
        ("CANCELLED AT", Abort::Cancelled),
    ];
    let output = std::fs::read(&ticket.output).ok()?;
    let output = String::from_utf8_lossy(&output);
    // Newer versions begin with a time stamp in place of the daemon's name.
    let by_slurm = || output.lines().filter(|line| line.starts_with("slurmstepd") || line.starts_with("[20"));
    signs.into_iter().find_map(|(sign, abort)| {
        by_slurm().find(|line| line.contains(sign)).map(|line| Seen::Aborted(abort, line.to_owned()))
    })
}
