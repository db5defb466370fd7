"""Finds each value in a decoded document, and makes copies in which one is changed."""

import copy


def places(node, path=()):
    yield path, node
    if isinstance(node, (dict, list)):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from places(node[key], (*path, key))


def with_value(document, path, value):
    if not path:
        return value
    document = copy.copy(document)
    document[path[0]] = with_value(document[path[0]], path[1:], value)
    return document
