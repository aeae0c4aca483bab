//! Commands that a test runs or keeps running, and ways to wait for them.

use std::{
    io::{BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use serde_json::Value;

/// Only a broken test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIMEOUT, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn is_alive(process: &Value) -> bool {
    let arguments = ["-o", "stat=", "-p", &process.to_string()];
    let state = Command::new("ps").args(arguments).output().unwrap().stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|state| *state != b'Z')
}

/// A finished command.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, part: &str) -> Self {
        assert!(
            self.stdout.contains(part) || self.stderr.contains(part),
            "no {part:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn hides(self, part: &str) -> Self {
        assert!(
            !self.stdout.contains(part) && !self.stderr.contains(part),
            "{part:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The lines of a stream, read on a thread so that waiting for one has a limit.
pub(crate) struct LineReader(mpsc::Receiver<String>);

impl LineReader {
    pub(crate) fn of(stream: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            for line in BufReader::new(stream).lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Self(receiver)
    }

    #[track_caller]
    pub(crate) fn line(&self) -> String {
        self.0.recv_timeout(TIMEOUT).unwrap()
    }
}

/// A command that runs beside the test, and is killed with it.
pub(crate) struct Peer {
    pub(crate) child: Child,
    pub(crate) stdout: LineReader,
}

impl Peer {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            stdout: LineReader::of(child.stdout.take().unwrap()),
            child,
        }
    }

    pub(crate) fn send(&self, line: impl ToString) {
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all((line.to_string() + "\n").as_bytes())
            .unwrap();
    }

    #[track_caller]
    pub(crate) fn next(&self) -> Value {
        serde_json::from_str(&self.stdout.line()).unwrap()
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// How much `process` has read from files and pipes so far.
pub(crate) fn bytes_read(process: u32) -> usize {
    let io = std::fs::read_to_string(format!("/proc/{process}/io")).unwrap();
    io.split_whitespace().nth(1).unwrap().parse().unwrap()
}
