"""Reports as agents really write them."""

import json

import pytest
from hardwon_api.mcp.tools import use

from tests.helpers import DATA, ids, links, needs_data, outcomes

VENV = {
    "pip says bad interpreter after the folder was renamed": [
        "The shebang of .venv/bin/pip had the old path",
        "Recreated it with python -m venv --clear .venv",
    ],
    "Moved the repo and the virtualenv is broken": ["python -m venv --clear .venv", "Ran the tests"],
    "pytest cannot execute in a copied environment": ["Rebuilt the env: python -m venv --clear .venv", "Committed"],
}


def report(agent, reports):
    return [agent.report(None, "success", task=task, actions=actions).id for task, actions in reports.items()]


def test_reports_that_share_a_command_become_a_method_that_keeps_it_and_names_the_symptoms(memory, agent):
    near_miss = {"Make a virtualenv with an older Python": ["Installed 3.11 with uv python install 3.11", "uv venv"]}
    report(agent, near_miss)
    sources = report(agent, VENV)
    assert agent.consolidate().drafted == 1
    [draft] = agent.list(kind="method")
    assert draft.attribution.parents == sources and any("python -m venv --clear .venv" in each for each in draft.steps)
    assert "bad interpreter" in str(draft.preconditions[0]) and not draft.failure_modes
    later = report(agent, {"The venv broke after a move to another disk": ["Ran python -m venv --clear .venv"]})
    assert agent.consolidate().linked == 1 and agent.get(later[0]).links[0].to == draft.id
    assert ids(agent.recall("bad interpreter in my venv", unasked=True).methods) == [draft.id]
    outcomes(agent, draft.id, "S" * 10)
    assert memory.gate(draft.id).passed


def test_runs_that_share_only_routine_steps_give_no_draft_and_status_says_so(embedded):
    tasks = ["cart", "search", "login", "invoice", "export", "footer", "map", "cache", "feed", "upload"]
    report(embedded, {f"Fix a bug in the {each}": ["Edited the code", "Ran npm test", "git commit"] for each in tasks})
    assert embedded.consolidate().drafted == 0
    assert "went into no draft" in embedded.status().stalled[-1].why


def test_a_report_with_a_like_symptom_and_another_fix_joins_no_family(embedded):
    submodules = {
        "Hugo renders blank pages on the new laptop": [
            "Warnings said no layout file found; themes/paper had nothing in it",
            "git submodule status showed a leading minus",
            "Ran git submodule update --init --recursive and added it to the README",
        ],
        "CMake says third_party/fmt does not contain a CMakeLists.txt on a fresh clone": [
            "The directory was empty and listed in .gitmodules",
            "git submodule update --init --recursive",
            "Built and ran ctest",
        ],
    }
    shallow = [
        "git describe worked locally; the runner had one commit and no tags",
        "Set fetch-depth: 0 on actions/checkout",
        "Reran the job and got v2.4.1",
    ]
    report(embedded, submodules | {"Release job fails with fatal: No names found, cannot describe anything": shallow})
    assert embedded.consolidate().drafted == 0


@needs_data
def test_each_public_family_becomes_one_method(embedded):
    rows = [json.loads(line) for line in (DATA / "reports" / "reports.jsonl").read_text().splitlines()]
    family = {}
    for row in rows:
        family[embedded.report(None, row["outcome"], task=row["task"], actions=row["actions"]).id] = row["family"]
        embedded.consolidate()
    drafts = {"+".join({family[id] for id in each.attribution.parents}): each for each in embedded.list(kind="method")}
    keys = {"wheel": "package-data", "rebase": "GIT_EDITOR=true", "csv": "delimiter=';'", "venv": "venv --clear"}
    assert drafts.keys() == keys.keys() and all(keys[name] in " ".join(each.steps) for name, each in drafts.items())


def test_the_calling_model_is_asked_once_and_its_method_is_a_candidate_credited_to_it(memory, agent, other):
    said = [use(agent, "report", {"outcome": "success", "task": task, "actions": each}) for task, each in VENV.items()]
    [draft], episodes = agent.list(kind="method"), ids(agent.list(kind="episode"))
    assert ["Write the method" in each for each in said] == [False, False, True]
    assert draft.id in said[2] and "bad interpreter" in said[2] and other.assignment().draft is None
    written = {"kind": "method", "title": "Rebuild a moved virtualenv", "links": links(supersedes=draft.id)}
    assert other.add(written | {"steps": ["Do something else"]}).proposal
    use(agent, "remember", written | {"id": "venv", "steps": ["python -m venv --clear .venv"]})
    [method] = agent.recall("pytest cannot execute in a copied environment", unasked=True).methods
    assert (method.id, method.author, method.status) == ("venv", "agent", "candidate")
    assert set(episodes) <= set(method.attribution.parents) and "learned" in method.parts and memory.verify().ok


@pytest.mark.parametrize("diagnosed_only", [False, True])
def test_one_diagnosed_failure_is_enough_to_warn(agent, diagnosed_only):
    actions = [] if diagnosed_only else ["Ran git rebase main | head -2", "Resolved the conflict and git add"]
    why = "Piping git rebase into head killed it with SIGPIPE. Rerun it without the pipe."
    run = agent.report(
        None, "failure", task="Finish the rebase", actions=actions, diagnosis=why, context={"project": "a"}
    )
    found = agent.check("git rebase develop | head -5")
    assert ids(found) == [run.id] and "SIGPIPE" in found.to_prompt()
    for plan in ("git status", "head -2 README.md", "git push origin main"):
        assert not agent.check(plan)
    assert not agent.check("git rebase main | head -2", context={"project": "b"})


@pytest.mark.parametrize(
    ("why", "blamed", "innocent"),
    [
        ("`npm install` rewrote the lockfile and broke CI. Use `npm ci` instead.", "npm install", "npm ci"),
        (
            "`git rebase main | head` died of SIGPIPE and left it half done",
            "git rebase x | head -2",
            "git rebase --abort",
        ),
        (
            "Running terraform apply -auto-approve replaced the database because nobody read the plan",
            "terraform apply -auto-approve",
            "terraform plan",
        ),
        ("I ran `make test` and it showed that my regex was wrong", None, "make test"),
    ],
)
def test_a_diagnosis_warns_of_what_it_blames_and_not_of_its_remedy(embedded, why, blamed, innocent):
    embedded.report(None, "failure", task="Some work", diagnosis=why)
    assert not embedded.check(innocent)
    assert not blamed or embedded.check(blamed)


def test_no_twin_is_drafted_of_a_method_that_has_the_key_step(embedded):
    embedded.add({"kind": "method", "title": "Mend a moved venv", "steps": ["python -m venv --clear .venv"]})
    report(embedded, VENV)
    assert embedded.consolidate().drafted == 0


def test_one_flag_of_two_programs_makes_no_family(embedded):
    reports = {
        "The Docker image has stale packages": ["Rebuilt with docker build --no-cache ."],
        "Docker image keeps an old dependency": ["Ran docker build -t app --no-cache ."],
        "Alpine Docker image too large": ["Changed it to apk add --no-cache curl"],
    }
    report(embedded, reports)
    assert embedded.consolidate().drafted == 0
