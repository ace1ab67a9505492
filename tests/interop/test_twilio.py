"""Ringers as Twilio, against Twilio's own server, which checks both signatures."""

import pytest

from conftest import MOCKS, free_port, said, tools

TOKEN = "made-up-auth-token"


@pytest.fixture(scope="module")
def gateway():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture(scope="module")
def address(serve, gateway):
    return serve("twilio_agent.py", TOKEN, gateway)


@pytest.fixture(autouse=True)
def settings(project, address):
    project.write(".env", f"RELAY_TOKEN={TOKEN}")
    # The TwiML says wss:// even on plain loopback.
    project.write(
        "ringers.toml",
        f"""
        [agent]
        protocol = "conversation-relay"
        url = "http://{address}/twiml"
        socket_url = "ws://{address}/ws"
        auth_token_env = "RELAY_TOKEN"
        tools = "sandboxed"
        timeout = "10s"
        """,
    )


def test_a_signed_call_is_greeted_and_answered(project):
    project.scenario("I am {{ caller.name }}.", 'Café & "crème" <b>')
    for call in project.run(calls=4):
        greeting, *replies = said(call)
        assert greeting.startswith("Hello!")
        assert replies == [
            f"You said: I am {call['caller']['name']}.",
            'You said: Café & "crème" <b>',
        ]
        assert call["end"] == "caller_hung_up"


def test_streamed_tokens_are_joined_and_timed(project):
    project.scenario("Count.")
    [call] = project.run()
    turn = call["events"][-1]
    assert turn["text"].strip() == "1 2 3 4 5 6 7 8 9 10"
    assert turn["total_ms"] - turn["first_ms"] > 1000


def test_an_interruption_tells_the_agent_what_was_heard(project):
    project.scenario("Count.", {"say": "Stop.", "interrupt_after": "300ms"})
    [call] = project.run()
    _, cut, reply = said(call)
    assert cut.startswith("1") and "10" not in cut
    assert reply.strip() == f"You heard: {cut.strip()}"
    assert any(event.get("interrupted") for event in call["events"])


def test_the_gateway_knows_a_call_by_its_sid(project, gateway):
    project.write("mocks/tools.toml", MOCKS)
    project.scenario("Who am I?")
    sets = ["agent.tools=gateway", f"gateway.listen={gateway}", "gateway.probe=Who am I?"]
    for call in project.run(*(f"--set={setting}" for setting in sets), calls=4):
        assert [tool["name"] for tool in tools(call)] == ["findCustomer"]
        assert said(call)[-1] == f"You are {call['caller']['name']}."


def test_a_wrong_token_stops_the_run(project):
    project.write(".env", "RELAY_TOKEN=another-token")
    project.scenario("Hello.")
    output = project.ringers("run", code=3)
    assert "403" in output
    assert "auth_token_env" in output
