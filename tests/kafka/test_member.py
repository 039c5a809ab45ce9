"""What the runtime makes up for in Faust's streams, against the installed Faust."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from prometheus_client import REGISTRY

from tests.support.processes import free_port
from tests.support.toys import TEXTS, Journal
from veriroute.errors import VerirouteError
from veriroute.messages.records import Document
from veriroute.runtime.backend import Incoming
from veriroute.runtime.kafka.inbox import Inbox, Unacknowledged
from veriroute.runtime.kafka.member import Member
from veriroute.runtime.kafka.shard import Shard
from veriroute.runtime.kafka.turns import Turns
from veriroute.runtime.kafka.watchdog import Watchdog
from veriroute.runtime.kafka.wire import Delivery

IDS = [f"d{number}" for number in range(6)]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def join(home, cleanup, stop):
    """A worker of `Journal` that has been through its first rebalance."""
    turns = Turns(Journal(), home.backend, home.settings)
    member = Member(turns, home.settings.kafka, home.folder)
    cleanup.push_async_callback(member.leave)
    cleanup.callback(asyncio.create_task(member.take_part()).cancel)
    cleanup.push_async_callback(asyncio.wait, [asyncio.create_task(turns.take(stop))])
    cleanup.callback(stop.set)
    await until(lambda: member.app.rebalancing_count and not member.app.rebalancing)
    return member


def test_a_topic_that_was_missing_when_the_group_formed_is_read_once_it_is_back(home, caplog):
    """A broker that is starting knows no topics yet, just as this one does not."""

    def unheld():
        return REGISTRY.get_sample_value("veriroute_unheld_shards", {"service": "ingest"})

    async def join_too_early():
        watchdog = Watchdog([Journal()], home.backend.cluster, home.settings.kafka)
        async with AsyncExitStack() as cleanup:
            await join(home, cleanup, asyncio.Event())
            assert "Ignoring missing topic" in caplog.text
            assert (await asyncio.to_thread(watchdog.is_healthy), unheld()) == (False, 2)
            await asyncio.to_thread(home.backend.publish, [Document(doc_id="a", text="x")])
            await until(lambda: home.view.get(TEXTS, "a"))
            assert (await asyncio.to_thread(watchdog.is_healthy), unheld()) == (True, 0)

    asyncio.run(join_too_early())


def test_first_records_that_come_during_a_rebalance_need_no_later_one_to_be_read(home):
    documents = [Document(doc_id=doc_id, text="x") for doc_id in IDS]
    home.backend.declare()

    async def publish_before_the_flow_resumes(*_, **__):
        await asyncio.to_thread(home.backend.publish, documents)
        await asyncio.sleep(0.5)

    async def rebalance():
        async with AsyncExitStack() as cleanup:
            first = await join(home, cleanup, stop := asyncio.Event())
            first.app.on_rebalance_complete.connect(publish_before_the_flow_resumes)
            await join(home, cleanup, stop)
            await until(lambda: len(list(home.view.scan(TEXTS))) == len(IDS))

    asyncio.run(rebalance())
    assert dict(home.view.scan(TEXTS)) == {doc_id: ["x"] for doc_id in IDS}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # Faust's own
def test_a_broker_that_goes_while_a_service_starts_is_named(home):
    gone = f"127.0.0.1:{free_port()}"
    settings = home.settings.kafka.model_copy(update={"bootstrap_servers": gone})

    async def start():
        member = Member(Turns(Journal(), home.backend, home.settings), settings, home.folder)
        try:
            await member.take_part()
        finally:
            await member.leave()

    with pytest.raises(VerirouteError, match=r"could not join its group: .*127\.0\.0\.1"):
        asyncio.run(start())


def test_records_that_the_stream_skipped_are_read_before_the_next(open_home, kafka_settings):
    home = open_home(kafka_settings({"partitions": 1}))
    home.backend.publish([Document(doc_id="a", text=text) for text in "wxyz"])
    first, *_, last = home.backend.cluster.read(("records", 0), 0, 4)
    Shard(Journal(), home.backend, 0, max_poison=100).consume([first, last])
    assert home.view.get(TEXTS, "a") == [*"wxyz"]


def test_large_records_come_in_small_batches_and_the_stream_waits():
    sizes = [3 << 20] * 6 + [1] * 150

    async def batch_sizes():
        inbox, taken = Inbox(batch_size=100), []

        async def feed():
            for offset, size in enumerate(sizes):
                delivery = Delivery(0, True, Incoming("records", offset, bytes(size)))
                await inbox.put(Unacknowledged(delivery, list))

        feeding = asyncio.create_task(feed())
        while not (feeding.done() and inbox.empty):
            taken.append(len((await inbox.take(timeout=60))[0]))
        return taken

    assert asyncio.run(batch_sizes()) == [3, 3, 100, 50]
