//! The list of commands.

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    command::{
        add, allow, approve, call, console, decide, demo, doctor, edit, explain, generate, get,
        grant, hook, launch, list, log, login, logs, migrate, restart, run, scan, serve, setup,
        suggest, tools, update, watch,
    },
    error::CommandResult,
    options::SharedOptions,
};

/// A gate for the MCP servers that a repository brings, and one broker for every tool call.
#[derive(Parser)]
#[command(
    name = "mcpgate",
    version,
    after_help = "New here? Try `mcpgate demo`."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: SharedOptions,
}

#[derive(Subcommand)]
enum Command {
    /// See the gate and the broker at work, in a temporary home
    Demo,
    /// Start a client with the gateway as its only MCP server
    Run(run::Run),
    /// Protect a client however it is started: by a launcher, or in its own files
    Setup(setup::Setup),
    /// Show every server that applies here, with its state
    List,
    /// Show one server: what would run, and where each key comes from
    Get(get::Get),
    /// Show what a server wrote to its stderr in this project
    Logs(logs::Logs),
    /// Restart a server in this project's running gateways
    Restart(restart::Restart),
    /// Review a repository's server and let it run; with no name, all that wait
    Approve(approve::Approve),
    /// Change what a confined server may reach
    Grant(grant::Grant),
    /// Move a locked server to the newest versions that its entry allows
    Update(update::UpdatePackage),
    /// Refuse a repository's server, through any later edit
    Reject(decide::Reject),
    /// Forget this project's decision on a server, or on all
    Reset(decide::Reset),
    /// Show every server that a clone carries, for any client
    Scan(scan::Scan),
    /// Say what is wrong and how to mend it; starts nothing
    Doctor,
    /// Add a server to a layer
    Add(add::Add),
    /// Remove a server from a layer
    Remove(edit::Edit),
    /// Switch a server on
    Enable(edit::Edit),
    /// Switch a server off, and keep its entry
    Disable(edit::Edit),
    /// Remove old permission keys from the four layers
    Migrate(migrate::Migrate),
    /// Be the gateway: an MCP server on stdin and stdout
    Serve(serve::Serve),
    /// Answer every gateway's requests for consent, in this terminal
    Watch(watch::Watch),
    /// Review servers, answer calls and use MCP Apps in a browser
    Console(console::Console),
    /// Call a tool through the gate and the broker
    Call(call::Call),
    /// List the tools, with their hints and what the policy does with each
    Tools(tools::Tools),
    /// Add a rule to the policy that lets tools pass, with any arguments or with some
    Allow(allow::Allow),
    /// Propose rules for the tools that only read, from the audit log and the hints
    Suggest(suggest::Suggest),
    /// Say what the policy does with a tool, and how to change that
    Explain(explain::Explain),
    /// Show the audit log
    Log(log::Log),
    /// Sign in to an HTTP server with OAuth
    Login(login::Login),
    /// Forget an HTTP server's tokens
    Logout(login::Logout),
    /// Be a client's pre-tool hook: read the event on stdin, and exit 2 to deny
    Hook(hook::Hook),
    /// Print a shell's completion script
    Completions(generate::Completions),
    /// Write the man pages
    Man(generate::Man),
    /// What a launcher runs
    #[command(hide = true)]
    Launch(launch::Launch),
    /// The demo's server
    #[command(hide = true, name = demo::SAMPLE_COMMAND)]
    Sample(demo::Sample),
}

impl Cli {
    pub(crate) fn run(self) -> CommandResult {
        let shared = &self.shared;
        match self.command {
            Command::Demo => demo::run(),
            Command::Run(command) => command.run(shared),
            Command::Launch(command) => command.run(shared),
            Command::Setup(command) => command.run(shared),
            Command::Hook(command) => command.run(shared),
            Command::List => list::run(shared),
            Command::Get(command) => command.run(shared),
            Command::Logs(command) => command.run(shared),
            Command::Restart(command) => command.run(shared),
            Command::Approve(command) => command.run(shared),
            Command::Grant(command) => command.run(shared),
            Command::Update(command) => command.run(shared),
            Command::Reject(command) => command.run(shared),
            Command::Reset(command) => command.run(shared),
            Command::Scan(command) => command.run(shared),
            Command::Doctor => doctor::run(shared),
            Command::Add(command) => command.run(shared),
            Command::Remove(command) => command.run(shared, edit::EditKind::Remove),
            Command::Enable(command) => command.run(shared, edit::EditKind::Enable),
            Command::Disable(command) => command.run(shared, edit::EditKind::Disable),
            Command::Migrate(command) => command.run(shared),
            Command::Serve(command) => command.run(shared),
            Command::Watch(command) => command.run(shared),
            Command::Console(command) => command.run(shared),
            Command::Call(command) => command.run(shared),
            Command::Tools(command) => command.run(shared),
            Command::Allow(command) => command.run(shared),
            Command::Suggest(command) => command.run(shared),
            Command::Explain(command) => command.run(shared),
            Command::Log(command) => command.run(shared),
            Command::Login(command) => command.run(shared),
            Command::Logout(command) => command.run(shared),
            Command::Completions(command) => command.run(Self::command()),
            Command::Man(command) => command.run(Self::command()),
            Command::Sample(command) => command.run(),
        }
    }
}
