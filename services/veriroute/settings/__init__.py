"""Settings: a TOML file, overridden by variables such as `VERIROUTE_ASSIGNER__WINDOW`."""

import difflib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from veriroute.errors import VerirouteError
from veriroute.messages.identity import attribute_name
from veriroute.settings.attributes import AttributeSettings
from veriroute.settings.base import Section
from veriroute.settings.contract import Contract, contract_of
from veriroute.settings.documents import DocumentSettings
from veriroute.settings.ensemble import EnsembleSettings
from veriroute.settings.gateway import GatewaySettings
from veriroute.settings.ingest import IngestSettings
from veriroute.settings.json_schema import ANY_CATEGORY, schemas_by_category
from veriroute.settings.kafka import KafkaSettings, RedisSettings
from veriroute.settings.scorer import ScorerSettings
from veriroute.settings.systems import SystemSettings
from veriroute.settings.verification import AgentSettings, AssignerSettings, TrainerSettings

AgentName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]  # names a topic
Schemas = Annotated[dict[str, Any] | Path | None, BeforeValidator(schemas_by_category)]
AttributeName = Annotated[str, AfterValidator(attribute_name)]


_UNSET_ATTRIBUTE = AttributeSettings()


class MetricsSettings(Section):
    host: str = "127.0.0.1"
    """The address of `/metrics` and `/healthz`."""
    port: int = Field(9420, ge=0, le=65535)
    """Their port. 0 takes any free one."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="VERIROUTE_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
    )

    runtime: Literal["embedded", "kafka"] = "embedded"
    """Where messages and state are kept: SQLite in the home, or Kafka and Redis."""
    blobs: str | None = None
    """An fsspec URL for text, features and models. Unset, they are kept in the home."""
    seed: int = Field(0, ge=0)
    """Seeds training and the draw of audits."""
    max_poison: int = Field(100, ge=1)
    """A service stops once this many messages in a row have become dead letters."""
    json_schema: Schemas = None
    """The JSON Schema that the output must follow, or a table of them by category."""
    placeholders: list[str] = []
    """Spellings that mean "no value" in every attribute that names none of its own."""

    former_agents: list[str] = []
    """Trusted agents that are no longer under `[agents]`. The home fills this in."""

    documents: DocumentSettings = DocumentSettings()
    ingest: IngestSettings = IngestSettings()
    ensemble: EnsembleSettings = EnsembleSettings()
    scorer: ScorerSettings = ScorerSettings()
    assigner: AssignerSettings = AssignerSettings()
    trainer: TrainerSettings = TrainerSettings()
    gateway: GatewaySettings = GatewaySettings()
    metrics: MetricsSettings = MetricsSettings()
    kafka: KafkaSettings = KafkaSettings()
    redis: RedisSettings = RedisSettings()
    agents: dict[AgentName, AgentSettings] = {}
    systems: dict[str, SystemSettings] = {}
    attributes: dict[AttributeName, AttributeSettings] = {}

    def attribute(self, name: str, category: str | None = None) -> AttributeSettings:
        """Lays an attribute's settings over its schema's or, with no `category`, all schemas'."""
        own = self.attributes.get(name, _UNSET_ATTRIBUTE)
        if not (self._schemas or self.placeholders):
            return own
        contracts = map(self.contract, self._schemas if category is None else [category])
        first, *rest = [c.attributes[name] for c in contracts if c and name in c.attributes] or [{}]
        agreed = {key: one for key, one in first.items() if all(one == o.get(key) for o in rest)}
        given = {key: getattr(own, key) for key in own.model_fields_set}
        return AttributeSettings(**{"placeholders": self.placeholders} | agreed | given)

    def contract(self, category: str) -> Contract | None:
        schema = self._schemas.get(category) or self._schemas.get(ANY_CATEGORY)
        return contract_of(schema) if schema else None

    @cached_property
    def declared(self) -> frozenset[str]:
        """The attributes that the settings or any schema name."""
        contracts = map(contract_of, self._schemas.values())
        return frozenset(self.attributes).union(*(one.attributes for one in contracts))

    @cached_property
    def _schemas(self) -> dict[str, str]:
        """Holds the schemas as JSON text, since a compiled validator cannot be copied."""
        schemas = self.json_schema if isinstance(self.json_schema, dict) else {}
        return {category: json.dumps(schema) for category, schema in schemas.items() if schema}

    @property
    def trusted(self) -> frozenset[str]:
        present = (name for name, agent in self.agents.items() if agent.trusted)
        return frozenset(present).union(self.former_agents)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def settings_from(values: Mapping[str, Any], source: str) -> Settings:
    # pydantic-settings would take such keys as instructions to itself.
    if private := [key for key in values if key.startswith("_")]:
        raise VerirouteError(f"{source}: {private[0]}: unknown key")
    try:
        return Settings(**values)
    except SettingsError as error:
        raise VerirouteError(f"environment: {error}") from error
    except ValidationError as error:
        problems = "; ".join(map(_describe, error.errors()))
        # Not chained: the original quotes the values, and one may be a secret.
        raise VerirouteError(f"{source} (or its VERIROUTE_ variables): {problems}") from None


def _describe(problem: ErrorDetails) -> str:
    path = [str(part) for part in problem["loc"]]
    if problem["type"] != "extra_forbidden":
        cause = problem["msg"].removeprefix("Value error, ")
        return f"{'.'.join(path)}: {cause}" if path else cause
    sections = Settings.model_json_schema()["$defs"].values()
    keys = {*Settings.model_fields, *(key for s in sections for key in s.get("properties", ()))}
    close = difflib.get_close_matches(path[-1], keys - {path[-1]}, n=1)
    return f"{'.'.join(path)}: unknown key" + (f" (did you mean {close[0]}?)" if close else "")
