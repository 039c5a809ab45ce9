"""An embedded home of release 0.1.0."""

import itertools
import shutil
from contextlib import suppress
from copy import copy as copy_of

import pytest

from tests.changes.earlier import GONE, EarlierHome
from tests.changes.project import TEXT, Project, files_holding
from veriroute.runtime.sqlite import SqliteBackend


class CrashError(BaseException):
    pass


@pytest.fixture(scope="module")
def written(tmp_path_factory, release_source):
    project = Project(tmp_path_factory.mktemp("upgrade"))
    command = ["-m", "veriroute", "run", project.data, "--home", project.home]
    earlier = EarlierHome(project, release_source, command)
    shutil.copytree(project.home, project.home.with_name("backup"))
    return earlier


@pytest.fixture
def copy(written, tmp_path):
    shutil.copytree(written.project.home.with_name("backup"), tmp_path / "home")
    project = Project(tmp_path)
    shutil.copytree(written.project.data, project.data, dirs_exist_ok=True)
    return project


def test_it_opens_with_its_facts_verdicts_tokens_and_charges(written):
    assert files_holding(written.project.home, GONE)
    with written.running():
        written.check_upgraded()
    assert files_holding(written.project.home, GONE) == []
    assert "upgrade veriroute" in written.earlier_status()


def test_a_crash_at_any_commit_of_the_upgrade_loses_nothing(copy, tmp_path, monkeypatch):
    calm = copy_of(copy)
    calm.home = shutil.copytree(copy.home, tmp_path / "calm")
    calm.run()
    commit, crashes = SqliteBackend.commit, 0
    while True:
        commits = itertools.count()

        def commit_once(*arguments, commits=commits):
            if next(commits):
                raise CrashError
            commit(*arguments)

        with monkeypatch.context() as patch, suppress(CrashError):
            patch.setattr(SqliteBackend, "commit", commit_once)
            copy.run()
            break
        crashes += 1
    assert crashes > 8
    assert (copy.facts(), copy.status()["agents"]) == (calm.facts(), calm.status()["agents"])


def test_the_folder_is_the_truth_from_then_on_but_what_was_gone_stays(copy):
    copy.run()
    copy.write(d=TEXT, edited=TEXT).run(code=3)  # the rows of `c` and a correction are left over
    assert {(f["doc_id"], f["value"]) for f in copy.facts()} == {
        ("d", value) for value in ("Bob", "Oslo", "Bergen")
    }
