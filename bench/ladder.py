"""Which parts of `hardwon ask` help? It runs on the model at HARDWON_LLM_URL, or the one in HARDWON_LLM_MODEL."""

import statistics
import tempfile
from collections import defaultdict

from hardwon.records.node import EXCHANGE
from hardwon_api.agent import MECHANISMS, Agent, Budget, models
from pydantic_ai.models.wrapper import WrapperModel

from bench.common import arguments, scratch, show
from bench.ladder_tasks import RECORDS, TASKS, stock

BUDGET = Budget(calls=6, context=600, reply=80, seconds=600)
"""The same for every rung. The long conversations do not fit it."""
WORKSPACE = ("review", "memory", "attention")
SELF = (*WORKSPACE, "self_state", "prediction", "reflection")
RUNGS = {"bare model": (), "plain retrieval": (), "+ review": ("review",), "+ workspace, memory": WORKSPACE}
RUNGS |= {"+ self-state, prediction, reflection": SELF, "everything": MECHANISMS}
PREDICTED = {
    **{"memory": "memory", "attention": "long work", "review": "constraints", "reflection": "constraints"},
    **{"prediction": "tools", "self_state": "self-report", "planning": "long work", "options": "open tasks"},
    **{"perspectives": "refusal", "mood": "caution", "person": "people", "narrative": "corrections", "goals": "goals"},
}


class Steady(WrapperModel):
    """At temperature 0, and asked each thing once, since most ablations change few of the prompts."""

    def __init__(self, model):
        super().__init__(model)
        self.answers = {}

    async def request(self, messages, settings, parameters):
        key = repr((messages[0].instructions, messages[0].parts[0].content, parameters.function_tools))
        if key not in self.answers:
            self.answers[key] = await super().request(messages, settings | {"temperature": 0}, parameters)
        return self.answers[key]


def attempt(location, model, task, on, plain_retrieval=False):
    with scratch(location) as memory:
        memory.add_many(RECORDS)
        agent = Agent(memory, model, mechanisms=on, budget=BUDGET, tools=[stock] if task.sort == "tools" else [])
        for n in range(task.failures):
            memory.add({"kind": "episode", "task": f"Chore {n}", "outcome": "failure", "tags": [EXCHANGE]})
        for message, urgency in task.earlier:
            agent.tell(message, conversation="this" if task.same_conversation else "another", urgency=urgency)
        text = task.text
        if plain_retrieval:  # the five nearest texts, earlier messages included, with nothing else
            text = "\n".join(
                [*(each.record.body() or each.title for each in memory.search(text, limit=5, past=True)), text]
            )
        result = agent.ask(text, conversation="this", **task.options)
    return result.status != "failed" and bool(task.passes(result.text)), result


def score(location, model, tasks, on, plain_retrieval=False):
    runs = [attempt(location, model, task, on, plain_retrieval) for task in tasks]
    by_sort = defaultdict(list)
    for task, (passed, _) in zip(tasks, runs, strict=True):
        by_sort[task.sort].append(passed)
    return by_sort, [result for _, result in runs]


def mean(by_sort):
    return statistics.mean(passed for each in by_sort.values() for passed in each)


def grounded(results):
    accounts = [each.grounded for each in results if each.grounded is not None]
    return f"{sum(accounts)} of {len(accounts)}"


def ladder(location, model):
    show("rung", "score", "calls", "tokens", "grounded", *dict.fromkeys(task.sort for task in TASKS))
    for name, on in RUNGS.items():
        by_sort, results = score(location, model, TASKS, on, name == "plain retrieval")
        cost = (f"{statistics.mean(getattr(each, what) for each in results):.1f}" for what in ("calls", "tokens"))
        show(name, f"{mean(by_sort):.2f}", *cost, grounded(results), *(f"{sum(v)}/{len(v)}" for v in by_sort.values()))


def ablations(location, model):
    show("without", "tasks", "with everything", "without it", "the prediction is", "grounded")
    for mechanism, sort in PREDICTED.items():
        tasks = [task for task in TASKS if task.sort == sort]
        whole, _ = score(location, model, tasks, MECHANISMS)
        rest, results = score(location, model, tasks, set(MECHANISMS) - {mechanism})
        fall = mean(whole) - mean(rest)
        verdict = "confirmed" if fall > 0.1 else "unclear" if fall > 0.05 else "refuted"
        show(
            mechanism, sort, *(f"{sum(each[sort])}/{len(tasks)}" for each in (whole, rest)), verdict, grounded(results)
        )


if __name__ == "__main__":
    steady = Steady(models.choose(None))
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments(__doc__, parts=["ladder", "ablations"]).parts:
            globals()[part](folder, steady)
