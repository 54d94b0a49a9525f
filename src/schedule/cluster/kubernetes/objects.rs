//! The Jobs that a submission makes.

use std::path::Path;

use serde_json::{Value, json};

use super::{merge, nodes};
use crate::checksum::sha256;
use crate::error::{Error, Result};
use crate::schedule::cluster::{JobOptions, Needs, Submission, Ticket, Volume, script};

pub const OURS: &str = "app.kubernetes.io/managed-by=ebb";
/// The label of a suspended Job that names its steward.
pub const STEWARD: &str = "ebb-steward";
pub const STEWARDS_ACCOUNT: &str = "ebb-steward";
/// The variable that is set in a steward's pod.
pub const STEWARDS_MARK: &str = "KUBERNETES_EBB_STEWARD";
const STEWARDS_RETRIES: u32 = 3;
pub const NODE_NAME: &str = "KUBERNETES_NODE_NAME";
const KEPT_SECONDS: u64 = 7 * 24 * 3600;

pub fn check_options(options: &JobOptions) -> Result<()> {
    if options.image.is_none() || options.volumes.is_empty() {
        return Err(Error::bad_option("--job-backend=Kubernetes needs --job-image and --job-volume")
            .help("for example: --job-image=example.org/builder:1 --job-volume=apps:/apps"));
    }
    let is_known = |flag: &&String| ["--namespace=", "--context="].iter().any(|start| flag.starts_with(start));
    if let Some(flag) = options.passed_on.iter().filter(|option| option.starts_with('-')).find(|flag| !is_known(flag)) {
        return Err(Error::bad_option(format!("--job-option={flag} would be lost when ebb next looks for the jobs"))
            .help("use --namespace=NAME, --context=NAME or the variable KUBECONFIG"));
    }
    options.constraints.values().try_for_each(|selector| nodes::expressions(selector).map(drop))?;
    site_fields(options)?;
    expect_shared(options, "ebb itself", Path::new(&options.binary))?;
    expect_shared(options, "--job-output-dir", &options.output_dir)
}

pub fn expect_shared(options: &JobOptions, what: &str, path: &Path) -> Result<()> {
    if options.volumes.iter().any(|volume| path.starts_with(&volume.path)) {
        return Ok(());
    }
    Err(Error::bad_option(format!("a pod cannot see {what}, {}", path.display()))
        .help("move it below a --job-volume, or add one that holds it"))
}

/// The `--job-option`s that are fields of a pod's `spec`.
fn site_fields(options: &JobOptions) -> Result<Vec<Value>> {
    let read = |text: &String| {
        serde_saphyr::from_str(text).ok().filter(Value::is_object).ok_or_else(|| {
            Error::bad_option(format!("--job-option={text} is not a part of a pod's spec"))
                .help("write it in YAML or JSON, such as 'priorityClassName: low'")
        })
    };
    options.passed_on.iter().filter(|option| !option.starts_with('-')).map(read).collect()
}

/// Kubernetes allows 63 small letters, digits and hyphens, and adds some for a pod.
pub fn name(ticket: &Ticket) -> String {
    let plain = ticket.name.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    format!("ebb-{plain:.40}-{:.10}", sha256(ticket.folder.as_os_str().as_encoded_bytes()))
}

/// A pod that runs a script as the submitter.
fn pod(options: &JobOptions, script: &Path, own: Value) -> Result<Value> {
    let named = || options.volumes.iter().enumerate().map(|(index, volume)| (format!("shared-{index}"), volume));
    let volume = |(name, volume): (String, &Volume)| match &volume.claim {
        Some(claim) => json!({ "name": name, "persistentVolumeClaim": { "claimName": claim } }),
        None => json!({ "name": name, "hostPath": { "path": volume.path.to_string_lossy(), "type": "Directory" } }),
    };
    let mount = |(name, volume): (String, &Volume)| json!({ "name": name, "mountPath": volume.path.to_string_lossy() });
    let groups = rustix::process::getgroups().unwrap_or_default();
    let mut spec = json!({
        "restartPolicy": "Never",
        "enableServiceLinks": false,
        "securityContext": {
            "runAsUser": rustix::process::getuid().as_raw(),
            "runAsGroup": rustix::process::getgid().as_raw(),
            "supplementalGroups": Vec::from_iter(groups.iter().map(|group| group.as_raw())),
        },
        "volumes": Vec::from_iter(named().map(volume)),
        "containers": [{
            "name": "ebb",
            "image": options.image.as_deref().map(Path::to_string_lossy),
            // Kubernetes would expand `$(NAME)`.
            "command": ["/bin/sh", script.to_string_lossy().replace('$', "$$")],
            "env": [{ "name": NODE_NAME, "valueFrom": { "fieldRef": { "fieldPath": "spec.nodeName" } } }],
            "volumeMounts": Vec::from_iter(named().map(mount)),
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }],
    });
    site_fields(options)?.into_iter().chain([own]).for_each(|fields| merge(&mut spec, fields));
    Ok(spec)
}

fn build_pod(needs: &Needs, script: &Path) -> Result<Value> {
    let resources = &needs.resources;
    let amounts = [
        ("cpu", Some(resources.cores.unwrap_or(1) as u64)),
        ("memory", resources.memory),
        (nodes::GPU, Some(resources.most_gpus() as u64).filter(|gpus| *gpus > 0)),
    ];
    let amounts = Value::from_iter(amounts.into_iter().filter_map(|(name, amount)| Some((name, amount?.to_string()))));
    let own = json!({
        // The pod's deadline, unlike the Job's, leaves out the time spent waiting for a node.
        "activeDeadlineSeconds": resources.seconds,
        "automountServiceAccountToken": false,
        "containers": [{ "resources": { "requests": amounts, "limits": amounts } }],
    });
    let mut spec = pod(needs.options, script, own)?;
    nodes::require(&mut spec, needs).map(|()| spec)
}

/// It asks for next to nothing, so that it never keeps a build from a node.
fn steward_pod(options: &JobOptions, script: &Path) -> Result<Value> {
    let family = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let resources =
        json!({ "requests": { "cpu": "0", "memory": "64Mi" }, "limits": { "cpu": "250m", "memory": "512Mi" } });
    let own = json!({
        "serviceAccountName": STEWARDS_ACCOUNT,
        "nodeSelector": { "kubernetes.io/arch": family },
        "containers": [{ "resources": resources, "env": [{ "name": STEWARDS_MARK, "value": "1" }] }],
    });
    pod(options, script, own)
}

/// A build's pod and a steward's, to ask whether they would be admitted. The first has the steward's container too,
/// since a quota that cannot hold both at once would keep each waiting for the other.
pub fn trial_pods(needs: &Needs) -> Result<(Value, Value)> {
    let whole = |spec| json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "ebb-probe" }, "spec": spec });
    let script = Path::new(script::FILE);
    let (mut build, steward) = (build_pod(needs, script)?, steward_pod(needs.options, script)?);
    let mut beside = steward["containers"][0].clone();
    beside["name"] = "steward".into();
    merge(&mut build["containers"], json!([beside]));
    Ok((whole(build), whole(steward)))
}

fn job(name: &str, steward: Option<&str>, retries: u32, pod: Value) -> Value {
    let ours = Value::from_iter(OURS.split_once('='));
    let mut labels = ours.clone();
    merge(&mut labels, Value::from_iter(steward.map(|name| (STEWARD, name))));
    let spec = json!({
        "suspend": steward.is_some(),
        "backoffLimit": retries,
        "ttlSecondsAfterFinished": KEPT_SECONDS,
        "template": { "metadata": { "labels": ours }, "spec": pod },
    });
    json!({ "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": name, "labels": labels }, "spec": spec })
}

/// The steward comes first, so that nobody sees a suspended Job without one.
pub fn jobs(submissions: &[Submission], stewards_script: Option<&Path>) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    let mut steward = None;
    if let Some((script, last)) = stewards_script.zip(submissions.last()) {
        let name = steward.insert(name(&Ticket { name: "steward".into(), ..last.ticket.clone() }));
        all.push(job(name, None, STEWARDS_RETRIES, steward_pod(last.needs.options, script)?));
    }
    for Submission { ticket, needs, .. } in submissions {
        let pod = build_pod(needs, &ticket.folder.join(script::FILE))?;
        all.push(job(&name(ticket), steward.as_deref().filter(|_| !ticket.after.is_empty()), 0, pod));
    }
    Ok(all)
}
