//! What a repository asks to run, held against what was approved.

use std::{collections::BTreeSet, path::PathBuf};

use mcpgate_clients::EntryRules;
use mcpgate_config::{
    Author, Context, Definition, Entry, Fragment, MergedEntry, Origin, Reader, key, launch_meaning,
};
use mcpgate_text::Digest;
use serde_json::json;

use crate::{
    Terms,
    code::ProjectCode,
    digest::entry_digest,
    locked_package,
    mask::mask_entry,
    pin::{self, Pin, PinChange, PinError, Pins, Reach},
    record::{Record, Subject},
    review::{Reading, Review},
    runners,
};

/// Where a gated server stands with the store.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Approval {
    Pending,
    Rejected,
    Changed(Change),
    Approved {
        /// The user's credentials that the review did not name.
        withheld: Vec<String>,
    },
}

/// Why an approval no longer holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    /// The entry is different, and perhaps its scripts too.
    Definition(Vec<PinChange>),
    Scripts(Vec<PinChange>),
    ReviewLost,
    /// The approval is strict, and its terms are missing or were altered.
    TermsLost,
    /// A tool that knows no terms wrote a loose approval over a strict one.
    Loosened,
    /// It has a headers helper that the approval did not show as a command that runs.
    Helper,
    /// It is approved as unconfined, which this file of the administrator's forbids.
    Unconfined(PathBuf),
}

/// What the administrator's `approved` has to do with a server that no approval of the user's covers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Listing {
    /// It runs because this file lists it.
    Applies(PathBuf),
    /// The file lists its digest, and this sentence says why that does not count here.
    DoesNotCount(String),
}

/// The part of a server that a person must approve.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Claim {
    /// The fragments that the digest is over.
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) subject: Subject,
    pub(crate) digest: Digest,
    /// The digest that piagent-mcp gave the same entry, permission keys and all.
    pub(crate) old_digest: Option<Digest>,
    precedence: Digest,
    /// The digest of what the gated fragments mean, where their dialect changes that.
    dialect: Option<Digest>,
    pub(crate) code: ProjectCode,
    pub(crate) record: Option<Record>,
    pub(crate) last_review: Option<Review>,
    /// The terms of `record`, whether or not that still approves the server.
    pub(crate) terms: Option<Terms>,
    pub(crate) approval: Approval,
    /// The linked checkout whose decision it is, unless it is this project's.
    pub(crate) decided_in: Option<PathBuf>,
    pub(crate) listing: Option<Listing>,
}

fn overlaid<'a>(entries: impl Iterator<Item = &'a Entry>) -> Entry {
    entries
        .flatten()
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

fn is_the_repositorys(fragment: &Fragment) -> bool {
    fragment.source.author == Author::Repository
}

/// The digest of what the entry's digest leaves open. That is which of the repository's keys win, whether
/// they stand above the user's layers, which of the user's files the repository selects, and what its
/// overridden entries would run in another client.
fn precedence_digest(gated: &[&Fragment]) -> Digest {
    let mut winning = Entry::new();
    for (name, field) in MergedEntry::of(gated.iter().copied()).keys() {
        if field.is_the_repositorys() {
            let is_carried = matches!(field.source.origin, Origin::Carried(_));
            let above_user = field.source.scope.is_repository() && !is_carried;
            winning.insert(name.into(), json!([above_user, field.value]));
        }
    }
    let distinct: BTreeSet<_> = gated
        .iter()
        .map(|fragment| match fragment.source.author {
            Author::Repository => entry_digest(&launch_keys(fragment)).to_string(),
            Author::User => fragment.source.origin_name(),
        })
        .collect();
    entry_digest(&Entry::from_iter([
        ("winning".into(), winning.into()),
        ("distinct".into(), json!(distinct)),
    ]))
}

/// One entry can read no variable in one client's file and a secret in another's, so its meaning is pinned.
fn dialect_digest(gated: &[&Fragment]) -> Option<Digest> {
    let has_no_dialect = |fragment: &&Fragment| *fragment.source.rules == EntryRules::LAYERS;
    if gated.iter().all(has_no_dialect) {
        return None;
    }
    let plain: Vec<_> = gated
        .iter()
        .map(|fragment| fragment.without_dialect())
        .collect();
    let meaning = launch_meaning(&Definition::merge(gated.iter().copied()));
    if meaning == launch_meaning(&Definition::merge(&plain)) {
        return None;
    }
    Some(entry_digest(meaning.as_object()?))
}

fn old_digest(fragments: &[Fragment]) -> Option<Digest> {
    let has_permissions = |fragment: &Fragment| fragment.entry_with_permissions.is_some();
    if !fragments.iter().any(has_permissions) {
        return None;
    }
    let entries = fragments.iter().map(|fragment| {
        let with_permissions = fragment.entry_with_permissions.as_ref();
        with_permissions.unwrap_or(&fragment.entry)
    });
    Some(entry_digest(&overlaid(entries)))
}

/// A fragment's keys, less those in which copies of one entry for different clients differ.
pub(crate) fn launch_keys(fragment: &Fragment) -> Entry {
    let mut keys = fragment.normal.as_ref().unwrap_or(&fragment.entry).clone();
    keys.retain(|name, _| !matches!(name.as_str(), key::TYPE | key::ENABLED));
    keys
}

impl Claim {
    /// `deciding` are the gated fragments, or the user's own where those run the project's code.
    pub(crate) fn new(deciding: &[&Fragment], code: ProjectCode) -> Self {
        let repository_wrote_one = deciding.iter().any(|fragment| is_the_repositorys(fragment));
        let fragments: Vec<_> = deciding
            .iter()
            .filter(|fragment| is_the_repositorys(fragment) || !repository_wrote_one)
            .map(|fragment| (*fragment).clone())
            .collect();
        let mut gated = deciding.to_vec();
        gated.retain(|fragment| fragment.source.is_gated());
        Self {
            subject: if gated.is_empty() {
                Subject::Own
            } else {
                Subject::Repository
            },
            digest: entry_digest(&overlaid(fragments.iter().map(|fragment| &fragment.entry))),
            old_digest: old_digest(&fragments),
            precedence: precedence_digest(&gated),
            dialect: dialect_digest(&gated),
            fragments,
            code,
            record: None,
            last_review: None,
            terms: None,
            approval: Approval::Pending,
            decided_in: None,
            listing: None,
        }
    }

    fn has_digest(&self, digest: Digest) -> bool {
        digest == self.digest || Some(digest) == self.old_digest
    }

    /// Whether `record` approves this entry as our own layers would read it, while its dialect differs.
    pub(crate) fn was_approved_without_dialect(
        &self,
        record: Option<Record>,
        context: &Context,
        reader: &mut Reader,
    ) -> bool {
        let Some(Record::Approved { digest, review, .. }) = record else {
            return false;
        };
        if self.dialect.is_none() || !self.has_digest(digest) {
            return false;
        }
        review.is_none_or(|review| {
            let review = Review::read(context, review, reader);
            review.is_some_and(|review| review.reading.dialect.is_none())
        })
    }

    fn reading(&self, definition: &Definition) -> Reading {
        let mut reading = Reading {
            dialect: self.dialect.map(|digest| digest.to_string()),
            ..Reading::default()
        };
        let Some(helper) = &definition.headers_helper else {
            return reading;
        };
        if helper.source.is_gated() {
            // In a file that the repository only selects, the command is the user's and may hold a secret.
            reading.helper = Some(Digest::of(&helper.value).to_string());
        }
        if let Some(names) = &definition.helper_variables
            && names.source.is_gated()
        {
            reading.helper_variables.clone_from(&names.value);
        }
        reading
    }

    /// Holds the claim against the decision that the store has for it.
    pub(crate) fn compare_with(
        &mut self,
        record: Option<Record>,
        definition: &Definition,
        context: &Context,
        reader: &mut Reader,
    ) {
        self.record = record;
        let terms_digest = record.and_then(Record::terms);
        self.terms = terms_digest.and_then(|digest| Terms::read(context, digest, reader));
        self.approval = match record {
            None => Approval::Pending,
            Some(Record::Rejected { .. }) => Approval::Rejected,
            Some(Record::Approved {
                digest,
                review,
                terms,
            }) => {
                self.last_review = review.and_then(|digest| Review::read(context, digest, reader));
                if !self.has_digest(digest) {
                    let review = self.last_review.as_ref();
                    let scripts = review.map(|review| self.script_changes(review, reader));
                    Approval::Changed(Change::Definition(scripts.unwrap_or_default()))
                } else if terms.is_some() && self.last_review.is_some() && self.terms.is_none() {
                    Approval::Changed(Change::TermsLost)
                } else if let Some(review) = &self.last_review {
                    self.compare_with_review(review, definition, reader)
                } else if review.is_some() {
                    Approval::Changed(Change::ReviewLost)
                } else if definition.headers_helper.is_some() {
                    Approval::Changed(Change::Helper)
                } else {
                    // piagent-mcp keeps no review.
                    Approval::Approved {
                        withheld: Vec::new(),
                    }
                }
            }
        };
    }

    /// Whether the last approval that mcpgate recorded for it was strict.
    pub(crate) fn was_strict(&self) -> bool {
        self.record.and_then(Record::terms).is_some()
            || self.approval == Approval::Changed(Change::Loosened)
    }

    /// Whether it is approved with all of its credentials.
    pub(crate) fn is_fully_approved(&self) -> bool {
        matches!(&self.approval, Approval::Approved { withheld } if withheld.is_empty())
    }

    /// Goes by `record` from now on, if that approves more than the one so far. Says whether it does.
    pub(crate) fn prefer(
        &mut self,
        record: Record,
        definition: &Definition,
        context: &Context,
        reader: &mut Reader,
    ) -> bool {
        let is_of_this_entry =
            matches!(record, Record::Approved { digest, .. } if self.has_digest(digest));
        if !is_of_this_entry || self.is_fully_approved() {
            return false;
        }
        let mut other = self.clone();
        other.compare_with(Some(record), definition, context, reader);
        if let (Approval::Changed(Change::Scripts(changes)), Some(review)) =
            (&self.approval, &other.last_review)
            && pin::overlooks(&review.pins, review.reach(), changes)
        {
            return false;
        }
        let is_approved = |claim: &Self| matches!(claim.approval, Approval::Approved { .. });
        let is_better = other.is_fully_approved() || (is_approved(&other) && !is_approved(self));
        if is_better {
            *self = other;
        }
        is_better
    }

    /// How `pins` differ from those of `review`, in the ways that ask again.
    pub(crate) fn changes_from(&self, review: &Review, pins: &Pins) -> Vec<PinChange> {
        let certainty = |name: &str| self.code.certainty(name);
        let mut changes = pin::changes(&review.pins, review.reach(), pins, certainty);
        changes.retain(|change| !matches!(change, PinChange::Missed(name) if self.is_part_of_pinned_file(name, review)));
        changes.extend(pin::turned_into_databases(
            &review.pins,
            pins,
            &self.code.databases,
        ));
        // Without its settings, a runner takes a private package's name to the public registry.
        for name in review.pins.keys() {
            if runners::is_settings_pin(name) && !pins.contains_key(name) {
                changes.push(PinChange::Removed(name.clone()));
            }
        }
        changes
    }

    /// Whether `name` is a part of a file that `review` pinned whole, and that is as it was.
    fn is_part_of_pinned_file(&self, name: &str, review: &Review) -> bool {
        self.code.part(name).is_some_and(|(file, path, _)| {
            let now = Pin::of(path, &mut Reader::default());
            now.is_ok_and(|now| now.digest().is_some() && review.pins.get(file) == Some(&now))
        })
    }

    fn script_changes(&self, review: &Review, reader: &mut Reader) -> Vec<PinChange> {
        match self.code.pins(reader) {
            Ok(pins) => self.changes_from(review, &pins),
            Err(error) => vec![error.into()],
        }
    }

    fn compare_with_review(
        &self,
        review: &Review,
        definition: &Definition,
        reader: &mut Reader,
    ) -> Approval {
        let reading = self.reading(definition);
        if reading.helper.is_some() && review.reading.helper.is_none() {
            return Approval::Changed(Change::Helper);
        }
        let mut scripts = self.script_changes(review, reader);
        locked_package::drop_changes_behind_lock(&mut scripts, self.terms.as_ref(), definition);
        if !review.has_precedence(self.precedence) || reading != review.reading {
            return Approval::Changed(Change::Definition(scripts));
        }
        if !scripts.is_empty() {
            return Approval::Changed(Change::Scripts(scripts));
        }
        let mut withheld = definition.as_written().credentials();
        withheld.retain(|name| !review.credentials.contains(name));
        Approval::Approved { withheld }
    }

    /// The user's credentials that an approved server does not get.
    pub(crate) fn withheld(&self) -> &[String] {
        match &self.approval {
            Approval::Approved { withheld } => withheld,
            Approval::Pending | Approval::Rejected | Approval::Changed(_) => &[],
        }
    }

    /// Whether the repository wrote all that the digest is over.
    pub(crate) fn is_all_the_repositorys(&self) -> bool {
        self.fragments.iter().all(is_the_repositorys)
    }

    /// The entry that the digest is over, fit to show and to keep.
    fn entry_to_show(&self) -> Entry {
        let entry = overlaid(self.fragments.iter().map(|fragment| &fragment.entry));
        if self.is_all_the_repositorys() {
            entry
        } else {
            mask_entry(&entry)
        }
    }

    /// The review that approving the server as it is now would keep.
    pub(crate) fn review(
        &self,
        definition: &Definition,
        reader: &mut Reader,
    ) -> Result<Review, PinError> {
        let runs_code = definition.command().is_some() || definition.headers_helper.is_some();
        Ok(Review::new(
            self.entry_to_show(),
            self.precedence,
            self.code.pins(reader)?,
            if runs_code {
                Reach::Wide
            } else {
                Reach::Narrow
            },
            definition.as_written().credentials(),
            self.reading(definition),
        ))
    }
}
