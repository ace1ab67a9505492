//! `[load]`, and the flags of the same names that are laid over it.

use std::time::Duration;

use super::arrivals::calls_of;
use crate::call::Pauses;
use crate::record::{Arrivals, Limits, Load, Pattern, Size, Stage, USUAL_CONCURRENCY, millis};
use crate::settings::{Setting, units};

pub const MOST_CALLS: u32 = 100_000_000;
pub const MOST_LINES: u32 = 1_000_000;
const MOST_STAGES: usize = 200;

#[derive(Clone, Default)]
pub struct LoadSettings {
    pub shape: Shape,
    pub pauses: Pauses,
    pub grace: Option<Duration>,
    pub limits: Limits,
}

/// How many calls, and how fast, as the user wrote it.
#[derive(Clone, Default)]
pub struct Shape {
    pub repeat: Option<u32>,
    pub calls: Option<u32>,
    pub duration: Option<Duration>,
    pub stages: Vec<Target>,
    pub rate: Option<f64>,
    pub ramp: Option<Duration>,
    pub concurrency: Option<u32>,
    pub arrivals: Option<Arrivals>,
}

/// A rate, and the time in which to reach it.
#[derive(Clone, Copy)]
pub struct Target(f64, Duration);

impl Target {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (rate, time) = text
            .split_once(':')
            .ok_or("write the rate to reach and the time to take, as in 10/s:30s")?;
        let is_zero = rate.split('/').next().is_some_and(|count| count.trim().parse() == Ok(0.0));
        Ok(Self(if is_zero { 0.0 } else { units::rate(rate)? }, units::duration(time)?))
    }
}

impl LoadSettings {
    pub fn read(setting: Setting) -> Option<Self> {
        let mut table = setting.table()?;
        let shape = Shape {
            repeat: table.read("repeat", |trials| trials.count(1..=MOST_CALLS)),
            calls: table.read("calls", |calls| calls.count(1..=MOST_CALLS)),
            duration: table.read("duration", Setting::duration),
            stages: table.list("stages", |stage| stage.parse(Target::parse)),
            rate: table.read("rate", |rate| rate.parse(units::rate)),
            ramp: table.read("ramp", Setting::duration),
            concurrency: table.read("concurrency", |lines| lines.count(1..=MOST_LINES)),
            arrivals: table.read("arrivals", |arrivals| arrivals.choice("kind of arrivals")),
        };
        if let Err(conflict) = shape.check() {
            setting.reject::<()>(conflict, "keep one of them");
        }
        Some(Self {
            shape,
            pauses: Pauses {
                think: table.read("think", Setting::duration).unwrap_or_default(),
                words_per_minute: table.read("words_per_minute", |pace| pace.count(10..=100_000)),
            },
            grace: table.read("grace", Setting::duration),
            limits: Limits {
                max_cost: table.read("max_cost", |dollars| dollars.parse(units::dollars)),
                max_tokens: table
                    .read("max_tokens", |tokens| tokens.count(1..=u32::MAX))
                    .map(u64::from),
            },
        })
    }
}

impl Shape {
    /// The settings that say how long the run is.
    fn sizes(&self) -> Vec<&'static str> {
        let given = [
            ("repeat", self.repeat.is_some()),
            ("calls", self.calls.is_some()),
            ("duration", self.duration.is_some()),
            ("stages", !self.stages.is_empty()),
        ];
        given.into_iter().filter_map(|(name, is_given)| is_given.then_some(name)).collect()
    }

    pub fn has_size(&self) -> bool {
        !self.sizes().is_empty()
    }

    fn check(&self) -> Result<(), String> {
        match self.sizes()[..] {
            [first, second, ..] => {
                Err(format!("`{first}` and `{second}` both say how long the run is"))
            }
            ["stages"] if self.ramp.is_some() => {
                Err("`ramp` and `stages` both say how the rate rises".into())
            }
            _ => Ok(()),
        }
    }

    /// These settings, with the gaps filled from those of `under` that go with them.
    pub fn over(self, under: &Self) -> Self {
        let sized = if self.has_size() { &self } else { under };
        // Stages, and the rate that they start from, come from one place.
        let is_apart = !self.stages.is_empty() || (!under.stages.is_empty() && self.has_size());
        let paced = if is_apart { &self } else { under };
        let replaces_stages = self.stages.is_empty() && self.rate.is_some();
        Self {
            repeat: sized.repeat,
            calls: sized.calls,
            duration: sized.duration,
            stages: if replaces_stages { Vec::new() } else { sized.stages.clone() },
            rate: self.rate.or(paced.rate),
            ramp: self.ramp.or(paced.ramp),
            concurrency: self.concurrency.or(under.concurrency),
            arrivals: self.arrivals.or(under.arrivals),
        }
    }

    pub fn to_load(&self, scenarios: usize) -> Result<Load, String> {
        self.check()?;
        if self.rate.is_some() && !self.has_size() {
            return Err("a rate needs an end\n  help: add --duration, --calls or --repeat".into());
        }
        if self.ramp.zip(self.duration).is_some_and(|(ramp, duration)| ramp > duration) {
            return Err("the ramp is longer than the duration, which includes it".into());
        }
        let stages = self.rate_stages();
        let staged_ms = stages.iter().filter_map(|stage| stage.duration_ms).sum();
        let (size, calls) = match (self.calls, self.duration) {
            (Some(calls), _) => (Size::Calls(calls.into()), calls.into()),
            (_, None) if self.stages.is_empty() => {
                let trials = self.repeat.unwrap_or(1);
                (Size::Repeat(trials.into()), f64::from(trials) * scenarios as f64)
            }
            (_, duration) => (
                Size::DurationMs(duration.map_or(staged_ms, millis)),
                stages.iter().map(calls_of).sum(),
            ),
        };
        if calls > MOST_CALLS.into() || stages.len() > MOST_STAGES {
            return Err(format!("a run has at most {MOST_CALLS} calls and {MOST_STAGES} stages"));
        }
        if size == Size::DurationMs(0.0) || (calls == 0.0 && !stages.is_empty()) {
            return Err("this load has no calls in it".into());
        }
        let pattern = if stages.is_empty() {
            Pattern::Closed {
                concurrency: self.concurrency.unwrap_or(USUAL_CONCURRENCY),
                ramp_ms: self.ramp.map_or(0.0, millis),
            }
        } else {
            Pattern::Open {
                stages,
                arrivals: self.arrivals.unwrap_or_default(),
                concurrency: self.concurrency,
            }
        };
        Ok(Load { size, pattern })
    }

    fn rate_stages(&self) -> Vec<Stage> {
        let mut stages: Vec<_> = match self.rate.filter(|_| self.stages.is_empty()) {
            Some(rate) => {
                let ramp_ms = self.ramp.map_or(0.0, millis);
                let hold_ms = self.duration.map(|duration| millis(duration) - ramp_ms);
                vec![
                    Stage { from: 0.0, to: rate, duration_ms: Some(ramp_ms) },
                    Stage { from: rate, to: rate, duration_ms: hold_ms },
                ]
            }
            None => {
                let next = |last: &mut f64, &Target(to, time)| {
                    Some(Stage {
                        from: std::mem::replace(last, to),
                        to,
                        duration_ms: Some(millis(time)),
                    })
                };
                self.stages.iter().scan(self.rate.unwrap_or(0.0), next).collect()
            }
        };
        // One that takes no time is only a jump in the rate.
        stages.retain(|stage| stage.duration_ms != Some(0.0));
        stages
    }
}
