use std::path::Path;

use crate::common::Site;

/// The name of every recipe in `easyconfigs/`.
fn shipped() -> Vec<String> {
    let children = |folder: &Path| Vec::from_iter(folder.read_dir().into_iter().flatten().map(|e| e.unwrap().path()));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("easyconfigs");
    let files = children(&root).into_iter().flat_map(|letter| children(&letter)).flat_map(|name| children(&name));
    let recipes = files.filter(|file| file.extension().is_some_and(|ending| ending == "lua"));
    let names = Vec::from_iter(recipes.map(|file| file.file_stem().unwrap().to_str().unwrap().to_owned()));
    assert!(names.iter().any(|name| name == "foss-2022b"), "{names:?}");
    names
}

fn on_all(site: &Site, options: &[&str]) -> crate::common::Run {
    let names = shipped();
    site.ebb(&Vec::from_iter(options.iter().copied().chain(names.iter().map(String::as_str))))
}

#[test]
fn every_shipped_recipe_resolves_from_shipped_recipes_alone() {
    let run = on_all(&Site::new(), &["-Dr", "--arch=nehalem"]).ok().lacks("warning");
    assert_eq!(run.stdout.matches("(module: ").count(), shipped().len(), "{run}");
}

#[test]
fn no_shipped_recipe_is_blocked() {
    let report = on_all(&Site::new(), &["--list-blockers", "--json"]).ok().json();
    assert_eq!(report["whole_graphs"], shipped().len(), "{report}");
}

#[test]
fn kernels_follow_the_target_and_not_the_host() {
    let site = Site::new();
    let commands = |target: &str| {
        let recipes = ["OpenBLAS-0.3.21-GCC-system", "FFTW-3.3.10-GCC-system"];
        site.ebb(&["-xr", &format!("--arch={target}"), recipes[0], recipes[1]]).ok()
    };
    commands("nehalem").prints("TARGET=NEHALEM").prints("--enable-sse2").lacks("--enable-avx");
    commands("haswell").prints("TARGET=HASWELL").prints("--enable-avx2").lacks("--enable-avx512");
    commands("zen2").prints("TARGET=ZEN");
    commands("skylake_avx512").prints("TARGET=SKYLAKEX").prints("--enable-avx512");
}

#[test]
fn pythons_patch_for_ctypes_is_applied_only_where_modules_set_no_library_path() {
    let site = Site::new();
    let args = ["--inspect", "Python-3.11.2-GCC-system", "--try-amend=patch_ctypes_ld_library_path=a.patch"];
    for (filtered, is_applied) in [("CPATH", false), ("LD_LIBRARY_PATH", true), ("LD_LIBRARY_PATH,LIBRARY_PATH", false)]
    {
        let facts = site.ebb(&[&args[..], &[&format!("--filter-env-vars={filtered}")]].concat()).ok().json();
        assert_eq!(facts["patches"].to_string().contains("a.patch"), is_applied, "{filtered}");
    }
}

#[test]
fn a_copy_of_pythons_recipe_brings_the_patch_for_a_filtered_library_path() {
    let site = Site::new();
    site.recipe("Python", "3.11.2", "patch_ctypes_ld_library_path = 'ctypes.patch'");
    site.write("recipes/ctypes.patch", "text");
    site.sh("mkdir copies; $EBB --copy-ec recipes/Python-3.11.2.lua copies").ok();
    assert_eq!(site.read("copies/ctypes.patch"), "text");
}

#[test]
fn every_shipped_recipe_can_be_rehearsed() {
    on_all(&Site::new(), &["-x", "--robot", "--ignore-osdeps", "--arch=haswell"])
        .ok()
        .lacks("error:")
        .prints("--enable-languages=c,c++,fortran")
        .prints("USE_F16C=1")
        .prints("//tensorflow/tools/pip_package:wheel");
}
