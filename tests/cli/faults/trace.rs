//! A kill leaves the page cache whole, so only the system calls can show what a power cut would keep.

use crate::support::Project;

/// `producer` prints or outputs this, which is in no file, and `dependant` is what depends on it.
const VALUE: &str = "made-at-run-time";

const PRODUCER: &str = r#"
    value=made-at-run
    case $1 in
      output) echo "value=$value-time" >> "$FLOWRUN_OUTPUT" ;;
      stdout) echo "$value-time" ;;
      long-stdout) seq 50000; echo "$value-time $value-time" ;;
    esac
"#;

/// The trace from the start of the producer to the start of the dependant. With `-z`, a call is
/// printed whole when it returns.
fn calls_between(process: &str) -> Vec<String> {
    let project = Project::new(process).with("producer", PRODUCER).with(
        "child.yaml",
        "steps: [{id: a, run: [sh, producer, output]}]\noutputs: {value: '${{ steps.a.outputs.value }}'}",
    );
    let calls = "execve,write,writev,pwrite64,pwritev,fsync,fdatasync";
    project
        .shell(&format!("strace -f -y -z -s 1000000 -e trace={calls} -o trace flowrun run p.yaml"))
        .ok();
    let trace = project.read("trace");
    let lines: Vec<_> = trace.lines().map(str::to_owned).collect();
    let start_of = |name: &str| {
        let starts = |line: &String| line.contains(" execve(") && line.contains(name);
        let position = lines.iter().position(starts);
        position.unwrap_or_else(|| panic!("no {name} started in:\n{process}"))
    };
    lines[start_of("\"producer\"")..start_of("\"dependant\"")].to_vec()
}

/// The file in the state directory that a call such as `12 fsync(3</path>) = 0` acts on.
fn state_file<'a>(line: &'a str, call: &str) -> Option<&'a str> {
    let (name, args) = line.split_once('(')?;
    let (path, _) = args.split_once('<')?.1.split_once('>')?;
    (name.contains(call) && path.contains("/.flowrun/")).then_some(path)
}

/// Whether `text` is written to a file whose path has `file`, and that file is then synced.
fn is_synced(calls: &[String], file: &str, text: &str) -> bool {
    calls.iter().enumerate().any(|(position, line)| {
        state_file(line, "write").is_some_and(|written| {
            let syncs = |later: &String| state_file(later, "sync") == Some(written);
            written.contains(file) && line.contains(text) && calls[position..].iter().any(syncs)
        })
    })
}

#[track_caller]
fn assert_result_is_synced(calls: &[String], process: &str) {
    let producer = calls[0].split(' ').next();
    let exit = calls
        .iter()
        .position(|line| line.split(' ').next() == producer && line.contains("+++ exited"))
        .unwrap_or_else(|| panic!("the producer still ran:\n{process}"));
    let synced = is_synced(&calls[exit..], "state.db", "");
    assert!(synced, "the result was not synced:\n{process}");
}

#[test]
#[ignore = "needs strace"]
fn a_result_is_synced_before_what_depends_on_it_starts() {
    for process in [
        "steps: [{id: a, run: [sh, producer]}, {id: b, run: [echo, dependant]}]",
        "steps: [{id: b, needs: [a], run: [echo, dependant]}, {id: a, needs: [], run: [sh, producer]}]",
        "steps: [{id: p, parallel: [{id: a, run: [sh, producer]}]}, {id: b, run: [echo, dependant]}]",
        "steps: [{id: a, for_each: [producer, dependant], run: [echo, '${{ item }}']}]",
        "steps: [{id: a, run: [sh, producer], finally: [{id: b, run: [echo, dependant]}]}]",
        "steps: [{id: a, run: ['false', producer], catch: [{id: b, run: [echo, dependant]}]}]",
    ] {
        assert_result_is_synced(&calls_between(process), process);
    }
}

#[test]
#[ignore = "needs strace"]
fn a_value_is_synced_before_the_step_that_reads_it_starts() {
    for (action, field) in [
        ("run: [sh, producer, output]", "outputs.value"),
        ("run: [sh, producer, stdout]", "stdout"),
        ("run: [sh, producer, long-stdout]", "stdout"),
        ("call: child.yaml", "outputs.value"),
    ] {
        let process = format!(
            "steps:
               - {{id: a, {action}}}
               - {{id: b, run: [echo, dependant, '${{{{ size(steps.a.{field}) }}}}']}}"
        );
        let calls = calls_between(&process);
        assert_result_is_synced(&calls, &process);
        let synced = is_synced(&calls, "", VALUE);
        assert!(synced, "the value was not synced:\n{process}");
    }
}
