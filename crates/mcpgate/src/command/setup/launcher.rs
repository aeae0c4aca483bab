//! `mcpgate setup CLIENT --launcher`

mod addition;
mod plan;
mod record;
mod target;
mod write;

use mcpgate_gate::{Client, Context};

use self::plan::LauncherPlan;
use crate::{
    error::CommandResult,
    file_edit::diff,
    launchers::script::launcher_file,
    output::{GOOD, Output, WARNING},
};

/// Shows what the set-up would change, and writes it if `confirm` agrees.
pub(super) fn set_up(
    context: &Context,
    client: Client,
    out: &mut Output,
    confirm: impl FnOnce(&mut Output) -> CommandResult<bool>,
) -> CommandResult {
    let plan = LauncherPlan::for_setup(context, client)?;
    show(&plan, out)?;
    if plan.is_empty() {
        return Ok(out.line(format!("The launcher of {client} is set up already."))?);
    }
    if !confirm(out)? {
        return Ok(out.line("Nothing was written.")?);
    }
    write::set_up(context, plan)?;
    let done = format!(
        "The launcher of {client} is set up. Open a new terminal, where `mcpgate doctor` says whether \
         `{client}` goes through it; `mcpgate setup {client} --launcher --undo` takes this back."
    );
    Ok(out.styled(GOOD, done)?)
}

/// Shows what undoing would change, and writes it if `confirm` agrees.
pub(super) fn take_back(
    context: &Context,
    client: Client,
    out: &mut Output,
    confirm: impl FnOnce(&mut Output) -> CommandResult<bool>,
) -> CommandResult {
    let plan = LauncherPlan::for_undo(context, client)?;
    show(&plan, out)?;
    if plan.is_empty() {
        return Ok(out.line(format!(
            "{client} has no launcher, so there is nothing to undo."
        ))?);
    }
    if !confirm(out)? {
        return Ok(out.line("Nothing was written.")?);
    }
    write::take_back(context, plan)?;
    let done = format!(
        "The launcher of {client} is removed. Open a new terminal, since a shell remembers where a command was."
    );
    Ok(out.styled(GOOD, done)?)
}

/// Tells whoever undoes the plain set-up that the launcher is a set-up of its own.
pub(super) fn mention_if_installed(
    context: &Context,
    client: Client,
    out: &mut Output,
) -> CommandResult {
    if launcher_file(context, client).exists() {
        let note =
            format!("the launcher stays: `mcpgate setup {client} --launcher --undo` removes it");
        out.styled(WARNING, note)?;
    }
    Ok(())
}

fn show(plan: &LauncherPlan, out: &mut Output) -> CommandResult {
    for file in &plan.files {
        if file.needs_writing() {
            diff::print(out, &[&file.addition.shown(&file.change)])?;
        }
    }
    for note in &plan.notes {
        out.styled(WARNING, note)?;
    }
    Ok(())
}
