"""Settings: a TOML file, overridden by variables such as `VERIROUTE_ASSIGNER__WINDOW`."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError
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
from veriroute.settings.ensemble import EnsembleSettings
from veriroute.settings.gateway import GatewaySettings
from veriroute.settings.ingest import IngestSettings
from veriroute.settings.kafka import KafkaSettings, RedisSettings
from veriroute.settings.scorer import ScorerSettings
from veriroute.settings.systems import SystemSettings
from veriroute.settings.verification import AgentSettings, AssignerSettings, TrainerSettings

AgentName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]  # names a topic
AttributeName = Annotated[str, AfterValidator(attribute_name)]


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

    @property
    def trusted(self) -> frozenset[str]:
        return frozenset(name for name, agent in self.agents.items() if agent.trusted)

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
        return f"{'.'.join(path)}: {problem['msg'].removeprefix('Value error, ')}"
    sections = Settings.model_json_schema()["$defs"].values()
    keys = {*Settings.model_fields, *(key for s in sections for key in s.get("properties", ()))}
    close = difflib.get_close_matches(path[-1], keys - {path[-1]}, n=1)
    return f"{'.'.join(path)}: unknown key" + (f" (did you mean {close[0]}?)" if close else "")
