//! Which variable leads Python to an install's packages.
//!
//! `PYTHONPATH` comes before a user's virtual environment and serves any version of Python. `EBPYTHONPREFIXES` does
//! neither, but only a Python that ebb or EasyBuild built reads it.

use std::path::Path;

use crate::build::PythonSearchPath;
use crate::build::builder::Build;
use crate::env::EnvOp;
use crate::store::Receipt;

const PREFIXES: &str = "EBPYTHONPREFIXES";

pub fn choose_python_search_path(build: &Build, operations: &mut Vec<EnvOp>) {
    let installdir = &build.workspace.installdir;
    let is_own_packages = |operation: &mut EnvOp| {
        let EnvOp::Prepend { name, value, .. } = operation else { return false };
        let inner = Path::new(value).strip_prefix(installdir).ok().and_then(Path::to_str).unwrap_or_default();
        name == "PYTHONPATH" && matches!(Vec::from_iter(inner.split('/'))[..], ["lib", _, "site-packages"])
    };
    if wants_prefixes(build) && operations.extract_if(.., is_own_packages).count() > 0 {
        let value = installdir.display().to_string();
        operations.insert(0, EnvOp::Prepend { name: PREFIXES.to_owned(), value, separator: ":".to_owned() });
    }
}

fn wants_prefixes(build: &Build) -> bool {
    let python = build.dependencies.by_name.get("Python").filter(|python| !python.build_only);
    let reads_them = |root: &Path| {
        let files = crate::files::glob(root, "lib/python*/site-packages/sitecustomize.py").unwrap_or_default();
        files.iter().any(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains(PREFIXES)))
    };
    match (python.map(|python| Path::new(&python.root)), build.task.options.site.python_search_path) {
        _ if build.task.job.recipe.is_multi_dependency("Python") => true,
        (None, _) | (_, Some(PythonSearchPath::PythonPath)) => false,
        (Some(_), Some(PythonSearchPath::EbPythonPrefixes)) => true,
        (Some(root), None) => Receipt::path(root).exists() && reads_them(root),
    }
}
