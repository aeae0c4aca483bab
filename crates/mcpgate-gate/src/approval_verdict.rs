//! What a row says about its approval.

use mcpgate_config::{Context, Origin};
use mcpgate_text::command_line;

use crate::{
    State,
    candidate::{Candidate, review_remedy},
    claim::{Approval, Change, Listing},
    pin::{PinChange, causes_of, list_causes},
    server_state::Verdict,
};

pub(crate) fn check_not_rejected(candidate: &Candidate<'_>) -> Result<(), Verdict> {
    let claim = candidate.claim;
    let Some(claim) = claim.filter(|claim| claim.approval == Approval::Rejected) else {
        return Ok(());
    };
    let detail = match &claim.decided_in {
        Some(main) => format!("you rejected it in the main checkout {}", main.display()),
        None => format!("you rejected it for this project ({})", candidate.file),
    };
    let remedy = review_remedy(candidate.name);
    Err(Verdict::new(State::Rejected, detail, remedy))
}

pub(crate) fn check_approved(candidate: &Candidate<'_>, context: &Context) -> Result<(), Verdict> {
    let Some(claim) = candidate.claim else {
        return Ok(());
    };
    let mut verdict = match &claim.approval {
        Approval::Approved { .. } => return Ok(()),
        Approval::Rejected => return check_not_rejected(candidate),
        Approval::Pending => pending(candidate),
        Approval::Changed(change) => changed(candidate, change, context),
    };
    if let Some(Listing::DoesNotCount(why)) = &claim.listing {
        verdict.detail += &format!("; {why}");
    }
    Err(verdict)
}

fn pending(candidate: &Candidate<'_>) -> Verdict {
    let Candidate {
        name, source, file, ..
    } = candidate;
    let why = if !source.is_gated() {
        let claim = candidate.claim;
        match claim.and_then(|claim| claim.code.reaching_variable.as_ref()) {
            Some(variable) => format!(
                "your entry in {file} points {variable} into this project, so it may run the project's code"
            ),
            None => format!("your entry in {file} runs code from this project"),
        }
    } else if matches!(source.origin, Origin::Import(_)) {
        format!("the {} layer imports it from {file}", source.scope)
    } else {
        format!("this repository defines it in {file}")
    };
    let detail = format!("{why}, and it is not approved here");
    Verdict::new(State::PendingApproval, detail, review_remedy(name))
}

fn changed(candidate: &Candidate<'_>, change: &Change, context: &Context) -> Verdict {
    let mut remedy = review_remedy(candidate.name);
    let detail = match change {
        Change::Definition(scripts) => {
            let entry = format!("its entry in {} is different", candidate.file);
            let causes = std::iter::once(entry).chain(causes_of(scripts));
            format!("changed since you approved it: {}", list_causes(causes))
        }
        Change::Helper => format!(
            "its entry in {} has a headers helper, a command that your approval did not cover",
            candidate.file
        ),
        Change::ReviewLost => format!(
            "its review is missing from {}",
            context.state_folder().display()
        ),
        Change::TermsLost => format!(
            "the terms of its approval are missing from {}, or were altered",
            context.state_folder().display()
        ),
        Change::Loosened => {
            "you approved it strictly, and another tool has replaced that with an approval that has no terms".into()
        }
        Change::Unconfined(file) => format!(
            "you approved it as unconfined, which `strict` in {} forbids",
            file.display()
        ),
        Change::Scripts(scripts) => {
            let causes = list_causes(causes_of(scripts));
            if scripts.iter().all(|it| matches!(it, PinChange::Missed(_))) {
                causes
            } else {
                remedy += "; if you develop this server, name its script by absolute path in your own layer";
                format!("changed since you approved it: {causes}")
            }
        }
    };
    Verdict::new(State::ApprovalChanged, detail, remedy)
}

/// The verdict on a row that nothing stops.
pub(crate) fn ready(candidate: &Candidate<'_>) -> Verdict {
    let Some(claim) = candidate.claim else {
        return Verdict::without_remedy(State::Ready, "ready");
    };
    let approved = match (&claim.listing, &claim.decided_in) {
        (Some(Listing::Applies(file)), _) => format!("approved by {}", file.display()),
        (_, Some(checkout)) => format!("approved in the linked checkout {}", checkout.display()),
        (_, None) => "approved".into(),
    };
    if claim.withheld().is_empty() {
        return Verdict::without_remedy(State::Ready, approved);
    }
    let withheld = claim.withheld().join(", ");
    Verdict::new(
        State::Ready,
        format!("{approved}, but {withheld} was added since, and is withheld"),
        format!(
            "hand it over with `{}`",
            command_line("approve", candidate.name)
        ),
    )
}
