//! The benchmark and the soak run, which drive a built `mcpgate` from outside. `scripts/lab` runs them.

mod bench;
mod echo;
mod rig;
mod soak;

/// Any failure ends the run.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs what the command line names.
pub fn run(words: &[&str]) -> Result {
    match words {
        ["bench", binary] => bench::run(binary),
        ["soak", binary] => soak::run(binary, 1_000_000),
        ["soak", binary, calls] => soak::run(binary, calls.parse()?),
        ["echo", tools, rest @ ..] => echo::on_stdio(tools.parse()?, rest),
        ["echo-http"] => echo::on_http(),
        _ => Err("usage: lab bench BINARY | lab soak BINARY [CALLS]".into()),
    }
}
