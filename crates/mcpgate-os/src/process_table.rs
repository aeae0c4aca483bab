//! Which process descends from which, read from `/proc`. Where there is none, nothing is found.

use std::{
    fs::{self, File},
    io::Read,
};

use nix::unistd::{Pid, getpid, getppid};

/// proc(5): the fields of `stat` that follow the name, counted from 0.
const PARENT: usize = 1;

/// Room for `stat`, and for a program's path with a short argument.
const START_BYTES: usize = 4096 + 256;

/// The start of one of the files on `process`. These have no size, so a plain read takes them in many small steps.
fn read_start(process: Pid, name: &str) -> Option<Vec<u8>> {
    let mut file = File::open(format!("/proc/{process}/{name}")).ok()?;
    let mut start = vec![0; START_BYTES];
    let length = file.read(&mut start).ok()?;
    start.truncate(length);
    Some(start)
}

fn stat_field(process: Pid, index: usize) -> Option<String> {
    let stat = read_start(process, "stat")?;
    let stat = String::from_utf8_lossy(&stat);
    // The name in brackets may hold anything.
    let (_, after_name) = stat.rsplit_once(") ")?;
    after_name.split(' ').nth(index).map(String::from)
}

fn parent_of(process: Pid) -> Option<Pid> {
    stat_field(process, PARENT)?.parse().ok().map(Pid::from_raw)
}

/// Whether any thread of `process` is left. A process shows as a zombie once its first thread has ended.
#[cfg(feature = "tokio")]
pub(crate) fn is_running(process: Pid) -> bool {
    const STATE: usize = 0;
    const THREADS: usize = 17;
    stat_field(process, STATE).is_some_and(|state| state != "Z")
        || stat_field(process, THREADS).is_some_and(|count| count != "0" && count != "1")
}

/// This process's parent, then that one's parent, and so on.
pub(crate) fn ancestors() -> impl Iterator<Item = Pid> {
    std::iter::successors(Some(getppid()), |process| parent_of(*process))
}

/// The argument that follows the program's name.
pub(crate) fn first_argument(process: Pid) -> Option<Vec<u8>> {
    let command_line = read_start(process, "cmdline")?;
    command_line.split(|byte| *byte == 0).nth(1).map(Vec::from)
}

pub(crate) fn all_processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten();
    entries.filter_map(|entry| {
        let name = entry.ok()?.file_name();
        name.to_str()?.parse().ok().map(Pid::from_raw)
    })
}

/// The processes whose parent is this one.
pub fn child_processes() -> impl Iterator<Item = Pid> {
    let own = getpid();
    all_processes().filter(move |process| parent_of(*process) == Some(own))
}

/// Every process below this one, also those that left the server's group or session.
pub(crate) fn descendants() -> Vec<Pid> {
    let parents: Vec<_> = all_processes()
        .map(|process| (process, parent_of(process)))
        .collect();
    let mut found = vec![getpid()];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        for (process, parent) in &parents {
            if *parent == Some(ancestor) {
                found.push(*process);
            }
        }
        next += 1;
    }
    found.split_off(1)
}
