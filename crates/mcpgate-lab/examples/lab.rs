//! An example rather than a binary, so that the workspace has just one to run and to install.

fn main() -> mcpgate_lab::Result {
    let words: Vec<_> = std::env::args().skip(1).collect();
    mcpgate_lab::run(&words.iter().map(String::as_str).collect::<Vec<_>>())
}
