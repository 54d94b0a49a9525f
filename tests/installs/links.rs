//! Links that a build makes.

use crate::common::Site;
use crate::support::*;

#[test]
fn a_link_into_the_build_folder_becomes_what_it_leads_to() {
    let site = Site::new();
    let script = r#"mkdir -p data/sub "$I/bin"
        printf '#!/bin/sh\necho hi\n' > hello; chmod +x hello
        echo outer > outer; echo inner > data/sub/inner; echo passing > "$TMPDIR/passing"
        ln -s ../outer data/up; ln -s sub/inner data/down; ln -s .. data/sub/circle; ln -s /bin/sh shell
        ln -s "$PWD/hello" "$I/bin/hello"; ln -sr hello "$I/bin/relative"; ln -s hello "$I/bin/second"
        ln -s "$(pwd -P)/data" "$PWD/shell" "$TMPDIR/passing" "$PWD/absent" "$I"; ln -s "$(command -v gcc)" "$I/bin/cc"
        chmod a-w "$I/bin""#;
    scripted(&site, "app", script, "sanity_check_commands = { 'hello' }");
    for option in ["--sandbox", "--disable-sandbox"] {
        site.ebb(&["app-1", "--rebuild", option]).ok();
        assert_eq!(site.sh("ls -A prefix/build").ok().stdout, "");
        let used = "hello; relative; second; cat data/up data/down data/sub/circle/up passing; ./shell -c 'echo sh'";
        site.with_modules(
            "prefix",
            &format!("module load app; cd $EBROOTAPP; {used}; find . -xtype l; readlink bin/second"),
        )
        .ok()
        .prints("hi\nhi\nhi\nouter\ninner\nouter\npassing\nsh\n./absent\nhello\n");
        assert_eq!(
            site.path("prefix/software/app/1/bin/cc").canonicalize().ok(),
            std::fs::canonicalize("/usr/bin/gcc").ok()
        );
    }
}

#[test]
fn ebb_changes_nothing_through_a_link_to_a_dependency() {
    for option in ["--sandbox", "--disable-sandbox"] {
        let site = Site::new();
        scripted(&site, "lib", "mkdir \"$I/bin\"; printf '#!/opt/perl\\n' > \"$I/bin/script\"", "");
        let view = "easyblock = 'Binary'; sources = { 'data' }; dependencies = { { 'lib', '1' } }
            install_cmd = 'ln -s $EBROOTLIB/* $EBROOTLIB/bin/script %(installdir)s'
            fix_perl_shebang_for = { 'script', 'bin/*' }; sanity_check_paths = { files = { 'script' }, dirs = {} }
            exts_list = { { 'part', '1', { easyblock = 'Binary', sources = { 'data' }, install_cmd = 'true' } } }";
        site.write("recipes/data", "data");
        site.recipe("view", "1", view);
        site.ebb(&["lib-1"]).ok();
        let state = || site.sh("find prefix/software/lib/1 -printf '%p %C@\\n' | sort").ok().stdout;
        let before = state();
        site.ebb(&["view-1", option]).ok();
        assert_eq!(state(), before, "{option}");
    }
}
