//! Approving many servers with one reading of the store and one write.

use std::path::PathBuf;

use mcpgate_config::{Context, Reader};

use crate::{
    AdminPolicy, DecideError, Digest, Preview, Terms,
    history::{self, ReviewedApproval},
    kept_texts,
    record::{Record, Subject},
    sharing::Sharing,
    store::{Store, Transaction},
    unused_texts,
};

pub(crate) fn record_all(previews: Vec<Preview>, context: &Context) -> Result<(), DecideError> {
    let offers = previews.into_iter().map(|preview| preview.offer);
    let offers = offers.collect::<Result<Vec<_>, _>>()?;
    // The file may have changed since the previews were made.
    let admin = AdminPolicy::read(context, &mut Reader::default())?;
    for offer in &offers {
        let is_forbidden = match &offer.terms {
            Some(terms) => offer.has_code_to_confine && admin.forbids_unconfined(terms),
            None => admin.is_strict(),
        };
        if is_forbidden {
            return Err(DecideError::StrictOnly(admin.file().into()));
        }
    }
    for of_one_project in offers.chunk_by(|one, next| one.project == next.project) {
        let project = &of_one_project[0].project;
        let mut store = Transaction::begin(context, project)?;
        let sharing = Sharing::read(context, project, &mut Reader::default());
        for offer in of_one_project {
            let approval = NewApproval {
                name: &offer.name,
                subject: offer.subject,
                digest: offer.digest,
                review: offer.review.write(context)?,
                terms: offer.terms.as_ref(),
            };
            record(&approval, &mut store, context)?;
            if offer.terms.is_some() {
                for checkout in &sharing.checkouts {
                    store.forget_loose_approval_in(checkout, &offer.name, offer.subject);
                }
            }
        }
        store.commit()?;
        for offer in of_one_project {
            kept_texts::keep(context, &offer.texts);
        }
    }
    if offers.iter().any(|offer| offer.replaces) {
        unused_texts::remove(context);
    }
    Ok(())
}

/// An approval whose review is written already.
pub(crate) struct NewApproval<'a> {
    pub(crate) name: &'a str,
    pub(crate) subject: Subject,
    pub(crate) digest: Digest,
    pub(crate) review: Digest,
    pub(crate) terms: Option<&'a Terms>,
}

pub(crate) fn record(
    approval: &NewApproval<'_>,
    store: &mut Transaction,
    context: &Context,
) -> Result<(), DecideError> {
    let NewApproval {
        name,
        subject,
        digest,
        review,
        ..
    } = *approval;
    let terms = approval.terms.map(|it| it.write(context)).transpose()?;
    let history = history::keep_beside(
        &ReviewedApproval::new(digest, review, terms),
        approval.terms,
        store.decision(name, subject),
        context,
    )?;
    let record = Record::Approved {
        digest,
        review: Some(review),
        terms,
    };
    store.put(name, subject, record, history);
    Ok(())
}

/// For each of `previews`, the other checkouts in which exactly that is approved.
pub(crate) fn checkouts_that_approved(
    previews: &[Preview],
    context: &Context,
) -> Vec<Vec<PathBuf>> {
    let reader = &mut Reader::default();
    let mut store = None;
    let mut found = Vec::new();
    for preview in previews {
        let Ok(offer) = &preview.offer else {
            found.push(Vec::new());
            continue;
        };
        let store = store.get_or_insert_with(|| {
            Store::read(context, Some(&offer.project), reader).unwrap_or_default()
        });
        found.push(offer.checkouts_that_approved(store, context));
    }
    found
}
