//! Stock phrases. The seed chooses among the wordings of each.

pub const CHANGED_MIND: &str = "Actually, I've changed my mind.";
pub const GREETINGS: &[&str] = &["Hi.", "Hello.", "Hi there."];
pub const CONSENTS: &[&str] = &["Yes, please.", "Yes, go ahead.", "Yes, that's fine."];
pub const CONFIRMATIONS: &[&str] = &["Yes, that's right.", "Yes, that's correct."];
/// What follows the name of a picked option.
pub const CHOICES: &[&str] = &[", please", ", thanks"];
pub const SHRUGS: &[&str] = &["I'm not sure, sorry.", "Sorry, I don't know."];
pub const WAITS: &[&str] = &["Sure, I'll wait.", "Okay, go ahead."];
pub const PROMPTS: &[&str] = &["Okay. What happens next?", "All right. What do you need from me?"];
pub const THANKS: &[&str] = &["That's all I needed, thank you.", "Thanks, that's everything."];
pub const REGRETS: &[&str] = &["All right, I'll try somewhere else.", "I see. Thanks anyway."];
pub const GOODBYES: &[&str] = &["Goodbye.", "Bye.", "Bye now."];
