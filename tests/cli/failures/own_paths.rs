//! The `finally` of a call and that of its child may use the same id.

use crate::support::each;
use crate::support::work::{Work, project};

#[test]
fn each_has_a_path_of_its_own() {
    let rows = [
        ("c/@finally/tidy", "c/a c/@finally/tidy c/@finally/tidy@call c/@finally/other"),
        ("c/@finally/tidy@call", "c/a c/@finally/tidy c/@finally/tidy@call"),
    ];
    each(rows, |(broken, ran)| {
        let p = project(
            "
            steps:
              - id: c
                call: c.yaml
                finally:
                  - {id: tidy, run: sh work, undoes: []}
                  - {id: other, if: steps.tidy.status != 'cancelled', run: sh work, undoes: []}
            ",
        )
        .with("c.yaml", "steps: [{id: a, run: sh work}]\nfinally: [{id: tidy, run: sh work}]")
        .broken(broken);
        p.run(&[]).exits(1);
        assert_eq!(p.ran(), ran);
        assert_eq!(p.step(broken)["status"], "failed");
        p.restart(&["--skip", broken]).ok();
        assert_eq!(p.step(broken)["status"], "skipped");
    });
}
