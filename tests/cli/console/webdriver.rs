//! A headless Chromium, driven through chromedriver.

use serde_json::{Value, json};

use super::http::request;
use crate::support::{Project, Runner, until};

pub struct Browser {
    address: String,
    session: String,
    _driver: Runner,
    /// The browser's profile goes with this.
    _home: Project,
}

impl Browser {
    pub fn start() -> Self {
        let home = Project::empty();
        let driver =
            Runner::spawn(home.program("chromedriver").arg("--port=0").env("HOME", home.dir()));
        let port = || {
            let said = driver.stdout();
            Some(said.split_once("successfully on port ")?.1.split_once('.')?.0.to_string())
        };
        until("chromedriver to listen", || port().is_some());
        let address = format!("127.0.0.1:{}", port().unwrap());
        let mut browser =
            Self { address, session: "/session".into(), _driver: driver, _home: home };
        // The sandbox cannot start in a container. The browser can reach nothing but loopback.
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}})).unwrap();
        browser.session = format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let target = format!("{}{path}", self.session);
        let reply = request(&self.address, "POST", &target, &[], &body.to_string());
        let value = reply.json()["value"].take();
        if reply.status == 200 { Ok(value) } else { Err(value) }
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url})).unwrap();
    }

    /// Null while a page is loading.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        self.call("/execute/sync", script).unwrap_or_default()
    }

    /// Tries until it works, since a live page may swap the element at any moment.
    #[track_caller]
    fn act(&self, xpath: &str, action: &str, body: Value) {
        until(&format!("{action} on {xpath}"), || {
            let found = self.call("/element", json!({"using": "xpath", "value": xpath}));
            let acted = found.and_then(|found| {
                let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
                self.call(&format!("/element/{id}/{action}"), body.clone())
            });
            acted.is_ok()
        });
    }

    /// Clicks the first link, button or label with this text.
    #[track_caller]
    pub fn click(&self, text: &str) {
        let xpath = format!("(//a|//button|//label)[normalize-space()='{text}']");
        self.act(&xpath, "click", json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, name: &str, text: &str) {
        self.act(&format!("//*[@name='{name}']"), "value", json!({"text": text}));
    }

    #[track_caller]
    pub fn until_shown(&self, selector: &str, words: &str) {
        let text = format!("document.querySelector('{selector}')?.innerText");
        until(&format!("{words:?} in {selector}"), || {
            self.evaluate(&text).as_str().is_some_and(|text| text.contains(words))
        });
    }

    /// What the browser has logged since last asked: script errors, and breaches of the policy.
    pub fn complaints(&self) -> Value {
        self.call("/se/log", json!({"type": "browser"})).unwrap()
    }

    pub fn emulate_phone(&self) {
        let params = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": true});
        let command = json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params});
        self.call("/goog/cdp/execute", command).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        request(&self.address, "DELETE", &self.session, &[], "");
    }
}
