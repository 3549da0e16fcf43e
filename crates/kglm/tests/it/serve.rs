use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{PROGRAM, Sandbox};

const ENDLESS: &str = r#"{"sparql": "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"}"#;

struct Server {
    process: Child,
    address: String,
    _log: BufReader<ChildStderr>,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Server {
    fn start(more: &[&str]) -> Self {
        let mut process =
            Command::new(PROGRAM).args(["serve", "--port=0"]).args(more).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap());
        let address = log
            .by_ref()
            .lines()
            .find_map(|line| Some(line.unwrap().split_once("http://")?.1.split('/').next()?.to_owned()));
        Self { process, address: address.unwrap(), _log: log }
    }

    fn send(&self, target: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let host = if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let method = if body.is_empty() { "GET" } else { "POST" };
        let _ =
            write!(stream, "{method} {target} HTTP/1.0\r\n{host}{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream
    }

    fn call(&self, target: &str, headers: &str, body: &str) -> (u16, String) {
        reply(self.send(target, headers, body))
    }

    fn json(&self, target: &str, body: Value) -> Value {
        self.call(target, "", &body.to_string()).1.split_once("\r\n\r\n").unwrap().1.parse().unwrap()
    }

    fn wait_for(&self, status: u16) -> String {
        let attempts =
            (0..600).map(|_| (std::thread::sleep(Duration::from_millis(50)), self.call("/api/about", "", "")).1);
        attempts.into_iter().find(|(found, _)| *found == status).unwrap().1
    }
}

fn reply(mut stream: TcpStream) -> (u16, String) {
    let mut text = String::new();
    let _ = stream.read_to_string(&mut text);
    (text[9..12].parse().unwrap(), text)
}

#[test]
fn the_api_gives_the_command_lines_json() {
    let mut served = Server::start(&[]).json("/api/ask", json!({ "question": "what treats gout" }));
    served.as_object_mut().unwrap().remove("candidates");
    assert_eq!(served, Sandbox::new().run(["ask", "what treats gout", "--format=json"]).ok().json()[0]);
}

#[test]
fn each_refusal_has_its_status() {
    let server = Server::start(&["--token=sesame", "--time-limit=1", "--public-url=https://lab.example/kglm"]);
    let (token, long) = ("Authorization: Bearer sesame\r\n", format!(r#"{{"sparql": "{}"}}"#, " ".repeat(270_000)));
    for (target, headers, body, expected) in [
        ("/api/health", "", "", 200),
        ("/kglm/api/health", "Host: lab.example\r\nOrigin: https://lab.example\r\n", "", 200),
        ("/api/health", "Host: other.example\r\n", "", 403),
        ("/api/health", "Origin: https://other.example\r\n", "", 403),
        ("/api/health", "Origin: null\r\n", "", 403),
        ("/api/schema", "Authorization: Bearer sesam\r\n", "", 401),
        ("/?dataset=urn:kglm:default&question=what+treats+gout", "", "", 401),
        ("/?dataset=urn:kglm:default&question=what+treats+gout", token, "", 200),
        ("/text2sparql?dataset=urn:other&question=what", token, "", 404),
        ("/?question=what", token, "", 422),
        ("/api/ask", token, r#"{"question": "what", "graph": "graph.ttl"}"#, 422),
        ("/api/query", token, r#"{"sparql": "ASK { SERVICE <urn:elsewhere> {} }"}"#, 422),
        ("/api/query", token, &long, 413),
        ("/api/query", token, ENDLESS, 504),
    ] {
        assert_eq!(server.call(target, headers, body).0, expected, "{target} {headers}");
    }
}

#[test]
fn a_full_queue_refuses_and_a_client_that_leaves_frees_it() {
    let server = Server::start(&["--threads=1", "--queue=0", "--time-limit=600"]);
    let client = server.send("/api/query", "", ENDLESS);
    assert!(server.wait_for(429).contains("retry-after: 1"));
    assert_eq!(server.call("/api/health", "", "").0, 200);
    drop(client);
    server.wait_for(200);
}

#[test]
#[cfg(unix)]
fn sigterm_lets_a_running_request_end() {
    let mut server = Server::start(&["--threads=1", "--queue=0", "--time-limit=3"]);
    let client = server.send("/api/query", "", ENDLESS);
    server.wait_for(429);
    Command::new("sh").args(["-c", &format!("kill {}", server.process.id())]).status().unwrap();
    assert_eq!(reply(client).0, 504);
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn only_approved_feedback_becomes_an_example() {
    let sandbox = Sandbox::new();
    let (sheet, question) = (sandbox.path("feedback.csv"), json!({ "question": "show the usual suspects" }));
    let start = || Server::start(&["--feedback", sheet.to_str().unwrap()]);
    start().json(
        "/api/feedback",
        json!({ "question": question["question"], "sparql": "SELECT ?d { ?d a kg:Drug }", "right": true }),
    );
    assert_eq!(start().json("/api/ask", question.clone())["status"], "declined");
    sandbox.write("feedback.csv", std::fs::read_to_string(&sheet).unwrap().replace("\n,right", "\nYes,right"));
    assert_eq!(start().json("/api/ask", question)["source"], "example");
}
