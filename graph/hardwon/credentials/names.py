"""Whether a name, such as DB_PASSWORD, says that its value is a credential, and whether a value is a real one."""

import re
from enum import Enum
from functools import lru_cache


class Secrecy(Enum):
    NONE = 0
    POSSIBLE = 1
    """The name has harmless uses too, as `token` has in a parser. Only a value that looks random is a credential."""
    CERTAIN = 2


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CERTAIN_ENDINGS = ("password", "passwd", "passphrase", "passcode", "secret", "apikey", "apitoken", "authtoken")
_QUALIFIERS = _words(
    "prod production staging stage dev test local ci value val data base b64 base64 hex new old string str"
)
_FACTS_ABOUT_IT = _words(
    """algorithm arn at count dir endpoint env expiry file format hash header id length name path policy prefix ref ttl
    type uri url version"""
)
_SWITCHES = _words("ask disable disabled existing has needs no of prompt pull require requires skip uses without")
"""Words after which `password` or `secret` may name a setting, as in --no-password and imagePullSecret."""
_OF_A_CREDENTIAL = _words(
    """access account admin api app application auth bearer bot client consumer db deploy encryption gh github gitlab
    hmac jwt license master mysql npm oauth pg preshared private redis refresh registry role root secret security
    service session shared signing slack smtp subscription user vault webhook"""
)
_OF_SOMETHING_ELSE = _words(
    """all bos cache cancel cancellation cls continuation end eos first foreign gpg hash idempotency last mask max next
    object pad page partition per primary pub public publishable row s3 sep sort start stop tests unique unk"""
)
_PLACEHOLDER_WORDS = _words(
    """a access actual admin api app auth bearer bot change changeme client current database db dummy fake goes here id
    insert jwt key masked me my name new old pass passphrase passwd password personal placeholder pw pwd redacted
    refresh replace sample secret session some string the token user username value with your"""
)
_NOT_VALUES = _words(
    """always and any are argument as at bool but bytes can correct default denied disabled empty enabled error expired
    failed false flag for from if in incorrect instead int invalid is missing must never nil no none not null of off ok
    on option optional or parameter prompt required secretstr set should so str string that then to true undefined
    unknown unset valid was when which will wrong yes"""
)
_REFERENCE = re.compile(
    r"""\$[{(].* | \$[A-Za-z_][\w:]*(?:[/.:@-].*)? | \$\d | %\w+% | %\(\w+\)\w | %[sr] | \#\{.*  # a variable
    | \{.*\} | .{0,20}\{\{.* | <.*> | <[a-z_ -]+ | \[.*\] | \^[A-Z]+\^                       # a blank to fill in
    | (?:~|\.{1,2})/.* | /[a-z_.-]+(?:/[\w.-]+)*/? | [A-Z]:\\.* | @[\w./-]+                   # a file
    | [\w-]+\.(?:pem|key|p12|json|ya?ml|txt|ini|env) | id_(?:rsa|ecdsa|ed25519)               # a file in this folder
    | [~^]?\d+(?:\.\d+){2} | \d+\.\d+m?s | id=.*                                             # a version, time or id
    | (?:env|file|fd|vault|op|arn|ssm|https?):.*                                             # where to get it
    | .{0,16}(?:\*{3}|\.{3}|…|[xX]{4})[*.xX_-]* | [\W_]*                                     # left out""",
    re.VERBOSE | re.DOTALL,
)
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]+|v?\d+")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+(?:64)?|[A-Z]+(?![a-z])\d*|\d+")


@lru_cache(10_000)
def secrecy(name: str) -> Secrecy:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    while words and (words[-1] in _QUALIFIERS or words[-1].isdigit()):
        words.pop()
    if not words:
        return Secrecy.NONE
    if (level := _of_ending(words, name.isupper())) is not Secrecy.NONE:
        return level if _SWITCHES.isdisjoint(words[-3:-1]) else Secrecy.POSSIBLE
    if name.isupper() and words[-1] not in _FACTS_ABOUT_IT:  # such as API_KEY_OPENAI and API_KEYS
        starts = [words[:-1], words[:-2], [*words[:-1], words[-1].removesuffix("s")]]
        if any(_of_ending(start, in_capitals=True) is Secrecy.CERTAIN for start in starts):
            return Secrecy.POSSIBLE
    return Secrecy.NONE


def _of_ending(words: list[str], in_capitals: bool) -> Secrecy:
    before, last = ["", "", *words][-2:]
    if last.endswith(_CERTAIN_ENDINGS) or last in (
        "passwords",
        "secretkey",
        "accesskey",
        "privatekey",
        "sshpass",
        "requirepass",
    ):
        return Secrecy.CERTAIN
    if before in _OF_SOMETHING_ELSE:
        return Secrecy.NONE
    is_variable = in_capitals and bool(before)
    if last in ("token", "pass", "pwd", "pw"):
        return Secrecy.CERTAIN if is_variable or before in _OF_A_CREDENTIAL else Secrecy.POSSIBLE
    if last == "key" and before in _OF_A_CREDENTIAL and before != "session":
        return Secrecy.CERTAIN
    if last in ("auth", "credential", "credentials", "sessionid") or (last in ("key", "pat") and is_variable):
        return Secrecy.POSSIBLE
    return Secrecy.NONE


def looks_random(value: str) -> bool:
    if len(value) < 6 or " " in value:
        return False
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return mixed or (len(value) >= 20 and value.isalpha() and not value.islower() and not value.isupper())


def is_scrambled(value: str) -> bool:
    """It has small letters, capitals and digits, and is not words joined by hyphens or underscores."""
    has_each_sort = all(re.search(sort, value) for sort in ("[a-z]", "[A-Z]", "[0-9]"))
    return has_each_sort and not all(_PLAIN_WORD.fullmatch(part) for part in re.split("[-_]", value))


def is_placeholder(value: str) -> bool:
    """It stands for a credential, or says where one is: `$TOKEN`, `<password>`, `your-api-key`, `/run/secrets/db`."""
    if value.startswith("$") and value[1:].isalnum() and is_scrambled(value) and secrecy(value) is Secrecy.NONE:
        return False
    if _REFERENCE.fullmatch(value) or value.lower() in _NOT_VALUES:
        return True
    words = [word.lower() for word in _NAME_WORD.findall(value)]
    plain = bool(words) and bool(re.fullmatch(r"[A-Za-z_ -]+", value))
    return plain and (words[0] == "your" or words[-1] == "here" or _PLACEHOLDER_WORDS.issuperset(words))


def is_credential(name: str, value: str) -> bool:
    level = secrecy(name)
    if level is Secrecy.NONE or is_placeholder(value):
        return False
    return level is Secrecy.CERTAIN or (len(value) >= 8 and looks_random(value))
