//! The scan of aarch64 code, on the output of Debian's cross compiler.

use crate::audit::verdicts_for;
use crate::common::Site;
use crate::{LOOP, MAIN};

const COUNTER: &str = "int count; int main(void) { return __atomic_fetch_add(&count, 1, __ATOMIC_SEQ_CST)
    + __sync_val_compare_and_swap(&count, 1, 2); }\n";
const CHOOSER: &str = "#include <sys/auxv.h>\nvoid add(int *, int *, int); int a[64], b[64];
    int main(void) { if (getauxval(AT_HWCAP) & HWCAP_SVE) add(a, b, 64); return 0; }\n";

fn verdicts(files: &[(&str, &str)], script: &str) -> String {
    let tools = "cc() { aarch64-linux-gnu-gcc -O3 \"$@\"; }; sve=-march=armv8.2-a+sve";
    verdicts_for(
        "cortex_a72",
        &[&[("counter.c", COUNTER), ("asks.c", CHOOSER)], files].concat(),
        &format!("{tools}; {script}"),
    )
}

#[test]
fn each_feature_is_refused_only_for_the_cpus_that_lack_it() {
    let dot =
        "int f(signed char *a, signed char *b) { int s = 0; for (int i = 0; i < 64; i++) s += a[i] * b[i]; return s; }";
    let with = |header, body| format!("#include <arm_{header}.h>\n{body}");
    let bf16 = with("neon", "float32x4_t f(float32x4_t s, bfloat16x8_t a) { return vbfdotq_f32(s, a, a); }");
    let sve2 = with("sve", "svuint8_t f(svuint8_t a, svuint8_t b) { return svhistseg(a, b); }");
    for (feature, source, flags, older, newer) in [
        ("atomics", COUNTER, "armv8.1-a", "cortex_a72", "thunderx2"),
        ("asimddp", dot, "armv8.2-a+dotprod", "thunderx2", "neoverse_n1"),
        ("sve", LOOP, "armv8.2-a+sve", "neoverse_n1", "neoverse_v1"),
        ("bf16", &bf16, "armv8.2-a+bf16", "neoverse_n1", "neoverse_v1"),
        ("sve2", &sve2, "armv9-a", "neoverse_v1", "neoverse_v2"),
    ] {
        let site = Site::new();
        site.write("f.c", source);
        site.sh(&format!("aarch64-linux-gnu-gcc -O3 -march={flags} -shared -fPIC f.c -o libf.so")).ok();
        let audit = |target| site.ebb(&["--audit", "libf.so", &format!("--arch={target}")]);
        audit(older).exits(45).prints(&format!("` needs {feature}\n"));
        audit(newer).ok().prints("1 files scanned").prints("0 fail, 0 not proven, 0 dispatch");
    }
}

#[test]
fn newer_code_is_found_in_every_kind_of_file_although_the_helpers_for_atomics_ask() {
    let found = verdicts(
        &[],
        "cc $sve -c loop.c -o out/add.o; ar rc out/add.a out/add.o; cc out/add.o main.c -o out/program
        cc -s out/add.o main.c -o out/stripped; cc -static out/add.o main.c -o out/static
        cc -fPIC -c counter.c; cc -s -shared counter.o out/add.o -o out/helpers.so
        sed s/AT_HWCAP/AT_PAGESZ/ asks.c >pages.c; cc pages.c out/add.o -o out/pages",
    );
    assert_eq!(found, "add.a:fails add.o:fails helpers.so:fails pages:fails program:fails static:fails stripped:fails");
}

#[test]
fn helpers_guarded_branches_and_data_raise_no_alarm() {
    let table = ".text\n.globl f\n.type f,%function\nf: adr x0, 1f\nldr w1, 2f\nb 3f\n2: .word 0x04a00000\n3: ret\n\
        .size f,.-f\n1: .word 0x04a00000, 0x2598e3e0, 7\n";
    let found = verdicts(
        &[("table.s", table), ("fixed.c", "void f(int *restrict o, float *in) { for (int i = 0; i < 64; i++) o[i] = in[i] * 32768.0f; }")],
        "cc counter.c -o out/helpers; cc -s counter.c -o out/stripped; cc -mbranch-protection=standard main.c loop.c -o out/signed
        cc -c fixed.c -o out/fixed.o; cc -s -shared table.s -o out/table.so; cp $(cc -print-file-name=libgcc.a) $(cc -print-file-name=libgcc_s.so.1) out",
    );
    assert_eq!(found, "");
}

#[test]
fn code_that_asks_first_dispatches() {
    let blind = "#include <sys/auxv.h>\nint a[61], b[61];
        int main(void) { for (int i = 0; i < 61; i++) a[i] += b[i]; return getauxval(AT_HWCAP); }";
    let found = verdicts(
        &[("blind.c", blind)],
        "cc $sve -c loop.c; cc asks.c loop.o -o out/asks; cc -s -fno-plt asks.c loop.o -o out/got; cc $sve blind.c -o out/late; cc $sve -s -static blind.c -o out/static
        cc -c asks.c; ar rc out/both.a asks.o loop.o; cp $(cc -print-file-name=libc.so.6) out",
    );
    assert_eq!(found, "asks:dispatches both.a:dispatches got:dispatches late:fails libc.so.6:dispatches static:fails");
}

#[test]
fn the_emulated_cpus_agree_with_the_scan() {
    let site = Site::new();
    site.write("loop.c", LOOP);
    site.write("main.c", MAIN);
    site.sh("aarch64-linux-gnu-gcc -O3 -mcpu=a64fx -static loop.c main.c -o sum").ok();
    site.ebb(&["--audit", "sum", "--arch=a64fx"]).ok();
    site.sh("qemu-aarch64 -cpu a64fx sum").ok();
    site.ebb(&["--audit", "sum", "--arch=neoverse_n1"]).exits(45).prints("` needs sve").lacks(":SVE_");
    site.sh("ulimit -c 0; qemu-aarch64 -cpu neoverse-n1 sum || echo $?").prints("132");
}

#[test]
fn objects_for_link_time_optimisation_are_named_as_unscanned() {
    let site = Site::new();
    site.write("loop.c", LOOP);
    site.sh("aarch64-linux-gnu-gcc -flto -march=armv9-a -c loop.c").ok();
    site.ebb(&["--audit", "loop.o", "--arch=cortex_a72"])
        .ok()
        .prints("cannot judge objects for link-time optimisation");
}
