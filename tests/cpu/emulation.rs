//! Sanity commands on the emulated target.

use crate::common::{Site, run};
use crate::{on_node, package, receipt};

/// Checks for one feature and then uses AVX2.
const CHECKING: &str = "void work(void) { if (__builtin_cpu_supports(FEATURE)) __asm__(\"vpaddd %ymm0,%ymm1,%ymm2\"); }
    __attribute__((constructor)) static void at_load(void) { __builtin_cpu_init(); work(); }
    int main(void) { return 0; }\n";

fn checking(site: &Site, feature: &str, command: &str) {
    let script = format!(
        "gcc '-DFEATURE=\"{feature}\"' a.c -o $P/bin/work; gcc '-DFEATURE=\"{feature}\"' -shared -fPIC a.c -o $P/lib/libwork.so"
    );
    package(site, "work", &[("a.c", CHECKING)], &script, &format!("sanity_check_commands = {{ [[{command} ]] }}"));
}

#[test]
fn a_wrong_check_passes_the_scan_and_is_stopped_by_emulation() {
    let site = Site::new();
    checking(&site, "sse4.2", "work");
    site.ebb(&["work-1", "--arch=nehalem"])
        .exits(45)
        .says("illegal instruction")
        .says("bin/work")
        .says("--disable-emulation");
    assert!(!site.has("prefix/nehalem/modules/all/work/1.lua"));

    site.ebb(&["work-1", "--arch=nehalem", "--disable-emulation"]).ok();
    let checks = &receipt(&site, "prefix/nehalem/software/work/1")["checks"];
    assert_eq!(
        (&checks["audit"]["findings"][0]["verdict"], &checks["emulation"]["emulated"]),
        (&"dispatches".into(), &false.into())
    );
}

#[test]
fn a_right_check_passes_and_the_receipt_says_how() {
    let site = Site::new();
    checking(
        &site,
        "avx2",
        r#"work && test "$(/bin/echo 'a b' "" c)" = 'a b  c' && python3 -c 'import threading as t; t.Thread().start()'"#,
    );
    site.ebb(&["work-1", "--arch=nehalem,x86_64"]).ok().lacks("not checked");
    let emulation = &receipt(&site, "prefix/nehalem/software/work/1")["checks"]["emulation"];
    assert!(emulation["emulator"].as_str().unwrap().ends_with("qemu-x86_64 -cpu Nehalem"), "{emulation}");
    assert_eq!(receipt(&site, "prefix/x86_64/software/work/1")["checks"]["emulation"]["emulated"], true);
}

#[test]
fn programs_are_emulated_whoever_starts_them() {
    for command in [
        "sh -c 'env -i %(installdir)s/bin/work' | cat",
        r#"python3 -c 'import subprocess; subprocess.run("work")'"#,
        r#"python3 -c 'import ctypes; ctypes.CDLL("%(installdir)s/lib/libwork.so")'"#,
        r#"Rscript --default-packages=NULL -e 'dyn.load("%(installdir)s/lib/libwork.so")'"#,
        "mpirun --allow-run-as-root --oversubscribe -n 2 work",
    ] {
        let site = Site::new();
        checking(&site, "sse4.2", command);
        site.ebb(&["work-1", "--arch=nehalem"]).exits(45).says("illegal instruction on an emulated nehalem");
    }
}

#[test]
fn a_script_may_choose_by_cpuinfo() {
    let site = Site::new();
    let launcher = "#!/bin/sh\nif grep -qw avx2 /proc/cpuinfo; then exec fast; fi\n";
    let more = "cpu_dispatch = { 'bin/fast' }\nsanity_check_commands = { 'sum' }";
    package(&site, "sum", &[("sum", launcher)], "gcc -O3 -mavx2 main.c loop.c -o $P/bin/fast; cp sum $P/bin", more);
    site.ebb(&["sum-1", "--arch=nehalem"]).ok().lacks("not checked");
    assert_eq!(receipt(&site, "prefix/nehalem/software/sum/1")["checks"]["emulation"]["emulated"], true);
}

#[test]
fn only_failures_that_depend_on_the_cpu_fail_the_install() {
    let site = Site::new();
    let picky = "int main(void) { return !__builtin_cpu_supports(\"avx2\"); }";
    package(&site, "picky", &[("a.c", picky)], "gcc a.c -o $P/bin/picky", "sanity_check_commands = { 'picky' }");
    site.ebb(&["picky-1", "--arch=nehalem"]).exits(45).says("passes on this CPU and fails on an emulated nehalem");

    // qemu-user has no such system call.
    let unusual =
        "long syscall(long, ...); int main(void) { long context = 0; return syscall(206, 1, &context) != 0; }";
    package(&site, "aio", &[("a.c", unusual)], "gcc a.c -o $P/bin/aio", "sanity_check_commands = { 'aio' }");
    site.ebb(&["aio-1", "--arch=nehalem"]).ok().says("`aio` was not checked on an emulated nehalem");
}

#[test]
fn the_receipt_says_why_there_was_no_emulation() {
    let site = Site::new();
    checking(&site, "avx2", "work");
    site.ebb(&["work-1"]).ok();
    let reason = |tree| receipt(&site, &format!("{tree}/software/work/1"))["checks"]["emulation"]["reason"].to_string();
    assert!(reason("prefix").contains("no newer than"));

    for (qemu, expected) in [
        ("echo broken >&2; exit 1", "broken"),
        ("echo \"TCG doesn't support requested feature: CPUID.01H:ECX.sse4.2 [bit 20]\" >&2", "cannot emulate sse4_2"),
    ] {
        site.write("qemu.c", format!("int system(const char *); int main(void) {{ return system({qemu:?}) != 0; }}"));
        site.sh("mkdir -p odd; gcc qemu.c -o odd/qemu-x86_64").ok();
        let path = format!("{}:{}", site.at("odd"), crate::common::PATH);
        run(site.ebb_command(&["work-1", "--rebuild", "--arch=nehalem"]).env("PATH", path)).ok();
        assert!(reason("prefix/nehalem").contains(expected), "{}", reason("prefix/nehalem"));
    }
}

/// Runs `instruction` under qemu alone, so that the host need not have it. With an argument, it handles SIGILL.
fn trapping(site: &Site, instruction: &str, command: &str) {
    let source = format!(
        "#include <cpuid.h>\n#include <signal.h>\n#include <string.h>\n#include <unistd.h>
        int main(int count, char **words) {{
            unsigned a, name[3]; __cpuid(0x40000000, a, name[0], name[1], name[2]);
            if (count > 1) signal(SIGILL, _exit);
            if (!memcmp(name, \"TCGTCGTCGTCG\", 12)) __asm__ volatile(\"{instruction}\");
        }}"
    );
    let script = "gcc a.c -o $P/bin/work; gcc -no-pie a.c -o $P/bin/fixed";
    package(site, "work", &[("a.c", &source)], script, &format!("sanity_check_commands = {{ '{command}' }}"));
}

#[test]
fn where_qemu_lacks_a_part_of_the_target_the_instruction_that_trapped_decides() {
    let site = Site::new();
    // qemu 7.2 has no RDSEED, which broadwell has, and no SHA, which zen2 has. The node has more than either.
    let build = |arch: &str| on_node(&site, "zen", &format!("$EBB work-1 --rebuild --arch={arch}"));
    for (arch, command) in [("broadwell", "work"), ("zen2", "fixed handled")] {
        trapping(&site, "vpaddd %zmm0,%zmm1,%zmm2", command);
        build(arch).exits(45).says(&format!("on an emulated {arch}")).says("`vpaddd %zmm0,%zmm1,%zmm2` needs avx512f");
    }
    trapping(&site, "ud2", "work | cat");
    build("broadwell").ok().says("it fails on qemu's best CPU too");
    trapping(&site, "sha1msg1 %xmm0,%xmm1", "work");
    build("broadwell").exits(45).says("needs sha_ni");
    build("zen2").ok().says("it uses sha_ni, which zen2 has and qemu lacks");
    assert_eq!(receipt(&site, "prefix/zen2/software/work/1")["checks"]["emulation"]["emulated"], true);
}

#[test]
fn an_install_without_machine_code_is_emulated_only_if_it_leads_to_some() {
    let site = Site::new();
    site.sh("mkdir elsewhere; cp /bin/true elsewhere").ok();
    let link = format!("ln -s {} $P/bin", site.at("elsewhere/true"));
    for (script, command, is_emulated) in [
        ("echo | gzip > $P/lib/data.gz; echo true > $P/bin/tool", "true", false),
        ("echo 'cc -o $(mktemp) main.c' > $P/bin/tool", "true", true),
        ("{ echo exit; gzip < /bin/true; } > $P/bin/tool", "true", true),
        ("base64 /bin/true > $P/lib/true.txt", "base64 -d $EBROOTWORK/lib/true.txt > $HOME/true", true),
        (&link, "true", true),
        ("gzip < /bin/true > $P/bin/true.gz", "true", true),
        ("tar -cf $P/lib/tools.tar -C /bin true", "true", true),
        ("python3 -m zipfile -c $P/lib/tools.zip /bin/true", "true", true),
        ("python3 -m zipfile -c tools.zip /bin/true; xz < tools.zip > $P/lib/tools.zip.xz", "true", true),
        ("python3 -m zipfile -c $P/lib/texts.zip main.c", "true", false),
        ("base64 /bin/true > $P/lib/true.txt", "base64 -d $EBROOTWORK/lib/true.txt > $TMPDIR/true", true),
        ("cp main.c loop.c $P/lib", "cc $EBROOTWORK/lib/*.c && ./a.out && rm a.out", true),
        ("cp main.c loop.c $P/lib; echo 'cc $EBROOTWORK/lib/*.c' > $P/lib/try", "sh $EBROOTWORK/lib/try", true),
    ] {
        package(&site, "work", &[], script, &format!("sanity_check_commands = {{ '{command}' }}"));
        site.ebb(&["work-1", "--arch=nehalem", "--rebuild"]).ok();
        assert_eq!(
            crate::receipt(&site, "prefix/nehalem/software/work/1")["checks"]["emulation"]["emulated"],
            is_emulated,
            "{script}"
        );
    }
}

#[test]
fn pip_check_runs_none_of_the_install_and_is_not_emulated() {
    let site = Site::new();
    site.ebb(&["matmul-1.0-GCC-system", "-r", "--arch=nehalem"]).ok();
    let checks = &receipt(&site, "prefix/nehalem/software/matmul/1.0-GCC-system")["checks"];
    assert_eq!(checks["sanity"]["commands"].as_array().unwrap().len(), 3);
    assert_eq!(checks["emulation"]["commands"], 2);
}
