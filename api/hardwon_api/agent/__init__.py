"""A small agent whose goals, beliefs and strategies come from its memory. It needs the extra `hardwon[agent]`.

Read `runner.py` first: it takes a task through intake, retrieval, options, review, a result and feedback.
"""

from hardwon_api.agent.results import DEFAULT_MECHANISMS, MECHANISMS, Budget, Idled, Result
from hardwon_api.agent.runner import Agent

__all__ = ["DEFAULT_MECHANISMS", "MECHANISMS", "Agent", "Budget", "Idled", "Result"]
