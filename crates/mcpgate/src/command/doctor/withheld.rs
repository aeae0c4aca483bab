//! The variables that the user's servers read, and that a client keeps from its managed gateway.

use std::{io, iter};

use mcpgate_clients::profile;
use mcpgate_gate::{Client, Context, Environment, Gate};

use crate::output::{Output, WARNING};

/// Those that are set now. The config is read from the home folder, as `setup` reads it.
pub(super) fn variables(context: &Context, client: Client) -> Vec<String> {
    let profile = profile(client);
    if profile.managed_gateway().is_none() {
        return Vec::new();
    }
    let home = context.home();
    let home_alone = Environment::from([("HOME".into(), home.into())]);
    let (Ok(at_home), Ok(bare)) = (context.clone().at_home(), Context::new(home_alone, home))
    else {
        return Vec::new();
    };
    let state = Gate::new(at_home.with_client(client)).state();
    let needed = state.needed_variables(&bare, iter::empty()).into_iter();
    needed
        .filter(|name| context.var(name).is_some())
        .filter(|name| profile.withholds_from_managed_gateway(context.locations(), name))
        .collect()
}

pub(super) fn print(out: &mut Output, client: Client, variables: &[String]) -> io::Result<()> {
    if variables.is_empty() {
        return Ok(());
    }
    let names = variables.join(", ");
    out.styled(
        WARNING,
        format!(
            "  started by itself, it keeps {names} from your servers: run `mcpgate setup {client}`"
        ),
    )
}
