"""The Kafka runtime's baseline: a bare Faust agent that copies one topic to the next."""

import asyncio
import sys

import faust
from faust.app.base import BootStrategy


class NoWeb(BootStrategy):
    enable_web = False


class App(faust.App):
    BootStrategy = NoWeb


async def main(broker, source, target):
    app = App(
        source,
        broker=f"kafka://{broker}",
        key_serializer="raw",
        value_serializer="raw",
        stream_recovery_delay=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    onward = app.topic(target)

    @app.agent(app.topic(source))
    async def hop(stream):
        async for key, value in stream.items():
            await onward.send(key=key, value=value)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
