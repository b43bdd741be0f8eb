//! Adds flowrun's options to a launcher's `srun`, and keeps what is needed to judge the job later.

use std::path::{Path, PathBuf};

use super::notices::Notices;
use super::options::Options;
use super::receipt::Receipt;

/// The options by which a launcher settles its tasks or nodes itself.
const SIZE: &str = "n ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket \
    tasks-per-node N nodes w nodelist F nodefile multi-prog het-group :";

pub struct Job {
    pub name: String,
    /// Whether it is a step in an allocation, and not a job of its own.
    pub(super) is_step: bool,
    /// The id of that allocation, if the environment gives it.
    pub(super) allocation: Option<String>,
    pub(super) receipt: Option<Receipt>,
    /// Whether its stderr, with Slurm's notices in it, is led away from `srun`'s.
    pub(super) is_redirected: bool,
    /// The pattern of the files that it is led to.
    pub(super) error_file: Option<PathBuf>,
    pub(super) notices: Notices,
}

impl Job {
    /// Does nothing unless the launcher runs `srun`. `own` gives a variable of the step's `env`.
    pub fn prepare(
        launcher: &mut Vec<String>,
        attempt_name: &str,
        output_file: &Path,
        own: impl Fn(&str) -> Option<String>,
        dir: &Path,
    ) -> Option<Self> {
        let srun = launcher.iter().position(|word| Path::new(word).ends_with("srun"))?;
        let options = Options::read(launcher.split_off(srun + 1));
        let variable = |name: &str| own(name).or_else(|| std::env::var(name).ok());

        // Ours come first, since the launcher may end with a program. Values travel in the
        // environment, which an enclosing `sbatch --export=NONE` would hold back.
        let name = format!("flowrun-{attempt_name}");
        launcher.extend([format!("--job-name={name}"), "--export=ALL".into()]);

        let allocation = variable("SLURM_JOB_ID")
            .or_else(|| variable("SLURM_JOBID"))
            .filter(|id| !id.is_empty() && !options.has("jobid"));
        let is_step = allocation.is_some() || options.has("jobid");
        if is_step && !options.has(SIZE) && own("SLURM_NTASKS").is_none() {
            // Or it would inherit the allocation's size, and run the program once for each task.
            launcher.extend(["--ntasks=1", "--nodes=1"].map(String::from));
        }
        let may_note = is_step && !options.has("epilog") && variable("SLURM_EPILOG").is_none();
        let receipt = may_note.then(|| Receipt::beside(output_file)).flatten();
        launcher.extend(receipt.as_ref().map(Receipt::option));

        let setting = |names, name| options.value(names).or_else(|| variable(name));
        let dir = dir.join(setting("D chdir", "SLURM_REMOTE_CWD").unwrap_or_default());
        let error_file = setting("e error", "SLURM_STDERRMODE")
            .or_else(|| setting("o output", "SLURM_STDOUTMODE"))
            .filter(|pattern| pattern != "all")
            .map(|pattern| dir.join(pattern));
        let is_redirected = error_file.is_some() || options.has("pty");
        launcher.extend(options.words);
        let notices = Notices::new();
        Some(Self { name, is_step, allocation, receipt, is_redirected, error_file, notices })
    }

    /// Takes the next piece of `srun`'s stderr.
    pub(in crate::activity) fn hear(&mut self, bytes: &[u8]) {
        self.notices.push(bytes);
    }
}
