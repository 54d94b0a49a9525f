//! Where a job can run: on the nodes with the labels of Node Feature Discovery or the site's own, and within its quota.

use serde_json::{Value, json};

use super::{items, merge};
use crate::arch::{AARCH64, Target};
use crate::error::{Error, Result};
use crate::schedule::cluster::Needs;

pub const GPU: &str = "nvidia.com/gpu";
const CPUID: &str = "feature.node.kubernetes.io/cpu-cpuid.";
/// The features that tell generations apart and that get a label by default, as SSE4.2 and BMI do not.
const LABELLED: &str = "adx avx avx2 avx512f avx512bw avx512cd avx512dq avx512vl avx512er avx512ifma avx512vbmi \
    avx512_vnni avx512_bf16 avx512_fp16 avx512_vp2intersect amx_tile fma gfni vaes sse4a \
    atomics asimddp jscvt sve sve2 i8mm bf16";

fn label(feature: &str) -> String {
    let flag = if feature == "fma" { "FMA3".into() } else { feature.replace('_', "").to_uppercase() };
    format!("{CPUID}{flag}=true")
}

fn of_features(target: &Target) -> Vec<String> {
    LABELLED.split(' ').filter(|feature| target.has(feature)).map(label).collect()
}

/// As kubectl takes it. The site's constraint stands for the CPU's labels, since a cluster may have none.
pub fn selector(needs: &Needs) -> String {
    let family = if needs.target.family == AARCH64 { "arm64" } else { "amd64" };
    let kind = needs.place.constraint.clone().map_or_else(|| of_features(needs.target), |given| vec![given]);
    [vec![format!("kubernetes.io/arch={family}")], kind].concat().join(",")
}

/// Terms are alternatives, so each of those that the site gave gets our demands too.
pub fn require(pod: &mut Value, needs: &Needs) -> Result<()> {
    let ours = expressions(&selector(needs))?;
    let terms = pod.pointer("/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms");
    let with_ours = |mut term: Value| {
        merge(&mut term, json!({ "matchExpressions": ours }));
        term
    };
    let given = terms.map_or(&[][..], items);
    let terms = Vec::from_iter(given.iter().cloned().chain(given.is_empty().then_some(Value::Null)).map(with_ours));
    // Lists are joined, so the old one is cleared first.
    for terms in [Value::Null, terms.into()] {
        let required = json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": terms } });
        merge(pod, json!({ "affinity": { "nodeAffinity": required } }));
    }
    Ok(())
}

/// A label selector, such as `pool in (a, b), gpu != none, !spot`.
pub fn expressions(selector: &str) -> Result<Vec<Value>> {
    let mut in_list = false;
    let ends_term = |letter| {
        in_list = letter == '(' || in_list && letter != ')';
        letter == ',' && !in_list
    };
    let read = |term: &str| {
        expression(term.trim()).ok_or_else(|| {
            Error::bad_option(format!("--job-constraint: `{}` is not a label selector", term.trim()))
                .help("write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY, with commas between")
        })
    };
    selector.split(ends_term).map(read).collect()
}

fn expression(term: &str) -> Option<Value> {
    let is_plain = |word: &str| word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./".contains(letter));
    let split = |(sign, operator): (&str, &'static str)| {
        let (key, values) = term.split_once(sign)?;
        let values = values.trim().trim_start_matches('(').trim_end_matches(')');
        Some((key.trim(), operator, values.split(',').map(str::trim).collect()))
    };
    let signs = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (" notin ", "NotIn"), (" in ", "In")];
    let (key, operator, values): (_, _, Vec<&str>) = signs.into_iter().find_map(split).unwrap_or_else(|| {
        term.strip_prefix('!').map_or((term, "Exists", Vec::new()), |key| (key.trim(), "DoesNotExist", Vec::new()))
    });
    (!key.is_empty() && is_plain(key) && values.iter().all(|value| is_plain(value)))
        .then(|| json!({ "key": key, "operator": operator, "values": values }))
}

/// Why none of the nodes that have the labels can hold the job. A cordoned one counts, since a job can wait for it.
pub fn refusal(nodes: &[Value], needs: &Needs) -> Option<String> {
    let resources = &needs.resources;
    let wanted = [
        ("cpu", resources.cores.unwrap_or(1) as f64),
        ("memory", resources.memory.unwrap_or(0) as f64),
        (GPU, resources.most_gpus() as f64),
    ];
    let has = |node: &Value, name: &str| node["status"]["allocatable"][name].as_str().and_then(quantity).unwrap_or(0.0);
    if nodes.is_empty() {
        Some(format!("no node has the labels {}", selector(needs)))
    } else if !nodes.iter().any(|node| wanted.iter().all(|(name, amount)| has(node, name) >= *amount)) {
        Some(format!("no node with the labels {} is that large", selector(needs)))
    } else {
        None
    }
}

/// Whether the server's complaint is only of a quota that other pods use up for now.
pub fn would_fit_quota(complaint: &str) -> bool {
    let amounts = |heading: &str| {
        let list =
            complaint.split_once(heading).and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
        list.split(',').filter_map(|entry| quantity(entry.split_once('=')?.1))
    };
    complaint.contains("exceeded quota")
        && amounts("requested: ").zip(amounts("limited: ")).all(|(asked, most)| asked <= most)
}

/// `3920m`, `16374584Ki` or `8G`.
fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = &text[number.len()..];
    let base: f64 = if unit.ends_with('i') { 1024.0 } else { 1000.0 };
    let power = match unit.chars().next() {
        None => 0,
        Some('m') => -1,
        Some(letter) => "KMGTPE".find(letter.to_ascii_uppercase())? as i32 + 1,
    };
    Some(number.parse::<f64>().ok()? * base.powi(power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_and_quantities_read_as_kubernetes_writes_them() {
        let read = expressions("pool in (a, b),x.io/gpu != none, !spot,fast,zone==1").unwrap();
        let show = |term: &Value| format!("{} {} {}", term["key"], term["operator"], term["values"]).replace('"', "");
        let shown = Vec::from_iter(read.iter().map(show)).join("; ");
        assert_eq!(shown, "pool In [a,b]; x.io/gpu NotIn [none]; spot DoesNotExist []; fast Exists []; zone In [1]");
        assert!(["haswell|broadwell", "a=b,", "a > 1"].iter().all(|text| expressions(text).is_err()));
        assert_eq!(["4", "3500m", "2Ki", "1G", "1e3"].map(quantity), [4.0, 3.5, 2048.0, 1e9, 1e3].map(Some));
    }

    #[test]
    fn each_generation_asks_for_a_label_that_the_one_before_lacks() {
        let labels = |name| of_features(&Target::named(name).unwrap());
        for line in [
            "nehalem sandybridge haswell broadwell skylake_avx512 cascadelake icelake sapphirerapids",
            "zen2 zen3 zen4",
            "cortex_a72 neoverse_n1 neoverse_v1 neoverse_v2",
        ] {
            let names: Vec<_> = line.split(' ').collect();
            assert!(
                names.windows(2).all(|pair| labels(pair[1]).iter().any(|new| !labels(pair[0]).contains(new))),
                "{line}"
            );
        }
        assert!(labels("haswell").contains(&format!("{CPUID}FMA3=true")));
    }
}
