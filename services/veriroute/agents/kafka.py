"""A client for agents that work from their Kafka topics. It needs nothing but those three."""

import time
import uuid
from contextlib import ExitStack, closing
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from msgspec import DecodeError, ValidationError

from veriroute.agents.client import BaseClient
from veriroute.errors import VerirouteError
from veriroute.messages import decode, encode
from veriroute.messages.base import Message
from veriroute.messages.tasks import Claim, Extension, Grant, Offer, Release, Task, Verdict
from veriroute.settings.file import load_settings
from veriroute.settings.kafka import KafkaSettings
from veriroute.settings.kafka_clients import client_options, naming_brokers

# Capacity can also return with the clock, which no offer announces.
_ASK_AGAIN_SECONDS = 30.0


class AgentClient(BaseClient):
    """Without `settings`, it reads the `VERIROUTE_KAFKA__` variables."""

    def __init__(
        self, agent: str, settings: KafkaSettings | None = None, *, person: str | None = None
    ) -> None:
        super().__init__(person)
        self.agent = agent
        self._settings = settings = settings or load_settings(None).kafka
        self._awaited: str | None = None
        self._offered = False
        options = client_options(settings) | {"allow_auto_create_topics": False}
        topics = [settings.prefix + kind.topic_of(agent) for kind in (Offer, Grant)]
        with naming_brokers(self._settings), ExitStack() as clients:
            self._consumer = clients.enter_context(closing(KafkaConsumer(**options)))
            self._producer = clients.enter_context(closing(KafkaProducer(**options)))
            if not self._consumer.topics().issuperset(topics):
                hidden = f". Or {settings.username} is not a credential of this agent"
                raise VerirouteError(
                    f"there is no topic {topics[0]}; add [agents.{agent}] to the settings "
                    "and restart the services" + (hidden if settings.username else "")
                )
            partitions = [TopicPartition(topic, 0) for topic in topics]
            self._consumer.assign(partitions)
            # Fixed before the first claim, so that its grant cannot be missed.
            for partition, end in self._consumer.end_offsets(partitions).items():
                self._consumer.seek(partition, end)
            self._connections = clients.pop_all()

    def extend(self, task: Task, lease: float | None = None) -> None:
        """Keep the task for `lease` more seconds, or else for the agent's usual lease."""
        self._send(Extension(agent=self.agent, task=task.id, lease=lease))

    def release(self, task: Task) -> None:
        """Give the task back unanswered."""
        self._send(Release(agent=self.agent, task=task.id))

    def _send_verdict(self, task: Task, **fields: Any) -> None:
        self._send(Verdict(agent=self.agent, task=task.id, given_at=time.time(), **fields))

    def _refill(self, count: int, lease: float | None, deadline: float) -> bool:
        """Claim, and claim again whenever an offer shows that there may be work."""
        ask_at = 0.0
        while not self._unstarted:
            if self._awaited is None and (self._offered or time.monotonic() >= ask_at):
                self._offered, request = False, uuid.uuid4().hex
                self._send(
                    Claim(
                        agent=self.agent,
                        request=request,
                        count=count,
                        lease=lease,
                        person=self._person,
                    )
                )
                self._awaited, ask_at = request, time.monotonic() + _ASK_AGAIN_SECONDS
            self._listen()
            # A claim that is under way may be charged, so its grant is worth a longer wait.
            patience = self._settings.timeout if self._awaited else 0.0
            if time.monotonic() > deadline + patience:
                break
        return bool(self._unstarted)

    def _listen(self) -> None:
        with naming_brokers(self._settings):
            fetched = self._consumer.poll(timeout_ms=200)
        for record in (record for records in fetched.values() for record in records):
            try:
                message = decode(record.value or b"")
            except DecodeError as error:
                raise VerirouteError(f"{record.topic}, offset {record.offset}: {error}") from error
            if isinstance(message, Offer):
                self._offered = True
            elif isinstance(message, Grant) and message.request == self._awaited:
                self._unstarted.extend(message.tasks)
                self._awaited = None

    def _send(self, message: Message) -> None:
        try:
            payload = encode(message)
            decode(payload)  # else the mistake would show only as a dead letter
        except (TypeError, ValidationError) as error:
            raise VerirouteError(f"not a valid {type(message).__name__}: {error}") from error
        with naming_brokers(self._settings):
            sent = self._producer.send(self._settings.prefix + message.topic, payload)
            sent.get(self._settings.timeout)
