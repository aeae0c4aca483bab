//! `mcpgate console`

mod backend;

use clap::Args;
use mcpgate_os::StopSignals;
use serde_json::json;

use crate::{
    browser,
    error::CommandResult,
    options::SharedOptions,
    output::{self, DIM, Output},
};

#[derive(Args)]
pub(crate) struct Console {
    /// Only print the URL
    #[arg(long)]
    no_open: bool,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

impl Console {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let context = shared.context()?;
        mcpgate_host::run(async {
            let mut signals = StopSignals::listen()?;
            let backend = Box::new(backend::Commands);
            let console =
                mcpgate_console::Console::bind(context.clone(), self.port, backend).await?;
            if shared.json {
                output::print(&json!({"url": console.url()}).to_string())?;
            } else {
                output::print(&console.url())?;
            }
            Output::stderr().styled(
                DIM,
                "Whoever has this URL can decide for you. Ctrl-C stops the console.",
            )?;
            if !self.no_open {
                browser::open(&context, &console.single_use_url());
            }
            tokio::select! {
                ended = console.serve() => Ok(ended?),
                _ = signals.received() => Ok(()),
            }
        })?
    }
}
