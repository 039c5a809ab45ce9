"""What every message shares: a type tag, a format version, a topic and a key."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1)]
Offset = Annotated[int, Meta(ge=0, lt=2**31)]
Probability = Annotated[float, Meta(ge=0, le=1)]


class Part(Struct, kw_only=True, omit_defaults=True):
    """A piece of a message or of stored state. New fields need defaults."""


class Message(Struct, kw_only=True, tag=True, tag_field="type"):
    """One record on a topic, as JSON. A reader refuses a `format` that it does not know."""

    TOPIC: ClassVar[str]
    format: Literal[1] = 1

    @property
    def topic(self) -> str:
        return self.TOPIC

    @property
    def key(self) -> str | None:
        """Messages with one key keep their order. `None` goes to every shard of the topic."""
        return None


class DocumentMessage(Message, kw_only=True):
    doc_id: Name

    @property
    def key(self) -> str:
        return self.doc_id


class AgentMessage(Message, kw_only=True):
    """Travels on its agent's own topic, so broker ACLs decide who may speak for an agent."""

    agent: Name

    @property
    def topic(self) -> str:
        return self.topic_of(self.agent)

    @classmethod
    def topic_of(cls, agent: str) -> str:
        return f"{cls.TOPIC}.{agent}"
