//! Changing the terms that a server runs on, without a new review.

use mcpgate_config::{Context, Project, Reader};

use crate::{
    AdminPolicy, DecideError, Server, Terms,
    approving::{self, NewApproval},
    claim::Claim,
    history,
    record::Record,
    store::Transaction,
    strict::own::{self, OwnChanges},
};

pub(crate) fn set(
    server: &Server,
    terms: Terms,
    project: Option<&Project>,
    context: &Context,
) -> Result<(), DecideError> {
    let Some(before) = server.terms() else {
        return Err(DecideError::NoTerms(server.name.clone()));
    };
    AdminPolicy::read(context, &mut Reader::default())?.check_terms(server, &terms)?;
    let terms = Terms {
        id: before.id.clone(),
        ..terms
    };
    let strict_claim = server.claim.as_ref().filter(|claim| claim.terms.is_some());
    if let Some(claim) = strict_claim {
        let project = project.ok_or(DecideError::NoProject)?;
        set_in_record(server, claim, &terms, project, context)?;
    }
    if !server.definition.confine.is_required {
        return Ok(());
    }
    let file = own::file(&server.key, context);
    let _lock = mcpgate_os::open_append(&file.with_extension("lock"))
        .and_then(|lock| lock.lock().map(|()| lock))
        .map_err(|error| DecideError::Write(file, error))?;
    let mut changes = OwnChanges::read(&server.key, context, &mut Reader::default())
        .ok_or_else(|| DecideError::DecisionMoved(server.name.clone()))?;
    changes.is_unconfined = !terms.is_confined();
    if strict_claim.is_none() {
        changes.note(&before.grants, &terms.grants);
    }
    changes.write(&server.key, context)
}

/// The approval that the server runs on becomes the latest of the checkout that gave it, with `terms`.
fn set_in_record(
    server: &Server,
    claim: &Claim,
    terms: &Terms,
    project: &Project,
    context: &Context,
) -> Result<(), DecideError> {
    let moved = || DecideError::DecisionMoved(server.name.clone());
    let reader = &mut Reader::default();
    let approving_checkout = match &claim.decided_in {
        Some(root) => {
            let mut checkouts = project.sharing_checkouts(context, reader).into_iter();
            checkouts.find(|it| it.root == *root).ok_or_else(moved)?
        }
        None => project.clone(),
    };
    let mut store = Transaction::begin(context, &approving_checkout)?;
    let stored = history::approvals(store.decision(&server.name, claim.subject), context, reader);
    if !stored.iter().any(|it| it.record() == claim.record) {
        return Err(moved());
    }
    let Some(Record::Approved {
        digest,
        review: Some(review),
        ..
    }) = claim.record
    else {
        return Err(moved());
    };
    let approval = NewApproval {
        name: &server.name,
        subject: claim.subject,
        digest,
        review,
        terms: Some(terms),
    };
    approving::record(&approval, &mut store, context)?;
    store.commit()
}
