//! The lists that `status` and `incidents` print.

use console::{Alignment, measure_text_width, pad_str};

use super::Commands;
use super::paint::Paint;
use crate::record::wording::{counted, excerpt};
use crate::record::{Incident, Run, Stream};

const PAINT: Paint = Paint(Stream::Stdout);

pub fn runs(runs: &[Run]) -> String {
    let head = ["RUN", "PROCESS", "STATUS", "STARTED", "DETAIL"].map(|title| PAINT.faint(title));
    let row = |run: &Run| {
        let error = run.error.as_ref().map(|error| excerpt(&error.told(""), 70));
        let detail = error.or_else(|| run.wake.map(|wake| format!("due {}", wake.local())));
        [
            run.id.clone(),
            excerpt(&run.process, 40),
            PAINT.status(run.status.name()),
            run.created.local(),
            detail.unwrap_or_default(),
        ]
    };
    let rows: Vec<_> = [head].into_iter().chain(runs.iter().map(row)).collect();
    let widths: Vec<_> = (0..5)
        .map(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0))
        .collect();
    let line = |row: &[String; 5]| {
        let cells: Vec<_> = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None))
            .collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

impl Incident {
    pub fn tries(&self) -> String {
        counted(self.attempts.max(1) as usize, "attempt")
    }
}

pub fn incident(run: &Run, incident: &Incident, commands: &Commands) -> String {
    let last_words: String =
        incident.error.last_words(2).iter().map(|line| format!("  | {line}\n")).collect();
    let step = if incident.path.is_empty() { "the process" } else { &incident.path };
    format!(
        "{} in run {} of {}, after {} ({})\n  {}\n{last_words}  {}\n",
        PAINT.strong(step),
        run.id,
        excerpt(&run.process, 40),
        incident.tries(),
        run.updated.local(),
        incident.error.told(&incident.path),
        commands.restart(&run.id, &incident.flags)
    )
}
