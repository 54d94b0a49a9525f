//! Makes nvcc build for the target's GPU, and not for the one that the build node may have.

use std::ffi::OsString;

use crate::arch::Gpu;

const ARCH: [&str; 2] = ["-arch", "--gpu-architecture"];
/// With one of these, the call chooses by itself.
const CHOOSING: [&str; 6] = ["-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code"];

/// Replaces `native`. A call that names no GPU gets the target's, in place of the oldest that nvcc knows.
pub fn retarget(mut args: Vec<OsString>, gpu: Option<Gpu>) -> Vec<OsString> {
    let Some(own) = gpu.map(|gpu| format!("sm_{}", gpu.0)) else { return args };
    for at in 0..args.len() {
        if args[at] == "native" && at > 0 && ARCH.iter().any(|flag| args[at - 1] == *flag) {
            args[at] = own.clone().into();
        } else if ARCH.iter().any(|flag| args[at] == *format!("{flag}=native")) {
            args[at] = format!("-arch={own}").into();
        }
    }
    let chooses = |word: &str| CHOOSING.contains(&word.split('=').next().unwrap_or_default());
    let by_variable =
        ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].into_iter().filter_map(|name| std::env::var(name).ok());
    let files = args.windows(2).filter(|pair| pair[0] == "--options-file" || pair[0] == "-optf");
    let mut elsewhere = by_variable.chain(files.filter_map(|pair| std::fs::read_to_string(&pair[1]).ok()));
    if !args.iter().filter_map(|word| word.to_str()).any(chooses)
        && !elsewhere.any(|it| it.split_whitespace().any(chooses))
    {
        args.insert(0, format!("-arch={own}").into());
    }
    args
}
