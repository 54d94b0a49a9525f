//! Copying, porting and patching recipes.

use crate::common::Site;

#[test]
fn a_port_writes_the_missing_recipes_with_their_comments() {
    let site = Site::new();
    let write = |name: &str, version: &str, gcc: &str, more: &str| {
        let head =
            format!("# Kept by us\neasyblock = 'Bundle'\nname = '{name}'\nversion = '{version}'\nhomepage = 'x'");
        let text =
            format!("{head}\ndescription = 'x'\ntoolchain = {{'name': 'GCCcore', 'version': '{gcc}'}}\n{more}\n");
        site.write(&format!("recipes/{name}-{version}-GCCcore-{gcc}.eb"), text);
    };
    for version in ["1", "2"] {
        site.recipe("GCCcore", version, r#"easyblock = "Bundle""#);
    }
    write("app", "1.0", "1", "dependencies = [\n    ('lib', '1.0'),  # the core\n    ('own', '1.0'),\n]");
    write("own", "1.0", "1", "");
    write("lib", "1.0", "1", "");
    write("lib", "1.9", "2", "");
    write("lib", "1.10", "2", "");
    let port = "app-1.0-GCCcore-1.eb --try-toolchain=GCCcore,2 --try-update-deps --copy-ec -r ported";
    site.does(&format!("{port} -D")).ok().prints("would write");
    assert!(!site.has("ported"));
    site.does(port)
        .ok()
        .prints("+    ('lib', '1.10'),  # the core")
        .prints("-toolchain = {'name': 'GCCcore', 'version': '1'}");
    assert_eq!(site.sh("ls ported").ok().stdout, "app-1.0-GCCcore-2.eb\nown-1.0-GCCcore-2.eb\n");
    site.does("ported/app-1.0-GCCcore-2.eb -Dr").ok().prints("lib/1.10-GCCcore-2").prints("own/1.0-GCCcore-2");

    site.sh("echo '# mine' >> ported/app-1.0-GCCcore-2.eb").ok();
    site.does(port).exits(1).says("--force");
    assert!(site.read("ported/app-1.0-GCCcore-2.eb").ends_with("# mine\n"));
}

#[test]
fn a_built_in_recipe_is_shown_and_copied_with_its_files() {
    let site = Site::new();
    let shown = site.does("--show-ec libmatmul-1.0-GCC-system").ok().stdout;
    site.does("--copy-ec libmatmul-1.0-GCC-system mine.lua").ok();
    assert_eq!(site.read("mine.lua"), shown);
    site.does("mine.lua --fetch --offline").ok();
    site.does("--copy-ec libmatmul-1.0-GCC-system mine.eb").exits(2).says("--convert");
}

#[test]
fn edits_become_a_patch_without_what_the_build_did() {
    let site = Site::new();
    let lines = "int a;\nint b;\nint c;\nint d;\nint e;\n";
    let source = format!("char *v = \"@V@\";\n{lines}int main() {{ return oops; }}\n");
    let makefile = "all:\n\tsed -i s/@V@/built/ main.c\n\techo made > made.txt\n\tcc main.c -o app\n\t./a\\ check\n";
    site.tarball("app-1", &[("main.c", &source), ("Makefile", makefile), ("a check", "false\n")]);
    site.sh("chmod -x unpacked/app-1/a*; tar -C unpacked -czf recipes/app-1.tar.gz app-1").ok();
    let body = r#"easyblock = "MakeCp" sources = { SOURCE_TAR_GZ } -- a remark
        files_to_copy = { "app" } sanity_check_paths = { files = { "app" }, dirs = {} }"#;
    site.recipe("app", "1", body);
    site.does("app-1");
    site.does("app-1 --make-patch").exits(1).says("no source file has been edited");
    site.sh(r#"sleep 0.1; cd prefix/build/app-*/source/app-1; echo 'enum { fine };' > fine.h; echo x > notes.txt
               echo true > a\ check; chmod +x a\ check
               sed -i 's/^int main.*/#include "fine.h"\nint main() { return fine; }/' main.c; make"#)
        .ok();
    site.does("app-1 --make-patch -D").ok().prints("+enum { fine };");
    assert!(!site.has("recipes/app-1_fix-1.patch"));
    site.does("app-1 --make-patch").ok().says("notes.txt");
    let patch = site.read("recipes/app-1_fix-1.patch");
    assert!(!patch.contains("built") && !patch.contains("made"), "{patch}");
    assert!(site.read("recipes/app-1.lua").contains("-- a remark"));
    site.does("app-1 --enforce-checksums").ok();
}
