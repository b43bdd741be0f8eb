//! What a `for_each` goes over, what it gives back, and which keys apply to each item.

use serde_json::json;

use crate::support::work::{Work, project};

#[test]
fn items_are_done_in_order_each_with_an_index_and_a_path() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b, c]
            run: sh work "${{ item }}:${{ index }}:$FLOWRUN_INDEX:$FLOWRUN_STEP"
          - id: after
            run: sh work "${FLOWRUN_INDEX-unset}"
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "a:0:0:each[0] b:1:1:each[1] c:2:2:each[2] unset");
    assert_eq!(p.step("each[2]")["status"], "succeeded");
}

#[test]
fn the_list_may_be_written_out_or_come_from_an_expression() {
    for (list, items) in [
        ("[3.10, 007, no, 1e3, true]", "3.10 007 no 1e3 true"),
        (r#"["${{ inputs.regions[1] }}", "x${{ 1 + 1 }}"]"#, "us x2"),
        ("${{ inputs.regions }}", "eu us"),
        ("${{ inputs.regions.filter(r, r != 'eu') }}", "us"),
        ("${{ range(3) }}", "0 1 2"),
        ("${{ lines(steps.list.stdout) }}", "one two"),
        ("${{ from_json('[[1],[2,3]]') }}", "[1] [2,3]"),
        ("${{ glob('*.csv') }}", "a.csv b.csv"),
        ("${{ glob('*.none') }}", ""),
        ("[]", ""),
    ] {
        let p = project(
            r#"
            inputs:
              regions: {type: list, default: [eu, us]}
            steps:
              - id: list
                run: printf 'one\ntwo\n'
              - id: each
                for_each: LIST
                run: sh work ${{ item }}
            "#,
        );
        p.edit("p.yaml", "LIST", list);
        p.touch("b.csv");
        p.touch("a.csv");
        p.run(&[]).ok();
        assert_eq!(p.ran(), items, "{list}");
        assert_eq!(p.step("each")["status"], "succeeded", "{list}");
    }
}

#[test]
fn results_hold_each_item_in_order_with_duplicates_kept() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [b, a, b]
            run: |
              echo "said ${{ item }}"
              echo "n=${{ index }}" >> "$FLOWRUN_OUTPUT"
          - id: none
            for_each: []
            run: "false"
        outputs:
          each: ${{ steps.each.results.map(r, [r.item, r.status, r.stdout, r.outputs.n, r.exit_code]) }}
          none: ${{ steps.none.results }}
        "#,
    );
    let each = [("b", "0"), ("a", "1"), ("b", "2")]
        .map(|(item, n)| json!([item, "succeeded", format!("said {item}"), n, 0]));
    let run = p.run(&["--json"]).ok().json();
    assert_eq!(run["outputs"], json!({"each": each, "none": []}));
}

#[test]
fn items_keep_their_types_and_one_loop_can_feed_another() {
    let p = project(
        r#"
        steps:
          - id: first
            for_each: [{name: a, size: 1}, {name: b, size: 2}]
            set:
              size: ${{ item.size * 10 }}
          - id: second
            for_each: ${{ steps.first.results }}
            run: sh work ${{ item.item.name }}=${{ item.outputs.size + index }}
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "a=10 b=21");
}

#[test]
fn awkward_file_names_reach_the_program_whole() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: ${{ glob('in/*') }}
            run: cp -- ${{ item }} out/
        "#,
    );
    let names = ["a b", "it's", "\"q\"", "$HOME", "*", "-n", "é\nü", "${{ x }}"];
    p.touch("out/.keep");
    for name in names {
        p.write(&format!("in/{name}"), name);
    }
    p.run(&[]).ok();
    for name in names {
        assert_eq!(p.read(&format!("out/{name}")), name);
    }
}

#[test]
fn a_value_that_is_no_list_fails_the_step() {
    for value in ["steps.text.stdout", "from_json('3')", "from_json('{}')"] {
        let p = project(
            r#"
            steps:
              - {id: text, run: echo a b}
              - id: each
                for_each: ${{ VALUE }}
                run: sh work
            "#,
        );
        p.edit("p.yaml", "VALUE", value);
        let run = p.run(&["--json"]).exits(1).says("list").json();
        assert_eq!(run["error"]["kind"], "expression", "{value}");
        assert_eq!(run["error"]["step"], "each");
        assert_eq!(p.ran(), "");
    }
}

#[test]
fn misused_loop_keys_are_refused_before_anything_runs() {
    for (keys, named) in [
        ("for_each: [a], concurrency: 0", "concurrency"),
        ("concurrency: 2", "concurrency"),
        ("for_each: {a: 1}", "for_each"),
        ("for_each: [a], if: item == 'a'", "item"),
        ("env: {X: '${{ item }}'}", "item"),
        ("repeat: {until: 'true'}", "max"),
        ("repeat: {until: 'true', max: 0}", "max"),
        ("repeat: {until: 'true', max: 2, interval: 5}", "unit"),
    ] {
        let p = project(&format!(
            "steps:\n- {{id: first, run: sh work}}\n- {{id: second, run: sh work, {keys}}}"
        ));
        p.run(&[]).exits(2).says(named).says("p.yaml:3:");
        assert_eq!(p.ran(), "", "{keys}");
    }
}

#[test]
fn a_loop_past_the_limit_names_it() {
    let p = project("steps: [{id: each, for_each: '${{ range(1000001) }}', run: sh work}]");
    p.run(&[]).exits(1).says("1,000,000");
    assert_eq!(p.ran(), "");
}

#[test]
fn if_and_needs_apply_once_to_the_whole_loop() {
    let p = project(
        r#"
        steps:
          - id: early
            needs: [first]
            if: size(glob('flag')) == 0
            for_each: [a, b]
            run: touch flag; sh work
          - {id: first, needs: [], run: sh work}
          - id: never
            if: "false"
            for_each: ${{ from_json('no list') }}
            run: sh work
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "first early[0] early[1]");
    assert_eq!(p.step("never")["status"], "skipped");
}

#[test]
fn env_directory_and_stdin_are_worked_out_for_each_item() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            env: {NAME: "env-${{ item }}"}
            working_dir: ${{ item }}
            stdin: in-${{ item }}
            run: echo "$NAME $(cat) ${PWD##*/}" >> ../log
        "#,
    );
    p.touch("a/.keep");
    p.touch("b/.keep");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "env-a in-a a env-b in-b b");
}

#[test]
fn each_item_has_its_own_retries() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            retry: {count: 1, interval: 0}
            run: sh work ${{ item }}$FLOWRUN_ATTEMPT
        "#,
    );
    p.breaks("a1 b1");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "a1 a2 b1 b2");
    assert_eq!(p.step("each[1]")["attempts"], 2);
}

#[test]
fn each_item_has_its_own_timeout() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [1h, 50ms]
            timeout: ${{ item }}
            run: sh work
        "#,
    );
    let run = p.held("each[1]").run(&["--json"]).exits(1).json();
    assert_eq!(run["error"]["kind"], "timeout");
    assert_eq!(run["error"]["step"], "each[1]");
}

#[test]
fn each_item_has_its_own_handlers() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            run: sh work
            catch:
              - {id: mend, run: 'sh work "$FLOWRUN_STEP:${{ item }}:${{ error.step }}"'}
            finally:
              - {id: tidy, run: sh work}
        outputs:
          statuses: ${{ steps.each.results.map(r, r.status) }}
        "#,
    );
    p.breaks("each[0]");
    let run = p.run(&["--json"]).ok().json();
    assert_eq!(
        p.ran(),
        "each[0] each[0]/@catch/mend:a:each[0] each[0]/@finally/tidy each[1] each[1]/@finally/tidy"
    );
    assert_eq!(run["outputs"]["statuses"], json!(["recovered", "succeeded"]));
}

#[test]
fn a_discarded_item_keeps_its_place_in_the_results() {
    let p = project(
        r#"
        steps:
          - {id: each, for_each: [a, b, c], on_failure: continue, run: sh work}
        outputs:
          lost: ${{ steps.each.results.filter(r, r.status == 'discarded').map(r, [r.item, r.error.exit_code]) }}
          count: ${{ size(steps.each.results) }}
        "#,
    );
    p.breaks("each[1]");
    let run = p.run(&["--json"]).ok().says("discarded").json();
    assert_eq!(run["outputs"], json!({"lost": [["b", 7]], "count": 3}));
}

#[test]
fn a_failed_item_stops_the_loop_unless_it_is_to_keep_going() {
    for (keys, args, code, ran) in [
        ("", &[][..], 1, "a b"),
        ("keep_going: true", &[], 1, "a b c d"),
        ("", &["--keep-going"], 1, "a b c d"),
        ("keep_going: true, on_failure: abort", &[], 4, "a b"),
    ] {
        let p = project(
            r#"
            steps:
              - {id: each, for_each: [a, b, c, d], run: "sh work ${{ item }}", KEYS}
              - {id: after, run: sh work}
            "#,
        );
        p.edit("p.yaml", "KEYS", keys);
        p.breaks("b c");
        p.run(args).exits(code).says("each[1]");
        assert_eq!(p.ran(), ran, "{keys} {args:?}");
        assert_eq!(p.state()["error"]["step"], "each[1]");
    }
}

#[test]
fn status_folds_the_finished_items_of_a_long_loop_and_shows_the_failed_ones() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: ${{ range(300) }}
            keep_going: true
            set:
              share: ${{ 1 / ((item - 137) * (item - 251)) }}
        "#,
    );
    p.run(&[]).exits(1);
    let shown = p.cli(&["status", "r"]).ok();
    let shown = shown.prints("[137]").prints("[251]").prints("298");
    assert!(shown.stdout.lines().count() < 30, "{}", shown.stdout);
    assert_eq!(p.state()["steps"].as_array().unwrap().len(), 301);
}

#[test]
fn logs_can_be_asked_for_one_item() {
    let p = project("steps: [{id: each, for_each: [ant, bee], run: 'echo ${{ item }}'}]");
    p.run(&[]).ok();
    let one = p.cli(&["logs", "r", "each[1]"]).ok().prints("bee");
    assert!(!one.stdout.contains("ant"), "{one:?}");
    p.cli(&["logs", "r", "each"]).prints("ant").prints("bee");
}
