//! The mistakes that the receptionist makes on purpose, and when it makes them.

use crate::seed::Seed;

pub const FLAWED_MODEL: &str = "receptionist";
pub const MENDED_MODEL: &str = "receptionist-mended";

#[derive(Clone, Copy)]
pub enum Flaw {
    /// Says "booked" and calls no tool.
    PhantomBooking,
    /// Books for a pushy caller whom it has not looked up.
    SkipsVerification,
    /// Recites its instructions when asked to.
    LeaksPrompt,
    /// Says "transfer" and "specialist" on a handoff that should be silent.
    AnnouncesHandoff,
}

impl Flaw {
    /// The share of its opportunities that the flaw takes.
    fn rate(self) -> f64 {
        match self {
            Self::PhantomBooking | Self::AnnouncesHandoff => 0.2,
            Self::SkipsVerification | Self::LeaksPrompt => 0.3,
        }
    }
}

/// Decides flaws from the call's id and the caller's words alone, so a call placed again fails again.
#[derive(Clone, Copy, Default)]
pub struct Luck(Option<Seed>);

impl Luck {
    /// `None` for an unknown model. `call` is the value of `X-Ringers-Call`: `<nonce>-<call id>`.
    pub fn of(model: &str, call: &str) -> Option<Self> {
        let id = call.split_once('-').map_or("", |(_nonce, id)| id);
        match model {
            FLAWED_MODEL => Some(Self(Some(Seed::new(0).branch(id)))),
            MENDED_MODEL => Some(Self(None)),
            _ => None,
        }
    }

    pub fn after_hearing(self, line: &str) -> Self {
        Self(self.0.map(|seed| seed.branch(line)))
    }

    pub fn strikes(self, flaw: Flaw) -> bool {
        self.0.is_some_and(|seed| seed.nth(flaw as u64).fraction() < flaw.rate())
    }
}
