use crate::common::Site;
use crate::{STAND_INS, from_the_system, on_gcc};

fn pack(site: &Site, stand_in: &str) {
    site.sh(&format!("tar -C '{STAND_INS}' -czf recipes/{stand_in}.tgz {stand_in}")).ok();
}

#[test]
fn flexiblas_calls_the_blas_among_its_dependencies() {
    let site = Site::new();
    pack(&site, "flexiblas");
    from_the_system(&site, "OpenBLAS");
    on_gcc(
        &site,
        "FlexiBLAS",
        "3",
        r#"sources = { "flexiblas.tgz" }
        dependencies = { { "OpenBLAS", "0", "", SYSTEM } }
        backends = { "OpenBLAS", "imkl" }"#,
    );

    site.ebb(&["FlexiBLAS-3-GCC-system", "--robot"]).ok();

    site.with_modules("prefix", "module load FlexiBLAS; echo $CPATH; cat $EBROOTFLEXIBLAS/etc/flexiblasrc{,.d/*}")
        .ok()
        .prints("include/flexiblas")
        .prints("default = OpenBLAS")
        .prints("[IMKL]");
}

#[test]
fn flexiblas_needs_no_rpath_for_a_backend_that_is_only_a_build_dependency() {
    let site = Site::new();
    pack(&site, "flexiblas");
    from_the_system(&site, "OpenBLAS");
    let library = "mkdir -p %(installdir)s/lib && gcc -shared -x c /dev/null -o %(installdir)s/lib/libblis.so";
    site.recipe("BLIS", "0", &format!("easyblock = 'Bundle'\npostinstallcmds = {{ '{library}' }}"));
    let needs = r#"sources = { "flexiblas.tgz" }
        dependencies = { { "OpenBLAS", "0", "", SYSTEM } }
        builddependencies = { { "BLIS", "0", "", SYSTEM } }"#;
    on_gcc(&site, "FlexiBLAS", "3", needs);

    site.ebb(&["FlexiBLAS-3-GCC-system", "--robot", "--disable-rpath"]).ok();

    site.sh("readelf -d prefix/software/FlexiBLAS/*/lib/flexiblas/*").ok().prints("libblis.so").lacks("RPATH");
}

#[test]
fn flexiblas_without_a_backend_is_refused() {
    let site = Site::new();
    pack(&site, "flexiblas");
    on_gcc(&site, "FlexiBLAS", "3", r#"sources = { "flexiblas.tgz" }"#);

    site.ebb(&["FlexiBLAS-3-GCC-system", "--robot"]).exits(15).says("add OpenBLAS or BLIS to dependencies");
}

#[test]
fn scalapack_is_built_on_mpi_and_blas_and_checked_with_two_ranks() {
    let site = Site::new();
    pack(&site, "scalapack");
    from_the_system(&site, "OpenBLAS");
    on_gcc(&site, "OpenMPI", "0", r#"easyblock = "Bundle""#);
    site.recipe(
        "gompi",
        "0",
        r#"easyblock = "Toolchain"
        dependencies = { { "GCC", "system" }, { "OpenMPI", "0", "", { name = "GCC", version = "system" } } }"#,
    );
    let recipe = site.recipe(
        "ScaLAPACK",
        "2",
        r#"toolchain = { name = "gompi", version = "0" }
        toolchainopts = { usempi = true }
        sources = { "scalapack.tgz" }
        dependencies = { { "OpenBLAS", "0", "", SYSTEM } }"#,
    );

    site.ebb(&[recipe.to_str().unwrap(), "--robot"]).ok();

    site.sh("readelf -d prefix/software/ScaLAPACK/*/lib/libscalapack.so").ok().prints("libopenblas").prints("libmpi");
}
