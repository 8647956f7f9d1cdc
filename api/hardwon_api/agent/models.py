"""Calls to the model and to tools, from synchronous code."""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from hardwon import InvalidInputError, Llm
from hardwon.credentials import MASK, mask_text
from httpx2 import InvalidURL
from pydantic import validate_call
from pydantic_ai import ModelRequest, ModelResponse, Tool, ToolDefinition, UserError
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters, infer_model

from hardwon_api.agent.results import Budget

Function = Callable[..., Any]
EXPECT = "expected_in_result"
_EXPECT_SCHEMA = {"type": "string", "description": "A word or a value that you expect the result to hold."}


class NoReplyError(Exception):
    """The model gave nothing that can be used. The message says why."""


def _at(endpoint: Llm) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # Without a key of its own, the provider would send OPENAI_API_KEY to this endpoint.
    return OpenAIChatModel(endpoint.model, provider=OpenAIProvider(endpoint.url, api_key=endpoint.key or "none"))


def choose(model: Model | str | None) -> Model:
    """The one given, else the endpoint in HARDWON_LLM_URL, else the name in HARDWON_LLM_MODEL."""
    try:
        if not model and (endpoint := Llm.from_environment()):
            return _at(endpoint)
        if model := model or os.environ.get("HARDWON_LLM_MODEL"):
            return infer_model(model)
    except (UserError, ImportError, ValueError, InvalidURL) as error:
        raise InvalidInputError(f"Cannot use that model: {error}") from None
    raise InvalidInputError("There is no model to ask. Set HARDWON_LLM_URL, or give --llm PROVIDER:NAME.")


def _without_key(said: str) -> str:
    """A server may repeat the key that it refused."""
    return mask_text(said.replace(key, MASK) if (key := os.environ.get("HARDWON_LLM_KEY")) else said)


def definition(function: Function, with_expectation: bool) -> ToolDefinition:
    plain = Tool(function, takes_ctx=False).tool_def
    if not with_expectation:
        return plain
    schema = plain.parameters_json_schema
    properties, required = {EXPECT: _EXPECT_SCHEMA, **schema.get("properties", {})}, schema.get("required", ())
    return replace(plain, parameters_json_schema=schema | {"properties": properties, "required": [EXPECT, *required]})


@dataclass
class Connection:
    model: Model
    portal: BlockingPortal
    budget: Budget
    calls: int = 0
    tokens: int = 0

    async def _request(self, system: str, prompt: str, tools: Sequence[ToolDefinition]) -> ModelResponse:
        with anyio.fail_after(self.budget.seconds):
            return await model_request(
                self.model,
                [ModelRequest.user_text_prompt(prompt, instructions=system)],
                model_settings={"max_tokens": self.budget.reply},
                model_request_parameters=ModelRequestParameters(function_tools=list(tools)),
            )

    def ask(self, system: str, prompt: str, tools: Sequence[ToolDefinition] = ()) -> ModelResponse:
        if self.calls >= self.budget.calls:
            raise NoReplyError(f"The budget of {self.budget.calls} calls to the model ran out.")
        self.calls += 1
        try:
            response = self.portal.call(self._request, system, prompt, tools)
        except TimeoutError:
            raise NoReplyError(f"The model did not answer within {self.budget.seconds:g} seconds.") from None
        except Exception as error:  # each provider has errors of its own, and an endpoint may send anything
            raise NoReplyError(
                f"The call to the model failed: {type(error).__name__}: {_without_key(str(error))[:300]}"
            ) from error
        self.tokens += response.usage.total_tokens
        return response

    def run(self, function: Function, arguments: dict[str, Any]) -> Any:
        call = partial(validate_call(function), **arguments)
        return self.portal.call(call) if inspect.iscoroutinefunction(function) else call()


@contextmanager
def connect(model: Model, budget: Budget) -> Iterator[Connection]:
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(model):
        yield Connection(model, portal, budget)
