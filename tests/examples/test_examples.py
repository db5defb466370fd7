"""Each example against an answer that is worked out in another way."""

import csv
import gzip
import json
import os
import subprocess
import sys
from collections import Counter
from datetime import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pytest

from benchmark.examples import kmers, ledger, tfidf, visits
from benchmark.examples.common import EXAMPLES, script

SEVERAL_TASKS = "--split-size", "60kB", "--reducers", 2


def rows(query):
    return duckdb.sql(query).fetchall()


def test_ledger(cli):
    ledger.generate(cli.folder / "made", 100_000)
    names = "invoices", "payments"
    folders = EXAMPLES / "ledger", cli.folder / "made"
    files = {name: [f"{folder / name}.csv" for folder in folders] for name in names}
    inputs = [f"{name}={file}" for name in reversed(names) for file in files[name]]
    report = cli.run(script("ledger"), *inputs, *SEVERAL_TASKS).report

    table = "read_csv({}, union_by_name=true, types={{amount: 'DECIMAL(18, 2)'}})".format
    balances = f"""
        SELECT coalesce(customer, '(no such invoice)') AS customer,
               coalesce(amount, 0) - coalesce(paid, 0) AS owes
        FROM {table(files["invoices"])}
        FULL JOIN (SELECT invoice, sum(amount) AS paid FROM {table(files["payments"])} GROUP BY 1)
        USING (invoice) WHERE owes != 0"""
    found = [
        (row["customer"], Decimal(row["owes"]))
        for part in cli.parts().values()
        for row in csv.DictReader(part.decode().splitlines())
    ]
    assert sorted(found) == sorted(rows(f"SELECT customer, sum(owes) FROM ({balances}) GROUP BY 1"))
    assert ("Cedro Têxtil", Decimal("3000.45")) in found
    kind = "CASE WHEN customer[1] = '(' THEN 'unknown' WHEN owes > 0 THEN 'underpaid' "
    counted = rows(f"SELECT {kind} ELSE 'overpaid' END, count(*) FROM ({balances}) GROUP BY 1")
    assert report["counters"] == dict(counted)


def test_visits(cli):
    visits.generate(cli.folder, 300_000)
    logs = [str(EXAMPLES / "visits/access.log"), str(cli.folder / "access.log")]
    cli.run(script("visits"), *logs, *SEVERAL_TASKS)

    expected = rows(rf"""
        WITH requests AS (
            SELECT split_part(line, ' ', 1) AS address,
                   epoch(strptime(regexp_extract(line, '\[(.*?)\]', 1), '%d/%b/%Y:%H:%M:%S %z')) t,
                   regexp_extract(line, '"GET (\S+)', 1) AS page
            FROM read_csv({logs}, columns={{line: 'TEXT'}}, delim='\t', quote='', header=false)),
        gaps AS (SELECT *, t - lag(t) OVER (PARTITION BY address ORDER BY t) AS gap FROM requests),
        numbered AS (
            SELECT *, count(*) FILTER (gap > 1800) OVER (PARTITION BY address ORDER BY t) AS visit
            FROM gaps)
        SELECT address, min(t), max(t) - min(t), count(*), first(page ORDER BY t, page)
        FROM numbered GROUP BY address, visit""")
    found = [list(json.loads(line).values()) for line in cli.lines()]
    found = [(who, datetime.fromisoformat(when).timestamp(), *rest) for who, when, *rest in found]
    assert sorted(found) == sorted(expected)
    assert sum(pages for who, _, _, pages, _ in found if who == "10.0.0.0") > 300  # The hot key.


def test_tfidf(cli):
    tfidf.generate(cli.folder / "made", 200_000)  # Each of its three files is split.
    globs = [f"{EXAMPLES}/tfidf/documents/*", f"{cli.folder}/made/*"]
    cli.run(script("tfidf"), *globs, "--param=documents=7", *SEVERAL_TASKS)

    expected = rows(rf"""
        WITH words AS (
            SELECT parse_filename(filename) AS document,
                   unnest(regexp_extract_all(lower(content), '\w+')) AS word
            FROM read_text({globs}))
        SELECT word, document,
               count(*) / sum(count(*)) OVER (PARTITION BY document)
               * ln(7 / count(*) OVER (PARTITION BY word))
        FROM words WHERE word NOT IN {tfidf.STOP_WORDS} GROUP BY 1, 2 ORDER BY 1, 2""")
    index = f"read_parquet('{cli.folder}/out/part-*')"
    found = rows(f"SELECT word, document, weight FROM {index} ORDER BY 1, 2")
    assert [row[:2] for row in found] == [row[:2] for row in expected]
    assert np.allclose([row[2] for row in found], [row[2] for row in expected], 1e-12, 0)


@pytest.mark.parametrize("k", [3, 31])
def test_kmers(cli, k):
    kmers.generate(cli.folder / "made", 100_000)
    cli.write("made/short.fastq.gz", gzip.compress(b"@a\r\nacgTNa\r\n+\r\n@@@@@@\r\n@b\nA\n+\n+"))
    files = [EXAMPLES / "kmers/reads.fastq.gz", *(cli.folder / "made").iterdir()]
    cli.run(script("kmers"), *files, f"--param=k={k}", "--split-size=10kB", "--reducers=2")

    texts = (gzip.decompress(file.read_bytes()).decode().upper() for file in files)
    reads = [read for text in texts for read in text.splitlines()[1::4]]
    counts = Counter(read[n : n + k] for read in reads for n in range(len(read) - k + 1))
    expected = [f"{kmer}\t{times}" for kmer, times in counts.items() if "N" not in kmer]
    assert sorted(cli.lines()) == sorted(expected)


def test_pagerank(cli):
    links, tolerance = EXAMPLES / "pagerank/links.csv", 0.02
    command = [sys.executable, script("pagerank"), links, "-o", "out", f"--tolerance={tolerance}"]
    subprocess.run(command, cwd=cli.folder, env=os.environ | cli.env, check=True, timeout=600)

    edges = list(csv.reader(links.read_text().splitlines()[1:]))
    pages = sorted({page for edge in edges for page in edge})
    follows = np.array([[[page, target] in edges for page in pages] for target in pages], float)
    follows[:, ~follows.any(axis=0)] = 1
    step = 0.85 * follows / follows.sum(axis=0)
    previous, ranks = 0, np.ones(len(pages))
    while abs(ranks - previous).mean() > tolerance:
        previous, ranks = ranks, 0.15 + step @ ranks
    found = {page: float(rank) for page, rank in map(str.split, cli.lines())}
    assert found == pytest.approx(dict(zip(pages, ranks, strict=True)), abs=1e-7)
    assert np.allclose(ranks, np.linalg.solve(np.eye(len(pages)) - step, [0.15] * 7), atol=0.01)
    assert not [*cli.home.glob("datasets/*"), *cli.home.glob("clouds/*/datasets/*")]
    assert list(cli.home.glob("clouds/*/datasets"))  # That is where they were.
