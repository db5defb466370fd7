import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from chrysaor.errors import UsageError
from chrysaor.launching import check_report_path
from chrysaor.proxy.options import Options
from chrysaor.task.spec import Skipped
from chrysaor.ui.page.server import serving
from chrysaor.ui.page.view import render
from tests.harness import eventually, prose
from tests.ui.reports import large_report

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "\"'></title></pre><img src=x onerror=\"document.title='run'\"><script>1</script>&amp;"
FITS = "document.documentElement.scrollWidth <= document.documentElement.clientWidth"


def show(browser, folder, report):
    (path := folder / "page.html").write_bytes(render(report))
    browser.open(path.as_uri())
    return path


def figures(browser):
    return dict(zip(browser.each("dt"), browser.each("dd"), strict=True))


def test_the_report_shows_what_the_json_says_and_fetches_nothing(cli, browser):
    shape = "--split-size", len(text := prose(100).encode()) // 3, "--reducers", 2
    arguments = "wordcount", cli.write("in.txt", text), *shape, "--inject", "lie:a:map-1"
    report = cli.run(*arguments, "--report", "page.html").report
    browser.open(address := (cli.folder / "page.html").as_uri())
    assert browser.each("#state") == ["Verified"]
    assert figures(browser)["executions"] == str(report["executions"])
    assert figures(browser)["tasks done"] == "5 / 5" and "estimated cost" not in figures(browser)

    a, _, c = browser.each(".cells", "[...e.children].map(i => i.className)")[:3]
    assert (a[1], c[1]) == ("outvoted", "repeated") and "outvoted" not in (a[0], a[2])
    colours = browser.each(".legend i", "getComputedStyle(e).backgroundColor")
    assert len(set(colours)) == len(colours)
    assert len(browser.each("svg")) == 3
    assert len(browser.each("rect")) == report["executions"]

    [dispute] = report["disputes"]
    task, said, ending = browser.each("#disputes td")
    assert (task, ending) == ("map-1", "b + c outvoted a")
    assert re.search(rf"{dispute['accepted']} b.*, c", said)
    assert re.search(rf"{dispute['executions'][0]['vote']} [ab]", said)
    assert [each for each in browser.requests if not each.startswith("data:")] == [address]


def test_a_run_that_fails_has_a_report_with_its_unsettled_dispute(cli, browser):
    job = "import os\nfrom chrysaor import Job\njob = Job(mapper=lambda _: [(os.getpid(), 1)])"
    arguments = cli.write("job.py", job), cli.write("in.txt", "x\n"), "--report", "page.html"
    cli.run(*arguments, status=3)
    browser.open((cli.folder / "page.html").as_uri())
    assert browser.each("#state") == ["Failed"]
    assert "not deterministic" in browser.each("pre")[0]
    assert browser.each("#disputes td")[::2] == ["map-0", "never settled"]


def test_foreign_text_stays_text(browser, tmp_path):
    report = large_report(10)
    report.job = report.output = report.error = report.clouds["a"].reason = MARKUP
    report.counters = {MARKUP: 1, "\udcff\x1b\u202e": 2}
    report.skipped = [Skipped(MARKUP, MARKUP, MARKUP)]
    show(browser, tmp_path, report)
    assert browser.each("img, script") == []
    assert browser.evaluate("document.title") == f"Verified: {MARKUP}"
    text = browser.evaluate("document.body.innerText")
    assert text.count(MARKUP) == 8 and r"\udcff\x1b\u202e" in text
    assert browser.evaluate(FITS)


def test_100_000_tasks_make_a_small_page_that_hides_no_dispute(browser, tmp_path):
    assert show(browser, tmp_path, large_report(100_000)).stat().st_size < 150_000
    assert browser.evaluate(FITS) and browser.evaluate("document.body.scrollHeight") < 2500
    assert min(browser.each(".cells i", "e.getBoundingClientRect().width")) >= 5
    last = browser.each(".cells i.outvoted", "e.title")[-1]
    assert last == "map-99200 to 99999: 1 outvoted, 799 verified"
    assert figures(browser)["disputes"] == "1,001" and figures(browser)["estimated cost"] == "30.00"
    assert browser.each("#disputes > table td") == ["801 more tasks", "b + c outvoted a"]


def test_the_live_page_follows_the_job_to_its_end(cli, gated, browser):
    process = cli.start(*gated.arguments, "--serve")
    address = process.stderr.readline().removeprefix("status page: ").strip()
    browser.open(address)
    eventually(lambda: "reduce-0: 1 running or queued" in browser.each(".cells i", "e.title"))
    assert browser.each("#state") == ["Running"]
    gated.open()
    eventually(lambda: browser.each("#state") == ["Verified"])
    cli.finish(process)
    assert {each for each in browser.requests if not each.startswith("data:")} == {address}
    with pytest.raises(ConnectionRefusedError):
        ask(address)


def ask(address, method="GET", **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc, timeout=60)
    connection.request(method, url.path, headers=headers)
    with connection.getresponse() as response:
        return response.status, b"scan.py" in response.read()


def test_the_server_only_shows_its_page_and_only_under_its_own_name():
    report = large_report(10)
    with serving(lambda: report) as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        assert ask(address) == ask(address, Host="localhost:8000") == (200, True)
        assert ask(address, Host="localhost.example") == (403, False)
        assert ask(address[:-1]) == (404, False)
        assert ask(address, "POST") == ask(address, "DELETE") == (501, False)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("in.txt", "the job reads that file"),
        ("out/page.html", "inside the output"),
        ("nowhere/page.html", "its folder is missing"),
        ("in.txt/page.html", "its folder is missing"),
        (".", "it is a folder"),
    ],
)
def test_a_report_that_could_not_be_written_is_refused_at_the_start(cli, path, message):
    protected = [str(cli.folder / cli.write("in.txt", "x"))]
    with pytest.raises(UsageError, match=message):
        check_report_path(Options(report=cli.folder / path), str(cli.folder / "out"), protected)
