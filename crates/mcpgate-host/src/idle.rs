//! Putting off the reading of a client's state file while nothing is asked.
//!
//! That file can be megabytes long, and is rewritten all the time. In a session `run` alone reads it now and then,
//! and signals a change of its servers to the gateways. No request relies on any of this.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use mcpgate_clients::StateFile;
use mcpgate_gate::{Context, Gate, GateState};
use mcpgate_os::Stamp;
use mcpgate_text::Digest;

/// The file in a session's folder that grows by a byte for each change of the servers.
const SIGNAL_FILE: &str = "servers-changed";
const PAUSE_PER_MIB: Duration = Duration::from_secs(2);
/// It leaves the time to notice a change and to read the file within 30 seconds.
const LONGEST_PAUSE: Duration = Duration::from_secs(25);
/// An edit that lasts this long has been seen by `run`, and one that was undone sooner has been read again here.
const TIME_WITHOUT_SIGNAL: Duration = Duration::from_secs(60);

/// How long a file rests between two readings, so that their cost does not grow with its size.
fn pause_for(file: Stamp) -> Duration {
    let mebibytes = file.size() as f64 / f64::from(1 << 20);
    PAUSE_PER_MIB.mul_f64(mebibytes).min(LONGEST_PAUSE)
}

/// Checks a gate's files for a process that has nothing to answer.
pub struct IdleCheck {
    state_file: StateFile,
    signal_file: Option<PathBuf>,
    /// `None` while no `run` follows the state file.
    last_signal: Option<Stamp>,
    last_full_check: Instant,
    relies_on_signal_from: Instant,
}

impl IdleCheck {
    /// It must be made before the gate's next reading, so that it misses no signal.
    pub fn new(context: &Context, session_folder: Option<&Path>) -> Self {
        let mut check = Self {
            state_file: StateFile::of(context.locations()),
            signal_file: session_folder.map(|folder| folder.join(SIGNAL_FILE)),
            last_signal: None,
            last_full_check: Instant::now(),
            relies_on_signal_from: Instant::now(),
        };
        check.last_signal = check.signal();
        check
    }

    fn signal(&self) -> Option<Stamp> {
        let stamp = Stamp::of(self.signal_file.as_ref()?);
        (!stamp.is_absent()).then_some(stamp)
    }

    /// `run` cannot signal the undoing of an edit that it never saw, so the file is read here for a while.
    pub(crate) fn note_change_of_servers(&mut self) {
        self.relies_on_signal_from = Instant::now() + TIME_WITHOUT_SIGNAL;
    }

    /// The gate's last state, unless the files must be read now. Only a change of the state file can wait.
    pub fn kept_state(&mut self, gate: &Gate) -> Option<Arc<GateState>> {
        let signal = self.signal();
        if signal != self.last_signal {
            self.last_signal = signal;
            gate.cached_state()
        } else if signal.is_some() && Instant::now() >= self.relies_on_signal_from {
            gate.cached_state_apart_from(self.state_file.path())
        } else {
            self.kept_state_within_pause(gate)
        }
    }

    /// The same without relying on a signal.
    pub(crate) fn kept_state_within_pause(&mut self, gate: &Gate) -> Option<Arc<GateState>> {
        let file = self.state_file.path();
        if self.last_full_check.elapsed() < pause_for(Stamp::of(file)) {
            return gate.cached_state_apart_from(file);
        }
        self.last_full_check = Instant::now();
        gate.cached_state()
    }
}

/// Reads the state file for a whole session, and signals each change of its servers.
pub struct StateFileFollower {
    state_file: StateFile,
    signal_file: File,
    /// `None` if the file could have changed without getting another stamp.
    last_stamp: Option<Stamp>,
    /// When the file was last read, and the digest of what it said about servers.
    last_reading: Option<(Instant, Digest)>,
}

fn settled(stamp: Stamp) -> Option<Stamp> {
    (!stamp.is_unsettled()).then_some(stamp)
}

impl StateFileFollower {
    /// A follower, if the session's client is the file's writer. It must be made before any gateway starts.
    pub fn start(context: &Context, session_folder: &Path) -> io::Result<Option<Self>> {
        if context.client() != Some(StateFile::WRITER) {
            return Ok(None);
        }
        let state_file = StateFile::of(context.locations());
        Ok(Some(Self {
            signal_file: File::create(session_folder.join(SIGNAL_FILE))?,
            last_stamp: settled(Stamp::of(state_file.path())),
            last_reading: None,
            state_file,
        }))
    }

    /// Reads the file if that is due at `now`. The first reading is left to this, so that it delays no start.
    pub fn check(&mut self, now: Instant) {
        let stamp = Stamp::of(self.state_file.path());
        if let Some((read_at, _)) = self.last_reading
            && (self.last_stamp == Some(stamp) || now < read_at + pause_for(stamp))
        {
            return;
        }
        let settled_stamp = settled(stamp);
        let digest = match self.state_file.about_servers() {
            Ok(servers) => Digest::of(servers.to_string()),
            Err(error) => Digest::of(error.to_string()),
        };
        let is_same = match self.last_reading {
            Some((_, last_digest)) => last_digest == digest,
            None => self.last_stamp == Some(Stamp::of(self.state_file.path())),
        };
        // A signal that cannot be written is tried again with the next check.
        if is_same || self.signal_file.write_all(b"\n").is_ok() {
            self.last_stamp = settled_stamp;
            self.last_reading = Some((now, digest));
        }
    }
}

#[cfg(test)]
mod tests;
