"""Check each cloud's link, key, store, engine, versions and replicas, and say what to mend.

The exit status is 2 if any check fails.
"""

from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.errors import UsageError
from chrysaor.launching import wait_for
from chrysaor.proxy.doctor import examine
from chrysaor.proxy.options import Options
from chrysaor.proxy.roster import clouds_for
from chrysaor.text import counted, one_line, quoted
from chrysaor.ui.streams import say


def main(parser: ArgumentParser, arguments: Sequence[str]) -> int:
    parser.add_argument("--clouds", metavar="FILE", help="in TOML (default: three embedded ones)")
    clouds = clouds_for(Options(clouds=parser.parse_args(arguments).clouds))
    say(f"Checking {counted(len(clouds), 'cloud')}...")
    results = wait_for(examine(clouds))
    width = max(len(finding.check) for findings in results.values() for finding in findings)
    for name, findings in results.items():
        print(f"cloud {name}")
        for each in findings:
            print(one_line(f"  {each.verdict:4}  {each.check:{width}}  {each.text}"))
            if each.words:
                print(quoted(each.words))
    unfit = [name for name, found in results.items() if any(f.verdict == "FAIL" for f in found)]
    if unfit:
        print(f"\nNot ready: {', '.join(unfit)}")
        return UsageError.exit_status
    print(f"\nReady: {counted(len(clouds), 'cloud')}, enough for t={(len(clouds) - 1) // 2}")
    return 0
