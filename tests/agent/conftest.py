import pytest
from hardwon_api.agent import Agent
from pydantic_ai import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel


class Scripted:
    """A model that gives these replies in turn, and keeps what it was sent."""

    def __init__(self, memory):
        self.memory, self.replies, self.sent, self.tools = memory, [], [], []

    async def reply(self, messages, info):
        self.sent.append(f"{info.instructions}\n{messages[-1].parts[0].content}")
        self.tools = info.function_tools
        reply = self.replies.pop(0) if self.replies else "Fine."
        reply = await reply() if callable(reply) else reply
        return ModelResponse([TextPart(reply) if isinstance(reply, str) else reply])

    def agent(self, *replies, **options):
        """A new one each time, as after a restart."""
        self.replies, self.sent = list(replies), []
        return Agent(self.memory, FunctionModel(self.reply), **options)


@pytest.fixture
def model(embedded):
    return Scripted(embedded)


@pytest.fixture
def on_both_stores(memory):
    return Scripted(memory)
