//! The receptionist's questions. Their wording is fixed, so its own past replies tell it what it asked.

use strum::VariantArray;

#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum Question {
    Need,
    Phone,
    Name,
    Street,
    Zip,
    Slot,
    GoAhead,
    AnythingElse,
}

impl Question {
    pub fn wording(self) -> &'static str {
        match self {
            Self::Need => "How can I help you today?",
            Self::Phone => "What is your phone number?",
            Self::Name => "What is your full name?",
            Self::Street => "What is your street address?",
            Self::Zip => "What is your zip code?",
            // The open slots complete it.
            Self::Slot => "Which would you prefer,",
            Self::GoAhead => "Shall I go ahead?",
            Self::AnythingElse => "Is there anything else I can help with?",
        }
    }

    pub fn asked_in(reply: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|question| reply.contains(question.wording()))
    }
}
