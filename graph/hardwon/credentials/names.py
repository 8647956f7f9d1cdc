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
_QUALIFIERS = _words("prod production staging stage dev test local ci value val base b64 base64 hex new old string str")
_OF_A_CREDENTIAL = _words(
    """access account admin api app application auth bearer bot client consumer db deploy encryption gh github gitlab
    hmac jwt license master mysql npm oauth pg private redis refresh registry role root secret security service session
    shared signing slack smtp subscription user vault webhook"""
)
_OF_SOMETHING_ELSE = _words(
    """bos cache cancel cancellation cls continuation end eos foreign gpg hash idempotency mask max next object pad page
    partition primary pub public publishable row s3 sep sort start stop unique unk"""
)
_PLACEHOLDER_WORDS = _words(
    """a access actual admin api app auth bearer bot change changeme client current database db dummy fake goes here id
    insert jwt key masked me my name new old pass passphrase passwd password personal placeholder pw pwd redacted
    refresh replace sample secret session some string the token user username value with your"""
)
_NOT_VALUES = _words(
    """and any are argument as at bool but bytes can correct default denied disabled empty enabled error expired failed
    false flag for from if in incorrect instead int invalid is missing must nil no none not null of off ok on option
    optional or parameter prompt required secretstr set should so str that then to true undefined unknown unset valid
    was when which will wrong yes"""
)
_REFERENCE = re.compile(
    r"""\$[{(].* | \$[A-Za-z_][\w:]*(?:[/.:@-].*)? | \$\d | %\w+% | %\(\w+\)\w | %[sr] | \#\{.*  # a variable
    | \{.*\} | .{0,20}\{\{.* | <.*> | <[a-z_ -]+ | \[.*\] | \^[A-Z]+\^                       # a blank to fill in
    | (?:~|\.{1,2})/.* | /[a-z_.-]+(?:/[\w.-]+)*/? | [A-Z]:\\.* | @[\w./-]+                   # a file
    | (?:env|file|fd|vault|op|arn|ssm|https?):.*                                             # where to get it
    | .{0,16}(?:\*{3}|\.{3}|…|[xX]{4})[*.xX_-]* | [\W_]*                                     # left out""",
    re.VERBOSE | re.DOTALL,
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+(?:64)?|[A-Z]+(?![a-z])\d*|\d+")


@lru_cache(10_000)
def secrecy(name: str) -> Secrecy:
    words = [word.lower() for word in _NAME_WORD.findall(name)]
    while words and (words[-1] in _QUALIFIERS or words[-1].isdigit()):
        words.pop()
    before, last = ["", "", *words][-2:]
    if last.endswith(_CERTAIN_ENDINGS) or last in ("passwords", "secretkey", "accesskey", "privatekey", "sshpass"):
        return Secrecy.CERTAIN
    if before in _OF_SOMETHING_ELSE:
        return Secrecy.NONE
    is_variable = name.isupper() and bool(before)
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


def is_placeholder(value: str) -> bool:
    """It stands for a credential, or says where one is: `$TOKEN`, `<password>`, `your-api-key`, `/run/secrets/db`."""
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
