//! A log is read a window at a time.

use super::Console;
use crate::support::Project;

fn with_log(text: &str) -> (Project, Console) {
    let project = Project::new("steps: [{id: a, run: cat text}]");
    std::fs::write(project.path("text"), text).unwrap();
    project.run(&[]).ok();
    let console = Console::start(&project);
    (project, console)
}

#[test]
fn the_windows_of_a_log_join_up_in_both_directions() {
    let lines: String = (0..20_000).map(|n| format!("line {n} <é>\n")).collect();
    for text in [lines, "€".repeat(100_000)] {
        let (_project, console) = with_log(&text);
        let end = console.page("/runs/r/step?path=a");
        for (first, onward) in
            [(end.link("Start"), "Later"), ("/runs/r/step?path=a".into(), "Earlier")]
        {
            let (mut next, mut windows) = (Some(first), Vec::new());
            while let Some(target) = next {
                let page = console.page(&target);
                windows
                    .insert(if onward == "Later" { windows.len() } else { 0 }, page.inside("samp"));
                next = page.find_link(onward);
            }
            assert!(windows.len() > 3 && windows.concat() == text, "by {onward}");
        }
        assert!(console.page(&end.link("Download")).body == text);
    }
}

#[test]
fn colours_and_progress_bars_are_shown_as_a_terminal_leaves_them_and_downloaded_as_they_came() {
    let text = "\x1b[31mred\x1b[0m\r\n10%\r50%\rdone\n\0";
    let (_project, console) = with_log(text);
    let page = console.page("/runs/r/step?path=a");
    assert_eq!(page.inside("samp"), "red\ndone\n\u{fffd}");
    let download = console.page(&page.link("Download"));
    assert_eq!(download.body, text);
    assert!(download.header("content-disposition").starts_with("attachment"));
}

#[test]
fn an_offset_past_the_end_shows_no_more_than_there_is() {
    let (_project, console) = with_log("short\n");
    for (query, text) in [("from=18446744073709551615", ""), ("to=999", "short\n"), ("to=0", "")] {
        assert_eq!(console.page(&format!("/runs/r/step?path=a&{query}")).inside("samp"), text);
    }
    console.get("/runs/r/step?path=a&from=-1").is(400);
    console.get("/runs/r/step?path=a&attempt=9").is(404);
}
