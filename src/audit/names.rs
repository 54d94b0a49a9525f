//! What the names of symbols and files tell about checks of the CPU.

/// The parts of libgcc, glibc and libstdc++ that run CPUID in every program that links them statically.
const RUNTIME_PROBES: &str = "__cpu_indicator_init __cpu_indicator_init_local cpu_indicator_init get_available_features \
    set_cpu_features __libc_start_main __libc_start_main_impl init_cpu_features update_active get_common_indices \
    get_extended_indices get_common_cache_info handle_amd handle_intel handle_zhaoxin intel_check_word dl_init_cacheinfo \
    __init_cpu_features __init_cpu_features_constructor __init_cpu_features_resolver init_have_sme";

/// The names of the same in libstdc++ and in the run time of Intel's compilers start so.
const RUNTIME_PROBE_STARTS: &str = "_ZNSt13random_device __intel_ _intel_ __svml_ __libirc_ __libm_ _ZL23__libirc_ \
    _GLOBAL__sub_I_fast_mem_ops for__ for_rtl_ addq_abs subq_abs __divq __mulq";

/// What libgcc fills in for `__builtin_cpu_supports`, and Intel's run time for `-ax`.
pub const RUNTIME_ANSWERS: [&str; 5] = [
    "__cpu_model",
    "__cpu_features2",
    "__aarch64_cpu_features",
    "__intel_cpu_feature_indicator",
    "__intel_cpu_feature_indicator_x",
];

/// Words by which code for a newer CPU is named.
const VARIANT_WORDS: &str = "avx sse3 sse4 fma bmi f16c amx vnni aesni clmul haswell skylake sandybridge icelake znver \
    x86-64-v x86_64_v _zgv _sve -sve dotprod i8mm neoverse a64fx armv8 armv9";

/// Where the first such word starts in `name`.
pub fn variant_mark(name: &str) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    VARIANT_WORDS.split(' ').filter_map(|word| name.find(word)).min()
}

/// Whether a symbol from another library is named like a question about the CPU.
pub fn is_cpu_query(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace('_', "");
    let phrases = "cpuid cpufeature cpuflag cpucap cpusupport cpumodel cpuhas hascpu ia32cap hasavx haveavx supportsavx \
        hassse armcap hassve cpuinfoisa";
    phrases.split(' ').any(|phrase| name.contains(phrase))
}

pub fn is_runtime_probe(name: &str) -> bool {
    let name = name.split('.').next().unwrap_or(name);
    RUNTIME_PROBES.split(' ').any(|probe| probe == name)
        || RUNTIME_PROBE_STARTS.split(' ').any(|start| name.starts_with(start))
}

pub fn is_reserved(name: &str) -> bool {
    name.starts_with('_') && (!name.starts_with("_Z") || name.starts_with("_ZNSt")) && !name.contains("_MOD_")
}
