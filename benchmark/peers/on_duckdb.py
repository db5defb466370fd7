"""DuckDB, which keeps to one machine and writes no shuffle files."""

import sys
from pathlib import Path

import duckdb

LINES = "read_csv($input, columns={line: text}, delim='\\0', quote='', auto_detect=false)"
COUNTS = f"SELECT w, count(*) n FROM (SELECT unnest(string_split(line, ' ')) w FROM {LINES})"
SHORTENED = "SELECT if(len(w) > 1, w[2:], w) w, sum(n) n FROM ({} GROUP BY 1)"
UNITS = "SELECT item, sum(units) FROM read_{}($input) GROUP BY 1"


def ten_steps() -> str:
    query = COUNTS
    for _ in range(9):
        query = SHORTENED.format(query)
    return f"{query} GROUP BY 1"


QUERIES = {
    "wordcount": f"{COUNTS} GROUP BY 1",
    "sort": f"SELECT line FROM {LINES} ORDER BY 1",
    "takings": """
        SELECT format('["{}", "{}"]', shop, day), sum(price)
        FROM read_csv($input, types={day: text, price: 'decimal(18,2)'}) GROUP BY shop, day""",
    "distinct_keys": f"SELECT line[:16], count(*) FROM {LINES} GROUP BY 1",
    "hot_key": f"SELECT if(line < '5', line[1], 'rest'), max(line[2:21]) FROM {LINES} GROUP BY 1",
    "units_in_csv": UNITS.format("csv"),
    "units_in_jsonl": UNITS.format("ndjson"),
    "units_in_parquet": UNITS.format("parquet"),
    "ten_steps": ten_steps(),
}

if __name__ == "__main__":
    work, folder, out = sys.argv[1:]
    Path(out).mkdir()
    duckdb.execute(
        f"COPY ({QUERIES[work]}) TO $out (FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '')",
        {"input": f"{folder}/*", "out": f"{out}/part"},
    )
