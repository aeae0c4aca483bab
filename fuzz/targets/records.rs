//! What git and mcpgate keep on disk. The first byte picks the parser.
#![no_main]

#[path = "records/audit.rs"]
mod audit;
#[path = "records/git.rs"]
mod git;
mod machine;
mod no_account;
#[path = "records/pins.rs"]
mod pins;

// The command line is no library, so the source of its reader of git's config is included.
#[expect(dead_code, reason = "a strict start uses the rest")]
#[path = "../../crates/mcpgate/src/strict_start/git_config.rs"]
mod git_config;
#[expect(dead_code, reason = "a strict start uses the rest")]
#[path = "../../crates/mcpgate/src/strict_start/route.rs"]
mod route;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((parser, bytes)) = input.split_first() else {
        return;
    };
    let text = String::from_utf8_lossy(bytes);
    match parser {
        b'a' => audit::check_log(bytes),
        b'c' => git::check_config(&text),
        b'i' => git::check_any_index(bytes),
        b'l' => pins::check_lock(bytes),
        b'p' => git::check_index_of_paths(bytes),
        b't' => pins::check_tool(&text),
        _ => {}
    }
});
