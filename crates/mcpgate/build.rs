//! Has the linker put the functions that a gateway runs side by side.
//!
//! Linux maps 64 KiB of a program around each page that runs. Scattered, those functions make most of the program
//! resident. A list that is out of date costs memory and nothing else, and `scripts/gateway-code` writes a new one.

use std::{env, fs, io};

/// The start of each function's symbol, one to a line.
const FUNCTIONS: &str = "gateway-code.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FUNCTIONS}");
    let variable = |name| env::var(name).unwrap_or_default();
    // Another linker than Rust's own, such as mold, may not take the script.
    let has_default_linker = variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if !has_default_linker || variable("PROFILE") != "release" {
        return Ok(());
    }
    let mut script = String::from("SECTIONS { .text.gateway : {\n");
    for name in fs::read_to_string(FUNCTIONS)?.lines() {
        script += &format!("*(.text.{name}* .text.unlikely.{name}*)\n");
    }
    script += "} } INSERT BEFORE .text;\n";
    let file = format!("{}/gateway-code.ld", variable("OUT_DIR"));
    fs::write(&file, script)?;
    println!("cargo::rustc-link-arg-bins=-T{file}");
    Ok(())
}
