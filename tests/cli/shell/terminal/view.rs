//! The live view, prefixes and colour.

use super::live_rows;
use super::pty::{CTRL_C, Pty};
use crate::shell::{assert_has, assert_lacks, gated};
use crate::support::Project;

/// Long enough for the live view to be drawn, if there is one.
const BRIEF: &str = "steps: [{id: a, run: echo out}, {id: nap, sleep: 400ms}]";

#[test]
fn a_hundred_steps_fit_the_window_and_do_not_hide_a_retry() {
    let process = "
        steps:
          - id: everything-that-there-is-to-do
            parallel:
              - {id: build, for_each: '${{ range(100) }}', concurrency: 100, sleep: 1m}
              - {id: upload, run: 'false', retry: {count: 3, interval: 1m}}
        ";
    for width in [80, 40] {
        let project = Project::new(process);
        let mut pty = Pty::open(&project, width);
        pty.enter("flowrun run p.yaml");
        let screen = pty.until("a whole frame with the countdown", |screen| {
            screen.ends_with("and 94 more\n") && screen.contains("upload  retry 1 of 3 in 5")
        });
        let rows = live_rows(&screen);
        assert_has(rows[0], &["build  0/100 done"]);
        // A row that wrapped would be followed by one without a spinner.
        let view: Vec<_> = screen.lines().rev().skip(1).take(8).collect();
        assert_eq!((rows.len(), live_rows(&view.join("\n")).len()), (8, 8), "{screen}");
        pty.press(CTRL_C);
        let screen = pty.exits(130);
        assert!(live_rows(&screen).is_empty(), "{screen}");
        assert_lacks(&screen, "and 94 more");
    }
}

#[test]
fn a_long_loop_shows_its_progress_and_not_a_line_for_each_item() {
    let project = gated(
        "
        steps:
          - id: each
            for_each: ${{ range(60) }}
            run: test $FLOWRUN_INDEX != 50 || . ./await go
        ",
    );
    let mut pty = Pty::run(&project);
    pty.shows("each  50/60 done");
    project.touch("go");
    let screen = pty.exits(0);
    assert_has(&screen, &["succeeded each (60/60 done"]);
    assert!(screen.lines().count() < 24, "{screen}");
}

#[test]
fn a_poll_counts_down_to_its_next_round() {
    let project = Project::new(
        "steps: [{id: poll, run: 'true', repeat: {until: 'false', max: 2, interval: 50s}}]",
    );
    let mut pty = Pty::run(&project);
    pty.shows("poll  1 round, next in ");
    pty.press(CTRL_C);
    pty.exits(130);
}

#[test]
fn a_steps_own_progress_bar_shows_in_its_row_and_holds_nobody_up() {
    let project = gated(
        r#"
        steps:
          - id: both
            parallel:
              - {id: fetch, run: 'printf "\r%s of 9000 files" {1..9000}; . ./await done'}
              - {id: other, run: . ./await go; echo news}
        "#,
    );
    let mut pty = Pty::run(&project);
    pty.until("the bar", |screen| live_rows(screen).iter().any(|row| row.contains("9000 of 9000")));
    project.touch("go");
    pty.shows("\nboth/other | news\n");
    project.touch("done");
    assert_has(&pty.exits(0), &["\nboth/fetch | 9000 of 9000 files\n"]);
    assert_lacks(&pty.raw(), "| 8999 of");
}

#[test]
fn output_is_prefixed_on_a_terminal_but_not_where_it_is_redirected() {
    let project = Project::new("steps: [{id: a, run: echo out; echo err >&2}]");
    let mut pty = Pty::run(&project);
    assert_has(&pty.exits(0), &["\na | out\n", "\na | err\n"]);
    pty.enter("flowrun run p.yaml > log");
    assert_eq!(pty.exits(0).matches("\na | err\n").count(), 2);
    assert_eq!(project.read("log"), "out\n");
}

#[test]
fn no_color_turns_colour_off() {
    for (setting, is_coloured) in [("", true), ("NO_COLOR=1", false), ("TERM=dumb", false)] {
        let project = Project::new(BRIEF);
        let mut pty = Pty::open(&project, 80);
        pty.enter(&format!(
            "{setting} sh -c 'flowrun run p.yaml; flowrun status last; flowrun run'"
        ));
        assert_has(&pty.exits(2), &["succeeded nap"]);
        assert_eq!(pty.raw().contains("\x1b[0m"), is_coloured, "{setting}");
    }
}

#[test]
fn there_is_no_live_view_where_it_would_garble_the_screen() {
    for line in [
        "TERM=dumb flowrun run p.yaml",
        "flowrun run p.yaml | tee copy",
        "flowrun run p.yaml & wait $!",
    ] {
        let project = Project::new(BRIEF);
        let mut pty = Pty::open(&project, 80);
        pty.enter(line);
        assert_has(&pty.exits(0), &["out\n", "succeeded nap"]);
        assert_lacks(&pty.raw(), " left");
    }
}

#[test]
fn quiet_shows_only_the_steps_own_output() {
    let project = Project::new(BRIEF);
    let mut pty = Pty::open(&project, 80);
    pty.enter("flowrun run p.yaml --quiet");
    assert!(pty.exits(0).ends_with("--quiet\nout\n[exit 0]\n"));
    assert_lacks(&pty.raw(), "\x1b");
}

#[test]
fn a_cursor_that_a_step_has_hidden_is_shown_again() {
    let project = Project::new(r#"steps: [{id: a, run: 'printf "\033[?25l"'}]"#);
    let mut pty = Pty::run(&project);
    pty.exits(0);
    assert_has(pty.raw().rsplit_once("\x1b[?25l").unwrap().1, &["\x1b[?25h"]);
}
