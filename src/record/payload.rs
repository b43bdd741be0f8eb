//! A node's values.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Sealed;
use super::Values;

/// A node's values, sealed. They can be large, so they are read only when needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub outputs: Values,
    /// The outputs of an attempt that did not succeed, which only the step's own handlers see.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub partial_outputs: Values,
    /// Less its trailing newlines.
    #[serde(skip)]
    pub stdout: Sealed,
    /// The size of a stdout that was too large to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unkept: Option<u64>,
    /// Whether this stands in for a secret step's values, which only its own runner has.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub concealed: bool,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub inputs: Values,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Value>,
    /// Relative to the run's directory, unless absolute.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub creates: Vec<Sealed>,
}
