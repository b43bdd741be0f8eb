//! A half-finished loop whose list, body or inputs have changed.

use crate::support::work::{Work, failed};
use crate::support::{Project, each};

const LOOP: &str = "steps: [{id: e, for_each: [a, b, c], run: 'sh work ${{ item }}'}]";

#[test]
fn an_index_cannot_name_an_item_of_a_list_that_has_changed() {
    each(["--skip", "--from"], |flag| {
        let p = failed(LOOP, "b");
        p.edit("p.yaml", "[a,", "[x, a,");
        let said = p.restart(&[flag, "e[1]"]).says("which item");
        assert_ne!(said.code, 0);
        assert_eq!(p.ran(), "");
    });
}

#[test]
fn finished_items_that_move_to_another_index_are_a_warning() {
    let p = failed(LOOP, "c");
    p.edit("p.yaml", "[a,", "[x, a,");
    p.restart(&[]).ok().says("other indexes");
    assert_eq!(p.ran(), "x c");
}

#[test]
fn a_restart_says_that_finished_items_keep_an_inputs_old_value() {
    let process = LOOP.replace("item }}", "item }}${{ inputs.v }}");
    let p = failed(&format!("inputs: {{v: {{default: 1}}}}\n{process}"), "b1");
    p.restart(&["--set", "v=2"]).ok().says("--from e");
    assert_eq!(p.ran(), "b2 c2");
}

#[test]
fn a_list_that_has_lost_a_finished_item_starts_nothing_until_that_is_decided() {
    let process = "steps: [{id: e, for_each: [{n: a}, {n: b}], run: 'sh work ${{ item.n }}'}]";
    each([&["--from", "e"][..], &["--force"]], |way_out| {
        let p = failed(process, "b");
        p.edit("p.yaml", "{n:", "{cur: eur, n:");
        p.restart(&[]).exits(1).says("--from e");
        assert_eq!(p.ran(), "");
        p.restart(way_out).ok();
        assert_eq!(p.ran(), "a b");
    });
}

#[test]
fn an_until_that_cannot_be_worked_out_names_the_round_to_do_again() {
    let p = Project::new(
        "
        steps:
          - id: page
            repeat: {until: result.outputs.nxt == '', max: 9}
            run: echo next= >> $FLOWRUN_OUTPUT
        ",
    );
    p.run(&[]).exits(1).says("--from");
    p.edit("p.yaml", "next=", "nxt=");
    p.restart(&["--from", "page[0]"]).ok();
}
