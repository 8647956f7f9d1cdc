"""Where in a text the credentials are. Every pattern takes time in proportion to the text."""

import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hardwon.credentials.names import Secrecy, is_credential, is_placeholder, is_scrambled, looks_random, secrecy

type Span = tuple[int, int]

_GAP = r"""(?:[ \t]++(?:\\\n\s*+)?|\\*+["'],\s*+(?=\\*+["']))"""  # between arguments, in a shell or in a printed list
_START = r"(?:\b|(?<=\\[nt]))"  # of a word, also after a line end that is written as \n
_VALUE = re.compile(
    r"""(?:(?:[rbuf$]|SecretStr\()(?=\\*["']))?(?P<quote>\"\"\"|\\*+["'`])(?P<quoted>(?:(?!(?P=quote))(?:\\.|.)){1,4000}+)
    | (?P<bare>[^\s"'`\\]{1,200}+)""",
    re.VERBOSE,
)
_REST_OF_BARE = re.compile(r"""[^\s"'`\\&;,]*+""")
"""Only the start of a long value is judged, so that a text full of names and with no spaces is still read once."""
_END_OF_BARE = re.compile(r"&&|\|\||[&;,](?:[A-Za-z_][\w ]{0,30}=|[A-Z]?[a-z]+$)|</|(?<![,;.:)}\]&])[,;.:)}\]&]++$")
_CALL = re.compile(r"[A-Za-z_][\w.]*[(\[]")
_VARIABLE = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]+\d?)+|[a-z]*(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+")
_NOT_A_WORD_OF_PROSE = re.compile(  # a file, or the name of an algorithm
    r"[\w./\\-]{0,24}(?:[/\\][a-z_]+|\.[a-z]{2,4})|(?i:sha|md|aes|rsa|utf|base|oauth|pbkdf|argon|pkcs|ed)-?#?\d+\w{0,4}"
)
_NAME_OR_AMOUNT = re.compile(r"[a-z]+(?:-[a-z]+)*-v?\d{1,4}|\d+[a-z]+|\d{4}-\d\d-\d\d\S*")
_WORD_BEFORE = re.compile(r"(?i:api|access|secret|private|auth) $")
_COLOUR = re.compile(r"(?:\x1b|\\x1b|\\u001b)\[[\d;]{0,20}m")
_PORTS = re.compile(r"\d{2,5}:\d{2,5}")
_STARTS_AN_ENTRY = re.compile(r"""(?:^|\n|[{,"'-])[ \t]*$""")
_IN_A_NAME = string.ascii_letters + string.digits + "_.-"
_HINTS = ("pass", "pw", "secret", "token", "key", "auth", "credential", "sessionid", "_pat")
_NAMED = re.compile(
    rf"""(?:{"|".join(_HINTS)})[\w.-]{{0,40}}+(?P<sign>
        :[ ][|>]-?(?:\s|\\n)++                                             # name: |, and the value on the next line
        | (?::\*\*|\*\*:|[ ]provided:)[ ]                                  # **Name:** value
        | \\*+["']?\]?[ \t]*+(?::[ ]&?str(?:ing)?[ ]=|:[=-]|=>|=(?!=)|:(?!:))[ \t]*+  # name = value, "name": value
        | (?:\\*+["'])?,?(?:\s|\\n)*+\\*+["']?(?:value\\*+["']?[:=]|--value[ ])[ \t]*+  # name: NAME, value: value
        | >                                                                # <name>value
        | [ ]for(?:[ ][\w.@-]{{1,40}}+){{1,4}}?(?::|[ ]is)[ ]                # the name for something is value
        | [ ](?:is|was|to|is[ ]now):?[ ]                                   # the name is value
        | {_GAP})                                                          # --name value""",
    re.VERBOSE,
)
_TOKEN_PREFIXES = """ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- glsa_ sk- sk_live_ sk_test_ rk_live_
    rk_test_ whsec_ xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp- hf_ npm_ pypi-AgE dckr_pat_ dop_v1_ doo_v1_ shpat_ shpss_
    AIza GOCSPX- ya29. hvs. hvb. SG. gsk_ xai- pplx- r8_ nvapi- tvly- pcsk_ lsv2_ sntrys_ sntryu_ sbp_ tskey- lin_api_
    ntn_ ATATT ATBB dapi AGE-SECRET-KEY- hw_""".split()
_TOKEN = re.compile(
    rf"""(?:(?<![A-Za-z0-9_-])|(?<=\\[nt]))(?:
        (?:{"|".join(map(re.escape, _TOKEN_PREFIXES))})(?P<body>[\w-]{{20,}}+(?:\.[\w-]{{16,}}+)*+)
        | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b
        | eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]{{8,}}+)""",
    re.VERBOSE | re.ASCII,
)
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12,}")
_URL = re.compile(
    r"""://[^\s/:"']{0,200}+:(?!\d{1,5}(?:[/?#,\s]|$))([^\s"'/]{1,300}|[^\s"'@]{1,300})@(?!sha256:)[\w\[${<]"""
)
_TOKEN_AS_USER = re.compile(r"https?://([A-Za-z0-9]{12,200}+)@")
_DSN = re.compile(r""":([^\s"':]{1,200})@(?:tcp|unix)\(|(?:sqlplus |thin:)\w{1,60}+/([^\s"']{1,200})@""")
_IN_URL = re.compile(
    r"""(?:[?&](?:key|sig|signature|x-amz-signature|x-goog-signature)=
    | hooks\.slack\.com/services/\w+/\w+/ | discord(?:app)?\.com/api/webhooks/\d+/ | api\.telegram\.org/bot\d+:
    )([\w%+/=-]{16,})""",
    re.VERBOSE,
)
_AUTHORIZATION = re.compile(
    r"""authorization\\*+["']?\]?[ \t]*+[:=,][ \t]*+(?:[fb](?=\\*["']))?\\*+["']?
    (?P<scheme>(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|ssws)[ ]++)?+(?P<value>[^\s"'`\\,;)}]++)
    | \bbearer[ ](?P<alone>[\w.~+/=-]{12,}+)""",
    re.VERBOSE,
)
_COOKIES = re.compile(r"""cookie\\*+["']?(?::[ \t]*+|[ ])\\*+["']?([\w.-]++=[^\n"'\\]++)""")
_COOKIE = re.compile(r"=([^;\s]++)")
_KEY_START = r"-----BEGIN[ ][A-Z0-9 ]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----(?:\s|\\+[rn])*+"
_PRIVATE_KEY = re.compile(
    rf"""{_KEY_START}(
        (?:(?!-----).)++(?=-----END)
        # One that was cut short. Headers and line numbers may stand between its lines.
        | (?:(?:\s|\\+[rn])*+[A-Za-z0-9+/=]{{16,}}+ | (?:(?!-----).){{0,200}}?[A-Za-z0-9+/=]{{40,}}+)++)""",
    re.DOTALL | re.VERBOSE,
)
_PASSWORD_OPTIONS = {
    ("mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump", "7z", "7za", "rar", "unrar"): "-p",
    ("sshpass", "mongo", "mongosh", "mongodump", "mongorestore", "cypher-shell", "cqlsh"): f"-p{_GAP}?",
    ("docker login", "podman login", "az login", "oc login", "registry login", "twine upload"): f"-p{_GAP}?",
    ("gh secret set",): "(?:--body[= ]|-b ?)",
    ("ssh-keygen",): f"-[NP]{_GAP}",
    ("redis-cli", "valkey-cli"): f"-a{_GAP}",
    ("sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub"): f"-P{_GAP}?",
    ("ldapsearch", "ldapadd", "ldapmodify", "ldapwhoami"): f"-w{_GAP}",
    ("keytool", "jarsigner"): f"-(?:src|dest)?(?:store|key)pass{_GAP}",
    ("openssl",): f"(?:-k{_GAP}|pass:)",
    ("htpasswd",): r"-\w{0,5}b\w{0,5} \S{1,200}+ \S{1,200}+ ",
    ("curl",): rf"""(?:-[sSLkfiv]{{0,5}}u|--user|--proxy-user)(?:=|{_GAP})?\\*+["']?[^\s:"']{{0,100}}+:(?!//)""",
    ("smbclient",): r"-U ?[^\s%]{1,100}+%",
}
"""For programs whose option for a password does not say so, what comes just before the password."""


def _up_to_option(programs: tuple[str, ...], option: str) -> re.Pattern[str]:
    program = rf"""{_START}(?<!name )(?<!-f )(?<!svc/)(?:{"|".join(programs)})(?=[ "'\\])"""
    within_the_command = rf"(?:(?!{program} | ssh )[^\n|;&`]|(?<=\\)\n){{0,600}}?"
    return re.compile(rf"""{program}{within_the_command}[\s"']{option}""")


_PROGRAMS = {programs: _up_to_option(programs, option) for programs, option in _PASSWORD_OPTIONS.items()}
_BEFORE_A_PASSWORD = re.compile(
    rf"""identified[ ](?:with[ ]\w+[ ])?by[ ](?=\\*["'])                                           # SQL
    | (?:with|encrypted|login|(?:user|role)[ ]\S{{1,64}})[ ]password[ ](?=\\*["'])                 # SQL
    | {_START}login[ ]\S{{1,100}}+\s++password[ ]                                                 # .netrc
    | (?:-stdin|--with-token)[^\n<]{{0,100}}+<<<[ ]?                                              # a shell
    | auth(?:=|[ ]=[ ])?\(\\*+["'][^"'\n]{{1,100}}+["'],[ ]?(?=\\*["'])                           # auth=(user, ...)
    | curl[ ][^\n]{{0,200}}?-u[ ](?=[\w-]{{12,200}}+:(?:\s|$))                                    # a key as the user
    | {_START}(?:echo|printf)[ ](?:-n[ ])?
      (?=[^|\n]{{1,300}}+\|[^|\n]{{0,200}}?(?:(?:password|token)-stdin|--with-token|sudo[ ]-s|chpasswd))""",
    re.VERBOSE,
)


def _value_at(text: str, start: int) -> tuple[Span, str] | None:
    """The place of the value that starts here, and the quotation mark around it, if any."""
    if not (found := _VALUE.match(text, start)):
        return None
    if found["quoted"]:
        return found.span("quoted"), found["quote"]
    if found["bare"].startswith(("{", "<", "[", "${", "$(")):
        return None
    end = _END_OF_BARE.search(found["bare"])
    return (start, start + end.start() if end else found.end()), ""


def _whole(text: str, start: int, end: int) -> int:
    """Where a value without quotes ends."""
    rest = _REST_OF_BARE.match(text, end)
    return rest.end() if rest and end - start >= 200 else end


@dataclass(frozen=True)
class _Pair:
    """A secret-like name and the value after it. Prose and programs put harmless words there too."""

    before: str
    name: str
    sign: str
    quote: str
    value: str
    after: str

    def is_credential(self) -> bool:
        if not is_credential(self.name, self.value) or self.value.startswith(("--", ", ", " ", ")")):
            return False
        sign = self.sign.strip("\\\"'] \t\r\n")
        is_option = self.name.startswith("-")
        if sign == ">":
            return self.after.startswith("</")
        if sign == "," and not is_option:  # as in getenv("NAME", "value"), and unlike a list of names
            return bool(self.quote) and is_scrambled(self.value)
        if sign.startswith("for "):
            return self._stands_out_of_prose(is_stated=False)
        if self.quote == "`" or sign in ("is", "was", "to", "is now") or (not sign and not is_option):
            return self._stands_out_of_prose(is_stated=sign.startswith(("is", "was")))
        if self.quote:
            return True
        if is_option:
            return sign == "=" or not self.value.startswith("-")
        if self._is_code():
            return False
        return sign != ":" or self._is_an_entry()

    def _stands_out_of_prose(self, is_stated: bool) -> bool:
        if not looks_random(self.value) or self._is_code():
            return False
        if "_" in self.name and is_scrambled(self.value):  # a setting, as in `configure set api_key value`
            return True
        return not _NOT_A_WORD_OF_PROSE.fullmatch(self.value) and (
            is_stated or not _NAME_OR_AMOUNT.fullmatch(self.value)
        )

    def _is_code(self) -> bool:
        if self.quote:
            return False
        in_a_program = self.sign != "=" or self.after.startswith((",", ")")) or secrecy(self.value) is not Secrecy.NONE
        if call := _CALL.match(self.value):
            return in_a_program or not is_scrambled(self.value[call.end() :])
        return in_a_program and bool(_VARIABLE.fullmatch(self.value))

    def _is_an_entry(self) -> bool:
        """As in YAML or a header, and unlike "Enter a password: then press Return" or a test's "PASS: case1"."""
        if looks_random(self.value):
            return self.name != "PASS"
        ends_there = not self.after.strip(" ,")[:1].isalnum()
        return ends_there and self.sign.endswith(" ") and bool(_STARTS_AN_ENTRY.search(self.before))


def _named_values(text: str, lowered: str) -> Iterator[Span]:
    position = 0
    while found := _NAMED.search(lowered, position):
        position = found.start("sign")
        lead = text[max(0, found.start() - 80) : found.start()]
        lead = lead.replace("\\n", "\n")
        before = lead.rstrip(_IN_A_NAME)
        name = lead[len(before) :] + text[found.start() : position]
        if qualifier := _WORD_BEFORE.search(before[-8:]):  # as in "API key"
            name = name if name.startswith("-") else qualifier[0] + name
        if secrecy(name) is Secrecy.NONE or not (value := _value_at(text, found.end())):
            continue
        (start, end), quote = value
        if _Pair(before, name, found["sign"], quote, text[start:end], text[end : end + 2]).is_credential():
            position = end if quote else _whole(text, start, end)
            yield start, position


def tokens(text: str, lowered: str = "") -> Iterator[Span]:
    """Those that their issuer marks with a prefix. A name such as `npm_config_registry_url` is not one."""
    for found in _TOKEN.finditer(text):
        body = found["body"]
        if body is None or any(looks_random(run) for run in _UNBROKEN.findall(body)) or is_scrambled(body):
            yield found.span()


def _url_passwords(text: str, lowered: str) -> Iterator[Span]:
    yield from (found.span(1) for found in _URL.finditer(text) if not is_placeholder(found[1]))
    yield from (found.span(1) for found in _TOKEN_AS_USER.finditer(text) if looks_random(found[1]))
    yield from (found.span(1) for found in _IN_URL.finditer(lowered) if looks_random(found[1]))


def _connection_strings(text: str, lowered: str) -> Iterator[Span]:
    for found in _DSN.finditer(text):
        group = 1 if found[1] else 2
        if not is_placeholder(found[group]):
            yield found.span(group)


def _authorizations(text: str, lowered: str) -> Iterator[Span]:
    for found in _AUTHORIZATION.finditer(lowered):
        start, end = found.span("alone" if found["alone"] else "value")
        value = text[start:end]
        stated = found["scheme"] and len(value) > 3 and not value.startswith(("{", "<"))
        if not is_placeholder(value) and (stated or looks_random(value)):
            yield start, end


def _cookies(text: str, lowered: str) -> Iterator[Span]:
    for header in _COOKIES.finditer(lowered):
        values = _COOKIE.finditer(text, *header.span(1))
        yield from (value.span(1) for value in values if looks_random(value[1]) and not is_placeholder(value[1]))


def _private_keys(text: str, lowered: str) -> Iterator[Span]:
    for found in _PRIVATE_KEY.finditer(text):
        if _UNBROKEN.search(found[1]):
            yield found.start(1), found.start(1) + len(found[1].rstrip().removesuffix("\\n"))


def _values_after(text: str, starts: Iterator[re.Match[str]]) -> Iterator[Span]:
    for found in starts:
        if value := _value_at(text, found.end()):
            start, end = value[0]
            word = text[start:end]
            if not (is_placeholder(word) or word.startswith("-") or _PORTS.fullmatch(word)):
                yield start, end if value[1] else _whole(text, start, end)


def _program_options(text: str, lowered: str) -> Iterator[Span]:
    for names, pattern in _PROGRAMS.items():
        if any(name in text for name in names):
            yield from _values_after(text, pattern.finditer(text))


def _statements(text: str, lowered: str) -> Iterator[Span]:
    return _values_after(text, _BEFORE_A_PASSWORD.finditer(lowered))


_FINDERS: list[tuple[tuple[str, ...], Callable[[str, str], Iterator[Span]]]] = [
    (_HINTS, _named_values),
    ((*(prefix.lower() for prefix in _TOKEN_PREFIXES), "akia", "asia", "eyj"), tokens),
    (("://",), _url_passwords),
    (("@tcp(", "@unix(", "sqlplus ", "thin:"), _connection_strings),
    (("authorization", "bearer "), _authorizations),
    (("cookie",), _cookies),
    (("private key",), _private_keys),
    ((" -", "'-", '"-'), _program_options),
    (("identified ", "password ", "-stdin", "--with-token", "sudo -s", "chpasswd", "auth", "curl "), _statements),
]
"""Each with the words of which a text must hold one. Looking for those is many times as quick as a pattern."""


def find(text: str) -> list[Span]:
    """In order. They may overlap."""
    if "\x1b" in text or "1b[" in text:  # a terminal's colours become spaces, so that each place stays where it is
        text = _COLOUR.sub(lambda colour: " " * len(colour[0]), text)
    lowered = text.lower()
    if len(lowered) != len(text):  # only İ grows, and places in the two texts must agree
        lowered = text.replace("İ", "I").lower()
    finders = (finder for hints, finder in _FINDERS if any(map(lowered.__contains__, hints)))
    return sorted(span for finder in finders for span in finder(text, lowered))
