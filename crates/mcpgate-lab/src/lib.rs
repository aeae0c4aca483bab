//! The benchmark and the soak run, which drive a built `mcpgate` from outside. `scripts/lab` runs them.

mod bench;
mod echo;
mod error;
mod peer;
mod process;
mod soak;
mod world;

pub use error::Result;

/// Runs what the command line names.
pub fn run(words: &[&str]) -> Result {
    match words {
        ["bench", binary] => bench::run(binary),
        ["bench", binary, table] => bench::run_one(binary, table),
        ["soak", binary] => soak::run(binary, 1_000_000),
        ["soak", binary, calls] => soak::run(binary, calls.parse()?),
        ["echo", tools, rest @ ..] => echo::on_stdio(tools.parse()?, rest),
        ["echo-http"] => echo::on_http(),
        _ => Err("usage: lab bench BINARY [TABLE] | lab soak BINARY [CALLS]".into()),
    }
}
