//! Text in which each secret has been replaced by a reference to it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::secret::{Secrets, mask};

/// It may be stored as it is. It has no `Display`, since it must be masked or unsealed first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sealed(String);

impl Sealed {
    pub fn new(plain: &str, secrets: &Secrets) -> Self {
        Self(secrets.seal(plain).into_owned())
    }

    pub fn from_stored(text: String) -> Self {
        Self(text)
    }

    pub fn as_stored(&self) -> &str {
        &self.0
    }

    /// As it may be shown.
    pub fn masked(&self) -> Cow<'_, str> {
        mask(&self.0)
    }

    /// Fails with the name of a secret that is not known.
    pub fn unseal(&self, secrets: &Secrets) -> Result<Cow<'_, str>, String> {
        secrets.unseal(&self.0)
    }
}
