"""What counts as a credential. Each sample is made up, and `§` marks where it stands."""

import base64
import json

import pytest
from hardwon.credentials import MASK, mask, mask_text
from hypothesis import given
from hypothesis import strategies as st

RANDOM = "q7Rv2mXw9LkT4bZp8NcY3hJd6FsA1gUe5WoV"
PLACES = [
    "export PGPASSWORD=§ && pg_dump orders",
    "DB_PASS='§' ./migrate",
    'STRIPE_SECRET_KEY="§"',
    "AWS_SECRET_ACCESS_KEY = §",
    "GITHUB_TOKEN=§ gh pr list",
    "SECRET_KEY_BASE=§",
    "psql postgres://app:§@db.example:5432/orders",
    "redis://:§@cache.example",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "https://api.example/v1?user=ann&api_key=§&page=2",
    'curl -H "Authorization: Bearer §" https://api.example',
    "curl -H 'X-Api-Key: §' https://api.example",
    "curl -u ann:§ https://api.example",
    "Proxy-Authorization: Basic §",
    "mysql -h db -u root -p§ orders",
    "sshpass -p '§' ssh host",
    "docker login -u ann -p § registry.example",
    "redis-cli -h cache -a § ping",
    "deploy --password § --verbose",
    "deploy --client-secret=§",
    "['deploy', '--password', '§']",
    "echo § | docker login --password-stdin",
    "openssl rsa -in key.pem -passin pass:§",
    "ALTER USER app WITH PASSWORD '§';",
    "CREATE USER app IDENTIFIED BY '§';",
    "machine git.example login ann password §",
    "database:\n  password: §\n  port: 5432",
    "- name: DB_PASSWORD\n  value: §",
    '{"user": "ann", "clientSecret": "§"}',
    '"{\\"password\\": \\"§\\"}"',
    "connect(host='db', password='§')",
    "os.environ['API_KEY'] = '§'",
    "<password>§</password>",
    "DB_PASSWORD=$'§'",
    "smtp://me@corp.example:§@mail.example:587",
    "root:§@tcp(db:3306)/app",
    "sqlplus scott/§@orcl",
    "curl -sSu ann:§ https://api.example",
    "twine upload -u ann -p § dist/*",
    "gh secret set DEPLOY --body §",
    "docker login --password-stdin <<< §",
    'driver(uri, auth=("neo4j", "§"))',
    'const apiKey: string = "§";',
    "password=SecretStr('§')",
    "{b'authorization': b'Basic §'}",
    "**Password:** §",
    "password: |\n  §",
    '<property name="password" value="§"/>',
]
HARMLESS = [
    "export PGPASSWORD=$DB_PASSWORD",
    'curl -H "Authorization: Bearer $TOKEN"',
    'curl -H "Authorization: Bearer ${{ secrets.TOKEN }}"',
    "API_KEY=$(vault read key) PASSWORD=%PASSWORD% TOKEN=<your token>",
    "API_KEY=your-api-key-here SECRET=xxxxxxxx password=********",
    "postgres://user:password@host/db and postgres://user:${PW}@host and http://localhost:8000/a@b",
    "mysql -u root -p orders; mysql -P3306; mkdir -p build; docker run -p 80:80 nginx",
    "login --password {{password}} --token-file /run/secrets/token --password-stdin",
    "password = getpass(); token = self.token; api_key=os.environ['KEY']; connect(password=password)",
    "def login(password: str, token: str | None = None)",
    "max_tokens=4096 pad_token='[PAD]' next_page_token=abc123def456 PWD=/home/ann",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 sha256:" + "ab12" * 16,
    "request 3f2b8c1e-9d4a-4e7b-a6c5-0f1e2d3c4b5a, cache_key=5d41402abc4b2a76b9719d911017c592",
    "Reset the password of the admin. The token is expired. Use --password to set one. Hash the password sha256.",
    "{'PASSWORD': 'password',\n 'HOST': 'db'}",
    "docker run --name mongo -p 27017:27017 mongo:7; sshpass -e ssh -p 2222 host; find / -name mysql -print",
    "kubectl get secret db-creds-v2; psql --no-password mydb; ansible-playbook --ask-vault-pass site.yml",
    "Prompt for a secret value specifying the issuer",
    "existingSecret: postgres-creds",
    "TESTS_PASS=42 TIME_TO_FIRST_TOKEN=350ms API_KEY_ID=k8d9f7g6h5 PASSWORD=$oauth2Token",
    "git checkout sk-1234-Fix-login-redirect-loop; run --private-key deploy.pem docker://nginx:1.25@sha256:ab12",
    "PASS: case1 (12 passed)",
    "-----BEGIN PUBLIC KEY-----\n" + RANDOM + "\n-----END PUBLIC KEY-----",
    "pip install scikit-learn; npm_config_registry_for_the_team; risk-assessment-2026-final-version",
]


@pytest.mark.parametrize("secret", ["Tr0ub4dor-3x", "swordfish", "p@ss!w0rd#", RANDOM])
def test_a_credential_is_masked_wherever_it_is_put_and_nothing_else_changes(secret):
    assert [mask_text(place.replace("§", secret)) for place in PLACES] == [place.replace("§", MASK) for place in PLACES]


def test_a_random_value_is_masked_where_a_plain_word_would_not_be():
    places = [
        "API_KEY_OPENAI=§",
        "API_KEYS=§",
        "DOCKER_PULL_PASSWORD=§",
        "The password for the staging DB is §",
        'password = """§"""',
        "https://§@git.example/a.git",
        "curl -u §: https://api.example",
        'os.getenv("DB_PASSWORD", "§")',
        "[('x-api-key', '§')]",
        "Incorrect API key provided: §",
        "\x1b[32mpassword\x1b[0m=\x1b[35m§\x1b[0m",
    ]
    assert [mask_text(place.replace("§", RANDOM)) for place in places] == [place.replace("§", MASK) for place in places]
    for start in ("$", "ab(", "p&"):
        assert mask_text(f"DB_PASSWORD={start}{RANDOM}") == f"DB_PASSWORD={MASK}"
    given = {"a": ["app", "--password", "open", "--port", 1], "b": [["X-Api-Key", RANDOM]]}
    assert mask(given) == {"a": ["app", "--password", MASK, "--port", 1], "b": [["X-Api-Key", MASK]]}
    assert mask(rule := {"attribute": "requires password", "value": "on Mondays"}) == rule


@pytest.mark.parametrize("margin", ["", "    12\t"])
def test_a_private_key_that_was_cut_short_is_masked_behind_headers_and_line_numbers(margin):
    lines = ["-----BEGIN RSA PRIVATE KEY-----", "Proc-Type: 4,ENCRYPTED", "", *[RANDOM * 2] * 3]
    masked = mask_text("".join(f"{margin}{line}\n" for line in lines) + "Then it failed.")
    assert RANDOM[:8] not in masked and masked.endswith("Then it failed.")


def test_hashes_placeholders_references_and_code_stay():
    assert [mask_text(text) for text in HARMLESS] == HARMLESS


@pytest.mark.parametrize(
    "prefix", ["ghp_", "github_pat_11", "sk-ant-api03-", "sk-proj-", "xoxb-12-", "AIza", "hf_", "glpat-"]
)
def test_a_token_is_known_by_its_prefix_alone(prefix):
    assert mask_text(f"it refused {prefix}{RANDOM}.") == f"it refused {MASK}."


def test_signed_tokens_cookies_and_prose():
    assert mask_text(f"got eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM} and AKIA{RANDOM[:16].upper()}") == f"got {MASK} and {MASK}"
    assert mask_text(f"Cookie: theme=dark; session={RANDOM}") == f"Cookie: theme=dark; session={MASK}"
    assert mask_text("The admin password is hunter2, I think") == f"The admin password is {MASK}, I think"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n"])
@pytest.mark.parametrize("end", ["-----END OPENSSH PRIVATE KEY-----", ""])
def test_a_private_key_is_masked_even_when_it_is_cut_short(line_end, end):
    masked = mask_text(line_end.join(["-----BEGIN OPENSSH PRIVATE KEY-----", RANDOM, RANDOM[::-1], end]))
    assert MASK in masked and RANDOM not in masked and RANDOM[::-1] not in masked and masked.endswith(end)


def test_structure_names_a_credential_and_what_one_field_reveals_is_masked_in_the_others():
    fields = {
        "context": {"db_password": "open sesame", "pin_password": 123456, "database": "postgres", "token": 5},
        "metadata": {"headers": {"Authorization": "Basic YW5uOng="}, "argv": ["mysql", "-u", "root", "-pTr0ub4dor"]},
        "preconditions": [{"key": "api_key", "value": "abc"}],
        "diagnosis": "The server rejected Tr0ub4dor",
        "files": {"run.sh": base64.b64encode(b"TOKEN=" + RANDOM.encode()).decode(), "logo": "/w=="},
    }
    assert mask(fields) == {
        "context": {"db_password": MASK, "pin_password": MASK, "database": "postgres", "token": 5},
        "metadata": {"headers": {"Authorization": f"Basic {MASK}"}, "argv": ["mysql", "-u", "root", f"-p{MASK}"]},
        "preconditions": [{"key": "api_key", "value": MASK}],
        "diagnosis": f"The server rejected {MASK}",
        "files": {"run.sh": base64.b64encode(f"TOKEN={MASK}".encode()).decode(), "logo": "/w=="},
    }


@given(lines=st.lists(st.sampled_from(PLACES + HARMLESS), max_size=6), as_json=st.booleans())
def test_masking_leaves_no_secret_among_other_text_and_masking_again_changes_nothing(lines, as_json):
    text = "\n".join(line.replace("§", f"Zx{number}-k9Qw{number}") for number, line in enumerate(lines))
    masked = mask_text(json.dumps(text) if as_json else text)
    assert "k9Qw" not in masked and mask_text(masked) == masked
