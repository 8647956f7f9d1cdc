import asyncio

import pytest
from hardwon_api.pydantic_ai import Remembering
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.helpers import ROLLBACK, TASK, method


def look(what: str) -> str:
    if what == "broken":
        raise OSError("it broke")
    return f"{what} is fine"


def scripted(parts, seen):
    def answer(messages, info):
        seen.append(info.instructions or "")
        return ModelResponse([parts[sum(isinstance(each, ModelResponse) for each in messages)]])

    return FunctionModel(answer)


def test_it_recalls_before_a_run_and_reports_after_it_and_its_tools_work(agent):
    agent.add(method("rollback", text="Mind the {{braces}}."))
    parts = [ToolCallPart("get", {"id": "rollback"}), ToolCallPart("look", {"what": "a"}), TextPart("By [rollback].")]
    capability = Remembering(agent, judge=lambda result: "success")
    asyncio.run(Agent(scripted(parts, seen := []), tools=[look], capabilities=[capability]).run(TASK))
    [episode] = agent.list(kind="episode")
    assert "METHOD [rollback]" in seen[0] and "{{braces}}" in seen[0] and episode.attempted() == ["get", "look"]
    assert "Stop the writers" in episode.provenance.tool_invocations[0].result and agent.get("rollback").track.trials


def test_runs_at_the_same_time_keep_apart_and_one_that_nothing_fits_is_told_nothing(embedded):
    embedded.add(ROLLBACK)
    parts = [ToolCallPart("look", {"what": "a"}), TextPart("Done.")]
    agent = Agent(scripted(parts, seen := []), tools=[look], capabilities=[Remembering(embedded, tools=False)])

    async def both():
        await asyncio.gather(agent.run(TASK), agent.run("bake sourdough bread"))

    asyncio.run(both())
    assert sorted((each.task, each.outcome, each.attempted()) for each in embedded.list(kind="episode")) == [
        ("bake sourdough bread", "unknown", ["look"]),
        (TASK, "unknown", ["look"]),
    ]
    assert seen.count("") == 2


def test_a_run_that_raises_is_stored_as_a_failure(embedded):
    model = scripted([ToolCallPart("look", {"what": "broken"})], [])
    with pytest.raises(OSError, match="it broke"):
        asyncio.run(Agent(model, tools=[look], capabilities=[Remembering(embedded)]).run(TASK))
    [episode] = embedded.list(kind="episode")
    assert episode.outcome == "failure" and "it broke" in episode.provenance.tool_invocations[0].error
