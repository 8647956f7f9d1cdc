import asyncio

import pytest
from hardwon_api.langgraph import Hooks, tools
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from tests.helpers import ROLLBACK, TASK


class Scripted(GenericFakeChatModel):
    seen: list = []

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.seen.append(messages)
        return super()._generate(messages, *args, **options)


@pytest.mark.parametrize(
    ("answer", "trials", "asynchronous"), [("Done, following [rollback].", 1, False), ("Done my own way.", 0, True)]
)
def test_hooks_recall_before_and_report_after_and_the_tools_work(agent, answer, trials, asynchronous):
    agent.add(ROLLBACK)
    calls = [{"name": "get", "args": {"id": id}, "id": id} for id in ("rollback", "missing")]
    model = Scripted(messages=iter([AIMessage("", tool_calls=calls), AIMessage(answer)]), seen=[])
    graph = create_agent(
        model, tools(agent), system_prompt="Be brief.", middleware=[Hooks(agent, judge=lambda state: "success")]
    )
    question = {"messages": [{"role": "user", "content": TASK}]}
    asyncio.run(graph.ainvoke(question)) if asynchronous else graph.invoke(question)
    assert model.seen[0][0].text.startswith("Be brief.") and "METHOD [rollback]" in model.seen[0][0].text
    [episode] = agent.list(kind="episode")
    assert (episode.task, [bool(call.error) for call in episode.provenance.tool_invocations]) == (TASK, [False, True])
    assert agent.get("rollback").track.trials == trials
