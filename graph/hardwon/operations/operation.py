"""An operation: a name, a request model, a response model and the least role. Every interface is built from these."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, ValidationError, create_model
from pydantic.alias_generators import to_pascal

from hardwon.errors import ForbiddenError, InvalidInputError
from hardwon.ledger import Space
from hardwon.records.base import Model, Role
from hardwon.records.checking import check_context, check_storable, explain

_RECORDS = ("record", "records")  # checked as they are parsed, where an error can name the record


@dataclass(frozen=True)
class Operation:
    name: str
    function: Callable[..., Any]
    role: Role
    route: str
    """The HTTP method and the path under a space."""

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def writes(self) -> bool:
        return self.role != "reader" and not self.route.startswith("GET")

    @cached_property
    def routes(self) -> list[tuple[str, str]]:
        """One that can do without an id, as in retracting by source, also has a route that names none."""
        method, path = self.route.split()
        optional = "{id}" in path and not self.request.model_fields["id"].is_required()
        if optional:
            return [(method, path), (method, path.removeprefix("records/{id}/"))]
        return [(method, path)]

    @cached_property
    def positional(self) -> list[str]:
        parameters = list(inspect.signature(self.function).parameters.values())[1:]
        return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    @cached_property
    def signature(self) -> inspect.Signature:
        """As a caller sees it: without the space, with each filter by name, and without pydantic's constraints."""
        hints, parameters = get_type_hints(self.function), []
        for parameter in list(inspect.signature(self.function).parameters.values())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                named = get_type_hints(get_args(hints[parameter.name])[0]).items()
                parameters += [
                    Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint) for name, hint in named
                ]
            else:
                parameters.append(parameter.replace(annotation=hints[parameter.name]))
        return inspect.Signature(parameters, return_annotation=hints["return"])

    @cached_property
    def request(self) -> type[BaseModel]:
        """The function's parameters, less the space. A `**kwargs` of a TypedDict gives that dict's keys."""
        hints, fields = get_type_hints(self.function, include_extras=True), dict[str, Any]()
        for name, parameter in list(inspect.signature(self.function).parameters.items())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                optional = get_type_hints(get_args(hints[name])[0], include_extras=True)
                fields |= {key: (hint | None, None) for key, hint in optional.items()}
            else:
                implied = None if type(None) in get_args(hints[name]) else ...  # what may be null may be left out
                fields[name] = (hints[name], implied if parameter.default is parameter.empty else parameter.default)
        return create_model(f"{to_pascal(self.name)}Request", __base__=Model, **fields)

    @cached_property
    def response(self) -> type[BaseModel]:
        model: type[BaseModel] = get_type_hints(self.function)["return"]
        return model

    def name_arguments(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        named = dict(zip(self.positional, args, strict=False))
        if len(named) < len(args) or named.keys() & kwargs.keys():
            raise TypeError(
                f"{self.name}() takes by position only, and once each: {', '.join(self.positional) or 'nothing'}"
            )
        return named | dict(kwargs)

    def __call__(self, space: Space, arguments: Mapping[str, Any]) -> Any:
        """Authorise, parse, run."""
        if not space.may(self.role):
            raise ForbiddenError(f"`{self.name}` takes the role {self.role}, and {space.actor!r} has {space.role}.")
        return self.function(space, **self.parse(arguments))

    def parse(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        check_context(arguments.get("context"))
        for name, value in arguments.items():
            check_storable(name, "an argument's name")
            if name not in _RECORDS:
                check_storable(value, name)
        try:
            request = self.request.model_validate(arguments)
        except ValidationError as error:
            raise InvalidInputError(f"{self.name}: {explain(error, self.request)}") from None
        return {name: value for name, value in vars(request).items() if value is not None or name in self.positional}
