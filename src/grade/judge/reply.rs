//! Reads the judge's reply: tolerant in finding the JSON, strict about what is in it.

use serde_json::{Map, Value, json};

use super::prompt::Question;
use super::quorum::UNSURE;
use super::transcript::Transcript;
use crate::json::objects_in;
use crate::json::plain;
use crate::model::Completion;
use crate::record::Vote;

/// One for every question, since some providers cache a request only up to a change of schema.
pub fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "reasoning": {"type": "string"},
            "quotes": {"type": "array", "items": {"type": "string"}},
            "answer": {"type": "string", "enum": ["yes", "no", UNSURE, "0", "0.5", "1", "2", "3", "4", "5"]},
        },
        "required": ["reasoning", "quotes", "answer"],
        "additionalProperties": false,
    })
}

/// The vote, or what is wrong with the reply.
pub fn read(
    reply: &Completion,
    question: &Question,
    transcript: &Transcript,
) -> Result<Vote, &'static str> {
    if reply.cut_off {
        return Err("it was cut off");
    }
    if reply.text.trim().is_empty() {
        return Err("it was empty");
    }
    let objects = objects_with_answers(&reply.text);
    let object = objects.last().ok_or("it held no JSON object with an answer")?;
    // One of them may be a verdict that the judge copied out of the transcript, or one that it broke off.
    let begun =
        reply.text.matches(r#""answer""#).count() - reply.text.matches(r#"\"answer""#).count();
    if begun > objects.len() || objects.iter().any(|other| other["answer"] != object["answer"]) {
        return Err("it held two different answers");
    }
    let given = plain(&object["answer"]).trim().trim_end_matches('.').to_lowercase();
    let is_it = |answer: &&&str| match (**answer, &*given) {
        ("yes", "true") | ("no", "false") => true,
        (answer, given) => {
            answer == given || answer.parse::<f64>().is_ok_and(|score| given.parse() == Ok(score))
        }
    };
    let answer = question
        .answers
        .iter()
        .chain(&[UNSURE])
        .find(is_it)
        .ok_or("its answer was not one of those allowed")?;
    let reasoning = object.get("reasoning").and_then(Value::as_str).map(str::trim);
    let reasoning = reasoning.filter(|text| !text.is_empty()).ok_or("it gave no reasoning")?;
    let quotes = object.get("quotes").or(object.get("quote"));
    let quotes = quotes.map_or(&[][..], |quotes| {
        quotes.as_array().map_or(std::slice::from_ref(quotes), Vec::as_slice)
    });
    let quotes: Vec<_> =
        quotes.iter().filter_map(Value::as_str).filter(|quote| !quote.trim().is_empty()).collect();
    if quotes.is_empty() && *answer != UNSURE {
        return Err("it gave no quote");
    }
    if quotes.iter().any(|quote| transcript.locate(quote).is_none()) {
        return Err("a quote was not in the transcript");
    }
    Ok(Vote {
        answer: Some((*answer).into()),
        reasoning: reasoning.into(),
        quotes: quotes.into_iter().map(String::from).collect(),
    })
}

fn objects_with_answers(text: &str) -> Vec<Map<String, Value>> {
    objects_in(text).filter(|object| object.contains_key("answer")).collect()
}
