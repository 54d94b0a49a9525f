//! Which job starts next. It has no clock and does nothing, so that the real runner and a simulation can both drive it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// An amount of each thing that builds compete for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    pub cores: usize,
    pub memory: u64,
    pub gpus: usize,
}

impl Room {
    fn holds(self, other: Self) -> bool {
        self.cores >= other.cores && self.memory >= other.memory && self.gpus >= other.gpus
    }

    fn plus(self, other: Self) -> Self {
        Self { cores: self.cores + other.cores, memory: self.memory + other.memory, gpus: self.gpus + other.gpus }
    }

    fn minus(self, other: Self) -> Self {
        Self { cores: self.cores - other.cores, memory: self.memory - other.memory, gpus: self.gpus - other.gpus }
    }
}

/// What the policy knows of a job.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// What it holds from start to end. It must fit the budget.
    pub holds: Room,
    /// Whether it also borrows idle cores.
    pub borrows: bool,
    /// A guess of how long it takes.
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub job: usize,
    /// A running build on a longer path can use more cores, so this job gets only those that it leaves idle.
    pub yields: bool,
}

pub struct Policy {
    free: Room,
    demands: Vec<Demand>,
    dependents: Vec<Vec<usize>>,
    /// Unlike its dependents, a job's followers go ahead however it ends.
    followers: Vec<Vec<usize>>,
    /// For each job, the seconds from its start to the end of the longest chain that waits for it.
    path: Vec<f64>,
    /// For each job, its unfinished dependencies, plus one until its sources are there, and one for its leader.
    obstacles: Vec<usize>,
    /// Ordered by `rank`.
    ready: BTreeSet<(Reverse<u64>, usize)>,
    /// When each running job started.
    running: BTreeMap<usize, f64>,
    over: Vec<bool>,
}

impl Policy {
    /// Each job comes after those that it waits for.
    pub fn new(budget: Room, demands: Vec<Demand>, waits_for: &[Vec<usize>]) -> Self {
        let mut dependents = vec![Vec::new(); demands.len()];
        for (job, dependencies) in waits_for.iter().enumerate() {
            dependencies.iter().for_each(|&dependency| dependents[dependency].push(job));
        }
        let mut path = vec![0.0; demands.len()];
        for job in (0..demands.len()).rev() {
            path[job] = demands[job].seconds + dependents[job].iter().map(|&next| path[next]).fold(0.0, f64::max);
        }
        Self {
            free: budget,
            dependents,
            followers: vec![Vec::new(); demands.len()],
            path,
            obstacles: waits_for.iter().map(|dependencies| dependencies.len() + 1).collect(),
            ready: BTreeSet::new(),
            running: BTreeMap::new(),
            over: vec![false; demands.len()],
            demands,
        }
    }

    /// Longest path first, then the plan's order. The bits of positive floats sort as the numbers do.
    fn rank(&self, job: usize) -> (Reverse<u64>, usize) {
        (Reverse(self.path[job].to_bits()), job)
    }

    /// All jobs, the most urgent first.
    pub fn by_urgency(&self) -> Vec<usize> {
        let mut jobs: Vec<usize> = (0..self.demands.len()).collect();
        jobs.sort_by_key(|&job| self.rank(job));
        jobs
    }

    pub fn holds(&self, job: usize) -> Room {
        self.demands[job].holds
    }

    /// The cores that no running job holds. They are idle or borrowed.
    pub fn free_cores(&self) -> usize {
        self.free.cores
    }

    /// To be called before anything is supplied.
    pub fn follow(&mut self, job: usize, leader: usize) {
        self.obstacles[job] += 1;
        self.followers[leader].push(job);
    }

    pub fn release_followers(&mut self, leader: usize) {
        std::mem::take(&mut self.followers[leader]).into_iter().for_each(|job| self.clear_obstacle(job));
    }

    /// The job's sources have arrived.
    pub fn supplied(&mut self, job: usize) {
        self.clear_obstacle(job);
    }

    fn clear_obstacle(&mut self, job: usize) {
        self.obstacles[job] -= 1;
        if self.obstacles[job] == 0 && !self.over[job] {
            self.ready.insert(self.rank(job));
        }
    }

    /// The most urgent job that fits. When the most urgent of all does not, another may pass it only without
    /// delaying it, so that a big job is never starved by small ones.
    pub fn choose(&self, now: f64) -> Option<Choice> {
        if self.free.cores == 0 {
            return None;
        }
        let mut ready = self.ready.iter().map(|&(_, job)| job);
        let first = ready.next()?;
        let job = if self.free.holds(self.holds(first)) {
            first
        } else {
            let (turn, spare) = self.turn_of(first, now);
            ready.find(|&job| {
                let Demand { holds, seconds, .. } = self.demands[job];
                self.free.holds(holds) && (now + seconds <= turn || spare.holds(holds))
            })?
        };
        let outranks = |&other: &usize| self.demands[other].borrows && self.path[other] > self.path[job];
        Some(Choice { job, yields: self.running.keys().any(outranks) })
    }

    /// When `job` is expected to fit, and what will be left beside it.
    fn turn_of(&self, job: usize, now: f64) -> (f64, Room) {
        let mut ends: Vec<(f64, usize)> =
            self.running.iter().map(|(&other, start)| (start + self.demands[other].seconds, other)).collect();
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut free = self.free;
        for (end, other) in ends {
            free = free.plus(self.holds(other));
            if free.holds(self.holds(job)) {
                return (end.max(now), free.minus(self.holds(job)));
            }
        }
        (now, Room::default())
    }

    pub fn start(&mut self, job: usize, now: f64) {
        self.ready.remove(&self.rank(job));
        self.running.insert(job, now);
        self.free = self.free.minus(self.holds(job));
    }

    pub fn succeeded(&mut self, job: usize) {
        self.close(job);
        for next in std::mem::take(&mut self.dependents[job]) {
            self.clear_obstacle(next);
        }
    }

    /// Gives the jobs that can now never start. The job itself need not have started.
    pub fn failed(&mut self, job: usize) -> Vec<usize> {
        self.close(job);
        let mut lost = Vec::new();
        let mut queue = std::mem::take(&mut self.dependents[job]);
        while let Some(next) = queue.pop() {
            if !self.over[next] {
                self.close(next);
                lost.push(next);
                queue.append(&mut self.dependents[next]);
            }
        }
        lost
    }

    fn close(&mut self, job: usize) {
        self.over[job] = true;
        self.release_followers(job);
        self.ready.remove(&self.rank(job));
        if self.running.remove(&job).is_some() {
            self.free = self.free.plus(self.holds(job));
        }
    }
}
