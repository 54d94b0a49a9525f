//! `--new`, against registries and repositories in folders.

use crate::common::Site;

impl Site {
    /// The system's interpreters, behind recipes.
    fn languages(&self) {
        let version = |script: &str| self.sh(script).ok().stdout.trim().to_owned();
        let links =
            r#"postinstallcmds = { "mkdir %(installdir)s/bin", "ln -s /usr/bin/python3 %(installdir)s/bin/python" }"#;
        self.recipe("Python", &version("python3 -V | cut -c8-"), &format!("easyblock = \"Bundle\" {links}"));
        self.recipe("R", &version("Rscript -e 'cat(format(getRversion()))'"), r#"easyblock = "Bundle""#);
    }

    /// Puts a source into the index. Its backend is the project `maker`, and `metadata` has more lines for `PKG-INFO`.
    fn publish(&self, name: &str, version: &str, module: &str, metadata: &str) {
        let (top, is_maker) = (format!("{}-{version}", name.replace('-', "_")), name == "maker");
        let needs = if is_maker { "requires = []\nbackend-path = ['.']" } else { "requires = ['maker']" };
        let info = format!("Metadata-Version: 2.2\nName: {name}\nVersion: {version}\nSummary: Says \"hi\"\n{metadata}");
        let system = format!("[build-system]\nbuild-backend = 'maker'\n{needs}\n");
        let code = if is_maker { BACKEND } else { "" };
        self.tarball(&top, &[("PKG-INFO", &info), ("pyproject.toml", &system), (&format!("{module}.py"), code)]);
        self.sh(&format!(
            "mkdir -p index/{name}; mv recipes/{top}.tar.gz index/{name}; cd index/{name}
                          for f in *.gz; do echo \"<a href='$f'>$f</a>\"; done > index.html"
        ))
        .ok();
    }

    fn writes(&self, what: &str) -> crate::common::Run {
        let (pypi, cran) = (self.at("index"), self.at("cran"));
        self.sh(&format!("$EBB --registry=pypi=file://{pypi} --registry=cran=file://{cran} {what}"))
    }
}

const BACKEND: &str = r#"
import glob, os, zipfile
def build_wheel(folder, *more, **others):
    top = os.path.basename(os.getcwd())
    with zipfile.ZipFile(f"{folder}/{top}-py3-none-any.whl", "w") as wheel:
        wheel.write(*glob.glob("*.py"))
        wheel.write("PKG-INFO", f"{top}.dist-info/METADATA")
        wheel.writestr(f"{top}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{top}.dist-info/RECORD", "")
    return f"{top}-py3-none-any.whl"
"#;

#[test]
fn a_bundle_of_both_languages_builds_at_the_first_try() {
    let site = Site::new();
    site.languages();
    site.publish("maker", "1.0", "maker", "");
    for version in ["1.0", "1.5", "2.0", "1.9rc1"] {
        site.publish("py-core", version, "kernel", "");
    }
    site.publish("top", "3.1", "top", "Requires-Dist: Py_Core>=1\nRequires-Dist: absent; sys_platform == 'win32'\n");
    site.publish("side", "1.0", "side", "Provides-Extra: more\nRequires-Dist: py-core<2; extra == 'more'\n");
    for (name, more) in [("lower", ""), ("upper", "Depends: R (>= 3.0), utils\nImports: lower (>=\n  1.0)\n")] {
        let about = "Title: T\nDescription: D.\nLicense: MIT\nAuthor: A\nMaintainer: A <a@example.org>\n";
        site.tarball(
            name,
            &[("DESCRIPTION", &format!("Package: {name}\nVersion: 1.0-1\n{about}{more}")), ("NAMESPACE", "")],
        );
        site.sh(&format!("mkdir -p cran/src/contrib; mv recipes/{name}.tar.gz cran/src/contrib/{name}_1.0-1.tar.gz"))
            .ok();
    }
    site.sh("Rscript -e 'tools::write_PACKAGES(\"cran/src/contrib\")'").ok();

    site.writes("--try-toolchain=SYSTEM '--new=pypi:top,pypi:side[more],cran:upper'").ok();
    site.writes("top-3.1.lua -r --enforce-checksums").ok();
    let used = "module load top; python -c 'import top, kernel'; python -m pip list; Rscript -e 'library(upper)'";
    assert!(
        site.with_modules("prefix", used)
            .ok()
            .stdout
            .lines()
            .any(|it| it.starts_with("py-core") && it.ends_with("1.5"))
    );

    site.writes("--try-toolchain=SYSTEM '--new=pypi:side[more],py-core==2.0'")
        .exits(1)
        .says("fit together")
        .says("side");
    site.writes("--try-toolchain=SYSTEM --new=cran:uper").exits(1).says("did you mean upper?");
    site.writes("--try-toolchain=SYSTEM --new=pypi:top").exits(1).says("--force");
    // What has a recipe by now is a dependency.
    site.sh("mv top-3.1.lua recipes").ok();
    let recipe = site.writes("--try-toolchain=SYSTEM --new=pypi:side,pypi:top -D").ok().prints("{ \"top\", \"3.1\" }");
    recipe.lacks("py-core");
}

#[test]
fn a_repository_with_a_submodule_gets_a_recipe_that_builds() {
    let site = Site::new();
    site.write("git/inner/main.c", "int main() { return 0; }\n");
    let project = "project(tool C)\nadd_executable(tool inner/main.c)\ninstall(TARGETS tool)\n";
    site.write("git/tool/CMakeLists.txt", project);
    site.sh("git() { command git -c user.name=A -c user.email=a@example.org -c protocol.file.allow=always \"$@\"; }
             cd git/inner; git init -q; git add .; git commit -qm one
             cd ../tool; git init -q; git submodule -q add ../inner; git add .; git commit -qm one; git tag -am one v1.2")
        .ok();
    site.does("--new=git/tool").ok().prints("tool-1.2-GCC-system.lua");
    assert!(site.read("tool-1.2-GCC-system.lua").contains("recursive = true"));
    site.does("tool-1.2-GCC-system.lua -r --filter-deps=CMake --enforce-checksums --force-download").ok();
    site.with_modules("prefix", "module load tool; tool").ok();
}
