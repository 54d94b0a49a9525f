//! What builds ask for, and what the machine has.

use super::*;

const TELL_CORES: &str = "echo $CORES >$MEET/cores";
/// Fails if two builds are inside it at once.
const ALONE: &str = "mkdir $MEET/inside; sleep 0.2; rmdir $MEET/inside";

fn cores_given(site: &Site, command: &str) -> String {
    site.sh(&format!("{command} --rebuild")).ok();
    site.read("meet/cores").trim().to_owned()
}

#[test]
fn the_default_respects_affinity_and_slurm() {
    let site = site();
    package(&site, "a", &[], TELL_CORES, "");
    let first_cpu = "$(sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status)";
    assert_eq!(cores_given(&site, &format!("taskset -c {first_cpu} $EBB a-1")), "1");
    assert_eq!(cores_given(&site, "SLURM_CPUS_PER_TASK=1 $EBB a-1"), "1");
    package(&site, "big", &[], "", "resources = { memory = '1G' }");
    site.sh("SLURM_MEM_PER_NODE=500 $EBB big-1").exits(1).says("asks for 1.0 GiB of memory, and this run has 500 MiB");
}

#[test]
fn a_recipe_overrides_the_site() {
    let site = site();
    package(&site, "plain", &[], TELL_CORES, "");
    package(&site, "own", &[], TELL_CORES, "resources = { cores = 3 }");
    package(&site, "capped", &[], TELL_CORES, "maxparallel = 2");
    assert_eq!(cores_given(&site, "$EBB plain-1 --parallel=8"), "8");
    assert_eq!(cores_given(&site, "$EBB plain-1 --parallel=8 --max-parallel=5"), "5");
    assert_eq!(cores_given(&site, "$EBB plain-1 --parallel=8 --build-cores=4"), "4");
    assert_eq!(cores_given(&site, "$EBB own-1 --parallel=8 --build-cores=4"), "3");
    assert_eq!(cores_given(&site, "$EBB capped-1 --parallel=8"), "2");
}

#[test]
fn builds_that_do_not_fit_together_take_turns() {
    for resources in ["memory = '600M'", "cores = 3", "gpus = 1"] {
        let site = site();
        ["a", "b"].iter().for_each(|name| package(&site, name, &[], ALONE, &format!("resources = {{ {resources} }}")));
        site.ebb(&["a-1", "b-1", "--parallel=4", "--memory=1G", "--gpu-devices=0"]).ok();
    }
}

#[test]
fn peak_memory_is_recorded_and_sizes_the_next_run() {
    let site = site();
    let hold = "perl -e '$x = q(x) x $ARGV[0]; select undef, undef, undef, 0.3' 100000000";
    package(&site, "a", &[], hold, "");
    site.ebb(&["a-1", "--parallel=8"]).ok();
    let record = site.read("prefix/software/.ebb/history/a/1.json");
    let peak = serde_json::from_str::<serde_json::Value>(&record).unwrap()["peak_memory"].as_u64().unwrap();
    assert!(peak > 100_000_000, "{record}");

    // Another version's record counts too.
    site.write("prefix/software/.ebb/history/b/0.9.json", &record);
    ["a", "b"].iter().for_each(|name| package(&site, name, &[], &format!("{ALONE}; {TELL_CORES}"), ""));
    let half_of_need = format!("--memory={}K", peak * 5 / 8 / 1024 + 1);
    assert_eq!(cores_given(&site, &format!("$EBB a-1 b-1 --parallel=8 {half_of_need}")), "4");
}

#[test]
fn impossible_requests_are_all_refused_before_anything_starts() {
    let site = site();
    package(&site, "fine", &[], "", "");
    package(&site, "wide", &["fine"], "", "resources = { cores = 9 }");
    package(&site, "gpu", &["wide"], "", "resources = { test_gpus = 1 }");
    let run = site.sh("CUDA_VISIBLE_DEVICES= $EBB gpu-1 -r --parallel=2").exits(1);
    run.says("wide/1 asks for 9 cores, and this run has 2").says("gpu/1 asks for 1 GPU, and this run has 0");
    assert_eq!(order(&site), "");
}

#[test]
fn bad_requests_name_the_recipe_and_the_key() {
    let site = site();
    let cases = [
        ("core = 1", "did you mean `cores`"),
        ("cores = 0", "1 or more"),
        ("memory = 8", "\"8G\""),
        ("time = '2'", "2h"),
    ];
    for (resources, hint) in cases {
        package(&site, "a", &[], "", &format!("resources = {{ {resources} }}"));
        site.ebb(&["a-1"]).exits(1).says("a-1.lua: resources.").says(hint);
    }
    for flag in ["--parallel=0", "--memory=lots", "--build-time=5"] {
        site.ebb(&["a-1", flag]).exits(2);
    }
}

#[test]
fn idle_resources_are_only_a_warning() {
    let site = site();
    package(&site, "a", &[], "", "resources = { cores = 3 }\nmaxparallel = 1");
    site.ebb(&["a-1", "--parallel=4"]).ok().says("can use only 1").says("leave at least 1 of 4 idle");
}

#[test]
fn each_build_sees_its_own_gpus_and_a_test_gpu_only_in_tests() {
    let site = site();
    let tell = |step: &str| format!("echo \"$CUDA_VISIBLE_DEVICES\" >$MEET/$NAME-{step}");
    let both = format!("{}; arrive $NAME; await whole; await tests", tell("build"));
    package(&site, "whole", &[], &both, "resources = { gpus = 1 }");
    package(
        &site,
        "tests",
        &[],
        &both,
        &format!("resources = {{ test_gpus = 1 }}\ntest_script = [[{}]]", tell("test")),
    );
    site.sh("CUDA_VISIBLE_DEVICES=5,7 $EBB whole-1 tests-1 --parallel=2").ok();
    assert_eq!(site.read("meet/tests-build"), "\n");
    let mut seen = [site.read("meet/whole-build"), site.read("meet/tests-test")];
    seen.sort();
    assert_eq!(seen, ["5\n", "7\n"]);
}

#[test]
fn builds_that_test_on_one_gpu_compile_at_once_and_test_in_turn() {
    let site = site();
    let more = format!("resources = {{ test_gpus = 1 }}\ntest_script = '{ALONE}'");
    ["a", "b"].iter().for_each(|name| package(&site, name, &[], "arrive $NAME; await a; await b", &more));
    site.ebb(&["a-1", "b-1", "--parallel=2", "--gpu-devices=0"]).ok();
}

#[test]
fn a_build_is_stopped_at_its_time_limit() {
    let site = site();
    package(&site, "a", &[], "await never", "resources = { time = '1s' }");
    let run = site.ebb(&["a-1", "--build-time=1h"]).exits(1).says("time limit");
    assert!(row(&run, "a/1") == "timed out" && !site.has("prefix/modules/all/a/1.lua"), "{run}");
}
