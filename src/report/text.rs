//! Numbers and outside text, made fit to read.

use crate::stats::Rate;
pub use crate::text::printable;

/// On one line, of at most `most` characters.
pub fn brief(text: &str, most: usize) -> String {
    let line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

pub fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub fn duration(ms: f64) -> String {
    match ms {
        ..10.0 => format!("{ms:.1} ms"),
        ..1000.0 => format!("{ms:.0} ms"),
        ..100_000.0 if ms % 1e3 == 0.0 => format!("{} s", ms / 1e3),
        ..100_000.0 => format!("{:.2} s", ms / 1e3),
        _ => format!("{:.1} min", ms / 6e4),
    }
}

/// Never rounds to all or none when it is neither.
pub fn percent(share: f64) -> String {
    let whole = (share * 100.0).round();
    if share > 0.0 && share < 1.0 && !(1.0..=99.0).contains(&whole) {
        return format!("{:.2}%", (share * 100.0).clamp(0.01, 99.99));
    }
    format!("{whole}%")
}

/// The rate, and its interval.
pub fn rate(rate: Rate) -> [String; 2] {
    let interval =
        rate.low.zip(rate.high).map(|(low, high)| format!("{} to {}", percent(low), percent(high)));
    [rate.value.map_or("-".into(), percent), interval.unwrap_or_default()]
}

/// To about three figures, with no trailing zeros.
pub fn number(value: f64) -> String {
    let scale = 10f64.powi(match value {
        ..0.1 => 4,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => return grouped(value.round() as u64),
    });
    ((value * scale).round() / scale).to_string()
}
