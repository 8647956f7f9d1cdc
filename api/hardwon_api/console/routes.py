"""The web console: server-rendered pages on the same operations and roles as the API, with no script at all."""

import secrets
import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl

from hardwon import ForbiddenError, HardwonError, InvalidInputError, UnauthenticatedError
from hardwon.records.kinds import KINDS
from jinja2 import Environment, PackageLoader
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from hardwon_api.authentication import Authenticator
from hardwon_api.console import actions, contents, curating, glossary, sessions, tracing
from hardwon_api.console.sessions import BANNER, SESSION, SPACE
from hardwon_api.console.visit import TIMELESS, Values, Visit, url

PAGES: dict[str, Callable[[Visit], Values]] = {"/": curating.overview} | {
    f"/{page.__name__}": page for page in (*curating.PAGES, *tracing.PAGES)
}
_MOST_FIELDS = 100_000  # a record may hold 20,000 items, and a condition has four boxes
_TEMPLATES = Environment(
    loader=PackageLoader("hardwon_api.console"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals |= {"kinds": list(KINDS), "causes": glossary.CAUSES, "terms_in": glossary.terms_in}
_TEMPLATES.globals |= {"parts_of": contents.parts, "shown_apart": contents.SHOWN_APART, "timeless": TIMELESS}
_TEMPLATES.filters |= {"words": lambda name: str(name).replace("_", " "), "text": contents.as_text}


def _render(template: str, status: int = 200, /, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(page=template, **values), status)


def _own_page(given: object) -> tuple[str, dict[str, Any]]:
    """A path and a query that lead to one of the console's pages, whatever was given."""
    path, _, query = str(given).partition("?")
    return (path, dict(parse_qsl(query))) if path in PAGES else ("/", {})


def _frame(request: Request, visit: Visit) -> Values:
    """What every page needs. The position is read before the page is built, so that the page shows nothing older."""
    space = visit.memory.space
    with space.read() as view:
        seen = view.head.seq
    return {
        "me": space,
        "curator": space.may("curator") and not visit.as_of,
        "form_key": sessions.form_key(request),
        "seen": seen,
        "visit": visit,
        "url": visit.link,
        "q": visit.query,
    }


def _signed_in(request: Request, secret: str, space: str, destination: str) -> Response:
    response = RedirectResponse(destination, 303)
    sessions.keep(request, response, SESSION, secret)
    sessions.keep(request, response, SPACE, space)
    return response


class Console:
    def __init__(self, authenticator: Authenticator, welcome: tuple[str, str] | None) -> None:
        self._authenticator, self._welcome = authenticator, welcome

    def _with_session(
        self, request: Request, path: str, query: dict[str, Any], work: Callable[[Visit, Values], Response]
    ) -> Response:
        frame: Values = {}
        try:
            space = query.get("space") or request.cookies.get(SPACE)
            visit = Visit(sessions.enter(self._authenticator, request.cookies.get(SESSION, ""), space), path, query)
            return work(visit, frame := _frame(request, visit))
        except UnauthenticatedError as error:
            values = {
                "error": SESSION in request.cookies and error,
                "next": url(path, **query),
                "space": query.get("space"),
            }
            return _render("login", 200 if request.url.path == "/" else 401, **values)
        except HardwonError as error:
            return _render("error", error.status, error=error, **frame)

    def page(self, path: str, build: Callable[[Visit], Values]) -> Route:
        def endpoint(request: Request) -> Response:
            def work(visit: Visit, frame: Values) -> Response:
                banner = sessions.banner(request, visit.memory.space_name)
                named = visit.several([banner["id"]] if "id" in banner else [])
                response = _render(build.__name__, **build(visit), **frame, banner=banner, named=named)
                if banner:
                    response.delete_cookie(BANNER)
                return response

            query = {name: value for name, value in request.query_params.items() if value.strip()}
            return self._with_session(request, path, query, work)

        return Route(path, endpoint)

    async def act(self, request: Request) -> Response:
        # The server has limited the size of the whole body already.
        form = await request.form(max_files=0, max_fields=_MOST_FIELDS, max_part_size=sys.maxsize)
        path, query = _own_page(form.get("back"))

        def work(visit: Visit, frame: Values) -> Response:
            if not secrets.compare_digest(str(form.get("form_key")).encode(), frame["form_key"].encode()):
                raise ForbiddenError("This form did not come from this session. Load the page again.")
            if form.get("action") == "sign_out":
                response = RedirectResponse("/", 303)
                response.delete_cookie(SESSION)
                return response
            if not (form.get("space") and form.get("seen")):
                raise InvalidInputError("This form does not say what it was shown. Load the page again.")
            if isinstance(result := actions.perform(visit, form), actions.Question):
                return _render(result.template, **result.values, **frame)
            response = RedirectResponse(result.page or visit.again(), 303)
            sessions.leave_banner(request, response, visit.memory.space_name, result)
            return response

        return await run_in_threadpool(self._with_session, request, path, query | {"space": form.get("space")}, work)

    async def login(self, request: Request) -> Response:
        if request.method != "POST":
            return _render("login")
        form = await request.form(max_files=0, max_fields=10)
        secret, space = str(form.get("token", "")).strip(), str(form.get("space", "")).strip()
        try:
            memory = await run_in_threadpool(sessions.enter, self._authenticator, secret, space)
        except HardwonError as error:
            why = "That token is not valid." if error.status == 401 else error
            return _render("login", error.status, error=why, next=form.get("next"), space=space)
        return _signed_in(request, secret, memory.space_name, Visit(memory, *_own_page(form.get("next"))).again())

    async def welcome(self, request: Request) -> Response:
        if not self._welcome or not secrets.compare_digest(
            request.query_params.get("code", "").encode(), self._welcome[0].encode()
        ):
            return RedirectResponse("/", 303)
        secret, self._welcome = self._welcome[1], None
        return _signed_in(request, secret, "", "/")


def routes(authenticator: Authenticator, welcome: tuple[str, str] | None) -> list[Route]:
    console, style = Console(authenticator, welcome), (files("hardwon_api.console") / "console.css").read_bytes()
    return [
        *(console.page(path, build) for path, build in PAGES.items()),
        Route("/act", console.act, methods=["POST"]),
        Route("/login", console.login, methods=["GET", "POST"]),
        Route("/welcome", console.welcome),
        Route("/console.css", lambda request: Response(style, media_type="text/css")),
    ]
