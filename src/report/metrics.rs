//! A live run's figures, for Prometheus.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::record::{Call, Event, Note, Verdict};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Every label is a word of ours, so none needs escaping.
type Counters<const N: usize> = Family<[(&'static str, &'static str); N], Counter>;

pub struct Metrics {
    registry: Registry,
    calls: Counters<1>,
    dropped: Counters<1>,
    faults: Counters<2>,
    tools: Counters<2>,
    tokens: Counters<1>,
    first: Histogram,
    total: Histogram,
    start_lag: Histogram,
    quota: Counter<f64, AtomicU64>,
    live: Gauge,
    lag: Gauge<f64, AtomicU64>,
    cpu: Gauge<f64, AtomicU64>,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Self {
        let seconds = || Histogram::new(exponential_buckets(0.005, 1.5, 24));
        let mut all = Registry::with_prefix("ringers");
        Self {
            calls: add(&mut all, "calls", "Finished calls", Family::default()),
            dropped: add(&mut all, "dropped", "Arrivals that could not start", Family::default()),
            faults: add(&mut all, "faults", "Faults in finished calls", Family::default()),
            tools: add(&mut all, "tool_calls", "Tool calls in finished calls", Family::default()),
            tokens: add(&mut all, "tokens", "Tokens used by finished calls", Family::default()),
            first: add(&mut all, "first_seconds", "Time to the agent's first words", seconds()),
            total: add(&mut all, "turn_seconds", "Time to the end of the agent's turn", seconds()),
            start_lag: add(&mut all, "start_lag_seconds", "How late calls started", seconds()),
            quota: add(
                &mut all,
                "quota_wait_seconds",
                "Time spent on the caller's quota",
                Counter::default(),
            ),
            live: add(
                &mut all,
                "calls_live",
                "The most calls live in the last second",
                Gauge::default(),
            ),
            lag: add(
                &mut all,
                "runtime_lag_seconds",
                "How late our timers ran in the last second",
                Gauge::default(),
            ),
            cpu: add(
                &mut all,
                "cpu_ratio",
                "The share of our cores used in the last second",
                Gauge::default(),
            ),
            registry: all,
        }
    }

    pub fn add(&self, call: &Call, verdict: Verdict) {
        self.calls.get_or_create(&[("verdict", verdict.into())]).inc();
        for fault in &call.faults {
            self.faults
                .get_or_create(&[("whose", fault.whose.into()), ("kind", fault.kind.into())])
                .inc();
        }
        for (party, tokens) in [("agent", call.usage.agent), ("caller", call.usage.caller)] {
            self.tokens.get_or_create(&[("party", party)]).inc_by(tokens.total());
        }
        for tool in call.events.iter().filter_map(Event::as_tool) {
            self.tools
                .get_or_create(&[("access", tool.access.into()), ("tier", tool.tier.into())])
                .inc();
        }
        let observe = |histogram: &Histogram, ms: Option<f64>| {
            ms.into_iter().for_each(|ms| histogram.observe(ms / 1e3))
        };
        for turn in call.events.iter().filter_map(Event::as_agent) {
            // An unanswered turn ranks above every answered one here too.
            let never = 3.6e6;
            observe(&self.first, turn.unanswered.then_some(never).or(turn.wait_ms()));
            observe(&self.total, turn.never_ended().then_some(never).or(turn.total_ms));
        }
        observe(&self.start_lag, call.start_lag_ms());
        self.quota.inc_by(call.quota_ms / 1e3);
    }

    pub fn note(&self, note: &Note) {
        match note {
            Note::Dropped(dropped) => {
                _ = self.dropped.get_or_create(&[("cause", dropped.cause.into())]).inc()
            }
            Note::Unmatched(_) | Note::Alert { .. } => {}
            Note::Vitals(vitals) => {
                self.live.set(vitals.live as i64);
                self.lag.set(vitals.lag_ms / 1e3);
                vitals.cpu.into_iter().for_each(|share| _ = self.cpu.set(share));
            }
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to memory");
        text
    }
}
