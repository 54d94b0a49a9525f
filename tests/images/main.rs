//! Images, read back by real skopeo and umoci; definitions; and trees on a read-only mount.

#[path = "../common/mod.rs"]
mod common;

use common::{LMOD_INIT, Run, Site};
use serde_json::Value;

const IMAGE: &str = "prefix/containers/app-1.0.tar";

impl Site {
    /// `app` runs with `lib` and is built with `tool`. `base/` has a shell and the C library.
    fn with_stack(flags: &[&str]) -> Self {
        let site = Self::new();
        site.write("recipes/lib.c", "int answer(void) { return 42; }\n");
        site.write("recipes/app.c", "#include <math.h>\n#include <stdio.h>\nint answer(void);\nint main() { printf(\"%.0f\\n\", cbrt(answer())); }\n");
        site.part("tool", "", "true");
        site.part(
            "lib",
            "modextravars = { GREETING = [[it's $(me)]] }",
            &format!("mkdir lib; cc -shared -fPIC -o lib/libanswer.so {}", site.at("recipes/lib.c")),
        );
        site.app("");
        site.install(&[&["-r"], flags].concat());
        site.sh(
            "mkdir -p base/tmp base/usr/bin base/dev; chmod 1777 base/tmp; cp /bin/sh /usr/bin/env base/usr/bin; ln -s usr/bin base/bin
             cp -L --parents $(ldd /usr/bin/awk /bin/sh /usr/bin/env | grep -o '/[^ :]*\\.so[^ ]*' | sort -u) base",
        )
        .ok();
        site
    }

    fn part(&self, name: &str, settings: &str, command: &str) {
        let checks = "sanity_check_paths = { files = { 'name' }, dirs = {} }";
        let commands = format!("postinstallcmds = {{ [[cd %(installdir)s; echo %(name)s > name; {command}]] }}");
        self.recipe(name, "1.0", &format!("easyblock = 'Bundle'\n{checks}\n{settings}\n{commands}"));
    }

    fn app(&self, more: &str) {
        let needs = "dependencies = { { 'lib', '1.0' } }\nbuilddependencies = { { 'tool', '1.0' } }";
        self.part("app", needs, &format!("mkdir bin; cc -o bin/app {} -lanswer -lm; {more}", self.at("recipes/app.c")));
    }

    fn install(&self, flags: &[&str]) {
        self.ebb(&[&["--offline", "--disable-emulation", "app-1.0"], flags].concat()).ok();
    }

    fn containerize(&self, flags: &[&str]) -> Run {
        self.ebb(&[&["--containerize", "--container-base=base", "app-1.0"], flags].concat())
    }

    fn inspect(&self, image: &str, flags: &str) -> Value {
        self.sh(&format!("skopeo --tmpdir . inspect {flags} oci-archive:{image}")).ok().json()
    }

    /// Unpacks the image to `bundle/rootfs`, and runs shell text in it with the image's environment alone.
    fn run_in(&self, image: &str, script: &str) -> Run {
        self.sh(&format!(
            "rm -rf layout bundle; skopeo --insecure-policy --tmpdir . copy -q oci-archive:{image} oci:layout:x
             umoci unpack --rootless --image layout:x bundle"
        ))
        .ok();
        let config = self.inspect(image, "--config");
        let env = config["config"]["Env"].as_array().unwrap().iter().map(|setting| setting.as_str().unwrap());
        let mut command = self.command("unshare");
        common::run(
            command.args(["-r", "chroot", "bundle/rootfs", "/usr/bin/env", "-i"]).args(env).args(["sh", "-ec", script]),
        )
    }
}

#[test]
fn an_image_holds_the_run_time_closure_and_runs_for_anyone() {
    let site = Site::with_stack(&["--arch=x86_64", "--umask=077"]);
    let made = site.containerize(&["--arch=x86_64", "--json"]).ok().json();
    let image = "prefix/containers/app-1.0-x86_64.tar";
    let seen = site.inspect(image, "");
    assert_eq!((&made[0]["file"], &made[0]["digest"]), (&site.at(image).into(), &seen["Digest"]));
    assert_eq!((&seen["Labels"]["ebb.target"], seen["Layers"].as_array().unwrap().len()), (&"x86_64".into(), 3));
    assert_eq!(
        site.run_in(image, "app; echo \"$GREETING $EBVERSIONLIB ${EBROOTTOOL-none}\"").ok().stdout,
        "3\nit's $(me) 1.0 none\n"
    );
    let software = format!("bundle/rootfs{}", site.at("prefix/x86_64/software"));
    assert_eq!(site.sh(&format!("ls {software}; stat -c %a bundle/rootfs/tmp")).ok().stdout, "app\nlib\n1777\n");
    assert_eq!(site.sh("find bundle/rootfs ! -perm -o+r -o -perm -u+x ! -perm -o+x").ok().stdout, "");
}

#[test]
fn the_same_input_gives_the_same_bytes_and_a_change_only_its_own_layer() {
    let site = Site::with_stack(&[]);
    let layers = |image| site.inspect(image, "")["Layers"].as_array().unwrap().clone();
    site.containerize(&[]).ok();
    site.sh(&format!("mv {IMAGE} first.tar; find base -exec touch -h {{}} +")).ok();
    site.install(&["--rebuild"]);
    site.containerize(&[]).ok();
    site.sh(&format!("cmp first.tar {IMAGE}")).ok();

    site.app("echo new > news");
    site.containerize(&[]).exits(1).says("app/1.0 is stale");
    site.containerize(&["--force"]).ok();
    site.install(&["--rebuild"]);
    site.containerize(&[]).ok();
    let (old, new) = (layers("first.tar"), layers(IMAGE));
    assert!(old[..2] == new[..2] && old[2] != new[2]);
    site.ebb(&["-C", "--container-base=base", "--container-image-name=small", "--containerpath=.", "lib-1.0"]).ok();
    assert_eq!(layers("small.tar"), new[..2]);

    site.containerize(&["--container-max-layers=2"]).ok();
    assert_eq!(layers(IMAGE).len(), 2);
    site.run_in(IMAGE, "app").ok().prints("3");
    site.containerize(&["--container-max-layers=1"]).exits(2).says("no room");
}

#[test]
fn an_oci_base_keeps_its_layers_settings_links_and_deletions() {
    let site = Site::with_stack(&[]);
    // The prefix lies behind a link of the base.
    let top = site.path("").iter().nth(1).unwrap().to_str().unwrap().to_owned();
    site.sh(&format!(
        "rmdir base/tmp; mkdir base/real; ln -s real base/{top}
         umoci init --layout made; umoci new --image made:x; umoci insert --rootless --image made:x base /
         umoci config --image made:x --config.env PATH=/usr/bin --config.env SITE=here --config.label owner=site
         tar -C made -czf base.tar.gz .
         umoci insert --rootless --image made:x --whiteout $(cd base; find . -name libm.so.6 | cut -c2-)"
    ))
    .ok();
    site.containerize(&["--container-base=base.tar.gz"]).ok();
    let seen = site.inspect(IMAGE, "");
    assert_eq!(
        (&seen["Labels"]["owner"], &seen["Layers"][0]),
        (&"site".into(), &site.inspect("base.tar.gz", "")["Layers"][0])
    );
    assert_eq!(site.run_in(IMAGE, &format!("app; echo $SITE; test -L /{top}")).ok().stdout, "3\nhere\n");

    site.containerize(&["--container-base=made"]).exits(1).says("libm.so.6, for bin/app of app/1.0");
    site.containerize(&["--container-base=made", "--disable-container-check"]).ok();
    site.sh("umoci config --image made:x --architecture riscv64").ok();
    site.containerize(&["--container-base=made"]).exits(1).says("riscv64");
    site.sh("mkdir broken; tar -C broken -xf base.tar.gz; echo >> broken/blobs/sha256/$(ls -S broken/blobs/sha256 | head -1)").ok();
    site.containerize(&["--container-base=broken"]).exits(1).says("is damaged");
}

#[test]
fn what_cannot_make_a_working_image_is_refused() {
    let site = Site::with_stack(&[]);
    site.ebb(&["-C", "app-1.0"]).exits(2).says("--container-base");
    site.ebb(&["--container-base=base", "app-1.0"]).exits(2).says("only goes with --containerize");
    site.containerize(&["--container-base=debian:12"]).exits(2).says("skopeo copy");
    site.containerize(&["--container-base=recipes/app.c"]).exits(1).says("not an OCI archive");
    site.containerize(&["--arch=x86_64"]).exits(31).says("app/1.0 is not installed");
    site.containerize(&["--container-image-name=../out"]).exits(2);
    common::run(
        site.ebb_command(&["-C", "--container-base=base", "--container-image-format=sif", "app-1.0"])
            .env("PATH", "/nowhere"),
    )
    .exits(1)
    .says("Apptainer");

    site.write("old.map", "GLIBC_2.0 { global: *; };\n");
    site.sh("cc -shared -o $(find base -name libm.so.6) -Wl,--version-script=old.map recipes/lib.c").ok();
    site.containerize(&[]).exits(1).says("libm.so.6 with version GLIBC_2.");
    site.sh("find base -name 'ld-linux*' -delete").ok();
    site.containerize(&[]).exits(1).says("/ld-linux");
    assert_eq!(site.sh("ls -A prefix/containers").stdout, "");
}

#[test]
fn an_image_has_the_files_that_were_installed_and_no_others() {
    let site = Site::with_stack(&[]);
    site.sh("cp /usr/bin/awk prefix/software/lib/1.0/lib/licence.dat").ok();
    site.containerize(&[]).ok();
    site.run_in(IMAGE, "app; ! test -e $EBROOTLIB/lib/licence.dat").ok();
    for harm in ["echo edited > name", "rm name"] {
        site.sh(&format!("cd prefix/software/lib/1.0; {harm}")).ok();
        site.containerize(&["--disable-container-check"])
            .exits(1)
            .says("cannot put lib/1.0 into an image")
            .says("name");
    }
}

#[test]
fn a_base_without_an_interpreter_or_the_target_of_a_link_is_refused() {
    let site = Site::with_stack(&[]);
    site.app(
        "echo '#!/usr/bin/perl' > bin/a; echo '#!/usr/bin/env -S X=1 awk -f' > bin/b; echo '#!/bin/sh' > bin/c
         echo '#!/usr/bin/env app' > bin/d; echo '#!/usr/bin/tclsh' > example; chmod +x bin/* example
         ln -s /etc/passwd users; ln -s /nowhere dangling; ln -s bin inner; mkdir -p lib/python3.99/site-packages",
    );
    site.install(&["--rebuild"]);
    let refused = site.containerize(&[]).exits(1);
    let lacks: Vec<_> =
        refused.stderr.lines().filter_map(|line| Some(line.strip_prefix("  ")?.split_once(", for ")?.0)).collect();
    assert_eq!(lacks, ["/etc/passwd", "/usr/bin/perl", "awk", "python3.99"]);
    site.sh("mkdir -p base/etc; touch base/etc/passwd base/usr/bin/{perl,awk,python3.99}").ok();
    site.containerize(&[]).ok();
}

#[test]
fn a_base_without_the_program_that_loads_a_package_is_refused() {
    let site = Site::with_stack(&[]);
    site.tarball(
        "Tiny-1",
        &[("Makefile.PL", "use ExtUtils::MakeMaker; WriteMakefile(NAME => 'Tiny');"), ("Tiny.pm", "1;")],
    );
    site.recipe("Tiny", "1", "easyblock = 'PerlModule'\nsources = { 'Tiny-1.tar.gz' }\nruntest = false");
    site.ebb(&["Tiny-1"]).ok();
    site.ebb(&["-C", "--container-base=base", "Tiny-1"]).exits(1).says("perl, for Tiny of Tiny/1");
}

#[test]
fn an_image_has_what_a_footer_sets_or_is_refused() {
    let site = Site::with_stack(&[]);
    site.ebb(&["tool-1.0"]).ok();
    let with_footer = |footer: &str| {
        site.part("top", &format!("dependencies = {{ {{ 'app', '1.0' }} }}\nmodluafooter = [[{footer}]]"), "true");
        site.ebb(&["top-1.0", "--rebuild"]).ok();
        site.ebb(&["-C", "--container-base=base", "top-1.0"])
    };
    with_footer("setenv('DATA', os.getenv('EBROOTLIB') .. '/a b'); append_path('PATH', '/last'); prepend_path('LIST', 'x', ';')").ok();
    let shown = "app; echo \"$DATA|${PATH##*:}|$LIST|$GREETING|${LOADEDMODULES-none}\"";
    let expected = |list| format!("3\n{}/a b|/last|{list}|it's $(me)|none\n", site.at("prefix/software/lib/1.0"));
    assert_eq!(site.run_in("prefix/containers/top-1.0.tar", shown).ok().stdout, expected("x"));
    let script = site.sh(&format!("LIST=old DATA=old; eval \"$($EBB --container-environment top-1.0)\"; {shown}"));
    assert_eq!(script.ok().stdout, expected("x;old"));
    with_footer("load('tool/1.0')").exits(1).says("loads tool/1.0");
    with_footer("setenv('CACHE', os.getenv('HOME') .. '/cache')").exits(1).says("gives CACHE a value for each user");
}

#[test]
fn restricted_software_closes_its_image_and_its_definition() {
    let site = Site::with_stack(&[]);
    let group = site.sh("id -Gn | tr ' ' '\\n' | tail -1").ok().stdout.trim().to_owned();
    let access = |path: &str| site.sh(&format!("find {path} -prune -printf '%g %m'")).ok().stdout;
    site.sh(&format!("echo 'group = \"{group}\"' >> recipes/lib-1.0.lua")).ok();
    site.ebb(&["--rebuild", "lib-1.0", "app-1.0"]).ok();
    site.containerize(&[]).ok();
    assert_eq!(access(IMAGE), format!("{group} 640"));
    site.containerize(&["--container-type=docker", "--container-base=debian:12"]).ok();
    let inputs = access("prefix/containers/app-1.0/inputs");
    assert!(inputs.starts_with(&group) && inputs.ends_with("750"), "{inputs}");
}

#[test]
fn a_definition_holds_no_password_and_is_as_private_as_its_recipes() {
    let site = Site::new();
    site.write("hooks.lua", "local mirror = 'https://me:s3cret@example.invalid'\n");
    site.part("app", "sources = { 'a.txt' }\nsource_urls = { 'https://me:s3cret@example.invalid' }", "true");
    let write = || {
        let mirror = "--extra-source-urls=https://me:s3cret@example.invalid";
        site.containerize(&["--container-type=docker", "--container-base=debian:12", "--hooks=hooks.lua", mirror])
    };
    write().exits(41).says("a.txt").says("needs a password").lacks("s3cret");
    site.sh("touch recipes/a.txt; chmod 600 recipes/app-1.0.lua").ok();
    write().ok();
    let folder = "prefix/containers/app-1.0";
    assert_eq!(
        site.sh(&format!("grep -rl s3cret {folder} --exclude=ebb || stat -c %A {folder}/inputs | tr S -")).ok().stdout,
        "drwx------\n"
    );
}

#[test]
fn a_definition_builds_the_stack_from_what_lies_beside_it() {
    let site = Site::new();
    site.tarball("hello-1.0", &[("README", ""), ("bin/hello", "#!/bin/sh\necho old $GREETING\n")]);
    site.write(
        "recipes/new.patch",
        "--- a/bin/hello\n+++ b/bin/hello\n@@ -1,2 +1,2 @@\n #!/bin/sh\n-echo old $GREETING\n+echo new $GREETING\n",
    );
    site.part("lib", "modextravars = { GREETING = [[it's $(me)]] }", "true");
    site.recipe(
        "hello",
        "1.0",
        "easyblock = 'Tarball'\nsources = { SOURCE_TAR_GZ }\npatches = { 'new.patch' }
         dependencies = { { 'lib', '1.0' }, { 'absent', '1.0' } }\nsanity_check_paths = { files = { 'bin/hello' }, dirs = {} }",
    );
    let write =
        |flags: &[&str]| site.ebb(&[&["-C", "--arch=x86_64", "--containerpath=out", "hello-1.0"], flags].concat());
    write(&["--container-type=docker", "--container-base=debian:12"]).exits(31).says("absent/1.0");
    write(&["--container-type=docker", "--container-base=debian:12", "--filter-deps=absent"]).ok();
    write(&[
        "--container-type=singularity",
        "--container-config=bootstrap=docker,from=debian:12",
        "--filter-deps=absent",
    ])
    .ok();
    let (docker, apptainer) =
        (site.read("out/hello-1.0-x86_64/Dockerfile"), site.read("out/hello-1.0-x86_64/Apptainer.def"));
    assert!(docker.starts_with("FROM debian:12\n") && docker.contains("LABEL ebb.target=\"x86_64\""), "{docker}");
    assert!(apptainer.starts_with("Bootstrap: docker\nFrom: debian:12\n"), "{apptainer}");

    // This machine stands in for the base. The long check uses real builders.
    let steps = "mkdir opt; cp -r out/*/inputs opt/ebb-inputs; mount --bind opt /opt; cd /
                 env -i PATH=$PATH sh /opt/ebb-inputs/build.sh >&2; . /opt/ebb/environment.sh; hello; ls /opt";
    let built = site.sh(&format!("rm -r recipes; unshare -rmn sh -ec '{steps}'")).ok();
    assert_eq!(built.stdout, "new it's $(me)\nebb\n");
}

#[test]
fn a_copy_on_a_read_only_mount_works_with_init_sh_and_lmod_alone() {
    let site = Site::with_stack(&["--arch=x86_64"]);
    let node = format!(
        "mount --bind -o ro copy prefix; mount --bind /dev/null $EBB; unset EBB EBB_PREFIX EBB_ROBOT_PATHS
         if touch prefix/x 2>/dev/null; then exit 1; fi
         . {LMOD_INIT}; . {}; set -e; module load app/1.0; app; command -v app",
        site.at("prefix/init.sh")
    );
    let ran = site
        .sh(&format!(
            "mkdir copy; cp -a prefix/init.sh prefix/x86_64 copy; rm -r prefix/* recipes; unshare -rm bash -c '{node}'"
        ))
        .ok();
    assert_eq!(ran.stdout, format!("3\n{}\n", site.at("prefix/x86_64/software/app/1.0/bin/app")));
}

#[test]
fn an_install_that_another_target_built_is_in_the_image() {
    let site = Site::with_stack(&["--arch=x86_64"]);
    site.part("app", "modextravars = { APP = '%(installdir)s' }", "true");
    site.install(&["--rebuild", "--arch=x86_64,x86_64_v2"]);
    assert!(site.path("prefix/x86_64_v2/software/app/1.0").is_symlink());
    site.containerize(&["--arch=x86_64_v2"]).ok();
    let script = "read name < $APP/name; echo $name";
    assert_eq!(site.run_in("prefix/containers/app-1.0-x86_64_v2.tar", script).ok().stdout, "app\n");
}
