//! The terms that a server runs on now, and what stops it where they cannot be kept.

use mcpgate_config::{Context, Project, Reader, Values};
use mcpgate_confine::Level;
use mcpgate_text::command_line;

use super::own::{self, OwnChanges};
use crate::{
    AdminPolicy, ServerKey, State, Terms, candidate::Candidate, claim::Approval,
    server_state::Verdict,
};

/// A server's terms, and the verdict on it if it cannot start on them.
#[derive(Default)]
pub(crate) struct InForce {
    pub(crate) terms: Option<Terms>,
    pub(crate) obstacle: Option<Verdict>,
}

impl InForce {
    pub(crate) fn of(
        candidate: &Candidate<'_>,
        key: &ServerKey,
        values: Values<'_>,
        project: Option<&Project>,
        admin: &AdminPolicy,
        reader: &mut Reader,
    ) -> Self {
        let context = values.expander.context;
        let mut terms = match candidate.claim {
            Some(claim) if matches!(claim.approval, Approval::Approved { .. }) => {
                claim.terms.clone()
            }
            Some(_) => return Self::default(),
            None => None,
        };
        let mut obstacle = None;
        if candidate.definition.command().is_some()
            && candidate.definition.confine.is_required
            && !terms.as_ref().is_some_and(Terms::is_confined)
        {
            let Some(mut changes) = OwnChanges::read(key, context, reader) else {
                return Self {
                    terms,
                    obstacle: Some(unreadable_changes(key, context)),
                };
            };
            changes.is_unconfined &= !admin.is_strict();
            let required = terms.get_or_insert_with(|| changes.terms(key, values, project));
            required.level = changes.level();
            if !required.is_confined() && !changes.is_unconfined {
                obstacle = Some(nothing_to_confine_with(candidate, admin));
            }
        }
        if let Some(terms) = &terms {
            obstacle = obstacle.or_else(|| cannot_keep(terms, candidate.name, context));
        }
        Self { terms, obstacle }
    }
}

fn cannot_keep(terms: &Terms, name: &str, context: &Context) -> Option<Verdict> {
    if context.strict_starter().is_none() {
        return Some(no_starter(name));
    }
    if !terms.is_confined() || terms.level <= Level::available() {
        return None;
    }
    let why = Level::remedy().map_or(String::new(), |why| {
        format!(". {}", why.trim_end_matches('.'))
    });
    let lacking = match terms.level {
        Level::Full => "user namespaces",
        Level::Files | Level::No => "Landlock and seccomp",
    };
    Some(Verdict::new(
        State::ApprovalChanged,
        format!(
            "you approved it as confined `{}`, which needs {lacking}, and here there is only `{}`{why}",
            terms.level.as_str(),
            Level::available().as_str()
        ),
        format!(
            "to run it with less, review it with `{}`",
            command_line("approve", name)
        ),
    ))
}

fn no_starter(name: &str) -> Verdict {
    Verdict::new(
        State::NeedsCommand,
        "it has strict terms, and this host has not named the mcpgate program that keeps them",
        format!(
            "use it through `{}`, or have the host call `Context::with_strict_starter`",
            command_line("serve --only", name)
        ),
    )
}

fn unreadable_changes(key: &ServerKey, context: &Context) -> Verdict {
    let file = own::file(key, context);
    Verdict::new(
        State::Invalid,
        format!("its grants in {} cannot be read", file.display()),
        "remove that file, then give them again with `mcpgate grant`",
    )
}

fn nothing_to_confine_with(candidate: &Candidate<'_>, admin: &AdminPolicy) -> Verdict {
    let remedy = if admin.is_strict() {
        format!(
            "`strict` in {} forbids running it unconfined; see `mcpgate doctor`",
            admin.file().display()
        )
    } else {
        format!(
            "run it with all your rights after `{}`",
            command_line("grant --unconfined", candidate.name)
        )
    };
    Verdict::new(
        State::Invalid,
        format!(
            "{} asks to confine it, and this machine can confine nothing",
            candidate.file
        ),
        remedy,
    )
}
