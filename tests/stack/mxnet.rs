use crate::common::Site;
use crate::{STAND_INS, from_the_system, on_gcc};

/// Each submodule's repository and its folder in `3rdparty/`.
const SUBMODULES: &str = "dmlc-core:dmlc-core dlpack:dlpack tvm:tvm ps-lite:ps-lite oneDNN:mkldnn";

const USES_F16C: &str = "python3 -c 'import mxnet; print(\"F16C\", mxnet.nd.LIBRARY.MXUsesF16C())'";

/// Lays out the source in `git/`, with empty folders for the submodules, and writes a recipe.
fn site_with(recipe: &str) -> Site {
    let site = Site::new();
    site.sh(&format!(
        "cp -R '{STAND_INS}/mxnet/submodules' git; cp -R '{STAND_INS}/mxnet/main' git/mxnet; cd git/mxnet
         for submodule in {SUBMODULES}; do mkdir -p 3rdparty/${{submodule#*:}}; done
         ln -s ../3rdparty/{{dmlc-core/include/dmlc,dlpack/include/dlpack,tvm/nnvm/include/nnvm,unused/onnx}} include"
    ))
    .ok();
    from_the_system(&site, "OpenBLAS");
    on_gcc(&site, "MXNet", "1.9.1", &format!("dependencies = {{ {{ 'OpenBLAS', '0', '', SYSTEM }} }}\n{recipe}"));
    site
}

#[test]
fn a_recursive_clone_gives_python_and_r_packages_in_one_module() {
    let site = site_with(
        r#"install_r_ext = true
        exts_list = { { "magrittr", "0.1",
            { easyblock = "RPackage", source_tmpl = "magrittr.tar.gz", source_urls = {} } } }"#,
    );
    site.tarball(
        "magrittr",
        &[
            ("DESCRIPTION", "Package: magrittr\nVersion: 0.1\n"),
            ("NAMESPACE", "export(`%>%`)\n"),
            ("R/pipe.R", "`%>%` <- function(x, call) do.call(structure, c(list(x), as.list(substitute(call))[-1]))\n"),
        ],
    );
    site.sh(&format!(
        r#"git config --global user.name Test; git config --global user.email test@example.org
        for repository in git/*; do (cd $repository; git init -q; git add .; git commit -qm First); done
        cd git/mxnet
        for submodule in {SUBMODULES}; do
            rmdir 3rdparty/${{submodule#*:}}
            git -c protocol.file.allow=always submodule -q add ../${{submodule%:*}} 3rdparty/${{submodule#*:}}
        done
        git commit -qm Submodules; git tag 1.9.1
        echo 'sources = {{ {{ filename = "mxnet.tar.xz", git_config = {{
          url = "file://{}", repo_name = "mxnet", tag = version, recursive = true }} }} }}' >>../../recipes/MXNet*"#,
        site.at("git")
    ))
    .ok();
    site.sh("mv git/mxnet git/mxnet.git").ok();

    site.ebb(&["MXNet-1.9.1-GCC-system", "--robot", "--arch=nehalem"]).ok();

    let in_r = "Rscript -e 'library(mxnet); a <- mx.nd.array(diag(2) * 3); cat(as.array(mx.nd.dot(a, a)))'";
    site.with_modules("prefix/nehalem", &format!("module load MXNet; {USES_F16C}; {in_r}"))
        .ok()
        .prints("F16C 0")
        .prints("9 0 0 9");
    site.sh("test $(find prefix -name libmxnet.so -type f | wc -l) = 1").ok();
}

#[test]
fn one_tarball_for_each_submodule_is_put_in_its_place() {
    let site = site_with(
        r#"sources = { "mxnet.tgz", "dmlc-core.tgz", "dlpack.tgz", "tvm.tgz", "ps-lite.tgz", "oneDNN.tgz" }"#,
    );
    site.sh("cd git; for name in *; do mv $name $name-5df8305f; tar -czf ../recipes/$name.tgz $name-5df8305f; done")
        .ok();

    site.ebb(&["MXNet-1.9.1-GCC-system", "--robot", "--arch=haswell"]).ok();

    let script = format!("module load MXNet; {USES_F16C}; nm -D $EBROOTMXNET/lib/libmxnet.so; ls $EBROOTMXNET");
    site.with_modules("prefix/haswell", &script).ok().prints("F16C 1").prints("dnnl_version").lacks("\nmxnet\n");
    site.sh("test -f prefix/haswell/software/MXNet/*/lib/python*/site-packages/mxnet/include/dmlc/base.h").ok();
    let mask = "import mxnet, numpy; print(mxnet.numpy.is_mask(numpy.ones(1) > 0))";
    site.with_modules("prefix/haswell", &format!("module load MXNet; python3 -c '{mask}'")).ok().prints("True");
}

#[test]
fn a_source_without_its_submodules_is_refused_before_compiling() {
    let site = site_with(r#"sources = { "mxnet.tgz" }"#);
    site.sh("tar -C git -czf recipes/mxnet.tgz mxnet").ok();

    site.ebb(&["MXNet-1.9.1-GCC-system", "--robot"]).exits(15).says("3rdparty/dmlc-core is empty");
}
