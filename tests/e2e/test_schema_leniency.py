"""What the readers let pass, the schemas do too: null for a key left out, and keywords in any letter case."""

import copy
from functools import reduce
from operator import getitem

import pytest

from test_schemas import DOCUMENTS, Schema, is_closed


def edited(document, path, key, value):
    document = copy.deepcopy(document)
    reduce(getitem, path, document)[key] = value
    return document


def closed_objects_in(schema, document):
    """Each with its path, and the keys that it may have there."""
    applying = list(schema.applying(schema.root, document))
    for path, part in applying:
        if is_closed(part):
            limits = [
                other["propertyNames"]["enum"] for at, other in applying if at == path and "propertyNames" in other
            ]
            yield path, part, sorted(set(part["properties"]).intersection(*limits))


def with_nulls(schema, document):
    """Every key that is left out becomes null, except in the objects that have to have just one."""
    for path, part, keys in list(closed_objects_in(schema, document)):
        owner = reduce(getitem, path, document)
        # A step is told by the keys that it has, and the operators' runtimes are a table, not a set of options.
        if "minProperties" not in part and "dependentSchemas" not in part and path[-1:] != ("operators",):
            for key in set(keys) - set(owner) - {"peak", "bandwidth", "link", "launch"}:
                document = edited(document, path, key, None)
    return document


def test_null_is_a_key_left_out(triroute):
    picture = {"random": {"shape": [8, 8, 3], "dtype": "u8"}}
    jobs = [DOCUMENTS["manifest"]["jobs"][0], DOCUMENTS["manifest"]["jobs"][1] | {"inputs": picture}]
    costs = {"a": {"time": 1}, "b": {"time": 1}}
    machine = {"units": {}, "devices": [{"id": "cpu", "class": "cpu", "costs": costs}]}
    for kind, document in {"manifest": {"targets": {}, "jobs": jobs}, "machine": machine}.items():
        schema = Schema(triroute, kind)
        padded = with_nulls(schema, document)
        assert padded["description"] is None
        schema.validator.validate(padded)
        triroute.write(f"{kind}.json", padded)
    triroute("run", "manifest.json", "--machine", "machine.json").expect(0)


@pytest.mark.parametrize("key", ["id", "kind", "argv"])
def test_null_does_not_do_for_a_key_that_is_required(triroute, key):
    manifest = {"jobs": [{"id": "a", "kind": "command", "argv": ["true"], key: None}]}
    assert not Schema(triroute, "manifest").validator.is_valid(manifest)
    assert key in triroute.plan(manifest).expect(2).stderr


@pytest.mark.parametrize("kind", ["manifest", "machine"])
def test_keywords_may_be_in_capitals(triroute, kind):
    schema, tried = Schema(triroute, kind), set()
    for _, part, keys in closed_objects_in(schema, DOCUMENTS[kind]):
        for key in keys:
            for word in schema.words(part["properties"][key]) + ["centre"] * (key == "anchor"):
                assert schema.fits(part["properties"][key], word.upper()), (key, word)
                tried.add(word)
    assert len(tried) > 10
