"""Originals, novelty, suspicions, regions and prompt budgets, on public data."""

from collections import Counter
from importlib.util import find_spec

import numpy as np
from hardwon.consolidation import hygiene
from hardwon.recall.token_count import tokens
from hardwon.rules import conflicts, likeness
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from bench.common import DATA, MODEL, arguments, auroc, methods, rows, scratch, show, store


def duplicates(location):
    reports = rows("duplicates/reports.jsonl")
    originals = {row["id"]: np.atleast_1d(row["duplicate_of"]).tolist() for row in reports if row["duplicate_of"]}
    with scratch(location) as memory:
        scores = {}
        for row in reports:  # each by an author of its own, so that every restatement is flagged
            idea = {
                "kind": "idea",
                "id": row["id"],
                "title": row["title"],
                "text": row["text"][:700],
                "occurred_at": row["at"],
            }
            scores[row["id"]] = memory.acting_as(f"author of {row['id']}").add(idea).novelty
        show(
            "Novelty tells new reports from repeats, AUROC",
            auroc([s for id, s in scores.items() if id not in originals], [scores[id] for id in originals]),
        )
        show("Novelty of an exact repeat", memory.novelty(f"{idea['title']}\n{idea['text']}").score)
        found = [bool({each.id for each in memory.originals(id)} & set(right)) for id, right in originals.items()]
        show("The original is among five suggested", float(np.mean(found)))
        flagged = [each.id for each in memory.list() if "restates" in each.flags]
        show(
            "Flagged unasked; of those, linked in the tracker; queue items",
            len(flagged),
            len(set(flagged) & set(originals)),
            len(memory.queue()),
        )
        show(f"Suspicions among {len(reports)} reports", len(memory.conflicts()))


def suspicions(location):
    pairs = rows("nli/pairs.jsonl")
    truth = np.array([row["label"] == "contradiction" for row in pairs])
    close = np.sum(MODEL([row["a"] for row in pairs]) * MODEL([row["b"] for row in pairs]), axis=1)
    raised = {
        "wording": np.array([conflicts.seem_to_contradict(row["a"], row["b"]) for row in pairs])
        & (close >= likeness.SUSPECT_FROM)
    }
    if find_spec("sentence_transformers"):
        asked = np.flatnonzero(
            np.array([hygiene.same_subject(row["a"], row["b"]) for row in pairs]) & (close >= hygiene.RELATED)
        )
        raised["wording and NLI"] = raised["wording"].copy()
        raised["wording and NLI"][asked] |= hygiene.contradict([(pairs[i]["a"], pairs[i]["b"]) for i in asked])
    for name, flags in raised.items():
        show(
            f"Suspicions from {name}: raised, precision, recall",
            int(flags.sum()),
            float(truth[flags].mean()),
            float(flags[truth].mean()),
        )
    with scratch(location) as memory:
        memory.add_many(methods("tldr"))
        memory.consolidate()
        show("Suspicions among 6,190 tldr pages; queue items", len(memory.conflicts()), len(memory.queue()))


def regions(location):
    ideas = rows("ideas/ideas.jsonl")
    with scratch(location) as memory:
        stored = memory.add_many({"kind": "idea", "title": row["title"], "text": row["text"]} for row in ideas)
        topics = {each.id: row["group"] for each, row in zip(stored, ideas, strict=True)}
        tallies = [
            (region.label, Counter(topics[idea.id] for idea in region.ideas)) for region in memory.regions().regions
        ]
    show(
        "Regions; topics; share of ideas in a region led by their topic",
        len(tallies),
        len(set(topics.values())),
        sum(max(t.values()) for _, t in tallies) / len(topics),
    )
    for label, tally in tallies:
        show(label, tally.total(), tally.most_common(1)[0][0])


def budgets(location):
    """The estimate must never fall below a real count."""
    lines = [line for path in sorted((DATA / "skills").rglob("SKILL.md")) for line in path.read_text().splitlines()]
    samples = ["\n".join(lines[start : start + 12]) for start in range(0, len(lines), 12)] + [
        "\n".join(each.get("steps", ())) for each in methods("tldr")
    ]
    samples = [
        each for each in [*samples, "如果向量检索没有返回结果，就改用关键词检索并记录原因。" * 9] if len(each) > 100
    ]
    for name in ("openai-community/gpt2", "Xenova/all-MiniLM-L6-v2"):
        tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
        tokenizer.no_truncation(), tokenizer.no_padding()
        ratios = [len(tokenizer.encode(each, add_special_tokens=False)) / tokens(each) for each in samples]
        show(f"Real over estimated tokens, {name}: median, worst", float(np.median(ratios)), max(ratios))


if __name__ == "__main__":
    options = arguments(__doc__, stores=["embedded"], parts=["duplicates", "suspicions", "regions", "budgets"])
    for kind in options.stores:
        with store(kind) as location:
            for part in options.parts:
                globals()[part](location)
