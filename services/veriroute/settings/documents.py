from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field, PlainValidator, SerializationInfo, field_serializer

from veriroute.settings.base import Section, Share
from veriroute.settings.expressions import parse_rule

MAX_RULES = 100

RuleFunction = Callable[[dict[str, Any]], object]


def _checked(rule: object) -> object:
    if isinstance(rule, str):
        parse_rule(rule)
    elif not callable(rule):
        raise ValueError('write a rule as text, as in "net + tax == total"')
    return rule


RuleSetting = Annotated[str | RuleFunction, PlainValidator(_checked, json_schema_input_type=str)]


class DocumentSettings(Section):
    rules: list[RuleSetting] = Field([], max_length=MAX_RULES)
    """What must hold among a document's values: see [Rules](rules.md)."""
    max_error: float | None = Field(None, gt=0, lt=1)
    """Of the ready documents, at most this share has a wrong cell, with 95% confidence."""
    audit_share: Share = 0.05
    """Once `max_error` has been shown, the share of ready documents that is still checked whole."""

    @property
    def functions(self) -> list[RuleFunction]:
        """The rules that were given in Python."""
        return [rule for rule in self.rules if callable(rule)]

    @cached_property
    def attributes(self) -> dict[str, str]:
        """The attributes that the expressions name, each with a rule that does."""
        texts = (rule for rule in self.rules if isinstance(rule, str))
        return {name: rule for rule in texts for name in parse_rule(rule).attributes}

    @field_serializer("rules")
    def _without_code(self, rules: list[RuleSetting], info: SerializationInfo) -> list[Any]:
        return [rule for rule in rules if isinstance(rule, str) or not info.mode_is_json()]
