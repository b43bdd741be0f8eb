//! Under a real pseudo-terminal, with a shell that has job control.

mod keys;
mod prompts;
mod pty;
mod screen;
mod view;

/// The rows of the live view, less their spinner.
fn live_rows(screen: &str) -> Vec<&str> {
    let is_spinner = |c| ('\u{2800}'..='\u{28ff}').contains(&c);
    screen.lines().filter_map(|row| Some(row.strip_prefix(is_spinner)?.trim())).collect()
}
