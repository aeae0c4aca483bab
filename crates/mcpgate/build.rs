//! Has the linker make a release build for x86-64 Linux smaller in memory, and quicker to return to.
//!
//! Linux maps 64 KiB of a program around each page that runs. Scattered, a gateway's functions make most of the
//! program resident, and each call touches many pages. A list that is out of date costs only memory and time, and
//! `scripts/gateway-code` writes a new one.

use std::{env, fs, io, process::Command};

/// Each function's symbol, one to a line. Those that every call runs are first.
const FUNCTIONS: &str = "gateway-code.txt";

/// The first glibc that can load packed relocations.
const PACKING_GLIBC: (u32, u32) = (2, 36);

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FUNCTIONS}");
    // Another linker than Rust's own, such as mold, may not take the script.
    let has_default_linker = variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if !has_default_linker || variable("PROFILE") != "release" {
        return Ok(());
    }
    link_functions_side_by_side()?;
    // Unpacked, the relocations are a megabyte that every start reads.
    if variable("HOST") == variable("TARGET") && glibc_version() >= Some(PACKING_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    Ok(())
}

fn link_functions_side_by_side() -> io::Result<()> {
    let symbols = fs::read_to_string(FUNCTIONS)?;
    // Another compiler or lock file gives other hashes. All functions of the same names then stand in, at some cost.
    let mut starts: Vec<&str> = symbols.lines().collect();
    starts.extend(symbols.lines().filter_map(without_hash));
    let mut script = String::from("SECTIONS { .text.gateway : {\n");
    for name in starts {
        script += &format!("*(.text.{name}* .text.unlikely.{name}*)\n");
    }
    script += "} } INSERT BEFORE .text;\n";
    let file = format!("{}/gateway-code.ld", variable("OUT_DIR"));
    fs::write(&file, script)?;
    println!("cargo::rustc-link-arg-bins=-T{file}");
    Ok(())
}

/// A symbol in the legacy form ends in `17h`, sixteen digits and `E`.
fn without_hash(symbol: &str) -> Option<&str> {
    let start = symbol.get(..symbol.len().checked_sub(17)?)?;
    start.ends_with("17h").then_some(start)
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let text = String::from_utf8(answer.ok()?.stdout).ok()?;
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
