"""The web console: server-rendered pages on the same operations and roles as the API, with no script at all.

A session is the token itself in a cookie, so it ends when the token does, and any worker can serve it.
"""

import secrets
from collections.abc import Callable
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from hardwon import ForbiddenError, HardwonError, Memory, UnauthenticatedError
from hardwon.records.kinds import KINDS
from jinja2 import Environment, PackageLoader
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from hardwon_api.authentication import Authenticator
from hardwon_api.console import actions, pages

SESSION, SPACE = "hardwon_session", "hardwon_space"
_TEMPLATES = Environment(
    loader=PackageLoader("hardwon_api.console"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals |= {"url": pages.url, "kinds": list(KINDS), "causes": pages.CAUSES}
_TEMPLATES.filters["words"] = lambda name: str(name).replace("_", " ")


def _render(template: str, status: int = 200, /, **values: Any) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(page=template, **values), status)


def _form_key(request: Request) -> str:
    """Another site cannot read the cookie, so it cannot work this out."""
    return sha256(f"form {request.cookies.get(SESSION)}".encode(errors="replace")).hexdigest()


def _signed_in(request: Request, secret: str, space: str) -> Response:
    response = RedirectResponse("/", 303)
    for name, value in ((SESSION, secret), (SPACE, space)):
        response.set_cookie(name, value, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return response


class Console:
    def __init__(self, authenticator: Authenticator, welcome: tuple[str, str] | None) -> None:
        self._authenticator, self._welcome = authenticator, welcome

    def _with_session(self, request: Request, work: Callable[[Memory, dict[str, Any]], Response]) -> Response:
        shared: dict[str, Any] = {}
        try:
            token = self._authenticator.identify(request.cookies.get(SESSION, ""))
            memory = self._authenticator.enter(token, request.cookies.get(SPACE))
            shared = {"me": memory.space, "curator": memory.space.may("curator"), "form_key": _form_key(request)}
            return work(memory, shared)
        except UnauthenticatedError as error:
            return _render("login", 200 if request.url.path == "/" else 401, error=SESSION in request.cookies and error)
        except HardwonError as error:
            return _render("error", error.status, error=error, **shared)

    def page(self, path: str, build: pages.Page) -> Route:
        def endpoint(request: Request) -> Response:
            query = {name: value for name, value in request.query_params.items() if value.strip()}
            here = urlencode({name: value for name, value in query.items() if name not in ("done", "decision")})
            extra: dict[str, Any] = {"q": query, "here": f"{path}?{here}"}

            def work(memory: Memory, shared: dict[str, Any]) -> Response:
                with memory.space.read() as view:  # before the page is built, so that it shows nothing older
                    seen = view.head.seq
                return _render(build.__name__, **build(memory, query), **shared, **extra, seen=seen)

            return self._with_session(request, work)

        return Route(path, endpoint)

    async def act(self, request: Request) -> Response:
        form = await request.form(max_files=0, max_fields=2000)

        def work(memory: Memory, shared: dict[str, Any]) -> Response:
            if not secrets.compare_digest(str(form.get("form_key")).encode(), _form_key(request).encode()):
                raise ForbiddenError("This form did not come from this session. Load the page again.")
            if form.get("action") != "sign_out":
                return RedirectResponse(actions.perform(memory, form), 303)
            response = RedirectResponse("/", 303)
            response.delete_cookie(SESSION)
            return response

        return await run_in_threadpool(self._with_session, request, work)

    async def login(self, request: Request) -> Response:
        form = await request.form(max_files=0, max_fields=10)
        secret, space = str(form.get("token", "")).strip(), str(form.get("space", "")).strip()
        try:
            memory = self._authenticator.enter(await run_in_threadpool(self._authenticator.identify, secret), space)
        except HardwonError as error:
            return _render("login", error.status, error="That token is not valid." if error.status == 401 else error)
        return _signed_in(request, secret, memory.space_name)

    async def welcome(self, request: Request) -> Response:
        if not self._welcome or not secrets.compare_digest(
            request.query_params.get("code", "").encode(), self._welcome[0].encode()
        ):
            return RedirectResponse("/", 303)
        secret, self._welcome = self._welcome[1], None
        return _signed_in(request, secret, "")


def routes(authenticator: Authenticator, welcome: tuple[str, str] | None) -> list[Route]:
    console, style = Console(authenticator, welcome), (files("hardwon_api.console") / "console.css").read_bytes()
    return [
        *(console.page(path, build) for path, build in pages.PAGES.items()),
        Route("/act", console.act, methods=["POST"]),
        Route("/login", console.login, methods=["POST"]),
        Route("/welcome", console.welcome),
        Route("/console.css", lambda request: Response(style, media_type="text/css")),
    ]
