"""A script that calls `Job.run` and reads each pair of the result: python iterating.py IN OUT"""

import sys
from pathlib import Path

from chrysaor import Job, agg

result = Job(mapper=lambda line: [(line[:16], 1)], reducer=agg.sum).run(sys.argv[1])
Path(sys.argv[2]).mkdir()
with Path(sys.argv[2], "pairs").open("w") as file:
    file.writelines(f"{key}\t{count}\n" for key, count in result)
