//! Whatever the writer packs, GNU tar and our own reader give back.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::env::Env;
use crate::process::Cmd;

#[derive(Clone, Debug)]
enum Item {
    Folder(u32),
    File { mode: u32, content: Vec<u8>, twice: bool },
    Link(OsString),
}

/// Any bytes, with lengths around the header's 100.
fn name() -> impl Strategy<Value = OsString> {
    let byte = (1..=255_u8).prop_filter("a separator", |byte| !b"/.".contains(byte));
    prop_oneof![vec(b'a'..b'c', 1..3), vec(byte.clone(), 94..104), vec(byte, 1..200)].prop_map(OsString::from_vec)
}

fn item() -> impl Strategy<Value = Item> {
    let content = prop_oneof![vec(any::<u8>(), 0..4), vec(any::<u8>(), 510..515), Just(vec![0; 70_000])];
    prop_oneof![
        (0..0o2000_u32).prop_map(|mode| Item::Folder(mode | 0o700)),
        (0..0o10000_u32, content, any::<bool>()).prop_map(|(mode, content, twice)| Item::File {
            mode: mode | 0o400,
            content,
            twice
        }),
        name().prop_map(Item::Link),
        Just(Item::Link("/absolute/../target".into())),
    ]
}

fn make(root: &Path, items: &[(Vec<OsString>, Item)]) {
    fs::create_dir(root).unwrap();
    for (names, item) in items {
        let path = root.join(names.iter().collect::<PathBuf>());
        let is_free =
            !crate::files::is_present(&path) && path.ancestors().all(|above| !above.is_symlink() && !above.is_file());
        if !is_free {
            continue;
        }
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let set_mode = |mode: &u32| fs::set_permissions(&path, fs::Permissions::from_mode(*mode));
        match item {
            Item::Folder(mode) => fs::create_dir(&path).and_then(|()| set_mode(mode)),
            Item::Link(target) => std::os::unix::fs::symlink(target, &path),
            Item::File { mode, content, twice } => fs::write(&path, content)
                .and_then(|()| set_mode(mode))
                .and_then(|()| if *twice { fs::hard_link(&path, path.with_extension("hard")) } else { Ok(()) }),
        }
        .unwrap();
    }
}

fn describe(root: &Path) -> BTreeMap<PathBuf, (u32, u64, Vec<u8>)> {
    let describe = |entry: walkdir::DirEntry| {
        let meta = entry.path().symlink_metadata().unwrap();
        let target = fs::read_link(entry.path()).map(|target| target.into_os_string().into_vec());
        let content = target.or_else(|_| fs::read(entry.path())).unwrap_or_default();
        (entry.relative_path().to_owned(), (meta.mode(), if meta.is_file() { meta.nlink() } else { 0 }, content))
    };
    walkdir::WalkDir::new(root).into_iter().map(|entry| describe(entry.unwrap())).collect()
}

fn packed(folder: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    super::pack_folder(folder, |_| true, None, &mut bytes).unwrap();
    bytes
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_packed_tree_comes_back_whole(items in vec((vec(name(), 1..4), item()), 0..12)) {
        let scratch = tempfile::tempdir().unwrap();
        let [original, ours, gnu, archive] = ["original", "ours", "gnu", "tree.tar"].map(|name| scratch.path().join(name));
        make(&original, &items);
        let bytes = packed(&original);
        prop_assert_eq!(bytes.len() % 10240, 0);
        fs::write(&archive, &bytes).unwrap();

        super::unpack_install(&archive, &ours).unwrap();
        Cmd::shell("mkdir gnu && tar -C gnu -xpf tree.tar", &Env::current()).cwd(scratch.path()).text().unwrap();
        for copy in [ours, gnu] {
            prop_assert_eq!(describe(&copy), describe(&original));
            // The copy has other times and inodes, and its folders list in another order.
            prop_assert!(packed(&copy) == bytes);
        }
    }
}
