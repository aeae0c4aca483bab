//! `mcpgate serve`

use std::io;

use mcpgate_mcp::Task;
use mcpgate_os::StopSignals;

use super::parts::Gateway;
use crate::{options::Options, session::HookAdviser};

/// Serves one client on this process's stdin and stdout, until it leaves or we are signalled.
pub async fn serve(options: Options) -> io::Result<()> {
    let (input, output) = mcpgate_os::standard_streams()?;
    let mut signals = StopSignals::listen()?;
    let (gateway, _tasks) = Gateway::start(&options, "unknown client")?;
    let _writer = Task::spawn(gateway.client.output().clone().drain(output));
    let _advising = HookAdviser::start(
        &options,
        gateway.client.clone(),
        gateway.resolver.clone(),
        gateway.pipeline.clone(),
    );
    let serving = gateway.clone();
    // This function's own future is polled whenever any task wakes, so it only waits.
    let reading = tokio::task::spawn_local(async move {
        serving.session.read(input).await;
        serving.disconnect_client();
        serving.session.finish_open_requests().await;
    });
    let reader = reading.abort_handle();
    let _stopping = Task::spawn(async move {
        signals.received().await;
        reader.abort();
    });
    _ = reading.await;
    gateway.disconnect_client();
    gateway.shut_down().await;
    Ok(())
}
