//! A client that sends exactly the headers that it is given, and reads pages as a person would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// `Host` is the address, unless it is among the headers.
pub fn request(
    address: &str,
    method: &str,
    target: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> Reply {
    let host = headers.iter().all(|(name, _)| *name != "Host").then_some(("Host", address));
    let lines = headers.iter().chain(&host).map(|(name, value)| format!("{name}: {value}\r\n"));
    let (lines, length) = (lines.collect::<String>(), body.len());
    let text =
        format!("{method} {target} HTTP/1.1\r\n{lines}Content-Length: {length}\r\n\r\n{body}");
    let mut stream = BufReader::new(TcpStream::connect(address).unwrap());
    stream.get_ref().set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream.get_mut().write_all(text.as_bytes()).unwrap();
    let mut head = String::new();
    while stream.read_line(&mut head).unwrap() > 2 {}
    let mut reply = Reply { status: head[9..12].parse().unwrap(), head, body: String::new() };
    let mut bytes = Vec::new();
    if let Ok(length) = reply.header("content-length").parse() {
        stream.take(length).read_to_end(&mut bytes).unwrap();
    } else {
        read_chunks(stream, &mut bytes);
    }
    reply.body = String::from_utf8(bytes).unwrap();
    reply
}

fn read_chunks(mut stream: impl BufRead, bytes: &mut Vec<u8>) {
    loop {
        let size = (&mut stream).lines().map(Result::unwrap).find(|line| !line.is_empty());
        let size = u64::from_str_radix(&size.unwrap(), 16).unwrap();
        if (&mut stream).take(size).read_to_end(bytes).unwrap() == 0 {
            return;
        }
    }
}

fn unescaped(html: &str) -> String {
    let entities =
        [("&#60;", "<"), ("&#62;", ">"), ("&#34;", "\""), ("&#39;", "'"), ("&#38;", "&")];
    entities.iter().fold(html.into(), |text, (entity, sign)| text.replace(entity, sign))
}

fn attribute(tag: &str, name: &str) -> String {
    unescaped(tag.split_once(&format!(" {name}=\"")).unwrap().1.split_once('"').unwrap().0)
}

impl Reply {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}{}", self.head, self.text());
        self
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map_or("", |(_, value)| value.trim())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The words of the page, with one space between them.
    pub fn text(&self) -> String {
        let pieces =
            self.body.split('<').map(|piece| piece.split_once('>').map_or(piece, |it| it.1));
        unescaped(&pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    pub fn shows(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no {words:?} in: {}", self.text());
        self
    }

    #[track_caller]
    pub fn lacks(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} in: {}", self.text());
        self
    }

    /// The text of the first such element, with its white space.
    #[track_caller]
    pub fn inside(&self, tag: &str) -> String {
        let (_, rest) = self.body.split_once(&format!("<{tag}>")).unwrap();
        unescaped(rest.split_once(&format!("</{tag}>")).unwrap().0)
    }

    /// Where the first link with this text leads.
    pub fn find_link(&self, text: &str) -> Option<String> {
        let (before, _) = self.body.split_once(&format!(">{text}</a>"))?;
        Some(attribute(&before[before.rfind("<a ")?..], "href"))
    }

    #[track_caller]
    pub fn link(&self, text: &str) -> String {
        self.find_link(text).unwrap_or_else(|| panic!("no link {text:?} in: {}", self.text()))
    }

    /// The action and hidden fields of the first form that makes a change.
    #[track_caller]
    pub fn form(&self) -> (String, String) {
        self.form_with("")
    }

    /// The same, of the first that holds this text.
    #[track_caller]
    pub fn form_with(&self, text: &str) -> (String, String) {
        let forms = self.body.split("method=\"post\"").skip(1);
        let form = forms.filter_map(|it| it.split_once("</form>")).find(|it| it.0.contains(text));
        let (form, _) = form.unwrap_or_else(|| panic!("no form in: {}", self.text()));
        let field =
            |tag| format!("{}={}", attribute(tag, "name"), encoded(&attribute(tag, "value")));
        let fields: Vec<_> = form.split("<input type=\"hidden\"").skip(1).map(field).collect();
        (attribute(form, "action"), fields.join("&"))
    }
}
