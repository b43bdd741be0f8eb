//! The list that `status` prints.

use console::{Alignment, measure_text_width, pad_str};

use super::paint::Paint;
use crate::record::wording::excerpt;
use crate::record::{Run, Stream};

const PAINT: Paint = Paint(Stream::Stdout);

pub fn runs(runs: &[Run]) -> String {
    let head = ["RUN", "PROCESS", "STATUS", "STARTED", "DETAIL"].map(|title| PAINT.faint(title));
    let row = |run: &Run| {
        let error = run.error.as_ref().map(|error| excerpt(&error.describe(""), 70));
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
