"""`import` and `monitor`, on records and signatures that the platforms' own SDKs accept."""

import hmac
import json
import os
import re
import subprocess
import time
import typing

import httpx
import pytest
import vapi
from elevenlabs import ElevenLabs, GetConversationResponseModel
from elevenlabs.errors import BadRequestError
from pydantic import BaseModel
from retell.lib.webhook_auth import symmetric
from retell.types import ChatResponse, PhoneCallResponse

from conftest import COMMAND_SECONDS, heard, said, tools

SECRET = "made-up-secret"
PHONE = "+12025550143"
BEGAN, BEGAN_SECONDS = "2026-03-02T09:00:00Z", 1772442000
ASKS, ANSWERS = "Come on Friday, café door.", "You are booked."
ARGUMENTS, RESULT = '{"day": "Friday"}', '{"booked": true}'


def valid(model, record):
    """The SDKs keep fields that they do not know, so those are looked for here."""

    def unknown(value):
        if isinstance(value, BaseModel):
            yield from value.model_extra or {}
            value = list(vars(value).values())
        for item in value if isinstance(value, list) else []:
            yield from unknown(item)

    assert list(unknown(model.model_validate(record))) == []
    return record


def utterance(role, text, start, end, **more):
    words = [{"word": text, "start": start, "end": end}]
    return {"role": role, "content": text, "words": words, **more}


RETELL_TOOL = [
    {"role": "tool_call_invocation", "tool_call_id": "t", "name": "book", "arguments": ARGUMENTS},
    {"role": "tool_call_result", "tool_call_id": "t", "content": RESULT, "successful": True},
]


def retell_call(**changes):
    call = {
        "call_id": "retell-1",
        "call_type": "phone_call",
        "call_status": "ended",
        "agent_id": "a",
        "agent_name": "Desk",
        "agent_version": 1,
        "direction": "inbound",
        "from_number": PHONE,
        "to_number": "+12025550100",
        "start_timestamp": BEGAN_SECONDS * 1000,
        "duration_ms": 9000,
        "disconnection_reason": "user_hangup",
        "retell_llm_dynamic_variables": {"scenario": "booking"},
        "transcript_with_tool_calls": [
            utterance("user", ASKS, 1, 2.5),
            *RETELL_TOOL,
            utterance("agent", ANSWERS, 3.25, 5),
        ],
    }
    return valid(PhoneCallResponse, call | changes)


def vapi_call(**changes):
    def message(role, start, end=None, **more):
        times = {"time": (BEGAN_SECONDS + start) * 1000, "secondsFromStart": start}
        ends = {"endTime": (BEGAN_SECONDS + end) * 1000} if end else {}
        return {"role": role, **times, **ends, **more}

    uses = {"id": "t", "type": "function", "function": {"name": "book", "arguments": ARGUMENTS}}
    messages = [
        message("user", 1, 2.5, message=ASKS),
        message("tool_calls", 2.75, message="", toolCalls=[valid(vapi.ToolCall, uses)]),
        message("tool_call_result", 3, toolCallId="t", name="book", result=RESULT),
        message("bot", 3.25, 5, message=ANSWERS),
    ]
    call = {
        "id": "vapi-1",
        "orgId": "o",
        "status": "ended",
        "createdAt": BEGAN,
        "updatedAt": BEGAN,
        "startedAt": BEGAN,
        "endedAt": "2026-03-02T09:00:09Z",
        "endedReason": "customer-ended-call",
        "assistant": {"name": "Desk"},
        "assistantOverrides": {"variableValues": {"scenario": "booking"}},
        "customer": {"number": PHONE},
        "artifact": {"messages": messages},
    }
    return valid(vapi.Call, call | changes)


def vapi_report():
    call = vapi_call()
    moved = ("artifact", "assistant", "customer", "endedAt", "endedReason", "startedAt")
    report = {key: call.pop(key) for key in moved}
    report |= {"type": "end-of-call-report", "analysis": {}, "call": call}
    return {"message": valid(vapi.ServerMessageEndOfCallReport, report)}


def elevenlabs_call():
    tool = {"request_id": "t", "tool_name": "book", "tool_has_been_called": True}
    result = tool | {"type": "webhook", "result_value": RESULT, "is_error": False}
    agent = {"role": "agent", "message": None, "time_in_call_secs": 3}
    call = {
        "conversation_id": "elevenlabs-1",
        "agent_id": "a",
        "agent_name": "Desk",
        "status": "done",
        **{f"has_{kind}audio": False for kind in ("", "user_", "response_", "auxiliary_")},
        "conversation_initiation_client_data": {"dynamic_variables": {"scenario": "booking"}},
        "metadata": {
            "start_time_unix_secs": BEGAN_SECONDS,
            "call_duration_secs": 9,
            "termination_reason": "Call ended by remote party",
            "phone_call": {
                "type": "twilio",
                "direction": "inbound",
                "external_number": PHONE,
                "agent_number": "+12025550100",
                **dict.fromkeys(("phone_number_id", "stream_sid", "call_sid"), "x"),
            },
        },
        "transcript": [
            {"role": "user", "message": ASKS, "time_in_call_secs": 1},
            agent | {"tool_calls": [tool | {"params_as_json": ARGUMENTS}]},
            agent | {"tool_results": [result]},
            agent | {"message": ANSWERS},
        ],
    }
    return valid(GetConversationResponseModel, call)


def check_booking(call):
    assert (heard(call), said(call)) == ([ASKS], [ANSWERS])
    assert [(t["name"], t["args"], t["result"], t["ok"]) for t in tools(call)] == [
        ("book", {"day": "Friday"}, {"booked": True}, True)
    ]
    assert (call["began"], call["duration_ms"], call["end"]) == (BEGAN, 9000, "caller_hung_up")
    assert (call["scenario"], call["tags"]) == ("booking", ["agent:Desk"])
    assert (call["caller"]["phone"], call["synthetic"]) == (PHONE, False)
    turn = call["events"][-1]
    latency = (None, None) if call["id"] == "elevenlabs-1" else (750, 2500)
    assert (turn["first_ms"], turn["total_ms"]) == latency


@pytest.mark.parametrize("record", [retell_call, vapi_call, vapi_report, elevenlabs_call])
def test_a_call_is_imported(project, record):
    [call] = project.imported(record())
    check_booking(call)


def test_a_retell_chat_is_imported(project):
    chat = {
        "chat_id": "chat-1",
        "agent_id": "a",
        "chat_status": "ended",
        "start_timestamp": BEGAN_SECONDS * 1000,
        "end_timestamp": (BEGAN_SECONDS + 9) * 1000,
        "message_with_tool_calls": [
            {"role": "user", "content": ASKS},
            *RETELL_TOOL,
            {"role": "agent", "content": ANSWERS},
        ],
    }
    [call] = project.imported(valid(ChatResponse, chat))
    assert (heard(call), said(call), len(tools(call))) == ([ASKS], [ANSWERS], 1)
    assert (call["began"], call["duration_ms"]) == (BEGAN, 9000)


def test_retells_key_presses_are_the_callers(project):
    entries = [
        utterance("agent", "Key in the code.", 0, 1),
        *({"role": "dtmf", "digit": digit} for digit in "42#"),
        utterance("agent", "Thank you.", 5, 6),
    ]
    [call] = project.imported(retell_call(transcript_with_tool_calls=entries))
    assert said(call) == ["Key in the code.", "Thank you."]
    assert "42#" in "".join(heard(call))


def test_retells_backchannel_is_not_a_reply(project):
    entries = [
        utterance("user", ASKS, 1, 2.5),
        utterance("agent", "Mm-hm.", 2.5, 2.75, metadata={"is_backchannel": True}),
        utterance("agent", ANSWERS, 3.25, 5),
    ]
    [call] = project.imported(retell_call(transcript_with_tool_calls=entries))
    assert call["events"][-1]["first_ms"] == 750


def literals(annotation):
    if isinstance(annotation, str):
        return {annotation}
    return set().union(*map(literals, typing.get_args(annotation)))


def test_retells_reasons_for_ending(project):
    ends = {
        "agent_hangup": "agent_hung_up",
        "inactivity": "agent_hung_up",
        "call_transfer": "transferred",
        "transfer_bridged": "transferred",
        "max_duration_reached": "max_turns",
        "error_llm_websocket_runtime": "agent_error",
        "error_user_not_joined": "unknown",
        "voicemail_reached": "unknown",
    }
    calls = project.imported(*(retell_call(call_id=r, disconnection_reason=r) for r in ends))
    assert [call["end"] for call in calls] == list(ends.values())


def test_vapis_reasons_for_ending(project):
    ends = {
        "customer-ended-call-during-transfer": "caller_hung_up",
        "assistant-ended-call-after-message-spoken": "agent_hung_up",
        "assistant-said-end-call-phrase": "agent_hung_up",
        "silence-timed-out": "agent_hung_up",
        "assistant-forwarded-call": "transferred",
        "call.ending.hook-executed-transfer": "transferred",
        "exceeded-max-duration": "max_turns",
        "pipeline-error-openai-llm-failed": "agent_error",
        "assistant-request-failed": "agent_error",
        "assistant-not-found": "agent_error",
        "assistant-join-timed-out": "agent_error",
        "worker-shutdown": "agent_error",
        "call.start.error-get-customer": "agent_error",
        "call.in-progress.error-assistant-did-not-receive-customer-audio": "unknown",
        "voicemail": "unknown",
    }
    # The SDK's type lists its reasons, but takes any other too.
    assert ends.keys() <= literals(vapi.CallEndedReason)
    calls = project.imported(*(vapi_call(id=reason, endedReason=reason) for reason in ends))
    assert dict(zip(ends, (call["end"] for call in calls), strict=True)) == ends


@pytest.fixture
def post(project):
    """Starts the monitor. Gives a webhook's receipt, or the HTTP status that refused it."""
    keys = ("retell_key_env", "elevenlabs_secret_env", "vapi_secret_env")
    project.write("ringers.toml", "[monitor]\n" + "".join(f'{key} = "SECRET"\n' for key in keys))
    log = project.folder / "monitor.log"
    with log.open("w") as output:
        monitor = subprocess.Popen(
            project.command("monitor", "--listen=127.0.0.1:0", "--out=run"),
            cwd=project.folder,
            env=os.environ | {"SECRET": SECRET},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def post(path, body, headers):
        deadline = time.monotonic() + COMMAND_SECONDS
        while not (
            address := re.search(r"webhooks at (http://127\.0\.0\.1:\d+)/", log.read_text())
        ):
            assert monitor.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        url = f"{address[1]}/{path}"
        reply = httpx.post(url, content=body, headers=headers, trust_env=False)
        return reply.json()["status"] if reply.is_success else reply.status_code

    yield post
    monitor.kill()
    monitor.wait()


def test_retells_signer_is_believed(project, post):
    def send(event, key=SECRET, age=0):
        body = json.dumps({"event": event, "call": retell_call()}, ensure_ascii=False)
        signature = symmetric["sign"](body, key, int((time.time() - age) * 1000))
        return post("retell", body, {"X-Retell-Signature": signature})

    assert send("call_ended", key="another") == 401
    assert send("call_ended", age=6 * 60) == 401
    assert send("call_started") == "ignored"
    assert send("call_ended", age=4 * 60) == "recorded"
    assert send("call_analyzed") == "repeat"
    [call] = project.records()
    check_booking(call)


def test_elevenlabs_verifier_and_ours_agree(project, post):
    webhooks = ElevenLabs(api_key="unused", base_url="http://127.0.0.1").webhooks
    event = {"type": "post_call_transcription", "data": elevenlabs_call()}
    body = json.dumps(event, ensure_ascii=False)

    def sign(key, age):
        at = int(time.time() - age)
        return f"t={at},v0={hmac.new(key.encode(), f'{at}.{body}'.encode(), 'sha256').hexdigest()}"

    for signature in (sign("another", 0), sign(SECRET, 31 * 60)):
        with pytest.raises(BadRequestError):
            webhooks.construct_event(body, signature, SECRET)
        assert post("elevenlabs", body, {"ElevenLabs-Signature": signature}) == 401
    signature = sign(SECRET, 29 * 60)
    assert webhooks.construct_event(body, signature, SECRET) == event
    assert post("elevenlabs", body, {"ElevenLabs-Signature": signature}) == "recorded"
    [call] = project.records()
    check_booking(call)


def test_vapis_report_is_recorded(project, post):
    body = json.dumps(vapi_report())
    assert post("vapi", body, {"X-Vapi-Secret": "another"}) == 401
    assert post("vapi", body, {"X-Vapi-Secret": SECRET}) == "recorded"
    assert post("vapi", body, {"Authorization": f"Bearer {SECRET}"}) == "repeat"
    [call] = project.records()
    check_booking(call)
