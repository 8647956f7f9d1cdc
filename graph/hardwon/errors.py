"""Every expected failure. Each message names the cause and the fix.

HardwonError
├── InvalidInputError
│   └── TooLargeError
├── NotFoundError
├── RefusedError
├── UnauthenticatedError
├── ForbiddenError
├── RateLimitedError
└── UnavailableError
"""


class HardwonError(Exception):
    """The root of the tree. `status` is the HTTP status that stands for the failure."""

    status = 400


class InvalidInputError(HardwonError):
    """The input is wrong, and nothing was written."""

    status = 422


class TooLargeError(InvalidInputError):
    """The input is past a stated limit."""

    status = 413


class NotFoundError(HardwonError):
    """No such record, receipt or store."""

    status = 404


class RefusedError(HardwonError):
    """The input is well formed, but what is stored does not allow it."""

    status = 409


class UnauthenticatedError(HardwonError):
    """The token is missing, unknown, expired or revoked."""

    status = 401


class ForbiddenError(HardwonError):
    """The caller's role or token does not reach that far."""

    status = 403


class RateLimitedError(HardwonError):
    """Too many requests."""

    status = 429


class UnavailableError(HardwonError):
    """The store or a model cannot be reached, or cannot be written."""

    status = 503
