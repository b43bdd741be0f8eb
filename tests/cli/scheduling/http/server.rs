//! A small HTTP/1.1 server that gives scripted replies and remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::SystemTime;

use crate::support::until;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub at: SystemTime,
}

impl Request {
    /// The header's value, which must be its only one.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut named = self.headers.iter().filter(|(known, _)| known == name);
        let (_, value) = named.next()?;
        assert!(named.next().is_none(), "{name} twice in {self:#?}");
        Some(value)
    }

    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{first:?} is no request line");
        };
        let headers = lines.map_while(|line| {
            let (name, value) = line.as_ref().ok()?.split_once(':')?;
            Some((name.to_lowercase(), value.trim().to_owned()))
        });
        let mut request = Self {
            method: method.into(),
            target: target.into(),
            headers: headers.collect(),
            body: String::new(),
            at: SystemTime::now(),
        };
        let length = request.header("content-length").unwrap_or("0");
        (reader.take(length.parse().unwrap())).read_to_string(&mut request.body)?;
        Ok(request)
    }
}

#[derive(Clone)]
pub enum Reply {
    /// Sends these bytes and closes the connection.
    Raw(Vec<u8>),
    /// Sends these bytes, and then nothing until the client leaves.
    Stall(&'static str),
    /// Sends a body that goes on until the client leaves.
    Endless,
}

pub fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Reply {
    let body = body.as_ref();
    let headers: String = headers.iter().flat_map(|line| [line, "\r\n"]).collect();
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} Status\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
    );
    Reply::Raw([head.as_bytes(), body].concat())
}

pub fn status(status: u16) -> Reply {
    reply(status, &[], "")
}

impl Reply {
    fn send(&self, mut stream: TcpStream) -> io::Result<()> {
        match self {
            Self::Raw(bytes) => stream.write_all(bytes),
            Self::Stall(text) => {
                stream.write_all(text.as_bytes())?;
                io::copy(&mut stream, &mut io::sink()).map(drop)
            }
            Self::Endless => {
                stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
                io::copy(&mut io::repeat(b'x'), &mut stream).map(drop)
            }
        }
    }
}

pub struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    closing: Arc<AtomicBool>,
}

impl Server {
    /// Gives the replies in order, and the last one from then on.
    pub fn start(replies: impl Into<Vec<Reply>>) -> Self {
        Self::on("127.0.0.1", replies)
    }

    pub fn on(host: &str, replies: impl Into<Vec<Reply>>) -> Self {
        Self::serve(TcpListener::bind((host, 0)).unwrap(), replies.into().into())
    }

    /// For replies that name the server's own address.
    pub fn knowing_its_url(replies: impl FnOnce(&str) -> Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let replies = replies(&format!("http://{}", listener.local_addr().unwrap()));
        Self::serve(listener, replies.into())
    }

    fn serve(listener: TcpListener, replies: Arc<[Reply]>) -> Self {
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
            closing: Arc::default(),
        };
        let (requests, closing) = (server.requests.clone(), server.closing.clone());
        thread::spawn(move || {
            let open = |_: &_| !closing.load(Ordering::SeqCst);
            for stream in listener.incoming().take_while(open).flatten() {
                let (requests, replies) = (requests.clone(), replies.clone());
                thread::spawn(move || {
                    let request = Request::read(&stream)?;
                    let mut requests = requests.lock().unwrap();
                    let reply = &replies[requests.len().min(replies.len() - 1)];
                    requests.push(request);
                    drop(requests);
                    reply.send(stream)
                });
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn only_request(&self) -> Request {
        let [request] = self.requests().try_into().unwrap();
        request
    }

    #[track_caller]
    pub fn until_asked(&self) {
        until("a request", || !self.requests().is_empty());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closing.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.address);
    }
}
