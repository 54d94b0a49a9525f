//! Which cluster and namespace a job is in. A context's name will not do: it differs from one user's file to the next.

use serde_json::Value;

use super::items;

/// What `kubectl config view` prints.
pub struct Contexts(pub Value);

impl Contexts {
    fn entry(&self, kind: &str, name: &Value) -> &Value {
        let found = items(&self.0[format!("{kind}s")]).iter().find(|entry| entry["name"] == *name);
        found.map_or(&Value::Null, |entry| &entry[kind])
    }

    fn server_of(&self, context: &Value) -> Option<&str> {
        self.entry("cluster", &self.entry("context", context)["cluster"])["server"].as_str()
    }

    /// `SERVER NAMESPACE`. In a pod, where kubectl needs no configuration, both may be empty.
    pub fn place(&self, context: Option<&str>, namespace: Option<&str>) -> String {
        let context = context.map_or(self.0["current-context"].clone(), Value::from);
        let server = self.server_of(&context);
        let usual = self.entry("context", &context)["namespace"].as_str().or(server.map(|_| "default"));
        format!("{} {}", server.unwrap_or_default(), namespace.or(usual).unwrap_or_default())
    }

    /// kubectl's flags for such a place, if this user has a way there.
    pub fn flags_for(&self, place: &str) -> Option<Vec<String>> {
        let server = place.split(' ').next().filter(|server| !server.is_empty());
        let names = items(&self.0["contexts"]).iter().map(|entry| &entry["name"]);
        let name = [&self.0["current-context"]].into_iter().chain(names).find(|name| self.server_of(name) == server)?;
        Some(Vec::from_iter(server.and(name.as_str()).map(|name| format!("--context={name}"))))
    }
}
