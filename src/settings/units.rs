//! Durations, rates and dates as users write them. An error is the advice to give.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::Date;

const LONGEST: Duration = Duration::from_secs(1000 * 3600);

pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.trim().parse::<SignedDuration>().ok().and_then(|span| span.try_into().ok());
    parsed.filter(|duration| *duration <= LONGEST).ok_or_else(|| {
        "write a duration with its unit, as in \"250ms\", \"30s\" or \"5m\" (1000h at most)".into()
    })
}

/// Events per second.
pub fn rate(text: &str) -> Result<f64, String> {
    let per_second = text.split_once('/').and_then(|(count, unit)| {
        let seconds = match unit.trim() {
            "s" | "sec" => 1.0,
            "m" | "min" => 60.0,
            "h" | "hour" => 3600.0,
            _ => return None,
        };
        Some(count.trim().parse::<f64>().ok()? / seconds)
    });
    per_second
        .filter(|rate| (1.0 / 3600.0..=1e6).contains(rate))
        .ok_or_else(|| "write a rate as in \"50/s\" or \"600/m\", from 1/h to 1000000/s".into())
}

pub fn date(text: &str) -> Result<Date, String> {
    text.trim().parse().map_err(|_| "write a date as year-month-day, as in 2027-03-15".into())
}

pub fn dollars(text: &str) -> Result<f64, String> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    amount
        .filter(|amount: &f64| *amount > 0.0 && amount.is_finite())
        .ok_or_else(|| "write dollars above 0, as in 2.50".into())
}
