//! A loopback HTTP server that answers as a test tells it to, down to the bytes.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    /// Names are in lower case.
    pub headers: BTreeMap<String, String>,
    /// Null unless it is JSON.
    pub body: Value,
    pub bytes: Vec<u8>,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    /// The text of the newest message.
    pub fn heard(&self) -> &str {
        self.messages().last().and_then(|message| message["content"].as_str()).unwrap_or_default()
    }

    /// How many times the other side has spoken.
    pub fn turn(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "user").count()
    }

    pub fn follows_tools(&self) -> bool {
        self.messages().last().is_some_and(|message| message["role"] == "tool")
    }

    pub fn is_preflight(&self) -> bool {
        let call = self.headers.get("x-ringers-call");
        call.map_or(self.heard() == "Say OK.", |call| call.ends_with("-preflight"))
    }
}

type Script = Box<dyn FnOnce(&mut TcpStream) -> io::Result<()>>;

pub enum Reply {
    Bytes(String),
    /// Has the socket to itself, which is then closed.
    Script(Script),
}

impl Reply {
    /// `headers` are whole lines, each ending in CRLF.
    pub fn http(status: u16, headers: &str, body: impl ToString) -> Self {
        let body = body.to_string();
        let length = body.len();
        Self::Bytes(format!(
            "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n{body}"
        ))
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::http(status, "content-type: application/json\r\n", body)
    }

    pub fn message(message: Value) -> Self {
        Self::json(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
    }

    pub fn say(text: &str) -> Self {
        Self::message(json!({"role": "assistant", "content": text}))
    }

    pub fn call_tools(calls: &[(&str, Value)]) -> Self {
        Self::speak_and_call("", calls)
    }

    pub fn speak_and_call(words: &str, calls: &[(&str, Value)]) -> Self {
        let calls = calls.iter().enumerate().map(|(at, (name, args))| {
            json!({"id": format!("t{at}"), "function": {"name": name, "arguments": args.to_string()}})
        });
        Self::message(
            json!({"role": "assistant", "content": words, "tool_calls": calls.collect::<Vec<_>>()}),
        )
    }

    pub fn script(script: impl FnOnce(&mut TcpStream) -> io::Result<()> + 'static) -> Self {
        Self::Script(Box::new(script))
    }
}

pub struct Server {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Answers preflights itself, and leaves them out of [`Self::requests`].
    pub fn model(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::new(
            move |request| if request.is_preflight() { Reply::say("OK") } else { answer(request) },
        )
    }

    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (requests, answer) = (requests.clone(), answer.clone());
                thread::spawn(move || serve(socket, &requests, &*answer));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        let all = self.requests.lock().unwrap();
        all.iter().filter(|request| !request.is_preflight()).cloned().collect()
    }
}

fn serve(
    socket: TcpStream,
    requests: &Mutex<Vec<Request>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    while let Some(request) = read_request(&mut reader) {
        requests.lock().unwrap().push(request.clone());
        match answer(&request) {
            Reply::Bytes(bytes) => reader.get_mut().write_all(bytes.as_bytes())?,
            Reply::Script(script) => return script(reader.get_mut()),
        }
    }
    Ok(())
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let headers: BTreeMap<_, _> = lines
        .filter_map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        })
        .collect();
    let mut body = Vec::new();
    let length = headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?;
    reader.take(length).read_to_end(&mut body).ok()?;
    let mut words = first.split(' ').map(String::from);
    let (body, bytes) = (serde_json::from_slice(&body).unwrap_or_default(), body);
    Some(Request { method: words.next()?, target: words.next()?, headers, body, bytes })
}
