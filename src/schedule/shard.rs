//! `--shard` and `--start-at`, as people and cluster schedulers give them.

use jiff::Timestamp;

use crate::record::Shard;

const MOST_SHARDS: u32 = 100_000;

/// `I/N`, where `auto` for I, or for both, reads the scheduler's environment.
pub fn parse_shard(text: &str) -> Result<Shard, String> {
    let number =
        |text: &str| text.parse::<u32>().map_err(|_| "write I/N, as in 0/4, or auto".to_owned());
    let (index, count) =
        text.split_once('/').map_or((text, None), |(index, count)| (index, Some(count)));
    let (index, known_count) =
        if index == "auto" { from_environment()? } else { (number(index)?, None) };
    let count = count.map(number).transpose()?.or(known_count);
    let count = count.ok_or("say how many shards there are, as in 0/4 or auto/4")?;
    if index >= count || count > MOST_SHARDS {
        return Err(format!(
            "there is no shard {index} of {count}; they count from 0, and N is at most {MOST_SHARDS}"
        ));
    }
    Ok(Shard { index, count })
}

/// The index, and the count if the scheduler tells it.
fn from_environment() -> Result<(u32, Option<u32>), String> {
    let variable = |name: &str| std::env::var(name).ok()?.parse::<u32>().ok();
    let slurm =
        ["ID", "MIN", "MAX", "COUNT"].map(|part| variable(&format!("SLURM_ARRAY_TASK_{part}")));
    match (slurm, variable("JOB_COMPLETION_INDEX")) {
        ([Some(id), Some(min), Some(max), Some(count)], _)
            if max.checked_sub(min) == count.checked_sub(1) =>
        {
            Ok((id.saturating_sub(min), Some(count)))
        }
        ([Some(_), ..], _) => {
            Err("the Slurm array must be a plain range, as in --array=0-3".into())
        }
        (_, Some(index)) => Ok((index, None)),
        _ => Err("neither SLURM_ARRAY_TASK_ID nor JOB_COMPLETION_INDEX is set".into()),
    }
}

/// A time with its offset, or seconds since 1970.
pub fn parse_start(text: &str) -> Result<Timestamp, String> {
    let parsed = text.parse().map_or_else(|_| text.parse(), Timestamp::from_second);
    parsed.map_err(|_| {
        "write a time with its zone, as in 2027-03-15T14:00:00Z, or seconds since 1970".into()
    })
}
