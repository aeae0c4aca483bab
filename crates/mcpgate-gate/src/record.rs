//! One decision, and how the decisions on one name are written in the store.

use jiff::Timestamp;
use mcpgate_text::Digest;
use serde_json::{Value, json};

use crate::outcome::Outcome;

/// Tools that know no terms take this decision for none, and so never start the server unconfined.
const APPROVED_STRICTLY: &str = "approved-strictly";

/// Which of a name's two rows a decision is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Subject {
    /// The user's own entry. Its record is marked `"subject": "own"`, and moves under the key `own` when
    /// the repository's row gets a record too.
    Own,
    Repository,
}

/// One decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Record {
    Approved {
        digest: Digest,
        review: Option<Digest>,
        /// The digest of its terms, if it is strict.
        terms: Option<Digest>,
    },
    Rejected {
        digest: Option<Digest>,
    },
}

/// A decision with what the store has beside it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StoredDecision {
    pub(crate) record: Record,
    /// The digest of the file that lists the approvals before this one.
    pub(crate) earlier: Option<Digest>,
    decided_at: Option<Timestamp>,
}

impl StoredDecision {
    /// The decision on `subject` in what is `stored` for a name.
    pub(crate) fn of_subject(stored: &Value, subject: Subject) -> Option<Self> {
        let stored = match subject {
            Subject::Own if is_marked_own(stored) => stored,
            Subject::Own => &stored["own"],
            Subject::Repository if is_marked_own(stored) => return None,
            Subject::Repository => stored,
        };
        Some(Self {
            record: Record::read(stored)?,
            earlier: stored["earlier"].as_str().and_then(|it| it.parse().ok()),
            decided_at: stored["decidedAt"].as_str().and_then(|it| it.parse().ok()),
        })
    }

    pub(crate) fn outcome(self) -> Outcome {
        match self.record {
            Record::Approved { .. } => Outcome::Approved(self.decided_at),
            Record::Rejected { .. } => Outcome::Rejected(self.decided_at),
        }
    }
}

/// Takes the approval of `subject` out of what is `stored` for a name, and says whether there was one.
///
/// `stored` becomes null if nothing is left.
pub(crate) fn remove_approval(stored: &mut Value, subject: Subject) -> bool {
    let record = StoredDecision::of_subject(stored, subject).map(|decision| decision.record);
    if !matches!(record, Some(Record::Approved { .. })) {
        return false;
    }
    remove(stored, subject)
}

/// The same for any decision on `subject`.
pub(crate) fn remove(stored: &mut Value, subject: Subject) -> bool {
    if StoredDecision::of_subject(stored, subject).is_none() {
        return false;
    }
    let is_at_top = subject == Subject::Repository || is_marked_own(stored);
    let nested_own = stored.as_object_mut().and_then(|it| it.shift_remove("own"));
    if is_at_top {
        *stored = nested_own.filter(Value::is_object).unwrap_or_default();
        if stored.is_object() {
            stored["subject"] = "own".into();
        }
    }
    true
}

fn is_marked_own(stored: &Value) -> bool {
    stored["subject"] == "own"
}

impl Record {
    /// The decision at the top of what is `stored` for a name, whatever its subject.
    pub(crate) fn read(stored: &Value) -> Option<Self> {
        let digest_under = |key| stored[key].as_str()?.parse().ok();
        match stored["decision"].as_str()? {
            "rejected" => Some(Self::Rejected {
                digest: digest_under("digest"),
            }),
            "approved" => Some(Self::Approved {
                digest: digest_under("digest")?,
                review: match stored.get("review") {
                    Some(_) => Some(digest_under("review")?),
                    None => None,
                },
                terms: None,
            }),
            APPROVED_STRICTLY => Some(Self::Approved {
                digest: digest_under("digest")?,
                review: Some(digest_under("review")?),
                terms: Some(digest_under("terms")?),
            }),
            _ => None,
        }
    }

    /// The digest of its terms, if it is a strict approval.
    pub(crate) fn terms(self) -> Option<Digest> {
        match self {
            Self::Approved { terms, .. } => terms,
            Self::Rejected { .. } => None,
        }
    }

    pub(crate) fn is_loose_approval(self) -> bool {
        matches!(self, Self::Approved { terms: None, .. })
    }

    fn to_json(self) -> Value {
        let (decision, digest) = match self {
            Self::Approved {
                digest,
                terms: Some(_),
                ..
            } => (APPROVED_STRICTLY, Some(digest)),
            Self::Approved { digest, .. } => ("approved", Some(digest)),
            Self::Rejected { digest } => ("rejected", digest),
        };
        let mut stored = json!({
            "decision": decision,
            "digest": digest.map(|digest| digest.to_string()),
            "decidedAt": format!("{:.3}", Timestamp::now()),
        });
        if let Self::Approved {
            review: Some(review),
            ..
        } = self
        {
            stored["review"] = review.to_string().into();
        }
        if let Some(terms) = self.terms() {
            stored["terms"] = terms.to_string().into();
        }
        stored
    }

    /// What to store for a name, so that this is the decision on `subject` and the other subject's stays.
    pub(crate) fn stored_over(
        self,
        earlier: Option<&Value>,
        subject: Subject,
        history: Option<Digest>,
    ) -> Value {
        let earlier = earlier.filter(|earlier| earlier.is_object());
        let mut decision = self.to_json();
        if let Some(history) = history {
            decision["earlier"] = history.to_string().into();
        }
        match subject {
            Subject::Repository => {
                let marked_own = earlier.filter(|earlier| is_marked_own(earlier));
                if let Some(own) = marked_own.or_else(|| earlier?.get("own")) {
                    decision["own"] = own.clone();
                }
                decision
            }
            Subject::Own => match earlier.filter(|earlier| !is_marked_own(earlier)) {
                Some(repository_record) => {
                    let mut both = repository_record.clone();
                    both["own"] = decision;
                    both
                }
                None => {
                    decision["subject"] = "own".into();
                    decision
                }
            },
        }
    }
}
