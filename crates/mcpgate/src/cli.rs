//! The list of commands.

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind};

use crate::{
    command::{
        add, allow, approve, call, console, decide, demo, doctor, edit, explain, generate, get,
        grant, hook, launch, list, log, login, logs, migrate, restart, run, scan, serve, setup,
        suggest, tools, update, watch,
    },
    error::CommandResult,
    help,
    options::SharedOptions,
};

/// A gate for the MCP servers, hooks and settings that a repository brings, and one broker for every tool call.
#[derive(Parser)]
#[command(
    name = "mcpgate",
    version,
    after_help = "`mcpgate COMMAND --help` shows the options that a command uses. New here? Try `mcpgate demo`."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: SharedOptions,
}

// With `defer`, only the chosen command has its arguments built. A doc comment on an `Args` struct
// would then replace the command's description, so those structs have plain comments.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// See the gate and the broker at work, in a temporary home
    Demo,
    /// Start a client with only what you have approved, and every server behind the broker
    Run(run::Run),
    /// Protect a client from now on: with a launcher, in its own files, or for every user
    Setup(setup::Setup),
    /// Show every server that applies here, with its state
    List,
    /// Show one server: what would run, and where each key comes from
    Get(get::Get),
    /// Show what a server wrote to its stderr in this project
    Logs(logs::Logs),
    /// Restart a server in this project's running gateways
    Restart(restart::Restart),
    /// Review a repository's servers, hooks and settings, and let them run
    Approve(approve::Approve),
    /// Change what a confined server may reach
    Grant(grant::Grant),
    /// Move a locked server to the newest versions that its entry allows
    Update(update::UpdatePackage),
    /// Refuse a repository's server or workspace, even after later edits
    Reject(decide::Reject),
    /// Forget this project's decision on a server or the workspace, or all its decisions
    Reset(decide::Reset),
    /// Show the servers, hooks and settings that a clone brings, or that a branch changes
    Scan(scan::Scan),
    /// Say what is wrong and how to mend it, without starting a server
    Doctor,
    /// Add a server to your config or the project's
    Add(add::Add),
    /// Remove a server from your config or the project's
    Remove(edit::Edit),
    /// Switch a server on
    Enable(edit::Edit),
    /// Switch a server off, and keep its entry
    Disable(edit::Edit),
    /// Remove old permission keys from your config and the project's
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
    /// Parses this process's arguments, or prints the help or the mistake and exits.
    pub(crate) fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|stop| {
            if matches!(
                stop.kind(),
                ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            ) {
                // This stops at the same argument, and prints the arranged help.
                help::arrange(Self::command()).get_matches();
            }
            stop.exit()
        })
    }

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
            Command::Man(command) => command.run(help::arrange(Self::command())),
            Command::Sample(command) => command.run(),
        }
    }
}
