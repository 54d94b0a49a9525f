//! A seeded mutation fuzzer for the `.eb` reader and the converter. tests/long/fuzz-eb.sh runs it for longer.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::loader::Loader;
use super::options::LoadOptions;
use super::search::recipes_below;
use super::tweaks::Tweaks;
use crate::easyblock::Library;
use crate::recipe::Origin;

const SAMPLES: [&str; 2] =
    [include_str!("../../tests/recipes/everyday.eb"), include_str!("../../tests/recipes/semantics.eb")];

const WORDS: &str = "( ) [ ] { } , : ' \" ''' \\ \n \t % %s %(name)s %% {} {0} * ** + - = += . # é f' 0 -1 1e999 \
    9223372036854775807 -9223372036854775807 999999999 None True False () [] '' name version sources checksums \
    exts_list components ARCH SYSTEM [::-1] [0] [1:] .split() .format( .join( .pop() range( str( lambda ]] --";

struct Fuzzer {
    random: TestRng,
    corpus: Vec<Vec<u8>>,
}

impl Fuzzer {
    fn new(seed: u8, corpus: Vec<Vec<u8>>) -> Self {
        Self { random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]), corpus }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit.max(1)
    }

    fn sample(&mut self) -> Vec<u8> {
        let (own, other) = (self.below(2 * SAMPLES.len()), self.below(self.corpus.len()));
        SAMPLES
            .get(own)
            .map(|text| text.as_bytes().to_vec())
            .or(self.corpus.get(other).cloned())
            .unwrap_or(SAMPLES[0].into())
    }

    /// A byte range that is a line, a word or neither.
    fn piece(&mut self, text: &[u8], unit: usize) -> std::ops::Range<usize> {
        let at = self.below(text.len());
        let is_edge = |byte: &u8| if unit == 0 { *byte == b'\n' } else { b" \n,()[]{}".contains(byte) };
        if unit > 1 {
            return at..text.len().min(at + self.below(4));
        }
        let start = text[..at].iter().rposition(is_edge).map_or(0, |edge| edge + 1);
        start..text[at..].iter().position(is_edge).map_or(text.len(), |edge| at + edge)
    }

    fn mutant(&mut self) -> Vec<u8> {
        let words: Vec<&str> = WORDS.split(' ').collect();
        let mut text = self.sample();
        for _ in 0..=self.below(3) {
            let unit = self.below(3);
            let range = self.piece(&text, unit);
            let new = match self.below(10) {
                0 => vec![self.below(256) as u8],
                1 => text[range.clone()].repeat(self.below(400)),
                2..6 => words[self.below(words.len())].into(),
                _ => {
                    let other = self.sample();
                    other[self.piece(&other, unit)].to_vec()
                }
            };
            text.splice(range, new);
        }
        text
    }

    /// Nothing panics, every error names the file, and whatever loads also converts.
    fn run(&mut self, mut goes_on: impl FnMut(usize) -> bool) {
        let loader = Loader::new(Arc::new(Library::new(&[]).unwrap()), LoadOptions::default());
        let (folder, host) = (tempfile::tempdir().unwrap(), crate::arch::host());
        let origin = Origin::File(folder.path().join("mutant.eb"));
        let (mut tried, mut loaded, mut failed, mut slowest) = (0, 0, 0, Duration::ZERO);
        while goes_on(tried) && failed < 10 {
            std::fs::write(origin.path(), self.mutant()).unwrap();
            let start = Instant::now();
            let load = || loader.load(&origin, &host, &Tweaks::default());
            let result = std::panic::catch_unwind(AssertUnwindSafe(|| match load() {
                Ok(_) => {
                    // Only in Lua is a near miss of an easyblock's name a mistake.
                    let fault =
                        loader.convert(&origin, &host).err().filter(|error| !error.message.contains("no easyblock"));
                    assert_eq!(fault, None);
                    1
                }
                Err(error) => {
                    assert!(error.message.contains("mutant.eb"), "{error}");
                    0
                }
            }));
            let count = result.unwrap_or_else(|_| {
                failed += 1;
                std::fs::copy(origin.path(), folder.path().join(format!("failed-{failed}.eb"))).unwrap();
                0
            });
            (tried, loaded, slowest) = (tried + 1, loaded + count, slowest.max(start.elapsed()));
        }
        println!("{tried} mutants, of which {loaded} loaded and converted; the slowest took {slowest:.2?}");
        assert!(failed == 0, "{failed} mutants failed; they are kept in {}", folder.keep().display());
        assert!(loaded > 0 && loaded < tried);
    }
}

#[test]
fn a_few_mutants() {
    Fuzzer::new(1, Vec::new()).run(|tried| tried < 300);
}

#[test]
fn the_largest_index_converts() {
    let folder = tempfile::tempdir().unwrap();
    let origin = Origin::File(folder.path().join("large.eb"));
    let insert = "local_list = []\nlocal_list.insert(9223372036854775807, 'a')\n";
    std::fs::write(origin.path(), [insert, SAMPLES[0]].concat()).unwrap();
    let loader = Loader::new(Arc::new(Library::new(&[]).unwrap()), LoadOptions::default());
    assert_eq!(loader.convert(&origin, &crate::arch::host()).err(), None);
}

#[test]
#[ignore = "runs for FUZZ_SECONDS on the recipes in FUZZ_CORPUS"]
fn many_mutants() {
    let setting = |name: &str| std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set"));
    let corpus = recipes_below(setting("FUZZ_CORPUS").as_ref()).unwrap();
    let corpus =
        corpus.iter().map(|origin| origin.read().unwrap().into_owned()).filter(|text| text.len() < 8000).collect();
    let end = Instant::now() + Duration::from_secs(setting("FUZZ_SECONDS").parse().unwrap());
    Fuzzer::new(setting("FUZZ_SEED").parse().unwrap(), corpus).run(|_| Instant::now() < end);
}
