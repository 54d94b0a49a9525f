//! No install works only for the one who built it.

use crate::common::Site;
use crate::package;

#[test]
fn checks_run_without_the_builders_own_python_packages() {
    let site = Site::new();
    site.sh("python3 -m venv --without-pip venv; touch $(echo venv/lib/*/site-packages)/mine.py
        mkdir home/packages; touch home/packages/mine.py")
        .ok();
    package(&site, "app", &[], "python3 -c 'import mine'", "sanity_check_commands = { 'python3 -c \"import mine\"' }");
    let refused = site.sh("PATH=$PWD/venv/bin:$PATH $EBB app-1").exits(45);
    refused.says("No module named 'mine'").says("the checks run without your own").says("venv/bin");
    let passed = "PYTHONPATH=$HOME/packages $EBB app-1 --pass-env-vars=PYTHONPATH";
    site.sh(passed).exits(45).says("No module named 'mine'").says("without your own ${PYTHONPATH}");

    package(&site, "app", &[], "", "sanity_check_commands = { 'python3 -c \"import json\"' }");
    site.sh("PATH=$PWD/venv/bin:$PATH $EBB app-1").ok();
}

#[test]
fn files_that_lead_into_the_builders_home_are_refused_outside_it() {
    let site = Site::new();
    site.write("loop.c", crate::LOOP);
    site.sh("mkdir home/bin; ln -s /usr/bin/python3 home/bin; gcc -shared -fPIC loop.c -o home/libloop.so").ok();
    let script = format!(
        r##"H={}
        echo "#!$H/bin/python3 -u" >$P/bin/direct
        printf '#!/bin/sh\n%s\n' "'''exec' \"$H/bin/python3\" \"\$0\"" >$P/bin/long
        echo "#!$H/absent/python" >$P/bin/leftover
        chmod +x $P/bin/*; ln -s $H/bin/python3 $P/bin/link; gcc main.c -L$H -lloop -o $P/bin/sum"##,
        site.at("home")
    );
    package(&site, "app", &[], &script, "");
    let refused = site.ebb(&["app-1"]).exits(45).says("would work only for you").lacks("leftover");
    refused.says("bin/direct is run by").says("bin/long is run by").says("bin/link links to").says("home/libloop.so");
    assert!(!site.has("prefix/modules/all/app/1.lua"));
    site.ebb(&["app-1", &format!("--prefix={}", site.at("home/mine"))]).ok();
}
