//! The items of loops: which one a row is, and which one a click answers.

use super::{Console, failed};
use crate::support::{Project, until};

#[test]
fn each_wait_has_a_card_whose_signal_no_other_wait_takes() {
    let process = "
        steps:
          - id: deploy
            for_each: [prod, staging]
            concurrency: 2
            steps: [{id: gate, wait_for: go}, {id: ship, run: 'echo ${{ item }} >> log'}]";
    for order in [["prod", "staging"], ["staging", "prod"]] {
        let project = Project::new(process);
        project.run(&[]).exits(3);
        let console = Console::start(&project);
        let page =
            console.page("/runs/r").shows("deploy[1]/gate waits for the signal go for staging");
        for (count, item) in order.into_iter().enumerate() {
            let (action, fields) = page.form_with(&format!("for {item}"));
            console.post(&action, &fields).is(303);
            until("an item to ship", || project.log().split_whitespace().count() > count);
            assert_eq!(project.log(), order[..=count].join(" "));
            console.post(&action, &fields).is(409);
        }
    }
}

#[test]
fn an_item_is_named_wherever_its_index_is() {
    let (project, console) = failed(
        "
        steps:
          - id: deploy
            for_each: [eu, us]
            steps:
              - id: host
                for_each: ${{ range(30).map(n, n + 100) }}
                run: test ${{ item }} != 120 || mkdir seen",
    );
    let status = project.cli(&["status", "r"]).ok();
    status.prints("deploy[1]  us, ").prints("deploy[1]/host[20]  120, ");
    let incidents = console.page("/").shows("deploy[1]/host[20] for us, 120");
    console.page(&incidents.link("deploy[1]/host[20]")).shows("for us, 120");
    console.page("/runs/r").shows("deploy[0] eu").shows("host[20] 120");
    console.page("/runs/r/step?path=deploy%5B1%5D/host").shows("for us").shows("host[19] 119");
}
