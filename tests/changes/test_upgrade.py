"""Embedded homes that the earlier releases wrote."""

import shutil
from contextlib import closing
from copy import copy

import pytest
from filelock import FileLock

from tests.changes.earlier import crash_until_done
from tests.changes.first_release import GONE, FirstRelease
from tests.changes.project import TEXT, Project, files_holding
from tests.changes.saved_model import facts_then_and_now
from tests.changes.second_release import SecondRelease
from tests.support.folds import Fold
from veriroute.errors import VerirouteError
from veriroute.resolver.tables import CASES, current_totals
from veriroute.runtime.home import HomeInUseError
from veriroute.runtime.sqlite import SqliteBackend


def written_by(release):
    @pytest.fixture(scope="module")
    def written(tmp_path_factory):
        project = Project(tmp_path_factory.mktemp("upgrade"))
        earlier = release(project)
        shutil.copytree(project.data.parent, backup := tmp_path_factory.mktemp("backup") / "all")
        earlier.backup = backup
        return earlier

    return written


first, second = written_by(FirstRelease), written_by(SecondRelease)


def restored(earlier, folder):
    """A copy, in another place, of the home and the data as the earlier release left them."""
    project = Project(folder)
    shutil.copytree(earlier.backup, folder, dirs_exist_ok=True)
    return project


def test_a_home_of_the_first_release_opens_whole(first):
    assert files_holding(first.project.home, GONE)
    with first.running():
        first.check_upgraded()
    first.project.run()
    assert files_holding(first.project.home, GONE) == []
    assert "upgrade veriroute" in first.earlier("-m", "veriroute", "status").stderr


def test_a_home_of_the_second_release_opens_whole(second):
    with second.running():
        second.check_upgraded()


def test_a_model_that_the_second_release_saved_scores_as_it_did(shared_data, tmp_path):
    fold = Fold(shared_data / "wnut17", labelled=0)
    data = fold.write(tmp_path / "data", '[scorer]\nencoder = "none"\n')
    then, now = map(fold.score, facts_then_and_now(data, tmp_path / "model.zip"))
    assert now.f1 == pytest.approx(then.f1, abs=0.5)


def test_its_facts_can_be_exported_before_anything_has_run(second, tmp_path):
    facts = restored(second, tmp_path).facts()
    assert {f["id"]: f["accepted"] for f in facts} == {
        f["id"]: f["accepted"] for f in second.before
    }


@pytest.mark.parametrize("release", ["first", "second"])
def test_a_crash_at_any_commit_of_the_migration_loses_nothing(
    release, request, tmp_path, monkeypatch
):
    crashing = restored(request.getfixturevalue(release), tmp_path)
    calm = copy(crashing)
    calm.home = shutil.copytree(crashing.home, tmp_path / "calm")
    assert crash_until_done(crashing, SqliteBackend, monkeypatch) > 25
    for project in (calm, crashing):
        project.run()
    assert (crashing.facts(), crashing.status()["agents"]) == (
        calm.facts(),
        calm.status()["agents"],
    )


def test_the_first_releases_counts_are_completed_for_the_estimate(first, tmp_path):
    with restored(first, tmp_path).opened() as home:
        totals = current_totals(home.view)
    assert sum(totals.unsure_accepted_levels.values()) == totals.unsure_accepted > 0
    assert sum(totals.unsure_rejected_levels.values()) == totals.unsure_rejected > 0


def test_a_row_that_cannot_be_migrated_is_named_and_kept(second, tmp_path):
    project = restored(second, tmp_path)
    with closing(SqliteBackend(project.home / "state.sqlite")) as backend:
        backend.query("INSERT INTO rows VALUES ('resolver/cases', 'x', ?)", CASES.pack({}))
        with pytest.raises(VerirouteError, match="the row 'x' of resolver's cases"):
            project.status()
        backend.query("DELETE FROM rows WHERE key = 'x'")
    assert len(project.facts()) == len(second.before)


def test_a_home_is_left_alone_while_the_earlier_release_runs_in_it(second, tmp_path):
    project = restored(second, tmp_path)
    with FileLock(project.home / "run.lock"), pytest.raises(HomeInUseError):
        project.status()
    assert second.earlier("-m", "veriroute", "status", "--home", project.home).returncode == 0


def test_the_folder_is_the_truth_from_then_on_but_what_was_gone_stays(first, tmp_path):
    project = restored(first, tmp_path)
    project.run()
    project.write(d=TEXT, edited=TEXT).run(code=3)  # the rows of `c` and a correction are left over
    assert {(f["doc_id"], f["value"]) for f in project.facts()} == {
        ("d", value) for value in ("Bob", "Oslo", "Bergen")
    }
