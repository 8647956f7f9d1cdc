"""A LangGraph agent with memory. It needs the langgraph extra.

Give a model's name, such as `openai:gpt-4.1`, as the argument. With none, a scripted model stands in.
"""

import sys

from hardwon import Memory, Method
from hardwon_api.langgraph import Hooks, tools
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeListChatModel

with Memory.open(".hardwon", actor="graph-agent", role="agent") as memory:
    memory.add(Method(id="drain-first", title="Restart a web server safely", steps=["Drain it", "Restart it"]))
    model = sys.argv[1] if sys.argv[1:] else FakeListChatModel(responses=["Drained and restarted, by [drain-first]."])

    def judge(state):
        return "success" if "restarted" in state["messages"][-1].text else "failure"

    agent = create_agent(model, tools(memory) if sys.argv[1:] else [], middleware=[Hooks(memory, judge)])
    agent.invoke({"messages": [{"role": "user", "content": "Restart the web server"}]})
    print(memory.get("drain-first").track)
