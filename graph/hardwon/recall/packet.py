"""What a recall returns."""

from hardwon.recall import prompt
from hardwon.recall.findings import Findings


class Packet(Findings):
    def to_prompt(self, max_tokens: int = 1500) -> str:
        """The packet as fenced text that fits the budget. Warnings and conflicts come before extra methods."""
        return prompt.render(self, max_tokens)
