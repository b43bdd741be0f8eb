//! What all requests to the console share.

use std::path::PathBuf;

use crate::report::Commands;

pub struct Console {
    pub state_dir: PathBuf,
    pub commands: Commands,
}
