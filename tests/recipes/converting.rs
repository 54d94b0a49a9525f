//! `--convert`.

use crate::common::Site;
use crate::meaning;

const EVERYDAY: &str = r#"-- A recipe with what recipes usually have
easyblock = "ConfigureMake"

name = "demo"
version = "1.2.3"
local short = table.concat(table.slice(version:split("."), 1, 2), ".")  -- without the patch level

homepage = "https://example.org/" .. name
description = [=[Says "hello",
 on two lines, with ]] in them]=]

toolchain = SYSTEM
toolchainopts = { pic = true }

sources = { SOURCE_TAR_GZ, "data-" .. short .. "-%(version)s.zip" }
patches = { { "fix.patch", 1 } }
checksums = {
  NONE,
  -- both must hold
  { all = { "0cc175b9c0f1b6a831c399e269772661", { "size", 1 } } },
}

configopts = "--a "
  .. "--b"
local simd
if ARCH == "aarch64" then
  simd = "neon"
else
  simd = "sse"  -- the oldest
end
for _, flag in ipairs({ "shared", simd }) do
  configopts = configopts .. " --enable-" .. flag
end

exts_defaultclass = "RPackage"
exts_list = {
  { "Rserve", "1.0", {
    easyblock = "EB_Rserve",
    nosource = true,
  } },
}

-- modaliases = {x: x.upper() for x in ['a']}
modaliases = { a = "A" }

sanity_check_paths = {
  files = table.join(
    { "bin/demo" },
    table.map({ "a", SHLIB_EXT }, function(x) return "lib/libdemo." .. x end)
  ),
  dirs = { { "lib", "lib64" } },
}
-- the end
"#;

#[test]
fn comments_locals_templates_and_loops_are_kept() {
    let site = Site::new();
    site.write("recipes/demo-1.2.3.eb", include_str!("everyday.eb").replace('\n', "\r\n"));
    site.ebb(&["--convert", "demo-1.2.3"]).ok().prints("recipes/demo-1.2.3.lua");
    assert_eq!(site.read("recipes/demo-1.2.3.lua"), EVERYDAY);
}

#[test]
fn what_lua_cannot_say_keeps_its_value() {
    let site = Site::new();
    // In Python both names are one list.
    let aliased =
        format!("{}sources = x = ['a']\nx += ['b']\nfor i in ['c']:\n    pass\npatches = [i]", crate::EB_HEAD);
    for text in [include_str!("semantics.eb"), &aliased] {
        site.write("demo.eb", text);
        site.ebb(&["--convert", "--force", "demo.eb"]).ok();
        assert_eq!(meaning(site.ebb(&["--inspect", "demo.lua"])), meaning(site.ebb(&["--inspect", "demo.eb"])));
    }
}

#[test]
fn nothing_is_overwritten_and_one_bad_recipe_stops_no_other() {
    let site = Site::new();
    site.write("old/d/demo.eb", include_str!("everyday.eb"));
    site.write("old/d/fix.patch", "a patch");
    site.write("old/bad.eb", "import sys");
    site.ebb(&["--convert=new", "old"]).exits(1).says("bad.eb:1: ");
    assert_eq!((site.read("new/demo.lua"), site.read("new/fix.patch")), (EVERYDAY.into(), "a patch".into()));
    site.ebb(&["--convert=new", "old/d"]).ok();

    site.write("new/demo.lua", "-- edited");
    site.ebb(&["--convert=new", "old/d"]).exits(1).says("--force");
    assert_eq!(site.read("new/demo.lua"), "-- edited");
    site.ebb(&["--convert", "new/demo.lua"]).exits(1).says("is Lua already");
}

#[test]
fn a_value_that_depends_on_the_machine_is_never_frozen() {
    let site = Site::new();
    for (value, place) in
        [("ARCH", "ARCH is "), ("HOME", "HOME is "), ("'a' if OS_NAME == 'RHEL' else 'b'", "OS_NAME is RHEL")]
    {
        site.write("demo.eb", format!("{}modaliases = {{key: {value} for key in ['k']}}", crate::EB_HEAD));
        site.ebb(&["--convert", "demo.eb"]).exits(1).says("demo.eb:6: ").says(place);
        assert!(!site.has("demo.lua"));
    }
}

#[test]
fn a_recipe_for_only_some_cpu_families_converts() {
    let site = Site::new();
    let body = "local_kind = {'x86_64': 'x64', 'aarch64': 'arm64'}.get(ARCH)\nsources = [f'tool-{local_kind}.tgz']";
    site.write("demo.eb", format!("{}{body}", crate::EB_HEAD));
    site.ebb(&["--convert", "demo.eb"]).ok();
    site.ebb(&["--inspect", "--arch=neoverse_v1", "demo.lua"]).ok().prints("tool-arm64.tgz");
}

#[test]
fn a_recipe_never_gets_the_files_of_another() {
    let site = Site::new();
    let sums = |digit: &str| format!("{{\"a.tgz\": \"{}\"}}", digit.repeat(64));
    let files = "sources = ['a.tgz']\npatches = ['fix.patch', '%s.patch' % ARCH, 'elsewhere.patch']";
    site.write("old/demo.eb", format!("{}{files}", crate::EB_HEAD));
    site.write("old/checksums.json", sums("1"));
    for patch in ["fix", "x86_64", "aarch64"] {
        site.write(&format!("old/{patch}.patch"), "ours");
    }
    for (folder, file, content, words) in [
        ("a", "fix.patch", "theirs", "fix.patch exists, and differs"),
        ("b", "demo/fix.patch", "theirs", "would not find the same fix.patch"),
        ("c", "elsewhere.patch", "theirs", "would not find the same elsewhere.patch"),
        ("d", "checksums.json", &sums("2"), "has another checksum for a.tgz"),
    ] {
        site.write(&format!("{folder}/{file}"), content);
        site.ebb(&[&format!("--convert={folder}"), "--force", "old"]).exits(1).says(words);
        assert!(!site.has(&format!("{folder}/demo.lua")) && site.read(&format!("{folder}/{file}")) == content);
    }
    site.ebb(&["--convert=new", "old"]).ok();
    assert!(site.has("new/x86_64.patch") && site.has("new/aarch64.patch"));
    assert!(site.read("new/checksums.json").contains(&"1".repeat(64)));
}

#[test]
fn copies_stay_closed_or_executable() {
    use std::os::unix::fs::PermissionsExt;
    let site = Site::new();
    site.write("old/demo.eb", format!("{}sources = ['licensed.tgz', 'install.sh']", crate::EB_HEAD));
    site.write("old/licensed.tgz", "secret");
    site.write("old/install.sh", "true");
    for (file, mode) in [("demo.eb", 0o600), ("licensed.tgz", 0o640), ("install.sh", 0o755)] {
        std::fs::set_permissions(site.at(&format!("old/{file}")), std::fs::Permissions::from_mode(mode)).unwrap();
    }
    site.ebb(&["--convert=new", "old"]).ok();
    let mode = |file| std::fs::metadata(site.at(&format!("new/{file}"))).unwrap().permissions().mode() & 0o777;
    assert_eq!(["demo.lua", "licensed.tgz", "install.sh"].map(mode), [0o600, 0o600, 0o755]);
}
