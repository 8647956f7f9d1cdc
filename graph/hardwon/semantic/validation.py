"""SHACL decides what is valid: the built-in shapes, and a space's house rules.

It runs pySHACL's shapes one by one, below the public `validate`. That function reads the shapes anew on each call, and
takes about 4 times as long on one record.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from pydantic.alias_generators import to_snake
from pyshacl.errors import ReportableRuntimeError
from pyshacl.pytypes import SHACLExecutor
from pyshacl.shapes_graph import ShapesGraph
from rdflib import OWL, RDF, SH, BNode, Graph

from hardwon.errors import InvalidInputError
from hardwon.records.base import Record
from hardwon.records.kinds import KINDS
from hardwon.semantic import rdf
from hardwon.semantic.terms import require_known_terms

MAX_ITEMS = 20_000
# SPARQL and scripts in a shape could run without end or reach the network.
_BEYOND_CORE = (SH.sparql, SH.select, SH.ask, SH.construct, SH.rule, SH.target, SH.parameter, SH["js"], OWL.imports)


class Violation(NamedTuple):
    id: str
    field: str
    message: str


def builtin_shapes() -> str:
    return (files("hardwon_schema") / "shapes" / "hardwon.ttl").read_text("utf-8")


@lru_cache(32)
def _targeted(turtle: str | None) -> list[tuple[Any, set[Any]]]:
    """Each shape that has targets, with its target classes if it has no other sort."""
    graph = Graph().parse(data=turtle or builtin_shapes(), format="turtle")
    if used := [term for term in _BEYOND_CORE if (None, term, None) in graph]:
        raise ValueError(f"{used[0]} is not part of SHACL Core")
    skipped = set(graph.subjects(SH.group, rdf.HW.TypeChecks)) if turtle is None else set()  # the models check types
    shapes = (shape for shape in ShapesGraph(graph).shapes if shape.node not in skipped)
    targets = ((shape, [set(each) for each in shape.target()]) for shape in shapes)
    return [(shape, set() if any(each[:1] + each[2:]) else each[1]) for shape, each in targets if any(each)]


def check_house_rules(turtle: str) -> None:
    """Refuse shapes that cannot be run, before they can block every write."""
    try:
        if not _targeted(turtle):
            raise ValueError("no shape has a target such as `sh:targetClass hw:Method`")
        require_known_terms(Graph().parse(data=turtle, format="turtle"))
        violations("trial", {kind: model.model_validate({"text": "x"}) for kind, model in KINDS.items()}, {}, turtle)
    except Exception as error:  # the parser and pySHACL raise errors with no common root
        raise InvalidInputError(f"shapes: {' '.join(str(error).split())[:300]}. Give SHACL Core in Turtle.") from error


def violations(
    space: str, records: Mapping[str, Record], neighbours: Mapping[str, Record | str], house_rules: str | None
) -> list[Violation]:
    """Check a batch in one pass. `neighbours` gives each other record that they link to, or only its kind."""
    if crowded := [id for id, record in records.items() if rdf.items(record) > MAX_ITEMS]:
        rest = {id: record for id, record in records.items() if id not in crowded}
        refused = [Violation(id, "", f"its lists hold over {MAX_ITEMS:,} items in all. Split it") for id in crowded]
        return refused + violations(space, rest, neighbours, house_rules)
    graph, classes = Graph(store="SimpleMemory", bind_namespaces="none"), set()
    for id, record in records.items():
        for triple in rdf.triples(space, id, record, ordered=bool(house_rules)):  # no built-in check reads the order
            graph.add(triple)
            if triple[1] is RDF.type:
                classes.add(triple[2])
    data: Any = graph  # pySHACL asks for its own wrapper, but Core shapes only read triples
    shapes = _targeted(None) + (_targeted(house_rules) if house_rules else [])
    # What is judged is chosen before the neighbours come in. They are there to be read.
    work = [(shape, list(shape.focus_nodes(data))) for shape, wanted in shapes if not wanted or wanted & classes]
    for id, other in neighbours.items():
        if id not in records:
            graph += rdf.named(rdf.iri(space, id), other) if isinstance(other, str) else rdf.triples(space, id, other)
    try:
        reports = [
            each for shape, focus in work if focus for each in shape.validate(SHACLExecutor(), data, focus=focus)[1]
        ]
    except (ReportableRuntimeError, re.error) as error:
        raise InvalidInputError(f"A house rule cannot be run: {error}. A curator must mend the policy.") from error
    ids = {rdf.iri(space, id): id for id in records} if reports else {}
    found = [_violation(graph, ids, node, parts) for _, node, parts in reports]
    return sorted({violation for violation in found if violation})


def _violation(graph: Graph, ids: Mapping[Any, str], node: Any, parts: Any) -> Violation | None:
    result = {
        verb: value[1] if isinstance(value, tuple) else value for subject, verb, value in parts if subject == node
    }
    if result[SH.resultSeverity] != SH.Violation:
        return None
    focus, path = result[SH.focusNode], [result.get(SH.resultPath)]
    while focus not in ids:  # a part or a value of a record: climb to its owner
        owners = (each for each in graph.subject_predicates(focus) if each[0] in ids or isinstance(each[0], BNode))
        if not (owner := next(owners, None)):
            break
        focus, verb = owner
        path.insert(0, verb)
    field = ".".join(to_snake(step.removeprefix(rdf.HW)) for step in path if step and step.startswith(rdf.HW))
    return Violation(ids.get(focus, str(focus)), field, str(result.get(SH.resultMessage, "breaks a house rule")))
