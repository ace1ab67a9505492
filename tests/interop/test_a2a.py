"""The A2A recipe, as published, against the official SDK's server."""

from pathlib import Path

import pytest

from conftest import said

RECIPE = Path(__file__).parents[2] / "docs/recipes/a2a.toml"


@pytest.fixture(scope="module")
def url(serve):
    return f"--set=agent.url=http://{serve('a2a_agent.py')}/"


@pytest.fixture(autouse=True)
def settings(project):
    project.write("ringers.toml", RECIPE.read_text())


def test_each_kind_of_reply_is_read_in_one_context(project, url):
    project.scenario("message", "artifact", "message", "question")
    for call in project.run(url, calls=4):
        assert said(call) == ["message 1", "artifact 2", "message 3", "question 4"]


def test_an_answer_goes_to_the_task_that_asked(project, url):
    project.scenario("question", "question", "artifact", "artifact")
    [call] = project.run(url)
    assert said(call) == ["question 1", "question 2 resumed", "artifact 3 resumed", "artifact 4"]


def test_a_failed_task_is_the_agents_fault(project, url):
    project.scenario("message", "failure")
    [call] = project.run(url, code=1)
    assert call["end"] == "agent_error"
    [fault] = call["faults"]
    assert fault["whose"] == "agent"
    assert "failure 2" in fault["message"]
