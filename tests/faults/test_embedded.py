"""`veriroute run` killed, out of disk, started twice, and restored from a copy."""

import json
import random
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest

from tests.support.folds import replayed
from tests.support.processes import Process
from veriroute.sample.lakes import write_sample

SETTINGS = (
    'scorer.encoder = "none"\nensemble.method = "weighted"\ntrainer.retrain = false\n'
    "gateway.port = 0\nmetrics.port = 0\n"
    + replayed("expert", trusted=True, capacity=60, max_open=10)
)


def veriroute(home, *arguments):
    log = home.with_name(f"{home.name}-{arguments[0]}.log")
    return Process(["veriroute", *arguments, "--home", home], log).start()


def output(home, *arguments):
    command = veriroute(home, *arguments)
    assert command.wait(200) == 0, command.output
    return command.recent_output


def finish(home, data):
    """The facts, with the verdicts that each rests on, and what the expert was charged."""
    output(home, "run", data, "--until-idle")
    facts = list(map(json.loads, output(home, "export", "--all").splitlines()))
    paid = json.loads(output(home, "status", "--json"))["agents"]["expert"]["paid"]
    return [{**fact, "model": None} for fact in facts], paid


def commits(home):
    file = f"file:{home}/state.sqlite?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(file, uri=True)) as state:
        return state.execute("SELECT coalesce(sum(version), 0) FROM checkpoints").fetchone()[0]
    return 0


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_sample(folder, documents=150, labelled=20)
    (folder / "veriroute.toml").write_text(SETTINGS)
    return folder


@pytest.fixture(scope="module")
def undisturbed(data, tmp_path_factory):
    facts, paid = finish(tmp_path_factory.mktemp("undisturbed") / "home", data)
    assert sum(len(fact["verdicts"]) for fact in facts) == paid == 60
    return facts, paid


def test_killed_again_and_again_the_same_command_finishes_the_job(data, undisturbed, tmp_path):
    home, rng = tmp_path / "home", random.Random(0)

    def kill_when(moment):
        run = veriroute(home, "run", data, "--until-idle")
        run.wait_until(moment, "the moment to kill", every=0.001)
        run.kill()

    kill_when(lambda: any(home.glob("blobs/*/documents/*")))
    kill_when(lambda: any(home.glob("blobs/*/models/1")))  # while the bundle is being written
    for step in (1, 3, 5, 7, 9):
        goal = commits(home) + step
        kill_when(lambda goal=goal: commits(home) >= goal and not time.sleep(rng.random() / 200))
    assert finish(home, data) == undisturbed


def test_a_full_disk_stops_it_with_a_clear_error_and_loses_nothing(data, undisturbed, tmp_path):
    disk, home = tmp_path / "disk", tmp_path / "home"
    disk.mkdir()
    small = f"mount -t tmpfs -o size=1500k tmpfs {shlex.quote(str(disk))}"
    shell = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*shell, small]).returncode:
        shell, small = ["sh", "-c"], "ulimit -f 1000"  # writes fail too, with another code
    script = (
        f"({small}; veriroute run {shlex.quote(str(data))} --until-idle --home disk); "
        "status=$?; cp -a disk home; exit $status"
    )
    run = Process([*shell, script], tmp_path / "full.log").start()
    assert run.wait(200) == 1
    assert "Traceback" not in run.output
    error = run.output.splitlines()[-1]
    assert error.startswith("error: ")
    assert any(cause in error for cause in ("disk is full", "No space left", "disk I/O error"))
    assert commits(home) > 0
    assert finish(home, data) == undisturbed


def test_a_second_run_is_refused_while_export_and_status_work(data, tmp_path):
    home = tmp_path / "home"
    first = veriroute(home, "run", data)
    try:
        first.wait_until(lambda: commits(home) > 10, "work to be under way")
        second = veriroute(home, "run", data, "--until-idle")
        assert second.wait() == 1
        assert "in use by another" in second.output
        first.wait_until(lambda: output(home, "export"), "facts")
        assert json.loads(output(home, "status", "--json"))["documents"] == 150
        assert first.stop() == 0
    finally:
        first.kill()


def test_a_copy_of_a_stopped_home_is_a_backup(data, undisturbed, tmp_path):
    home = tmp_path / "home"
    run = veriroute(home, "run", data, "--until-idle")
    run.wait_until(lambda: commits(home) > 15, "work to be under way", every=0.001)
    run.kill()
    restored = shutil.copytree(home, tmp_path / "restored")
    shutil.rmtree(home)
    assert finish(restored, data) == undisturbed
