//! The templates that only a running build can fill in.

use mlua::Table;

use super::context;
use super::part::Scope;
use crate::error::Result;
use crate::recipe::{Templates, Value};

const NVIDIAS: [&str; 2] = ["NVHPC", "nvidia-compilers"];

pub fn expand(scope: &Scope, ctx: &Table, text: &str) -> Result<String> {
    if !text.contains("%(") {
        return Ok(text.to_owned());
    }
    let mut templates = scope.build.task.job.recipe.templates(scope.component());
    for name in Templates::used_in(text).map(Templates::usual_name) {
        if templates.get(name).is_none() {
            add(&mut templates, scope, ctx, name)?;
        }
    }
    templates.expand(text)
}

pub fn expand_value(scope: &Scope, ctx: &Table, value: &Value) -> Result<Value> {
    let inner = |value| expand_value(scope, ctx, value);
    Ok(match value {
        Value::Str(text) => Value::Str(expand(scope, ctx, text)?),
        Value::List(items) => Value::List(items.iter().map(inner).collect::<Result<_>>()?),
        Value::Dict(entries) => Value::Dict(
            entries.iter().map(|(key, item)| Ok((expand(scope, ctx, key)?, inner(item)?))).collect::<Result<_>>()?,
        ),
        other => other.clone(),
    })
}

fn add(templates: &mut Templates, scope: &Scope, ctx: &Table, name: &str) -> Result<()> {
    let (task, workspace, part) = (&scope.build.task, &scope.build.workspace, scope.component());
    let value = match name {
        "installdir" => Some(workspace.installdir.display().to_string()),
        "builddir" => Some(workspace.builddir.display().to_string()),
        "start_dir" => ctx.get::<Option<String>>("start_dir")?.or(ctx.get("srcdir")?),
        "parallel" => ctx.get("parallel")?,
        "arch" => Some(task.job.target.family.clone()),
        "mpi_cmd_prefix" => Some("mpirun -n 1".to_owned()),
        "rpath_enabled" => Some(super::builder::uses_rpath(task).to_string()),
        "sysroot" => Some(task.options.site.sysroot.clone().unwrap_or_default()),
        "software_commit" => Some(String::new()),
        "ext_name" => {
            let assigned = ctx.get::<Table>("params")?.raw_get::<Option<String>>("modulename").unwrap_or_default();
            let in_options = scope.raw("options").as_dict().and_then(|options| options.get("modulename")?.as_str());
            let given = assigned.as_deref().or(scope.raw("modulename").as_str()).or(in_options);
            Some(given.map_or_else(|| Ok(part.name.clone()), |name| templates.expand(name))?)
        }
        "ext_version" => Some(part.version.clone()),
        "src" => ctx.get::<Vec<Table>>("sources")?.first().map(|source| source.get("path")).transpose()?,
        "python" => interpreter(ctx)?,
        "pyver" | "pyshortver" | "pymajver" | "pyminver" => {
            let ask = |program| context::probe(scope, ctx, vec![program, "--version".to_owned()]);
            let banner = interpreter(ctx)?.map(ask).transpose()?.flatten().unwrap_or_default();
            banner.split(' ').nth(1).inspect(|version| templates.set_versions("py", version));
            None
        }
        // NVIDIA's compilers bring a CUDA of their own, and their module says which.
        "cudaver" | "cudashortver" | "cudamajver" | "cudaminver" => {
            let is_absent = task.stand_ins.iter().any(|absent| absent.toolchain && NVIDIAS.contains(&&*absent.name));
            let env = context::env(ctx)?;
            let version = env.get("EBNVHPCCUDAVER").or(is_absent.then_some("0.0"));
            version.inspect(|version| templates.set_versions("cuda", version));
            None
        }
        _ if name.starts_with("amdgcn_") => capabilities(name, &strings(task.job.recipe.param("amdgcn_capabilities"))),
        _ => capabilities(name, &cuda_compute_capabilities(task)),
    };
    value.into_iter().for_each(|value| templates.set(name, value));
    Ok(())
}

/// The interpreter that comes first on `PATH`, by either of its names.
fn interpreter(ctx: &Table) -> Result<Option<String>> {
    let env = context::env(ctx)?;
    let mut candidates =
        env.paths("PATH").flat_map(|folder| ["python3", "python"].map(|name| format!("{folder}/{name}")));
    Ok(candidates.find(|path| crate::env::is_executable(path.as_ref())))
}

pub fn cuda_compute_capabilities(task: &super::Task) -> Vec<String> {
    match (task.job.target.gpu(), &task.options.cuda_compute_capabilities[..]) {
        (Some(gpu), _) => vec![gpu.capability()],
        (None, []) => strings(task.job.recipe.param("cuda_compute_capabilities")),
        (None, site) => site.to_vec(),
    }
}

fn strings(value: &Value) -> Vec<String> {
    value.items().iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// One of the spellings of a list of GPU generations.
fn capabilities(template: &str, list: &[String]) -> Option<String> {
    let (prefix, dotted, separator) = match template {
        _ if list.is_empty() => return None,
        "cuda_compute_capabilities" | "amdgcn_capabilities" => ("", true, ","),
        "cuda_cc_space_sep" | "amdgcn_cc_space_sep" => ("", true, " "),
        "cuda_cc_semicolon_sep" | "amdgcn_cc_semicolon_sep" => ("", true, ";"),
        "cuda_int_comma_sep" => ("", false, ","),
        "cuda_int_space_sep" | "cuda_cc_space_sep_no_period" => ("", false, " "),
        "cuda_int_semicolon_sep" | "cuda_cc_cmake" => ("", false, ";"),
        "cuda_cc_nvhpc" => ("cc", false, ","),
        "cuda_sm_comma_sep" => ("sm_", false, ","),
        "cuda_sm_space_sep" => ("sm_", false, " "),
        _ => return None,
    };
    let spell = |one: &String| format!("{prefix}{}", if dotted { one.clone() } else { one.replace('.', "") });
    Some(list.iter().map(spell).collect::<Vec<_>>().join(separator))
}
