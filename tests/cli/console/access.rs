//! The token, the origin and the host name.

use super::http::encoded;
use super::{APPROVAL, Console, FAILING, failed};
use crate::support::Project;

/// Every route, read from the router so that a new one cannot be forgotten here.
fn routes() -> Vec<(&'static str, String)> {
    let mut routes = Vec::new();
    for route in include_str!("../../../src/web/mod.rs").split(".route(").skip(1) {
        let path = route.split('"').nth(1).unwrap().replace("{run}", "r");
        let handlers = route.split(".fallback(").next().unwrap();
        let kinds =
            [("GET", "page("), ("GET", "document("), ("GET", "asset("), ("POST", "action(")];
        let before = routes.len();
        for (method, _) in kinds.iter().filter(|(_, kind)| handlers.contains(kind)) {
            routes.push((*method, format!("{path}?run=r&path=pay&attempt=2")));
        }
        assert!(routes.len() > before, "what kind of route is {path}?");
    }
    routes
}

#[test]
fn every_route_refuses_a_missing_or_wrong_token() {
    let (project, console) = failed(FAILING);
    let (before, origin) = (project.state(), console.origin());
    let (_, form) = console.page("/retry?run=r").form();
    let cut = |text: &str| text[..text.len() - 1].to_string();
    let wrong = [
        ("Accept", "*/*".into()),
        ("Accept", "text/html".into()),
        ("Cookie", cut(&console.cookie)),
        ("Cookie", format!("{}0", console.cookie)),
        ("Cookie", console.cookie.replace(console.token(), "")),
        ("Authorization", "Bearer".into()),
        ("Authorization", format!("Bearer {}", cut(console.token()))),
        ("Authorization", format!("Basic {}", console.token())),
    ];
    for (method, target) in routes() {
        for (name, value) in &wrong {
            let reply = console.send(method, &target, &[(name, value), ("Origin", &origin)], &form);
            assert_eq!(reply.status, 401, "{method} {target} with {name}: {value}");
            assert!(!reply.body.contains("declined") && !reply.body.contains(console.token()));
        }
        if method == "GET" {
            console.page(&target);
        }
    }
    for target in ["/?token=wrong", "/?token=", "/nowhere"] {
        assert_eq!(console.send("GET", target, &[], "").is(401).header("set-cookie"), "");
    }
    assert_eq!(project.state(), before);
}

#[test]
fn every_action_refuses_a_foreign_or_missing_origin() {
    let (project, console) = failed(FAILING);
    let (before, bearer) = (project.state(), format!("Bearer {}", console.token()));
    let (_, form) = console.page("/retry?run=r").form();
    let longer = format!("{}.example.invalid", console.origin());
    let actions: Vec<_> = routes().into_iter().filter(|(method, _)| *method == "POST").collect();
    assert_eq!(actions.len(), 3);
    for (method, target) in actions {
        for origin in ["http://example.invalid", "http://127.0.0.1:1", "null", "", &longer] {
            for token in [("Cookie", &*console.cookie), ("Authorization", &bearer)] {
                console.send(method, &target, &[token, ("Origin", origin)], &form).is(403);
            }
        }
        console.send(method, &target, &[("Cookie", &console.cookie)], &form).is(403);
    }
    assert_eq!(project.state(), before);
}

#[test]
fn no_get_changes_anything() {
    let (project, console) = failed(FAILING);
    let (before, (_, form)) = (project.state(), console.page("/retry?run=r").form());
    routes().iter().for_each(|(_, target)| drop(console.get(&format!("{target}&{form}"))));
    assert_eq!(project.state(), before);
}

#[test]
fn only_known_host_names_are_served() {
    let project = Project::empty();
    let console = Console::start_with(&project, &["--allow-host", "Flows.example.invalid"]);
    for (host, status) in [
        ("localhost:9000", 200),
        ("[::1]:7070", 200),
        ("flows.example.invalid", 200),
        ("example.invalid", 403),
        ("localhost.example.invalid", 403),
        ("example.invalid@localhost", 403),
        ("192.0.2.1:7070", 403),
        ("", 403),
    ] {
        let reply = console.send("GET", "/", &[("Cookie", &console.cookie), ("Host", host)], "");
        assert_eq!(reply.status, status, "{host}");
    }
    let link = format!("/?token={}", console.token());
    console.send("GET", &link, &[("Host", "example.invalid")], "").is(403);
}

#[test]
fn the_link_becomes_a_cookie_that_scripts_and_other_sites_cannot_use() {
    let project = Project::empty();
    let console = Console::start(&project);
    let link = format!("/?token={}", console.token());
    let reply = console.send("GET", &link, &[], "").is(303);
    assert_eq!(reply.header("location"), "/");
    assert!(reply.header("set-cookie").ends_with("; HttpOnly; SameSite=Lax"));
    let proxied = console.send("GET", &link, &[("X-Forwarded-Proto", "https")], "");
    assert!(proxied.header("set-cookie").ends_with("; Secure"));
    let among_others = format!("a=é; {}; b=2", console.cookie);
    console.send("GET", "/", &[("Cookie", &among_others)], "").is(200);
}

#[test]
fn logging_in_leads_to_the_page_that_was_asked_for_if_it_is_the_consoles_own() {
    let project = Project::empty();
    let console = Console::start(&project);
    let page = "/runs/r/step?path=a%2Fb";
    for target in [page, &format!("/?token=wrong&next={}", encoded(page))] {
        let form = console.send("GET", target, &[("Accept", "text/html")], "").is(401);
        assert!(form.body.contains(&format!(r#"name="next" value="{page}""#)), "{target}");
    }
    for (next, lands) in [(page, page), ("//example.invalid", "/"), ("/runs\n", "/")] {
        let link = format!("/?token={}&next={}", console.token(), encoded(next));
        assert_eq!(console.send("GET", &link, &[], "").is(303).header("location"), lands);
    }
}

#[test]
fn a_script_needs_only_the_bearer_token() {
    let project = Project::new(APPROVAL);
    project.run(&[]).exits(3);
    let console = Console::start(&project);
    let bearer = format!("Bearer {}", console.token());
    let form = "name=approve&outputs=by%3Dscript";
    console.send("POST", "/runs/r/signal", &[("Authorization", &bearer)], form).is(303);
    project.until_logged("script");
}

#[test]
fn every_reply_has_a_strict_policy_and_is_not_cached() {
    let (_project, console) = failed(FAILING);
    let strangers = ["text/html", "*/*"].map(|it| console.send("GET", "/", &[("Accept", it)], ""));
    for reply in routes().iter().map(|(_, target)| console.get(target)).chain(strangers) {
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        assert!(policy.contains("frame-ancestors 'none'"));
        assert_eq!(reply.header("x-content-type-options"), "nosniff");
        assert_eq!(reply.header("cache-control"), "no-store");
    }
}

#[test]
fn no_address_leads_to_another_file() {
    let (_project, console) = failed(FAILING);
    for (target, status) in [
        ("/p.yaml", 404),
        ("/../p.yaml", 404),
        ("/runs/..%2F..%2Fp.yaml", 404),
        ("/runs/r/step?path=../../p.yaml", 404),
        ("/runs/r/log?attempt=../../../p.yaml", 400),
        ("/retry?run=p.yaml", 404),
    ] {
        console.get(target).is(status).lacks("test -e fixed");
    }
}
