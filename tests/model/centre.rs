//! The real site of the model test: its recipes, its two nodes, and what ebb says of its trees.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::common::{EBB, Run, Site, User, run, wait_until};
use crate::model::{Answers, CPUS, Harm, PACKAGES, Place, Recipe, Record, Request, State, Verb, dependency};

const LMOD: &str = "/usr/share/lmod/lmod/libexec/lmod";

pub struct Centre {
    pub site: Site,
    binary: String,
}

impl Centre {
    /// Both builders may write to all of it.
    pub fn new() -> Self {
        let centre = Self { site: Site::new(), binary: std::env::var("TEST_BINARY").unwrap_or(EBB.to_owned()) };
        centre.site.sh("chmod g+w .; setfacl --default --modify mask::rwx .").ok();
        run(centre.ebb(User::Builder).arg("--generate-key=site")).ok();
        centre.site.sh("cp site.key colleague.key; chmod 600 colleague.key").ok();
        std::os::unix::fs::chown(centre.site.path("colleague.key"), Some(User::Colleague.id()), None).unwrap();
        PACKAGES.into_iter().for_each(|name| centre.write_recipe(name, Recipe::default()));
        centre.site.recipe("idle", "1", "easyblock = 'Bundle'");
        centre
    }

    fn ebb(&self, user: User) -> Command {
        let mut command = self.site.command_as(user, &self.binary);
        command.env("EBB_UMASK", "002").stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The package's program prints its CPU, the commands that it and all below it were built by, and its variable.
    pub fn write_recipe(&self, name: &str, Recipe { commands, variable, description }: Recipe) {
        let (needs, below) = dependency(name).map_or_else(Default::default, |other| {
            (format!("{{ '{other}', '1' }}"), format!("$({other} | cut -d ' ' -f 3)."))
        });
        let script = format!(
            r#""set -e; CPU=" .. target.name .. [[; cd %(installdir)s; mkdir bin; date +%s%N > stamp
            printf '#!/bin/sh\necho {name} %s %s $OF_{name}\n' $CPU {below}{commands} > bin/{name}; chmod +x bin/{name}]]"#
        );
        let body = format!(
            "easyblock = 'Bundle'\ndescription = 'Edition {description}'\ndependencies = {{ {needs} }}
            modextravars = {{ OF_{name} = '{variable}' }}\npostinstallcmds = {{ {script} }}"
        );
        self.site.recipe(name, "1", &body);
    }

    pub fn install_folder(Place(cpu, name): Place) -> String {
        format!("prefix/{cpu}/software/{name}/1")
    }

    pub fn harm(&self, place @ Place(cpu, name): Place, harm: Harm) {
        let install = self.site.path(Self::install_folder(place));
        let module = self.site.path(format!("prefix/{cpu}/modules/all/{name}/1.lua"));
        let truncate = |path| fs::File::options().write(true).open(path).and_then(|file| file.set_len(0));
        let done = match harm {
            Harm::DeleteInstall => fs::remove_dir_all(install),
            Harm::DeleteReceipt => fs::remove_file(install.join("easybuild/ebb-receipt.json")),
            Harm::DeleteModule => fs::remove_file(module),
            Harm::DeleteFile => fs::remove_file(install.join("stamp")),
            Harm::TruncateReceipt => truncate(install.join("easybuild/ebb-receipt.json")),
            Harm::TruncateModule => truncate(module),
            Harm::TruncateManifest => truncate(install.join("easybuild/ebb-manifest.json")),
        };
        done.unwrap();
    }

    pub fn truncate(&self, Place(cpu, name): Place, record: Record) {
        let file = match record {
            Record::Journal => format!("journals/{name}@1.json"),
            Record::History => format!("history/{name}/1.json"),
        };
        self.site.write(&format!("prefix/{cpu}/software/.ebb/{file}"), "");
    }

    pub fn start(&self, request: Request) -> Child {
        let name = request.place.1;
        let key = if request.user == User::Builder { "site" } else { "colleague" };
        let words = match request.verb {
            Verb::Install => format!("{name}-1 -r"),
            Verb::Restore => format!("{name}-1 -r --binary-cache=cache --push --signing-key={key}.key"),
            Verb::Rebuild => format!("{name}-1 -r --rebuild"),
            Verb::RebuildStale => format!("{name}-1 -r --rebuild-stale"),
            Verb::ModuleOnly => format!("{name}-1 --module-only"),
            Verb::Hide => format!("{name}-1 --module-only --hidden"),
            Verb::Uninstall => format!("--uninstall {name}/1"),
            Verb::UninstallByHiddenName => format!("--uninstall {name}/.1"),
        };
        self.start_words(request, &words)
    }

    /// Any run that builds puts in order what a killed one left.
    pub fn settle(&self, request: Request) -> Run {
        finish(self.start_words(request, "idle-1 --rebuild"))
    }

    fn start_words(&self, request: Request, words: &str) -> Child {
        let mut command = self.ebb(request.user);
        command.args(words.split(' ')).arg(format!("--arch={}", request.place.0));
        let start = || {
            if request.on_other_node {
                become_other_node();
            }
            command.spawn().unwrap()
        };
        std::thread::scope(|scope| scope.spawn(start).join().unwrap())
    }

    /// As if a day had passed since any lease was renewed.
    pub fn let_leases_expire(&self) {
        self.site.sh_as(User::Root, "find . -path '*/.ebb/locks/*' -exec touch -h -d yesterday {} +").ok();
    }

    /// What `-D`, `--list-installed` and `--verify` say of each place.
    pub fn answers(&self, user: User) -> Result<BTreeMap<Place, Answers>, String> {
        let ask = |words: &str| run(self.ebb(user).args(words.split(' ')));
        let plan = ask(&format!("app-1 solo-1 -Dr --json --arch={}", CPUS.join(",")));
        let (list, verify) = (ask("--list-installed --json"), ask("--verify --json"));
        let (planned, listed, verified) = (rows(&plan)?, rows(&list)?, rows(&verify)?);
        let is_whole = verified.values().all(|row| row["ok"] == true);
        if plan.code != 0 || verify.code != if is_whole { 0 } else { 1 } {
            return Err(format!("-D exits with {}{plan}\n--verify exits with {}{verify}", plan.code, verify.code));
        }
        let answers = |place @ Place(cpu, name): Place| Answers {
            planned: match &planned[&place] {
                row if row["installed"] == false => State::Absent,
                row if row["stale"].as_array().unwrap().is_empty() => State::Fresh,
                _ => State::Stale,
            },
            listed: match listed.get(&place) {
                None => State::Absent,
                Some(row) if row["damaged"].is_string() => State::Damaged,
                Some(row) if row["stale"] == true => State::Stale,
                Some(_) => State::Fresh,
            },
            verified: verified.get(&place).map(|row| row["ok"] == true),
            has_hidden_module: self.site.has(&format!("prefix/{cpu}/modules/all/{name}/.1.lua")),
        };
        Ok(Place::all().map(|place| (place, answers(place))).collect())
    }

    /// Loads the module with Lmod, as someone who only reads the tree, and runs each program of its chain.
    pub fn output(&self, place @ Place(cpu, name): Place) -> Option<String> {
        let programs: Vec<&str> = place.chain().iter().map(|link| link.1).collect();
        let script = format!(
            "export MODULEPATH=$EBB_PREFIX/{cpu}/modules/all; code=$({LMOD} bash load {name}/1); eval \"$code\"\n{}",
            programs.join("\n")
        );
        let run = self.site.sh_as(User::Outsider, &script);
        (run.code == 0).then_some(run.stdout)
    }
}

fn rows(run: &Run) -> Result<BTreeMap<Place, Value>, String> {
    let rows: Vec<Value> = serde_json::from_str(&run.stdout).map_err(|_| format!("a query gave no JSON{run}"))?;
    let is_about = |row: &Value, Place(cpu, name): Place| row["target"] == cpu && row["module"] == format!("{name}/1");
    let row_of = |place| Some((place, rows.iter().find(|row| is_about(row, place))?.clone()));
    Ok(Place::all().filter_map(row_of).collect())
}

pub fn finish(mut child: Child) -> Run {
    wait_until("ebb ends", || child.try_wait().unwrap().is_some());
    child.wait_with_output().unwrap().into()
}

/// Gives this thread, and what it starts, another host name and an `flock` that nobody else notices.
fn become_other_node() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let rule = |code: u32, k: u32, skipped: u8| libc::sock_filter { code: code as u16, jt: 0, jf: skipped, k };
    let mut rules = [
        rule(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        rule(BPF_JMP | BPF_JEQ | BPF_K, libc::SYS_flock as u32, 1),
        rule(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO, 0),
        rule(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: rules.len() as u16, filter: rules.as_mut_ptr() };
    // SAFETY: the file table is not unshared, and `filter` points at live rules.
    unsafe {
        rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWUTS).unwrap();
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter), 0);
    }
    rustix::system::sethostname(b"other-node").unwrap();
}

/// Ends every process of a run as a power cut would: all are stopped first, so that none tidies up after another.
pub fn cut_power(run: Child) -> Run {
    let send = |pid: i32, signal| {
        let _ = kill_process(Pid::from_raw(pid).unwrap(), signal);
    };
    let tasks = |pid: i32| {
        let tasks = procfs::process::Process::new(pid).and_then(|process| process.tasks());
        tasks.into_iter().flatten().flatten()
    };
    let all_in = |pid, states: &str| tasks(pid).flat_map(|task| task.stat()).all(|stat| states.contains(stat.state));
    let (mut all, mut done) = (vec![run.id() as i32], 0);
    while let Some(&pid) = all.get(done) {
        send(pid, Signal::STOP);
        // One that waits for its child to start a program cannot stop, nor do anything else.
        while !all_in(pid, "TZXD") {
            std::thread::yield_now();
        }
        all.extend(tasks(pid).flat_map(|task| task.children()).flatten().map(|child| child as i32));
        done += 1;
    }
    // A worker is woken by its parent's end, so it goes first.
    all.iter().rev().for_each(|&pid| send(pid, Signal::KILL));
    wait_until("every process has ended", || all.iter().all(|&pid| all_in(pid, "ZX")));
    finish(run)
}
