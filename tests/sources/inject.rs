//! `--inject-checksums` changes the checksums and nothing else.

use crate::common::Site;
use crate::servers::Web;
use crate::sha256;

const FILES: [&str; 5] = ["main.txt", "fix.patch", "a-1.whl", "b-2.whl", "c-3.whl"];

/// In both texts, `<NAME>` stands for the checksum of that file.
#[track_caller]
fn assert_injects(ending: &str, needs_force: bool, before: &str, after: &str, save: impl Fn(&str) -> Vec<u8>) {
    let site = Site::new();
    let head = "name = 'pkg'\nversion = '1.0'\nhomepage = 'x'\ndescription = 'Andr\u{e9}'\ntoolchain = SYSTEM\neasyblock = 'Tarball'\n";
    let wheels = "'%(name)s-%(version)s.whl'";
    let key = if ending == "lua" { "source_tmpl =" } else { "'source_tmpl':" };
    let head = format!("{head}exts_default_options = {{ {key} {wheels} }}\n");
    let whole = |text: &str| {
        save(
            &FILES.iter().fold(format!("{head}{text}"), |text, name| text.replace(&format!("<{name}>"), &sha256(name))),
        )
    };
    for name in FILES {
        site.write(&format!("recipes/{name}"), name);
    }
    let recipe = format!("recipes/pkg-1.0.{ending}");
    site.write(&recipe, whole(before));
    let first = site.ebb(&["--offline", "--inject-checksums", &recipe]);
    if needs_force {
        first.exits(42).says("--force");
        assert_eq!(site.bytes(&recipe), whole(before));
        site.ebb(&["--offline", "--inject-checksums", "--force", &recipe]).ok();
    } else {
        first.ok();
    }
    assert_eq!(site.read(&recipe), String::from_utf8_lossy(&whole(after)));
    assert_eq!(site.bytes(&recipe), whole(after));
    site.ebb(&["--offline", "--inject-checksums", &recipe]).ok().prints("right already");
    assert_eq!(site.bytes(site.sh("ls recipes/*.bak_*").ok().stdout.trim()), whole(before));
    site.ebb(&["--offline", "--fetch", "--enforce-checksums", &recipe]).ok();
}

fn as_utf8(text: &str) -> Vec<u8> {
    text.into()
}

#[test]
fn into_lua_with_extensions_and_patches() {
    let before = r#"sources = { "main.txt" }
patches = {
  "fix.patch", -- checksums = { "a comment" }
} -- stays here
--[[ exts_list = { ]]
exts_defaultclass = "PythonPackage"
exts_list = {
  "only_named",
  { "a", "1" },
  { "b", "2", { patches = { "fix.patch" } } },
  { "c", "3", {
    modulename = "see" -- no comma
  } },
}
"#;
    let after = r#"sources = { "main.txt" }
patches = {
  "fix.patch", -- checksums = { "a comment" }
} -- stays here
checksums = {
  { ["main.txt"] = "<main.txt>" },
  { ["fix.patch"] = "<fix.patch>" },
}
--[[ exts_list = { ]]
exts_defaultclass = "PythonPackage"
exts_list = {
  "only_named",
  { "a", "1", {
    checksums = { "<a-1.whl>" },
  } },
  { "b", "2", { patches = { "fix.patch" }, checksums = { { ["b-2.whl"] = "<b-2.whl>" }, { ["fix.patch"] = "<fix.patch>" } } } },
  { "c", "3", {
    modulename = "see", -- no comma
    checksums = { "<c-3.whl>" },
  } },
}
"#;
    assert_injects("lua", false, before, after, as_utf8);
}

#[test]
fn into_an_eb_file_with_wrong_ones_as_it_was_saved() {
    let before = r#"sources = ['main.txt']
patches = ['fix.patch']
checksums = [{'main.txt': '<fix.patch>', 'main-arm.txt': '<c-3.whl>'}, None]  # old
modloadmsg = """it's not checksums = ['here']"""
exts_defaultclass = 'PythonPackage'
exts_list = [
    ('a', '1', {
        'checksums': ['<b-2.whl>'],
    }),
    ('b', '2', {'checksums': ["<b-2.whl>"]}),
]
exts_list += [('c', '3', {})]"#;
    let after = r#"sources = ['main.txt']
patches = ['fix.patch']
checksums = [
    {'main.txt': '<main.txt>', 'main-arm.txt': '<c-3.whl>'},
    {'fix.patch': '<fix.patch>'},
]  # old
modloadmsg = """it's not checksums = ['here']"""
exts_defaultclass = 'PythonPackage'
exts_list = [
    ('a', '1', {
        'checksums': ['<a-1.whl>'],
    }),
    ('b', '2', {'checksums': ["<b-2.whl>"]}),
]
exts_list += [('c', '3', { 'checksums': ['<c-3.whl>']})]"#;
    assert_injects("eb", true, before, after, as_utf8);
    assert_injects("eb", true, before, after, |text| text.replace('\n', "\r\n").chars().map(|c| c as u8).collect());
}

#[test]
fn checksums_that_are_malformed_or_computed_are_replaced() {
    assert_injects(
        "lua",
        false,
        "sources = { 'main.txt' }\nchecksums = { 'todo' }",
        "sources = { 'main.txt' }\nchecksums = { \"<main.txt>\" }",
        as_utf8,
    );
    let before = "sources = ['main.txt']\nchecksums = []\nchecksums += ['<fix.patch>']\n";
    assert_injects("eb", true, before, &format!("{before}checksums = ['<main.txt>']\n"), as_utf8);
}

#[test]
fn a_malformed_checksum_does_not_cost_the_others_their_protection() {
    let before = "sources = { 'main.txt' }\npatches = { 'fix.patch' }\nchecksums = { '<a-1.whl>', 'todo' }";
    let after = "sources = { 'main.txt' }\npatches = { 'fix.patch' }\nchecksums = {
  { [\"main.txt\"] = \"<main.txt>\" },\n  { [\"fix.patch\"] = \"<fix.patch>\" },\n}";
    assert_injects("lua", true, before, after, as_utf8);
}

#[test]
fn a_right_checksum_still_picks_the_right_url_and_other_kinds_can_be_asked_for() {
    let site = Site::new();
    let (right, other) = (site.tarball_with("right"), site.tarball_with("other"));
    let web = Web::with_files(&[("/other/pkg-1.0.tar.gz", &other), ("/right/pkg-1.0.tar.gz", &right)]);
    site.package_from(&[&web.at("other"), &web.at("right")], Some(&sha256(&right)));
    site.ebb(&["--inject-checksums=md5", "pkg-1.0"]).ok();
    site.write("right", right);
    let md5 = site.sh("md5sum right").stdout[..32].to_owned();
    assert!(site.read("recipes/pkg-1.0.lua").contains(&format!("checksums = {{ {{ \"md5\", \"{md5}\" }} }}")));
}

#[test]
fn a_recipe_that_cannot_be_edited_is_left_alone() {
    let site = Site::new();
    site.write("recipes/a-1.whl", "a");
    site.package("exts_defaultclass = 'PythonPackage'\nlocal list = {}\nlist[1] = { 'a', '1', { source_tmpl = 'a-1.whl' } }\nexts_list = list");
    let before = site.read("recipes/pkg-1.0.lua");
    site.ebb(&["--offline", "--inject-checksums", "pkg-1.0"])
        .exits(1)
        .says(&format!("a-1.whl: sha256 {}", sha256("a")));
    assert_eq!(site.read("recipes/pkg-1.0.lua"), before);
}
