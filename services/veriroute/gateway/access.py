"""Who is calling, and what a request may reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from veriroute.gateway.tokens import Role, Token, Tokens
from veriroute.inputs.fields import as_name
from veriroute.messages.base import Message
from veriroute.runtime.home import Home
from veriroute.telemetry import metrics

_bearer = HTTPBearer(auto_error=False, description="From `veriroute token create`.")


@dataclass(frozen=True)
class Caller:
    home: Home
    token: Token

    @property
    def agent(self) -> str:
        assert self.token.agent is not None, "only agents' routes ask"
        return self.token.agent

    def person(self, given: str | None) -> str | None:
        """The token's own person, or else the name that the request gave."""
        return self.token.person or (None if given is None else as_name("person", given))

    def publish(self, *messages: Message) -> None:
        """Durable on return."""
        self.home.backend.publish(messages)
        metrics.MESSAGES_OUT.labels("gateway").inc(len(messages))


def _with_role(roles: Sequence[Role]) -> Callable[..., Caller]:
    def identify(
        request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Caller:
        home: Home = request.app.state.home
        token = Tokens(home.blobs).find(bearer.credentials) if bearer else None
        if token is None:
            cause = "the token is unknown or revoked" if bearer else "send `Authorization: Bearer`"
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        if token.role not in roles:
            raise HTTPException(403, f"this needs an {roles[0]} token, not an {token.role} token")
        if token.agent is not None:
            agent = home.settings.agents.get(token.agent)
            if agent is None or agent.kind != "external":
                raise HTTPException(403, f"the settings have no external agent {token.agent}")
        return Caller(home, token)

    return identify


Agent = Annotated[Caller, Depends(_with_role(["agent"]))]
Producer = Annotated[Caller, Depends(_with_role(["ingest"]))]
Operator = Annotated[Caller, Depends(_with_role(["operator"]))]
Reviewer = Annotated[Caller, Depends(_with_role(["agent", "operator"]))]
Anyone = Annotated[Caller, Depends(_with_role(["agent", "ingest", "operator"]))]
