//! The results of tau-bench and tau2-bench. Their customers are played by a model.

use std::hash::BuildHasher;
use std::sync::Arc;

use fnv::FnvBuildHasher;
use serde_json::Value;

use super::values::{label, moment, number, seconds};
use super::{Incoming, Reader, items, openai};
use crate::record::End;

pub const TRANSFER: &str = "transfer_to_human_agents";
/// Room for a number and an extension within a file's name.
const LONGEST_ID: usize = 200;

pub static BENCH: Reader = Reader {
    name: "tau-bench",
    fits: |record| record["traj"].is_array(),
    read: |record, _| read_bench(record),
};

pub static TAU2: Reader = Reader {
    name: "tau2",
    fits: |record| record.get("task_id").is_some() && record.get("termination_reason").is_some(),
    read: read_tau2,
};

/// A task's id, fit to name a scenario's file.
pub fn scenario_of(id: &Value) -> Result<String, String> {
    let id = label(id).ok_or("it has no task id")?;
    let safe =
        id.replace(|c: char| !c.is_alphanumeric() && c != '_', "-").trim_matches('-').to_owned();
    if (1..=LONGEST_ID).contains(&safe.len()) {
        return Ok(safe);
    }
    let hash = FnvBuildHasher::default().hash_one(&id);
    Ok(format!("{}{hash:016x}", &safe[..safe.floor_char_boundary(LONGEST_ID - 16)]))
}

/// All that a tau2 task tells its customer.
pub fn brief_of(task: &Value) -> Option<String> {
    let (scenario, told) = (&task["user_scenario"], &task["user_scenario"]["instructions"]);
    let parts = [
        told,
        &told["reason_for_call"],
        &told["known_info"],
        &told["unknown_info"],
        &told["task_instructions"],
        &scenario["persona"],
    ];
    Some(parts.into_iter().filter_map(label).collect::<Vec<_>>().join("\n\n"))
        .filter(|brief| !brief.is_empty())
}

fn read_trial(record: &Value, key: &str) -> Result<Incoming, String> {
    let mut incoming = Incoming::default();
    let list = record[key].as_array().ok_or_else(|| format!("it has no `{key}`"))?;
    // A tau2 customer may have tools of its own, which are no part of the agent's call.
    let is_customers = |message: &&Value| {
        message["requestor"] == "user"
            || (message["role"] == "user" && message["content"].is_null())
    };
    let flat = list.iter().flat_map(|message| {
        message.get("tool_messages").map_or(std::slice::from_ref(message), items)
    });
    openai::read_messages(&mut incoming, flat.filter(|message| !is_customers(message)), false)?;
    incoming.describe(record);
    let call = &mut incoming.call;
    (call.scenario, call.synthetic) = (scenario_of(&record["task_id"])?.into(), true);
    Ok(incoming)
}

fn read_bench(record: &Value) -> Result<Incoming, String> {
    let (mut incoming, task) = (read_trial(record, "traj")?, &record["info"]["task"]);
    incoming.call.goal = label(&task["instruction"]);
    Arc::make_mut(&mut incoming.call.caller).account = label(&task["user_id"]).unwrap_or_default();
    let last_tool = incoming.call.events.last().and_then(|event| event.as_tool());
    if last_tool.is_some_and(|tool| tool.name == TRANSFER) {
        incoming.ends(End::Transferred, TRANSFER);
    }
    Ok(incoming)
}

fn read_tau2(record: &Value, file: &Value) -> Result<Incoming, String> {
    let mut incoming = read_trial(record, "messages")?;
    let reason = record["termination_reason"].as_str().unwrap_or_default();
    let end = match reason {
        "user_stop" if incoming.call.end == End::Unknown => End::CallerHungUp,
        "agent_stop" => End::AgentHungUp,
        "max_steps" | "timeout" => End::MaxTurns,
        "too_many_errors" | "agent_error" | "context_window_exceeded" => End::AgentError,
        "user_error" => End::CallerError,
        _ if reason.ends_with("_error") => End::HarnessError,
        _ => End::Unknown,
    };
    incoming.ends(end, reason);
    let policy =
        label(&record["policy"]).or_else(|| label(&file["info"]["environment_info"]["policy"]));
    incoming.briefing.prompt = incoming.briefing.prompt.take().or(policy);
    let call = &mut incoming.call;
    call.goal = items(&file["tasks"])
        .iter()
        .find(|task| label(&task["id"]) == label(&record["task_id"]))
        .and_then(brief_of);
    call.reward = number(&record["reward_info"]["reward"]);
    (call.began, call.duration_ms) = (moment(&record["start_time"]), seconds(&record["duration"]));
    Ok(incoming)
}
