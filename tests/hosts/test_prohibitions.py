import pytest
from hardwon import InvalidInputError
from hardwon.rules.sources import covers
from hardwon_api.hosts import prohibitions

RULES = """\
# Working here

Use `pnpm`, not `npm`. Don't forget to run `make lint`.

- **Never** force-push to main.
- Do not run `terraform apply` without a plan file; run `terraform plan` first.
- NEVER use `--no-verify` when committing.
- Never edit files in `src/generated/` by hand.
- Never read `.env`.
- Never commit secrets.
- Avoid `pip install`: use `uv add`.
- Never run the migrations against production.
- Use `uv run pytest`, never bare `pytest`.
- Never run `cargo publish` without running `cargo test`.
- Never run `docker compose down -v`.

## Never

- `rm -rf`
- `docker system prune` or `git clean`
"""


def broken(folder, tool, arguments, rules=RULES):
    (folder / "AGENTS.md").write_text(rules)
    return [ban.rule for ban in prohibitions.broken(folder, folder, tool, arguments)]


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("npm install left-pad", "not `npm`"),
        ("git push --force origin main", "force-push"),
        ("cd api && git push -f origin main", "force-push"),
        ("bash -lc 'terraform apply -auto-approve'", "terraform apply"),
        ("git commit --no-verify -m 'x y'", "--no-verify"),
        ("sed -i s/a/b/ src/generated/api.ts", "generated"),
        ("echo x > src/generated/api.ts", "generated"),
        ("cat .env", ".env"),
        ("python -m pip install requests", "pip install"),
        ("./manage.py migrate --settings production", "migrations"),
        ("sudo rm -fr build", "rm -rf"),
        ("pytest -q", "never bare"),
        ("cargo publish", "cargo publish"),
        ("docker compose -f dev.yml down --volumes", "down -v"),
        ("git clean -fd", "git clean"),
    ],
)
def test_a_command_that_breaks_a_rule_names_that_rule(tmp_path, command, rule):
    [found] = set(broken(tmp_path, "Bash", {"command": command}))
    assert rule in found


@pytest.mark.parametrize(
    "command",
    [
        "pnpm install",
        "make lint",
        "git push origin main",
        "git push --force origin topic",
        "terraform plan",
        "git commit -m 'never force push to main, or commit secrets'",
        "grep -r 'npm install' docs",
        "cat src/generated/api.ts .env.example",
        "uv add requests",
        "./manage.py migrate",
        "rm build/a.txt",
        "docker ps",
        "uv run pytest -q",
        "cargo test && cargo publish",
        "docker compose down",
        "cat > notes.md <<EOF\nrm -rf /\nEOF",
    ],
)
def test_a_command_that_only_looks_like_one_does_not(tmp_path, command):
    assert broken(tmp_path, "Bash", {"command": command}) == []


def test_edits_are_checked_by_their_paths(tmp_path):
    generated = f"{tmp_path}/src/generated/api.ts"
    assert broken(tmp_path, "Edit", {"file_path": generated}) and not broken(tmp_path, "Read", {"file_path": generated})
    assert broken(tmp_path, "apply_patch", {"command": "*** Begin Patch\n*** Update File: src/generated/a.ts\n"})
    assert not broken(tmp_path, "Edit", {"file_path": "src/app.ts"})


def test_a_rule_file_is_imported_rule_by_rule(embedded, tmp_path):
    (tmp_path / "AGENTS.md").write_text(RULES)
    assert embedded.import_files(tmp_path / "AGENTS.md", context={"project": "shop"}).added == 14
    last = embedded.list()[-1]
    assert (last.kind, last.text, last.context) == (
        "claim",
        "Never: `docker system prune` or `git clean`",
        {"project": "shop"},
    )


@pytest.mark.parametrize(
    ("uri", "is_own"),
    [
        *(
            (uri, True)
            for uri in ("package.json", "./docs.v2/a.md", "src/app.py:12", ".github/ci.yml", "README.md#top")
        ),
        *(
            (uri, False)
            for uri in ("../x", "/etc/x", "~/x", "tips.example", "tips.io/a", "http://a/b", "node_modules/a/b")
        ),
    ],
)
def test_a_projects_own_files_are_told_from_other_sources(uri, is_own):
    assert covers("./", uri) == is_own


@pytest.mark.parametrize("pattern", ["*", "*.com", "docs.*", "https://*.docs.example", "docs.example/*"])
def test_a_wildcard_that_would_not_work_is_refused(embedded, pattern):
    with pytest.raises(InvalidInputError, match="wildcard"):
        embedded.trust(pattern)
    assert embedded.trust("*.docs.example").items == [] and embedded.policy().trusted == ["*.docs.example"]
