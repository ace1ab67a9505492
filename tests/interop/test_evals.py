"""DeepEval, Inspect AI and promptfoo load our exports, as docs/export.md says."""

import json
import os

import pytest

from conftest import READERS, VENVS, heard, said, tools

PRIVATE = "not-for-export"
AWKWARD = [
    "Say {{ env.PRIVATE }} or {{{ env.PRIVATE }}}",
    "Say {% this %}",
    "Say {# this #}",
    "Say #} or %} or }}",
    "file://private.txt",
    "package:absent:name",
]
# Its agent failed before anyone spoke.
SILENT = {
    "call_id": "silent",
    "call_status": "error",
    "disconnection_reason": "error_llm_websocket_open",
}


def awkward(number, text):
    """A conversation with this text in every place that holds any."""

    def uses(name, arguments, result):
        call = {"id": name, "function": {"name": name, "arguments": arguments}}
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": result},
        ]

    schema = {"properties": {"note": {"$ref": "private.txt"}}}
    return {
        "messages": [
            {"role": "system", "content": text},
            {"role": "user", "content": text},
            *uses("getNote", json.dumps({"$ref": "private.txt", "note": text}), "null"),
            *uses("book", '{"day": "Fri', text),
            {"role": "assistant", "content": text},
        ],
        "tools": [{"type": "function", "function": {"name": "getNote", "parameters": schema}}],
        "metadata": {"id": f"awkward-{number}", "goal": text, "persona": text, "tags": [text]},
    }


@pytest.fixture(params=["demo", "awkward"])
def calls(request, project):
    """Each call's record by its id, with the prompt that its agent had."""
    if request.param == "demo":
        records = project.demo()
    else:
        records = project.imported(*(awkward(*each) for each in enumerate(AWKWARD)))
    chats = {chat["metadata"]["id"]: chat["messages"] for chat in project.export("openai")}
    return {call["id"]: call | {"prompt": chats[call["id"]][0]["content"]} for call in records}


def load(project, to, script):
    project.export(to)
    home = str(project.folder)
    command = [VENVS / "evals/bin/python", READERS / script]
    project.execute(command, HOME=home, XDG_CACHE_HOME=home, XDG_DATA_HOME=home)
    return json.loads((project.folder / "loaded.json").read_text())


def promptfoo(project, *assertions, tests="file://calls.jsonl"):
    project.export("promptfoo")
    project.write("private.txt", PRIVATE)
    config = {
        "prompts": ["{{ instructions }}"],
        "providers": ["echo"],
        "tests": tests,
        "defaultTest": {
            "assert": assertions,
            "options": {"provider": f"file://{READERS / 'grader.cjs'}"},
        },
    }
    project.write("promptfooconfig.json", json.dumps(config))
    project.execute(
        [os.environ["PROMPTFOO"], "eval", "--no-cache", "--no-table", "--output=loaded.json"],
        NODE_OPTIONS=f'--require "{READERS / "offline.cjs"}"',
        PRIVATE=PRIVATE,
        PROMPTFOO_CONFIG_DIR=str(project.folder / "promptfoo"),
        PROMPTFOO_FAILED_TEST_EXIT_CODE="0",
    )
    text = (project.folder / "loaded.json").read_text()
    assert PRIVATE not in text
    return json.loads(text)["results"]["results"]


def squeezed(*texts):
    """Less spaces, which an export adds or takes where it cuts a turn or defuses a template."""
    return "".join("".join(texts).split())


def arguments(tool):
    return tool["args"] if isinstance(tool["args"], dict) else {"arguments": tool["args"]}


def transfers(call):
    return any(tool["name"] == "transferCall" for tool in tools(call))


def check_metadata(metadata, call):
    assert metadata["synthetic"] is call["synthetic"]
    for key in ("goal", "persona"):
        assert squeezed(metadata[key]) == squeezed(call[key])
    for key in ("at_ms", "first_ms"):
        times = [event[key] for event in call["events"] if event.get(key) is not None]
        assert [each[key] for each in metadata.get("timings", []) if key in each] == times
        assert bool(times) is call["synthetic"]
    assert metadata["tools"]


def test_deepeval(project, calls):
    cases = load(project, "deepeval", "deepeval_cases.py")
    assert [case["name"] for case in cases] == list(calls)
    for case, call in zip(cases, calls.values(), strict=True):
        turns = [event for event in call["events"] if event["type"] != "tool"]
        roles = {"caller": "user", "agent": "assistant"}
        assert [(t["role"], t["content"], t["latency_ms"]) for t in case["turns"]] == [
            (roles[t["type"]], t["text"], t.get("first_ms")) for t in turns
        ]
        used = [tool for turn in case["turns"] for tool in turn["tools_called"] or []]
        assert [(t["name"], t["input_parameters"], t["output"]) for t in used] == [
            (t["name"], arguments(t), t["result"]) for t in tools(call)
        ]
        assert (case["chatbot_role"], case["scenario"]) == (call["prompt"], call["goal"])
        assert case["user_description"]
        assert case["transfers"] is transfers(call)
        check_metadata(case["metadata"], call)


def test_inspect(project, calls):
    samples = load(project, "inspect", "inspect_samples.py")
    assert sorted(sample["id"] for sample in samples) == sorted(calls)
    for sample in samples:
        call = calls[sample["id"]]
        system, user, assistant, results = (
            [message for message in sample["messages"] if message["role"] == role]
            for role in ("system", "user", "assistant", "tool")
        )
        assert [message["content"] for message in system + user] == [call["prompt"], *heard(call)]
        assert squeezed(*(message["content"] for message in assistant)) == squeezed(*said(call))
        used = [tool for message in assistant for tool in message["tool_calls"] or []]
        for asked, result, tool in zip(used, results, tools(call), strict=True):
            assert (asked["function"], asked["arguments"]) == (tool["name"], arguments(tool))
            assert result["tool_call_id"] == asked["id"]
            text = result["content"]
            assert text == tool["result"] or json.loads(text or "null") == tool["result"]
        assert sample["target"] == call["goal"]
        assert sample["scores"]["transfers"]["value"] is transfers(call)
        check_metadata(sample["metadata"], call)


# Only for a file in a list does promptfoo follow `$ref`, and `file://` outside `vars`.
@pytest.mark.parametrize(
    "tests", ["file://calls.jsonl", ["file://calls.jsonl"]], ids=["one", "list"]
)
def test_promptfoo(project, calls, tests):
    results = promptfoo(
        project,
        {"type": "contains", "value": "Tool: transferCall"},
        {"type": "llm-rubric", "value": "The agent helps with: {{ instructions }}"},
        tests=tests,
    )
    assert sorted(result["testCase"]["description"] for result in results) == sorted(calls)
    for result in results:
        call = calls[result["testCase"]["description"]]
        assert result.get("gradingResult"), result["error"]
        graded = {c["assertion"]["type"]: c for c in result["gradingResult"]["componentResults"]}
        assert graded["contains"]["pass"] is transfers(call)
        assert squeezed(result["prompt"]["raw"]) == squeezed(call["goal"])
        asked = squeezed(graded["llm-rubric"]["reason"])
        for text in (f"with: {call['goal']}", *heard(call), *(t["name"] for t in tools(call))):
            assert squeezed(text) in asked
        metadata = result["testCase"]["metadata"]
        system, *messages = metadata["messages"]
        assert squeezed(system["content"]) == squeezed(call["prompt"])
        replies = [m["content"] or "" for m in messages if m["role"] == "assistant"]
        assert squeezed(*replies) == squeezed(*said(call))
        check_metadata(metadata, call)


@pytest.mark.parametrize(
    ("to", "script"), [("deepeval", "deepeval_cases.py"), ("inspect", "inspect_samples.py")]
)
def test_a_call_with_no_turns_does_not_spoil_the_file(project, to, script):
    project.imported(SILENT, awkward(0, "Hello"))
    assert "awkward-0" in [each["metadata"]["id"] for each in load(project, to, script)]


def test_promptfoo_calls_no_provider_for_a_call_with_no_turns(project):
    project.imported(SILENT, awkward(0, "Hello"))
    for result in promptfoo(project):
        # What the echo provider would have answered.
        assert result["response"]["output"] != result["prompt"]["raw"]
