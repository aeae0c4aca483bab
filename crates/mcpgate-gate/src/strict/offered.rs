//! The terms that a yes would record.

use mcpgate_config::{Context, Definition, Project, Values};
use mcpgate_confine::Level;

use crate::{
    DecideError, Server, Terms, Tone,
    access::Proposal,
    claim::{Approval, Change, Claim},
    headers_helper::has_repositorys_helper,
    lines::Lines,
    locked_package, resolve,
};

/// How strict an approval is to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strictness {
    /// No terms, unless the server is approved strictly as it is: then they stay.
    Loose,
    /// A person's default. It confines, unless this very entry was last approved as unconfined.
    Strict,
    /// Strict, with all the confinement that this machine has.
    Confined,
    /// The package is locked and the tools are pinned, and nothing is confined.
    Unconfined,
}

pub(crate) fn has_code_to_confine(definition: &Definition, names_project_code: bool) -> bool {
    definition.command().is_some() || has_repositorys_helper(definition, names_project_code)
}

fn level(server: &Server, claim: &Claim, strictness: Strictness) -> Level {
    let was_unconfined = claim.terms.as_ref().is_some_and(|it| !it.is_confined());
    let is_same_entry = matches!(
        claim.approval,
        Approval::Approved { .. } | Approval::Changed(Change::Scripts(_))
    );
    let is_unconfined = match strictness {
        Strictness::Unconfined => true,
        Strictness::Strict | Strictness::Loose => was_unconfined && is_same_entry,
        Strictness::Confined => false,
    };
    let is_required = server.definition.confine.is_required;
    if has_code_to_confine(&server.definition, !claim.code.is_empty())
        && (is_required || !is_unconfined)
    {
        Level::available()
    } else {
        Level::No
    }
}

/// The terms of approving `server` with `strictness`. `None` is a loose approval.
pub(crate) fn terms(
    server: &Server,
    claim: &Claim,
    strictness: Strictness,
    project: &Project,
    context: &Context,
) -> Result<Option<Terms>, DecideError> {
    let earlier = claim.terms.as_ref();
    let standing = earlier.filter(|_| server.is_approved());
    if strictness == Strictness::Loose {
        return Ok(standing.cloned());
    }
    let level = level(server, claim, strictness);
    if let Some(standing) = standing {
        return Ok(Some(Terms {
            level,
            ..standing.clone()
        }));
    }

    let values = Values::new(&server.definition, context, Some(project));
    let mut grants = Proposal::of(values, Some(project)).grants;
    if let Some(earlier) = earlier {
        grants = grants.with(&earlier.grants);
    }
    let id = mcpgate_os::random_id()
        .map_err(|error| DecideError::Write(context.state_folder(), error))?;
    let is_same_entry = matches!(claim.approval, Approval::Changed(Change::Scripts(_)));
    Ok(Some(Terms {
        id,
        level,
        grants,
        pins_tools: earlier.is_none_or(|earlier| earlier.pins_tools || !is_same_entry),
        lock: locked_package::is_lockable(values, project).then(|| server.key.clone()),
        project_copy: locked_package::project_copy(values, project),
    }))
}

/// Adds what a person should know of `terms` beyond what they let the server reach.
pub(crate) fn describe(
    server: &Server,
    claim: &Claim,
    strictness: Strictness,
    terms: Option<&Terms>,
    lines: &mut Lines,
) {
    let Some(terms) = terms else {
        if claim.was_strict() {
            let warning = "It will run with no terms: unconfined, unlocked and with any tools. Add --strict to keep them.";
            lines.section("Its last approval was strict", Tone::Warning, &[warning]);
        }
        return;
    };
    let mut notes = Vec::new();
    let earlier = claim.terms.as_ref().filter(|_| !server.is_approved());
    if terms.is_confined() && earlier.is_some_and(|it| it.grants != Default::default()) {
        notes.push("It keeps what you granted to it before.".into());
    }
    if strictness == Strictness::Unconfined && terms.is_confined() {
        notes.push("It stays confined, because your own config says so.".into());
    }
    if strictness == Strictness::Strict
        && has_code_to_confine(&server.definition, !claim.code.is_empty())
        && terms.level < Level::available()
    {
        notes.push("It stays unconfined, as you approved it before. --strict confines it.".into());
    }
    if terms.is_confined() {
        if server.has_repositorys_helper() {
            notes.push("Its headers helper runs confined.".into());
        }
        for name in resolve::names_set_by_commands(&server.definition) {
            notes.push(format!(
                "Your `!command` for {name} runs outside the confinement."
            ));
        }
    }
    lines.section("About these terms", Tone::Warning, &notes);
    if server.source.is_gated() {
        lines.push(Tone::Plain, "");
        lines.push(
            Tone::Dim,
            "The terms hold where mcpgate starts it, as under `mcpgate run`, and not where a client does.",
        );
    }
}
