"""What a recall returns."""

from hardwon.recall import prompt
from hardwon.recall.findings import Findings


class Packet(Findings):
    def to_prompt(self, max_tokens: int = 1500) -> str:
        """The packet as fenced text that fits the budget. Pinned rules, warnings and conflicts come first.

        It is empty after an unasked recall that found nothing."""
        return prompt.render(self, max_tokens)
