//! What `status RUN` tells of a run's troubles.

use crate::support::Project;

#[test]
fn status_shows_every_attempt_and_iteration_with_its_reason_and_each_handlers_steps() {
    let project = Project::new(
        "
        steps:
          - id: order
            call: child.yaml
            retry: {count: 1, interval: 0}
            catch: [{id: fallback, run: true}]
        finally: [{id: report, run: true}]
        ",
    )
    .with(
        "child.yaml",
        r#"
        steps:
          - id: charge
            retry: {count: 1, interval: 0}
            run: |
              echo "message=declined-$FLOWRUN_INSTANCE_ITERATION-$FLOWRUN_ATTEMPT" > "$FLOWRUN_CONTROL"
              false
        "#,
    );
    project.run(&[]).ok();
    let shown = "order recovered charge declined-1-1 declined-1-2 declined-2-1 declined-2-2 \
        @catch fallback @finally report";
    let status = project.cli(&["status", "r"]).ok();
    (shown.split(' ')).fold(status, |status, word| status.prints(word));
}

#[test]
fn a_restart_adds_to_the_history_and_overwrites_nothing() {
    let project = Project::new(
        r#"steps: [{id: a, run: 'echo "message=$REASON" > "$FLOWRUN_CONTROL"; test -z "$REASON"'}]"#,
    );
    let run = project.shell("REASON=offline flowrun run p.yaml --id r");
    run.exits(1);
    project.shell("REASON=full flowrun restart r").exits(1);
    project.shell("REASON= flowrun restart r").ok();
    let status = project.cli(&["status", "r"]).ok();
    status.prints("succeeded").prints("offline").prints("full");
}
