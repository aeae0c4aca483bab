//! Who may wait: the model and the user share their places, and each App has its own.

use std::time::Duration;

use mcpgate_broker::*;
use proptest::{prelude::*, test_runner::RngSeed};

const MOST_IN_ALL: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Caller {
    Model {
        conversation: usize,
    },
    App {
        conversation: usize,
        app: usize,
    },
    /// An App of a host that does not name them.
    UnnamedApp {
        conversation: usize,
    },
}

impl Caller {
    fn call(self) -> Call {
        let call = |conversation: usize, source| {
            let target = Target::new("db".into(), 1, "poll".into(), Standing::Own);
            let conversation = conversation.to_string().as_str().into();
            Call::new(conversation, source, target, "{}".into())
        };
        match self {
            Self::Model { conversation } => call(conversation, Source::Model),
            Self::UnnamedApp { conversation } => call(conversation, Source::McpApp),
            Self::App { conversation, app } => {
                call(conversation, Source::McpApp).made_by(app.to_string().as_str().into())
            }
        }
    }

    fn places(self) -> usize {
        match self {
            Self::App { .. } => 16,
            Self::Model { .. } | Self::UnnamedApp { .. } => 64,
        }
    }
}

#[derive(Default)]
struct Host {
    broker: Broker,
    calls_made: usize,
}

impl Host {
    /// The request of one more call, or `None` if it found no place.
    fn ask(&mut self, caller: Caller) -> Option<RequestId> {
        self.calls_made += 1;
        let id = self.calls_made.to_string().as_str().into();
        let asking = || Some(Asking::new(id, vec!["console".into()]));
        let policy = Policy::default();
        let evaluation = self
            .broker
            .evaluate(&policy, caller.call(), Duration::ZERO, asking);
        if let Evaluation::Waiting(id) = evaluation {
            return Some(id);
        }
        assert!(
            matches!(&evaluation, Evaluation::Refused(refusal) if refusal.outcome == Outcome::TooManyPending),
            "{caller:?} got {evaluation:?}"
        );
        None
    }

    /// Calls until a call is refused, and gives the number that wait.
    fn flood(&mut self, caller: Caller) -> usize {
        (0..=MOST_IN_ALL).map_while(|_| self.ask(caller)).count()
    }

    fn allow(&mut self, id: &RequestId) -> Option<Ended> {
        let yes = self.broker.request(id)?.answer(Decision::Allow);
        self.broker.answer(&"console".into(), &yes, Duration::ZERO)
    }
}

#[test]
fn sixty_four_flooding_apps_get_equal_shares_and_leave_the_model_all_of_its_places() {
    let mut host = Host::default();
    let conversation = 0;
    for app in 0..64 {
        let places = host.flood(Caller::App { conversation, app });
        assert_eq!(places, MAX_PENDING_PER_APP, "App {app}");
    }
    assert_eq!(host.flood(Caller::UnnamedApp { conversation }), 0);
    for conversation in 0..16 {
        assert_eq!(host.flood(Caller::Model { conversation }), MAX_PENDING);
    }
    assert_eq!(host.flood(Caller::Model { conversation: 16 }), 0);
}

#[test]
fn a_call_that_an_app_made_cannot_pass_for_the_models() {
    let call = Caller::Model { conversation: 0 }.call();
    assert_eq!(call.app(), None);
    let call = call.made_by("clock".into());
    assert_eq!(call.source(), Source::McpApp);
    assert_eq!(call.app(), Some(&"clock".into()));
}

#[derive(Clone, Debug)]
enum Step {
    Calls(Caller, usize),
    Allow(prop::sample::Index),
    Cancel(prop::sample::Index),
}

fn step() -> impl Strategy<Value = Step> {
    let caller = prop_oneof![
        (0..2_usize).prop_map(|conversation| Caller::Model { conversation }),
        (0..2_usize).prop_map(|conversation| Caller::UnnamedApp { conversation }),
        (0..5_usize).prop_map(|app| Caller::App {
            conversation: app % 2,
            app
        }),
    ];
    prop_oneof![
        (caller, 1..70_usize).prop_map(|(caller, count)| Step::Calls(caller, count)),
        any::<prop::sample::Index>().prop_map(Step::Allow),
        any::<prop::sample::Index>().prop_map(Step::Cancel),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn only_its_own_requests_keep_a_caller_out_and_each_ending_frees_one_place(
        steps in prop::collection::vec(step(), 1..60),
    ) {
        let mut host = Host::default();
        let mut waiting: Vec<(Caller, RequestId)> = Vec::new();
        for step in steps {
            match step {
                Step::Calls(caller, count) => {
                    for _ in 0..count {
                        let own = waiting.iter().filter(|(other, _)| *other == caller).count();
                        let request = host.ask(caller);
                        prop_assert_eq!(request.is_some(), own < caller.places());
                        waiting.extend(request.map(|id| (caller, id)));
                    }
                }
                Step::Allow(_) | Step::Cancel(_) if waiting.is_empty() => {}
                Step::Allow(which) => {
                    let (_, id) = waiting.swap_remove(which.index(waiting.len()));
                    prop_assert!(host.allow(&id).is_some_and(|ended| ended.result.is_ok()));
                }
                Step::Cancel(which) => {
                    let (_, id) = waiting.swap_remove(which.index(waiting.len()));
                    prop_assert!(host.broker.cancel(&id).is_some());
                }
            }
            prop_assert_eq!(host.broker.requests().count(), waiting.len());
        }
    }
}
