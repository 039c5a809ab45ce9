from types import SimpleNamespace

import pytest

from veriroute.assigner.tables import Account, Ledger
from veriroute.runtime.pacing import room_for_rescoring


def room(waiting, since_last_claim):
    """For one of four shards, whose documents each count as 100 extractions."""
    ledger = Ledger(accounts={"expert": Account(last_claim_at=0.0)})
    turn = SimpleNamespace(now=since_last_claim, view=SimpleNamespace(get=lambda *_: ledger))
    shard = SimpleNamespace(turn=turn, progress=SimpleNamespace(extractions=800, released=10))
    backend = SimpleNamespace(
        shards=lambda _: 4, lag=lambda service, _: waiting if service == "resolver" else 0
    )
    return room_for_rescoring(backend, shard)


@pytest.mark.parametrize(("waiting", "expected"), [(0, 10), (4, 6), (5, 0), (10, 0)])
def test_while_an_agent_works_the_shards_share_one_small_allowance(waiting, expected):
    assert room(waiting, since_last_claim=5) == expected


def test_otherwise_each_shard_has_a_large_one():
    assert room(40, since_last_claim=600) == 160 - 10
