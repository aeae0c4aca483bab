//! The audit log.

use mcpgate_host::audit::{Search, Tail, decider, local_time, log_file};

use crate::machine::{Machine, write};

/// Reading forwards and searching backwards give the same entries, however the lines are damaged.
pub fn check_log(lines: &[u8]) {
    let machine = Machine::new();
    let file = log_file(&machine.context);
    write(&file, [lines, b"\n"].concat());

    let mut entries = Vec::new();
    let mut tail = Tail::all(&machine.context).expect("a log");
    let read = tail.read(|entry| {
        _ = local_time(&entry);
        _ = decider(&entry);
        entries.push(entry);
        Ok(())
    });
    read.expect("entries");

    let mut search = Search::open(&file).expect("a log");
    while let Some(entry) = search.next_entry().expect("an entry") {
        assert_eq!(Some(entry), entries.pop());
    }
    assert!(entries.is_empty());
}
