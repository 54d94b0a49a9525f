//! What a compiler's arguments ask for, and the changes that keep them on the target.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::arch::{X86_64, is_native};

/// Options whose value is the next argument.
const TAKE_A_VALUE: &str = "-o -x -I -L -l -D -U -B -J -T -u -z -e -MF -MT -MQ -MJ -include -imacros -isystem -iquote \
    -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -Xlinker -Xassembler -Xpreprocessor -Xclang \
    -Xflang -Xopenmp-target -Xarch_device -Xcuda-ptxas -mllvm -target --param --sysroot -specs -dumpbase -dumpdir \
    -aux-info -wrapper -module -module-dir -include-pch -tp";

/// `-march` and `-mtune` as distributions give them to Python and R, which hand them on to every extension.
const INHERITED_DEFAULTS: [(&str, &str); 3] =
    [("-march=x86-64", "-mtune=generic"), ("-march=x86-64-v2", "-mtune=generic"), ("-march=nocona", "-mtune=haswell")];

/// What a compiler's arguments ask it to do.
#[derive(Debug, Default)]
pub struct Intent {
    /// It has something to compile or link, or asks what the compiler would do for a CPU.
    pub concerns_target: bool,
    /// It makes a program or shared library that the dynamic loader will load.
    pub links: bool,
    pub makes_object: bool,
    pub chooses_dtags: bool,
    /// Its last input is plain assembly.
    assembles: bool,
    pub library_folders: Vec<PathBuf>,
    pub first_input: Option<OsString>,
    pub output: Option<PathBuf>,
    /// The positions of the `-m...` and `-x...` options.
    cpu_options: Vec<usize>,
}

impl Intent {
    pub fn read(words: &[OsString], family: &str) -> Self {
        let mut intent = Self::default();
        let (mut linkable, mut no_loader, mut untouchable) = (false, false, false);
        let mut language = OsStr::new("");
        let mut rest = words.iter().enumerate();
        while let Some((position, word)) = rest.next() {
            let text = word.to_string_lossy();
            let takes_value = text.starts_with('-') && TAKE_A_VALUE.split(' ').any(|option| option == text);
            let next = takes_value.then(|| rest.next().map_or(OsStr::new(""), |(_, value)| value));
            let value = |option: &str| next.unwrap_or_else(|| OsStr::from_bytes(&word.as_bytes()[option.len()..]));
            let is_foreign = |triplet: &OsStr| !triplet.as_bytes().starts_with(family.as_bytes());
            match &*text {
                "-c" => (intent.makes_object, no_loader) = (true, true),
                "-S" | "-E" | "-M" | "-MM" | "-fsyntax-only" | "--precompile" | "--analyze" => no_loader = true,
                "-r" | "-static" | "--static" | "-static-pie" => no_loader = true,
                "-cc1" | "-cc1as" | "-fc1" | "-fsycl-device-only" | "-compile_info" | "-link_info" => {
                    untouchable = true
                }
                "-show" | "-compile-info" | "-link-info" => untouchable = true,
                "-target" => untouchable |= is_foreign(value("")),
                "--help=target" => intent.concerns_target = true,
                _ if text.trim_start_matches('-').starts_with("showme") && text.starts_with('-') => untouchable = true,
                _ if text.starts_with("--target=") => untouchable |= is_foreign(value("--target=")),
                _ if text.starts_with("-m") || is_native(&text) => {
                    intent.concerns_target |= is_native(&text);
                    intent.cpu_options.push(position);
                }
                _ if text.starts_with("-x") => language = value("-x"),
                _ if text.starts_with("-o") => intent.output = Some(value("-o").into()),
                _ if text.starts_with("-L") => intent.library_folders.push(value("-L").into()),
                _ if text.starts_with("-l") && text != "-link" => linkable = true,
                _ if text.starts_with("-Wl,") || text == "-Xlinker" => {
                    for option in value("-Wl,").as_bytes().split(|byte| *byte == b',') {
                        no_loader |= [&b"-r"[..], b"--relocatable", b"--version"].contains(&option);
                        intent.chooses_dtags |= option.ends_with(b"-new-dtags");
                    }
                    linkable = true;
                }
                _ if text == "-" || !text.starts_with('-') => {
                    let ending = Path::new(word).extension().and_then(OsStr::to_str).unwrap_or_default();
                    intent.assembles = ending == "s" || language == "assembler";
                    linkable |= !language.as_bytes().ends_with(b"-header")
                        && !["h", "hh", "H", "hp", "hxx", "hpp", "HPP", "h++", "tcc"].contains(&ending);
                    intent.first_input.get_or_insert_with(|| word.clone());
                }
                _ => {}
            }
        }
        intent.concerns_target = !untouchable && (intent.concerns_target || linkable || intent.first_input.is_some());
        intent.links = linkable && !no_loader;
        intent
    }

    /// The options among `words` that may choose instructions.
    pub fn cpu_flags<'a>(&self, words: &'a [OsString]) -> impl Iterator<Item = (usize, &'a str)> {
        self.cpu_options.iter().filter_map(|&position| Some((position, words[position].to_str()?)))
    }
}

#[derive(Debug)]
pub struct Retargeted {
    /// The target's flags, which go first so that a file's own flags win.
    pub leading: Vec<String>,
    pub words: Vec<OsString>,
    /// For the log.
    pub notes: Vec<String>,
}

pub fn retarget(
    words: &[OsString],
    intent: &Intent,
    flags: &[String],
    native: &[String],
    family: &str,
    is_dropped: impl Fn(&str) -> bool,
) -> Retargeted {
    let options: Vec<(usize, &str)> = intent.cpu_flags(words).collect();
    let given = |wanted: &str| options.iter().any(|(_, option)| *option == wanted);
    let ours = |option: &str| flags.iter().any(|flag| flag == option);
    let is_inherited = |option: &str| {
        let mut pairs = INHERITED_DEFAULTS.iter().filter(|(arch, tune)| given(arch) && given(tune) && !ours(arch));
        !flags.is_empty() && pairs.any(|(arch, tune)| [*arch, *tune].contains(&option))
    };
    let tuning: Vec<String> = native.iter().filter(|flag| flag.starts_with("-mtune=")).cloned().collect();

    let mut result = Retargeted { leading: flags.to_vec(), words: words.to_vec(), notes: Vec::new() };
    // Clang warns that its assembler has no use for -mtune, and -Werror makes that fatal.
    result.leading.retain(|flag| !intent.assembles || !flag.starts_with("-mtune="));
    for &(position, option) in options.iter().rev() {
        if is_native(option) || is_inherited(option) {
            let only_tunes = option.starts_with("-mtune=") || (option.starts_with("-mcpu=") && family == X86_64);
            let new = if only_tunes { &tuning } else { native };
            result.words.splice(position..=position, new.iter().map(OsString::from));
            let shown = if new.is_empty() { "nothing".to_owned() } else { new.join(" ") };
            result.notes.insert(0, format!("replaced {option} with {shown}"));
        } else if is_dropped(option) {
            result.words.remove(position);
            result.notes.insert(0, format!("dropped {option}"));
        } else if (option.starts_with("-march=") || option.starts_with("-mcpu=")) && !ours(option) {
            result.notes.insert(0, format!("kept the package's own {option}"));
            // On Arm, GCC warns if -mcpu and -march disagree, whichever is last.
            result
                .leading
                .retain(|flag| family == X86_64 || !(flag.starts_with("-mcpu=") || flag.starts_with("-march=")));
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn other_arguments_pass_unchanged(words in prop::collection::vec(
            prop_oneof![
                "(-[DILlomx]|-Wl,|--target=|-march=haswell|-Xlinker)?[ -~é]{0,4}".prop_map(String::into_bytes),
                prop::collection::vec(1..=255u8, 0..6),
            ],
            0..12,
        )) {
            let words: Vec<OsString> = words.iter().map(|word| OsStr::from_bytes(word).into()).collect();
            let flags = ["-march=nehalem".to_owned()];
            let result = retarget(&words, &Intent::read(&words, X86_64), &flags, &flags, X86_64, |_| false);
            prop_assert_eq!((result.words, result.leading), (words, flags.to_vec()));
        }
    }

    #[test]
    fn on_arm_a_files_own_architecture_displaces_the_targets() {
        let flags = ["-mcpu=neoverse-n1".to_owned()];
        let call = |option: &str| {
            let words = [option.into(), "a.c".into()];
            retarget(&words, &Intent::read(&words, "aarch64"), &flags, &flags, "aarch64", |_| false)
        };
        assert!(call("-march=armv8-a+sve").leading.is_empty());
        assert_eq!(call("-mcpu=native").words, ["-mcpu=neoverse-n1", "a.c"]);
    }
}
