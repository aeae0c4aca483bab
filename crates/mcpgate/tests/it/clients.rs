//! The hook, `setup` and `run`, with stand-ins for the clients. `interop/` has the real ones.

mod gemini;
mod hook;
mod hook_policy;
mod launch;
mod readme;
mod run;
mod run_checkouts;
mod run_consent;
mod run_hints;
mod run_idle;
mod run_process;
mod run_prompt;
mod run_refusals;
mod run_workspace;
mod setup;
mod setup_launcher;
mod setup_servers;
mod setup_writes;
mod stand_in;
