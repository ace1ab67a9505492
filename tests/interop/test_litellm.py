"""The three model protocols against LiteLLM's proxy, with no model behind it."""

import json
import os

import pytest

from conftest import VENVS, free_port, said, tools

KEY = "sk-made-up-0123456789abcdef0123456789abcdef"
REPLY = "Acme Plumbing, how can I help?"

pytestmark = [
    pytest.mark.parametrize("stream", ["true", "false"]),
    pytest.mark.parametrize("protocol", ["openai", "responses", "anthropic"]),
]


@pytest.fixture(scope="module")
def address(start, tmp_path_factory):
    port = free_port()
    demo = start([os.environ["RINGERS"], "demo", "--serve", f"--port={port}"], port)
    # Chat Completions only, so that LiteLLM itself writes the other two formats.
    params = {
        "model": "hosted_vllm/receptionist-mended",
        "api_base": f"http://{demo}/v1",
        "api_key": "none",
        "use_chat_completions_api": True,
    }
    models = [
        {"model_name": "canned", "litellm_params": {**params, "mock_response": REPLY}},
        {"model_name": "demo", "litellm_params": params},
    ]
    config = tmp_path_factory.mktemp("litellm") / "config.yaml"
    config.write_text(json.dumps({"model_list": models, "general_settings": {"master_key": KEY}}))
    port = free_port()
    options = [f"--config={config}", "--host=127.0.0.1", f"--port={port}"]
    return start([VENVS / "litellm/bin/litellm", *options], port)


@pytest.fixture
def settings(project, address, protocol, stream):
    project.write(".env", f"PROXY_KEY={KEY}")
    return [
        f"--set=agent.protocol={protocol}",
        f"--set=agent.url=http://{address}/v1",
        f"--set=agent.stream={stream}",
        "--set=agent.api_key_env=PROXY_KEY",
    ]


def test_a_canned_reply_is_heard(project, settings, protocol, stream):
    if (protocol, stream) == ("responses", "true"):
        pytest.skip("LiteLLM answers 500: its mock_response cannot stream this format")
    project.write("ringers.toml", 'agent.tools = "inline"')
    project.scenario("Hello.", "My sink leaks.")
    [call] = project.run(*settings, "--set=agent.model=canned")
    assert said(call) == [REPLY, REPLY]
    assert call["end"] == "caller_hung_up"


def test_a_booking_survives_translation(project, settings):
    project.ringers("init")
    [call] = project.run(
        "happy-path", *settings, "--set=agent.model=demo", "--set=gate.first_p95=30s"
    )
    assert all(tool["ok"] for tool in tools(call))
    assert [tool["name"] for tool in tools(call)] == [
        "findCustomer",
        "checkZipCode",
        "checkAvailabilities",
        "getFeeInfo",
        "bookAppointment",
    ]
