//! A recipe's file as it was read, so that nothing has to open it a second time.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::value::Params;

/// The file beside a recipe that maps the names of its sources and patches to checksums.
pub const CHECKSUMS_FILE: &str = "checksums.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecipeFile {
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Arc<[u8]>,
    /// Under `--try-*`: a text in the same language that has those changes written into it.
    pub as_tried: Option<String>,
    /// The entries of `CHECKSUMS_FILE` that the recipe used.
    pub listed_checksums: Params,
    /// Under `--easybuild`: the recipe in Python, as EasyBuild is to read it.
    #[serde(default)]
    pub for_easybuild: Option<String>,
}

fn to_base64<S: Serializer>(bytes: &Arc<[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Arc::from).map_err(serde::de::Error::custom)
}
