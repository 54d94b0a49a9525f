//! Keeps a tree for two CPUs by seeded random actions of two users on two nodes. After each, `-D`, `--list-installed`,
//! `--verify` and a real `module load` must agree with a model. `tests/run --long model` goes on for longer, with kills.

#[path = "../common/mod.rs"]
mod common;

mod centre;
mod model;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use centre::{Centre, cut_power, finish};
use common::{Run, User};
use model::{CPUS, Harm, Install, Model, PACKAGES, Part, Place, Record, Request, Verb};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// A long run is many histories of this length, so that a failure is quick to repeat.
const HISTORY: usize = 200;

type Checked = Result<(), String>;

#[test]
fn what_ebb_says_of_a_tree_agrees_with_the_model() {
    History::run(1, 60, false).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
#[ignore = "a long check: tests/run --long model"]
fn many_histories_with_kills() {
    let number = |name: &str| std::env::var(name).unwrap().parse::<usize>().unwrap();
    let (steps, first_seed) = (number("MODEL_STEPS"), number("MODEL_SEED"));
    let (starts, totals) = (Mutex::new((0..steps).step_by(HISTORY)), Mutex::new(BTreeMap::<String, usize>::new()));
    let next = || starts.lock().unwrap().next();
    let work = || {
        while let Some(start) = next() {
            let seed = first_seed + start / HISTORY;
            let counts = History::run(seed, HISTORY.min(steps - start), true).unwrap_or_else(|failure| {
                println!("{failure}");
                [("failed".to_owned(), 1)].into()
            });
            println!("seed {seed}: {}", if counts.contains_key("failed") { "FAILED" } else { "ok" });
            counts.into_iter().for_each(|(kind, count)| *totals.lock().unwrap().entry(kind).or_default() += count);
        }
    };
    // Histories often wait to see that a lease has run out.
    let threads = 2 * std::thread::available_parallelism().unwrap().get();
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let totals = totals.into_inner().unwrap();
    totals.iter().for_each(|(kind, count)| println!("{count:6} {kind}"));
    assert!(!totals.contains_key("failed"));
}

struct History {
    centre: Centre,
    model: Model,
    random: TestRng,
    /// What was done, for the message of a failure.
    told: Vec<String>,
    counts: BTreeMap<String, usize>,
    /// What the cache holds. A killed push may have added more.
    pushed: Vec<(Place, Vec<(u32, u32)>)>,
    /// The names of the files that were added by hand to an install that has not been deleted since.
    added: Vec<(Place, String)>,
    /// How long the last request of each kind took, so that a kill falls within the next.
    durations: BTreeMap<String, Duration>,
}

impl History {
    /// Gives how often each kind of step was taken.
    fn run(seed: usize, steps: usize, with_kills: bool) -> Result<BTreeMap<String, usize>, String> {
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[(seed as u64).to_le_bytes(); 4].concat());
        let (model, told, counts, pushed, added, durations) = Default::default();
        let mut history = Self { centre: Centre::new(), model, random, told, counts, pushed, added, durations };
        for number in 1..=steps {
            if let Err(failure) = history.step(with_kills) {
                return Err(format!("{}\nseed {seed}, step {number}: {failure}", history.told.join("\n")));
            }
        }
        Ok(history.counts)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn tell(&mut self, kind: impl ToString, what: impl std::fmt::Debug) {
        self.told.push(format!("{:22} {what:?}", kind.to_string()));
        *self.counts.entry(kind.to_string()).or_default() += 1;
    }

    fn step(&mut self, with_kills: bool) -> Checked {
        let request = self.choose_request();
        let place @ Place(_, name) = request.place;
        let is_unharmed = self.model.installs.get(&place).is_some_and(|install| install.is_unharmed());
        let mut possible = Vec::new();
        match self.below(20) {
            0..3 => {
                let part = self.pick(&[Part::Commands, Part::Variable, Part::Description]);
                self.tell(format!("Edit{part:?}"), name);
                self.model.edit(name, part);
                self.centre.write_recipe(name, self.model.recipe(name));
            }
            3..9 if is_unharmed => self.tamper(place),
            9..11 => self.race(request)?,
            11..14 if with_kills => possible = self.kill(request)?,
            _ => self.request(request)?,
        }
        if possible.is_empty() {
            possible.push(self.model.clone());
        }
        self.check(place, possible)
    }

    fn choose_request(&mut self) -> Request {
        use Verb::*;
        let place = Place(self.pick(&CPUS), self.pick(&PACKAGES));
        let mut verbs = vec![Install, Restore, Restore, Rebuild, RebuildStale];
        if let Some(install) = self.model.installs.get(&place) {
            verbs.extend([Uninstall, Uninstall, if install.is_hidden_too { UninstallByHiddenName } else { Uninstall }]);
            if install.is_unharmed() && self.model.can_be_loaded(place) {
                verbs.extend([ModuleOnly, Hide]);
            }
        }
        let (verb, user) = (self.pick(&verbs), self.pick(&[User::Builder, User::Colleague]));
        Request { verb, place, user, on_other_node: self.pick(&[false, true]) }
    }

    fn tamper(&mut self, place: Place) {
        use Harm::*;
        let harms =
            [DeleteInstall, DeleteReceipt, DeleteModule, DeleteFile, TruncateReceipt, TruncateModule, TruncateManifest];
        match self.below(10) {
            0 => {
                let record = self.pick(&[Record::Journal, Record::History]);
                self.tell(format!("Truncate{record:?}"), place);
                self.centre.truncate(place, record);
            }
            1 | 2 => {
                let file = format!("licence-{}", self.told.len());
                self.tell("AddFile", (place, &file));
                self.centre.site.write(&format!("{}/{file}", Centre::install_folder(place)), "mine");
                self.added.push((place, file));
            }
            _ => {
                let harm = self.pick(&harms);
                self.tell(format!("{harm:?}"), place);
                self.added.retain(|(other, _)| harm != DeleteInstall || *other != place);
                self.model.harm(place, harm);
                self.centre.harm(place, harm);
            }
        }
    }

    fn request(&mut self, request: Request) -> Checked {
        self.tell(format!("{:?}", request.verb), request);
        let start = Instant::now();
        let run = finish(self.centre.start(request));
        self.durations.insert(self.kind_of(request), start.elapsed());
        self.judge(request, &run)
    }

    fn kind_of(&self, request: Request) -> String {
        format!("{:?} {}", request.verb, self.model.builds(request).len())
    }

    /// Checks how a request ended, and applies it to the model.
    fn judge(&mut self, request: Request, run: &Run) -> Checked {
        let is_right = match self.model.obstacle(request) {
            Some(Place(_, name)) => run.code == 1 && run.stderr.contains(&format!("{name}/")),
            None if request.verb == Verb::Restore && self.lacks_a_file_and_an_entry(request.place) => {
                // A killed push may have made the entry after all.
                run.code == 0 || run.code == 1 && run.stderr.contains("stamp is not as it was installed")
            }
            None => run.code == 0,
        };
        if !is_right {
            return Err(format!("{request:?} exits with {}{run}", run.code));
        }
        let mut builds = self.model.builds(request);
        builds.retain(|place| !self.model.installs.get(place).is_some_and(Install::has_its_files));
        self.model = self.model.after(request);
        for place in builds.into_iter().filter(|_| request.verb == Verb::Restore) {
            let entry = self.model.cache_entry(place);
            let restored = |line: &str| line.contains(&format!("{}/1", place.1)) && line.contains("from cache");
            if !self.pushed.contains(&entry) {
                self.pushed.push(entry);
            } else if run.stdout.lines().any(restored) {
                *self.counts.entry("installs that had to come from the cache".to_owned()).or_default() += 1;
            } else {
                return Err(format!("{place:?} did not come from the cache{run}"));
            }
        }
        Ok(())
    }

    /// Whether its chain holds an install that would be pushed, were it whole.
    fn lacks_a_file_and_an_entry(&self, place: Place) -> bool {
        place.chain().into_iter().any(|link| {
            self.model.installs.get(&link).is_some_and(|install| install.has(&[Harm::DeleteFile]))
                && !self.pushed.contains(&self.model.cache_entry(link))
        })
    }

    /// Two requests at once from the two nodes, such that their order does not matter.
    fn race(&mut self, first: Request) -> Checked {
        let mut second = self.choose_request();
        if first.place.chain()[0] == second.place.chain()[0] {
            if !matches!(first.verb, Verb::Install | Verb::Rebuild | Verb::RebuildStale) {
                return self.request(first);
            }
            second = Request { user: second.user, ..first };
        }
        second.on_other_node = !first.on_other_node;
        self.tell("Race", [first, second]);
        let first_run = self.centre.start(first);
        std::thread::sleep(Duration::from_millis(self.below(100) as u64));
        let second_run = self.centre.start(second);
        let runs = [finish(first_run), finish(second_run)];
        self.judge(first, &runs[0]).and_then(|()| self.judge(second, &runs[1]))
    }

    /// Gives the states that the tree may be left in.
    fn kill(&mut self, request: Request) -> Result<Vec<Model>, String> {
        let duration = self.durations.get(&self.kind_of(request)).copied().unwrap_or(Duration::from_millis(100));
        // The commit is a small part of the whole, so the end gets more of the kills.
        let delay = duration.mul_f64((self.below(1000) as f64 / 1000.0).sqrt());
        let on_other_node = request.on_other_node ^ (self.below(5) == 0);
        let settler = Request { on_other_node, user: self.choose_request().user, ..request };
        let child = self.centre.start(request);
        std::thread::sleep(delay);
        let run = cut_power(child);
        if run.code != -1 {
            self.tell(format!("{:?}", request.verb), request);
            return self.judge(request, &run).map(|()| Vec::new());
        }
        self.tell(format!("Kill{:?}", request.verb), (request, "settled by", settler.user, settler.on_other_node));
        if settler.on_other_node != request.on_other_node {
            self.centre.let_leases_expire();
        }
        let settled = self.centre.settle(settler);
        if settled.code != 0 {
            return Err(format!("the run after a kill exits with {}{settled}", settled.code));
        }
        // The dead run may hold other leases still, which the other node would wait for.
        self.centre.let_leases_expire();
        Ok(self.model.course(request))
    }

    /// Goes on with the last of the possible states that fits.
    fn check(&mut self, place: Place, possible: Vec<Model>) -> Checked {
        let reader = self.pick(&[User::Builder, User::Colleague, User::Outsider]);
        let answers = self.centre.answers(reader)?;
        // A killed request may have stopped anywhere in the chain.
        let loaded = if possible.len() > 1 { place.chain() } else { vec![place] };
        let outputs: Vec<_> = loaded.into_iter().map(|link| (link, self.centre.output(link))).collect();
        let differences = |model: &Model| -> Vec<String> {
            let said = answers.iter().filter(|(place, said)| model.answers(**place) != **said);
            let said = said.map(|(place, said)| format!("{place:?} has {said:?}, not {:?}", model.answers(*place)));
            let printed = outputs.iter().filter(|(link, output)| model.output(*link) != *output);
            let printed =
                printed.map(|(link, output)| format!("{link:?} prints {output:?}, not {:?}", model.output(*link)));
            said.chain(printed).collect()
        };
        let nearest = possible.into_iter().rev().min_by_key(|model| differences(model).len()).unwrap();
        if !differences(&nearest).is_empty() {
            return Err(differences(&nearest).join("\n"));
        }
        self.model = nearest;
        let is_kept = |(Place(cpu, name), file): &&(Place, String)| {
            let folder = self.centre.site.path(format!("prefix/{cpu}/software/{name}"));
            walkdir::WalkDir::new(folder).into_iter().flatten().any(|entry| entry.file_name() == file.as_str())
        };
        self.added.iter().find(|added| !is_kept(added)).map_or(Ok(()), |lost| Err(format!("{lost:?} is lost")))
    }
}
