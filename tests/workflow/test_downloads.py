import hashlib
import zipfile

from tests.data.servers import CONTENT, DROP, SHA256, answer

LENGTHS = CONTENT.decode()
ONLINE = {"CONJURA_OFFLINE": "0"}


def configure(folder, url, **settings):
    folder.configure(
        datasets={"fish": {"url": url, "sha256": SHA256, "credit": "The hatchery"}},
        studies={
            "coin": {"kind": "proportion", "successes": 1, "trials": 3},
            "fish": {"kind": "mean", "data": "fish", "value": "length"},
        },
        **settings,
    )


def test_a_skipped_study_is_completed_later_and_no_secret_is_published(folder, server):
    configure(folder, server.url, offline="skip")
    skipped = folder.run()
    assert skipped.studies == {"coin"}
    assert "Left out, as their data cannot be reached: fish" in skipped.stderr
    assert "data/raw/fish.csv" in (folder / "results/report.html").read_text().split("<nav")[0]
    assert server.requests == 0
    folder.call("verify")

    server.manners = [DROP, answer(), DROP]  # urllib3 logs the address of what it tries again
    completed = folder.run(env=ONLINE)
    assert completed.studies == {"fish"}
    assert "Left out" not in (folder / "results/report.html").read_text()
    asked = server.requests
    assert folder.run(env=ONLINE).written == set()
    assert server.requests == asked

    trace = folder.call("trace", "results/studies/fish/posteriors.png").stdout
    assert f"address: http://127.0.0.1:{server.server_port}/fish.csv\n" in trace
    assert "The hatchery" in trace
    folder.call("pack", "deposit.zip")
    with zipfile.ZipFile(folder / "deposit.zip") as archive:
        published = [completed.text.encode(), *map(archive.read, archive.namelist())]
    for secret in ("hunter2", "s3cret"):
        assert not any(secret.encode() in content for content in published)


def test_a_404_is_an_error_even_when_skipping(folder, server):
    server.manners = [answer(404)] * 2
    configure(folder, server.url, offline="skip")
    assert "Failed: fish: Cannot download" in folder.run(status=1, env=ONLINE).stderr


def test_only_the_download_needs_the_network(folder, silent_url):
    configure(folder, silent_url)
    folder.run("--dry-run", env=ONLINE)
    run = folder.run(status=1, env=ONLINE)
    assert "gives no answer" in run.stderr
    assert "results/studies/coin/posterior.csv" in run.written


def test_a_file_put_there_by_hand_is_verified_and_never_deleted(folder, silent_url):
    configure(folder, silent_url)
    target = "results/studies/fish/posterior.csv"
    folder.write("data/raw/fish.csv", LENGTHS)
    folder.run("--forceall", target)
    folder.run("--delete-all-output")
    assert not (folder / target).exists()
    assert (folder / "data/raw/fish.csv").read_text() == LENGTHS
    folder.write("data/raw/fish.csv", LENGTHS + "1,c\n")
    stderr = folder.run(target, status=1).stderr
    assert SHA256 in stderr
    assert hashlib.sha256(CONTENT + b"1,c\n").hexdigest() in stderr
    assert (folder / "data/raw/fish.csv").read_text() == LENGTHS + "1,c\n"
