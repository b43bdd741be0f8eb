//! Steps under `srun`. These tests need the cluster that a script starts for them:
//!
//! ```sh
//! tests/slurm-cluster cargo test --test cli slurm -- --ignored
//! ```

mod allocations;
mod cluster;
mod endings;
mod running;
mod stopping;
