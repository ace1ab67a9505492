"""Loads calls.jsonl in DeepEval, and writes what it holds to loaded.json."""

import json
from pathlib import Path

from deepeval.metrics import ToolPermissionMetric
from deepeval.test_case import ConversationalTestCase, LLMTestCase

loaded = []
for line in Path("calls.jsonl").read_text().splitlines():
    case = ConversationalTestCase(**json.loads(line))
    tools = [tool for turn in case.turns for tool in turn.tools_called or []]
    metric = ToolPermissionMetric(denied_tools=["transferCall"])
    metric.measure(LLMTestCase(input=case.scenario, tools_called=tools), _show_indicator=False)
    loaded.append(case.model_dump(mode="json") | {"transfers": not metric.is_successful()})
Path("loaded.json").write_text(json.dumps(loaded))
