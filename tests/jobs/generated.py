"""Jobs and input made from a seed, and a MapReduce that is too short to be wrong."""

from dataclasses import dataclass
from random import Random

from chrysaor import Job, agg
from chrysaor.task.ordering import sort_key
from tests.task.specimens import EVERYTHING, FAMILIES, HASHABLE, NUMBERS, identity_in_a_dict


def reference(records, mapper, reducer, sort_values):
    pairs = [pair for record in records for pair in mapper(record)]
    if reducer is None:
        return pairs
    groups = {}
    for key, value in pairs:
        groups.setdefault(identity_in_a_dict(key), (key, []))[1].append(value)
    for _, values in groups.values() if sort_values else ():
        values.sort(key=None if sort_values is True else sort_values)
    return [pair for key, values in groups.values() for pair in reducer(key, iter(values))]


def listing(key, values):
    yield key, list(values)


def first_two(key, values):
    return [(key, value) for _, value in zip(range(2), values, strict=False)]


def each(key, values):
    return [(key, value) for value in values]


def folding(fold):
    return lambda key, values: [(key, fold(list(values)))]


def last_digit(number):
    return number % 10 if number % 3 else float(number % 10)


def by_sort_key(key, partitions):
    return sum(sort_key(key)) % partitions


INTEGERS = [FAMILIES["int"], FAMILIES["big int"], list(range(-20, 20))]
ORDERED = [*FAMILIES.values(), NUMBERS]
ANY = [*FAMILIES.values(), EVERYTHING]

# The job's arguments, the reducer that they stand for, and the values that they can take.
SHAPES = {
    "map only": ({}, None, ANY),
    "reducer": ({"reducer": listing}, listing, ANY),
    "values left unread": ({"reducer": first_two}, first_two, ANY),
    "combiner": ({"combiner": first_two, "reducer": first_two}, first_two, ANY),
    "identity": ({"reducer": agg.identity}, each, [*ANY, *[[None]] * 10]),
    "sorted": ({"reducer": listing, "sort_values": True}, listing, ORDERED),
    "sorted by": ({"reducer": listing, "sort_values": last_digit}, listing, INTEGERS),
    "least": ({"reducer": agg.first, "sort_values": True}, folding(min), ORDERED),
    "sum": ({"reducer": agg.sum}, folding(sum), [*INTEGERS, [True, False]]),
    "sum, combined": ({"combiner": agg.sum, "reducer": folding(sum)}, folding(sum), INTEGERS),
    "count": ({"reducer": agg.count}, folding(len), ANY),
    "mean": ({"reducer": agg.mean}, folding(lambda v: sum(v) / len(v)), INTEGERS[::2]),
    "min": ({"reducer": agg.min}, folding(min), ORDERED),
    "max": ({"reducer": agg.max}, folding(max), ORDERED),
    "first": ({"reducer": agg.first}, folding(lambda values: values[0]), ANY),
    "last": ({"reducer": agg.last}, folding(lambda values: values[-1]), ANY),
}


@dataclass
class Case:
    job: Job
    text: str
    options: dict
    expected: list

    def check(self, found):
        found, expected, step = list(found), self.expected, self.job.steps[0]
        if step.reducer:
            expected = sorted(expected, key=lambda pair: sort_key(pair[0]))
            if step.partitioner != "range" and self.options["reducers"] > 1:
                found.sort(key=lambda pair: sort_key(pair[0]))
        if step.sort_values or step.reducer is agg.identity:
            # Of equal keys such as 1 and 1.0, these keep the one that came with the value.
            found, expected = ([(sort_key(k), v) for k, v in each] for each in (found, expected))
        assert list(map(repr, found)) == list(map(repr, expected))


def generate(shape, seed):
    random = Random(f"{shape} {seed}")
    arguments, reducer, pools = SHAPES[shape]
    key_pools = random.sample([*FAMILIES.values(), *[NUMBERS, HASHABLE] * 4], random.randint(1, 3))
    value_pools = random.sample(pools, 1 if pools is ORDERED else random.randint(1, 2))
    # Types come in stretches, so that some columns are plain and others mixed.
    yields = [
        [(random.choice(keys), random.choice(values)) for _ in range(random.randint(0, 6))]
        for keys in key_pools
        for values in value_pools
        for _ in range(random.randint(10, 120 // len(key_pools) // len(value_pools)))
    ]

    def mapper(line):
        yield from yields[int(line)]

    if reducer:
        arguments = arguments | {"partitioner": random.choice(["hash", "range", by_sort_key])}
    lines = [f"{number:03}" for number in range(len(yields))]
    return Case(
        Job(mapper, **arguments),
        "\n".join(lines),
        {"reducers": random.choice([1, 3]), "split_size": random.choice([60, 200, 10_000])},
        reference(lines, mapper, reducer, arguments.get("sort_values")),
    )
