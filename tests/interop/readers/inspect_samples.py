"""Scores calls.jsonl in Inspect AI, and writes the samples of its log to loaded.json."""

import json
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import Score, mean, scorer


@scorer(metrics=[mean()])
def transfers():
    async def score(state, _target):
        turns = [message for message in state.messages if message.role == "assistant"]
        names = [call.function for turn in turns for call in turn.tool_calls or []]
        return Score(value="transferCall" in names)

    return score


task = inspect_ai.Task(dataset=json_dataset("calls.jsonl"), solver=[], scorer=transfers())
[log] = inspect_ai.eval(task, model=None, display="none")
assert log.status == "success", log.error
samples = [sample.model_dump(mode="json") for sample in log.samples]
Path("loaded.json").write_text(json.dumps(samples))
