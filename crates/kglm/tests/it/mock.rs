//! A server on loopback that answers as a test tells it to, faults included.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub headers: HashMap<String, String>,
    /// The parameters in the address or the body.
    pub form: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
}

#[derive(Clone)]
pub enum Answer {
    /// A status, header lines and a body.
    Whole(u16, &'static str, Vec<u8>),
    /// Announces all of these bytes, and sends half.
    Broken(Vec<u8>),
    Stall,
    Reset,
}

pub fn ok(body: impl ToString) -> Answer {
    status(200, "", body)
}

pub fn status(status: u16, headers: &'static str, body: impl ToString) -> Answer {
    Answer::Whole(status, headers, body.to_string().into())
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// `answer` is given each request, and how many came before it.
    pub fn new(answer: impl Fn(&Seen, usize) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (seen, answer) = (mock.seen.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, answer) = (seen.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = read(&stream);
                    let before = {
                        let mut seen = seen.lock().unwrap();
                        seen.push(request.clone());
                        seen.len() - 1
                    };
                    send(stream, answer(&request, before));
                });
            }
        });
        mock
    }

    /// Gives these answers in turn, and then the last one again and again.
    pub fn in_turn(answers: Vec<Answer>) -> Self {
        Self::new(move |_, before| answers[before.min(answers.len() - 1)].clone())
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Seen {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let headers: HashMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = String::new();
    reader
        .take(headers.get("content-length").map_or(0, |length| length.parse().unwrap()))
        .read_to_string(&mut body)
        .unwrap();
    let words: Vec<_> = head[0].split(' ').collect();
    let (path, form) = words[1].split_once('?').unwrap_or((words[1], &body));
    let form = form_urlencoded::parse(form.as_bytes()).into_owned().collect();
    Seen { method: words[0].into(), path: path.into(), headers, form, body: body.clone(), at: Instant::now() }
}

fn send(mut stream: TcpStream, answer: Answer) {
    let (status, headers, body, sent) = match answer {
        Answer::Whole(status, headers, body) => (status, headers, body.clone(), body.len()),
        Answer::Broken(body) => (200, "", body.clone(), body.len() / 2),
        Answer::Stall => return std::thread::sleep(Duration::from_secs(600)),
        Answer::Reset => return,
    };
    let head = format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
}
