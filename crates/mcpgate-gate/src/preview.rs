//! What a person sees before deciding, and the approval that a yes would record.

use std::path::PathBuf;

use mcpgate_config::{Context, Project, Reader, Values};
use mcpgate_text::Digest;

use crate::{
    Access, AdminPolicy, DecideError, Line, Server, Strictness, Terms, Tone,
    claim::Claim,
    describe::Description,
    earlier_pins,
    history::{self, ReviewedApproval},
    locked_package,
    pin::{self, PinChange, list_causes},
    record::Subject,
    review::Review,
    script_diff::ScriptDiffs,
    script_texts::{NoText, ScriptTexts, read_part, read_script},
    store::Store,
    strict::offered,
};

/// All that an approval records.
pub(crate) struct Offer {
    pub(crate) project: Project,
    pub(crate) name: String,
    pub(crate) subject: Subject,
    pub(crate) digest: Digest,
    pub(crate) review: Review,
    /// `None` for a loose approval.
    pub(crate) terms: Option<Terms>,
    pub(crate) has_code_to_confine: bool,
    pub(crate) texts: ScriptTexts,
    /// Whether it takes the place of a decision, whose texts may be unused then.
    pub(crate) replaces: bool,
    earlier: Option<EarlierReview>,
}

/// The review that release 0.1.0 would make of the same files.
struct EarlierReview {
    review: Review,
    /// The files that run, and that it does not pin.
    missed: Vec<PinChange>,
}

/// A server as it was at one moment. Show its lines, then pass it to [`Gate::approve`](crate::Gate::approve).
pub struct Preview {
    lines: Vec<Line>,
    pub(crate) offer: Result<Offer, DecideError>,
}

impl Offer {
    fn of(
        server: &Server,
        claim: &Claim,
        strictness: Option<Strictness>,
        project: &Project,
        context: &Context,
    ) -> Result<Self, DecideError> {
        let definition = &server.definition;
        let review = claim
            .review(definition, &mut Reader::default())
            .map_err(|error| DecideError::Unpinnable(error.to_string()))?;
        let texts = ScriptTexts::of(&review.pins, |name, digest| {
            if let Some((_, path, text)) = claim.code.part(name) {
                return read_part(path, text, digest);
            }
            let path = claim.code.path_of(name).ok_or(NoText::Unread)?;
            read_script(
                path,
                digest,
                &project.repository,
                claim.code.env_file.as_deref(),
            )
        });
        let values = Values::new(definition, context, Some(project));
        let earlier = earlier_pins::of(values, &project.root).map(|pins| {
            let earlier = review.narrowed_to(pins);
            EarlierReview {
                missed: claim.changes_from(&earlier, &review.pins),
                review: earlier,
            }
        });
        let terms = match strictness {
            Some(strictness) => offered::terms(server, claim, strictness, project, context)?,
            None => None,
        };
        Ok(Self {
            terms,
            project: project.clone(),
            name: server.name.clone(),
            subject: claim.subject,
            digest: claim.digest,
            review,
            has_code_to_confine: offered::has_code_to_confine(definition, !claim.code.is_empty()),
            texts,
            replaces: claim.record.is_some(),
            earlier,
        })
    }

    /// The other checkouts that have approved this entry with these very scripts.
    pub(crate) fn checkouts_that_approved(&self, store: &Store, context: &Context) -> Vec<PathBuf> {
        let earlier = self.earlier.as_ref().map(|earlier| &earlier.review);
        let same_files =
            earlier.filter(|it| pin::files_beyond(&it.pins, &self.review.pins).is_empty());
        let wanted: Vec<_> = [
            self.review.digest(),
            self.review.narrowed_to(self.review.pins.clone()).digest(),
        ]
        .into_iter()
        .chain(same_files.map(Review::digest))
        .map(|review| ReviewedApproval::new(self.digest, review, None))
        .collect();
        let reader = &mut Reader::default();
        let mut checkouts = store.projects();
        checkouts.retain(|checkout| {
            let decision = store.decision(checkout, &self.name, self.subject);
            *checkout != self.project.root
                && history::approvals(decision, context, reader)
                    .iter()
                    .any(|it| wanted.iter().any(|wanted| wanted.is_of_same_review(it)))
        });
        checkouts
    }

    fn earlier_with(&self, digest: Digest) -> Option<&EarlierReview> {
        self.earlier
            .as_ref()
            .filter(|earlier| earlier.review.digest() == digest)
    }
}

impl Preview {
    pub(crate) fn of(
        server: &Server,
        strictness: Option<Strictness>,
        project: Option<&Project>,
        store: &Store,
        admin: &AdminPolicy,
        context: &Context,
    ) -> Self {
        let mut description = Description::of(server, project);
        let allowed = match server.ban() {
            Some(ban) => Err(DecideError::Banned(server.name.clone(), ban.clone())),
            None => admin.strictness(strictness),
        };
        let is_tightened =
            matches!(strictness, None | Some(Strictness::Loose)) && admin.is_strict();
        let strictness = match allowed {
            Ok(strictness) => strictness,
            Err(refusal) => {
                return Self {
                    lines: description.lines.finish(),
                    offer: Err(refusal),
                };
            }
        };
        let (Some(claim), Some(project)) = (&server.claim, project) else {
            return Self {
                lines: description.lines.finish(),
                offer: Err(DecideError::NotGated(server.name.clone())),
            };
        };

        let mut offer = Offer::of(server, claim, strictness, project, context);
        if let Ok(Offer {
            terms: Some(terms), ..
        }) = &mut offer
        {
            admin.drop_banned_grants(terms);
        }
        description.add_overridden_keys(claim);
        description.add_env_file(claim);
        if let Ok(offer) = &offer {
            description.add_changes(
                claim,
                &offer.review,
                ScriptDiffs::new(&offer.texts, context),
            );
            let values = Values::new(&server.definition, context, Some(project));
            let terms = strictness.map_or(server.terms(), |_| offer.terms.as_ref());
            let is_locked =
                terms.is_some_and(|it| locked_package::runs_locked(it, values, project));
            description.add_pins(claim, &offer.review, is_locked);
            if let Some(terms) = terms {
                let (pins, lines) = (&offer.review.pins, &mut description.lines);
                locked_package::describe(&server.name, terms, values, project, pins, lines);
            }
            if let Some(strictness) = strictness {
                let terms = offer.terms.as_ref();
                let access = Access::of(server, terms, context, Some(project));
                access.add_to(&mut description.lines, "It will be able to");
                offered::describe(server, claim, strictness, terms, &mut description.lines);
            }
            if is_tightened {
                let note = format!(
                    "`strict` in {} makes every approval strict.",
                    admin.file().display()
                );
                description.lines.push(Tone::Dim, note);
            }
            let checkouts = offer.checkouts_that_approved(store, context);
            let checkouts: Vec<_> = checkouts.iter().map(|it| it.to_string_lossy()).collect();
            let title = "The same definition is approved in another checkout";
            description.lines.section(title, Tone::Dim, &checkouts);
        }
        Self {
            lines: description.lines.finish(),
            offer,
        }
    }

    /// The preview, unless the administrator forbids what it offers.
    pub fn if_allowed(self) -> Result<Self, DecideError> {
        match self.offer {
            Err(refusal @ (DecideError::Banned(..) | DecideError::StrictOnly(_))) => Err(refusal),
            Ok(_) | Err(_) => Ok(self),
        }
    }

    /// The whole preview.
    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The digest of the review, which covers the pinned scripts too.
    pub fn review_digest(&self) -> Option<Digest> {
        Some(self.offer.as_ref().ok()?.review.digest())
    }

    /// The terms that approving it records. `None` is a loose approval.
    pub fn terms(&self) -> Option<&Terms> {
        self.offer.as_ref().ok()?.terms.as_ref()
    }

    /// The digest of the review together with the terms, if there are any, and otherwise the review's.
    pub fn digest_with_terms(&self) -> Option<Digest> {
        let review = self.review_digest()?;
        let with = |terms: &Terms| Digest::of(format!("{review}{}", terms.text_without_id()));
        Some(self.terms().map_or(review, with))
    }

    /// The digest for CI to expect: the review's where scripts are pinned, and otherwise the entry's.
    pub fn exact_digest(&self) -> Option<Digest> {
        let offer = self.offer.as_ref().ok()?;
        if offer.review.pins.is_empty() {
            Some(offer.digest)
        } else {
            Some(offer.review.digest())
        }
    }

    /// Whether `expected` is the digest of the entry, of the whole review, or of that with the terms.
    ///
    /// The digest that release 0.1.0 gave the review does too, unless that missed a file which runs.
    pub fn matches(&self, expected: Digest) -> bool {
        self.offer.as_ref().is_ok_and(|offer| {
            offer.digest == expected
                || offer.review.digest() == expected
                || self.digest_with_terms() == Some(expected)
                || offer
                    .earlier_with(expected)
                    .is_some_and(|earlier| earlier.missed.is_empty())
        })
    }

    /// Why `expected` no longer [`matches`](Self::matches), if it did in release 0.1.0. It is not escaped.
    pub fn why_outdated(&self, expected: Digest) -> Option<String> {
        let missed = &self.offer.as_ref().ok()?.earlier_with(expected)?.missed;
        (!missed.is_empty()).then(|| list_causes(pin::causes_of(missed)))
    }
}
