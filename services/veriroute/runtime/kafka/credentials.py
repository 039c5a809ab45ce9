"""Logins for outside clients: each is a SCRAM user whose ACLs reach only its role's topics."""

import re
import secrets
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourcePatternFilter,
    ResourceType,
    UserScramCredentialDeletion,
    UserScramCredentialUpsertion,
)
from kafka.errors import NoError

from veriroute.errors import VerirouteError
from veriroute.runtime.kafka.cluster import Cluster
from veriroute.runtime.wiring import PIPELINE, UPKEEP
from veriroute.settings.kafka import KafkaSettings

MECHANISM = "SCRAM-SHA-512"


class Credential(NamedTuple):
    """Its topics and consumer groups, by their full names."""

    user: str
    reads: list[str]
    writes: list[str]
    groups: list[str]


class Credentials:
    """The brokers alone keep them, and of a password only a salted hash."""

    def __init__(self, cluster: Cluster, settings: KafkaSettings) -> None:
        self._cluster = cluster
        self._prefix = settings.prefix
        self._timeout = settings.timeout
        # This fails without an authorizer, where any login would have access to everything.
        self._acls(self._prefix)

    def create(
        self, holder: str, reads: Sequence[str], writes: Sequence[str], group: str | None = None
    ) -> tuple[str, str]:
        """The user, and the password, which cannot be had again."""
        user, password = f"{self._prefix}{holder}-{secrets.token_hex(4)}", secrets.token_hex(24)
        wanted = [(ACLOperation.READ, ResourceType.TOPIC, self._prefix + topic) for topic in reads]
        wanted += [(ACLOperation.WRITE, ResourceType.TOPIC, self._prefix + t) for t in writes]
        if reads:
            wanted.append((ACLOperation.READ, ResourceType.GROUP, self._checked(group or user)))
        if writes:
            wanted.append((ACLOperation.WRITE, ResourceType.TRANSACTIONAL_ID, user))
        acls = [
            ACL(f"User:{user}", "*", may, ACLPermissionType.ALLOW, ResourcePattern(kind, name))
            for may, kind, name in wanted
        ]
        self._alter(UserScramCredentialUpsertion(user, MECHANISM, password))
        if failed := self._cluster.ask(lambda admin: admin.create_acls(acls))["failed"]:
            self._alter(UserScramCredentialDeletion(user, MECHANISM))
            raise VerirouteError(f"the brokers refused the ACLs of {user}: {failed[0].__name__}")
        self._wait(lambda: len(self._acls(user)) == len(acls))
        return user, password

    def all(self) -> list[Credential]:
        return [self._describe(user) for user in self._users()]

    def revoke(self, user: str) -> None:
        """The ACLs go first: a login is checked only when a connection opens."""
        if user not in self._users():
            raise VerirouteError("no credential has that user; `veriroute credential list` has all")
        [(_, _, error)] = self._cluster.ask(lambda admin: admin.delete_acls([_all_of(user)]))
        if error is not NoError:
            raise VerirouteError(f"the brokers kept the ACLs of {user}: {error.__name__}")
        self._alter(UserScramCredentialDeletion(user, MECHANISM))
        self._wait(lambda: user not in self._users())

    def _checked(self, group: str) -> str:
        """A stranger in a service's group would be given its shards. `*` means every group."""
        taken = tuple(self._prefix + service for service in (*PIPELINE, *UPKEEP))
        if group in ("*", *taken) or group.startswith(f"{self._prefix}agent."):
            raise VerirouteError(f"the group {group} would reach veriroute's own; name another")
        return group

    def _users(self) -> list[str]:
        ours = re.compile(re.escape(self._prefix) + r"[\w-]+-[0-9a-f]{8}")
        users = self._cluster.ask(lambda admin: admin.describe_user_scram_credentials())
        return sorted(filter(ours.fullmatch, users))

    def _acls(self, user: str) -> list[ACL]:
        return list(self._cluster.ask(lambda admin: admin.describe_acls(_all_of(user)))[0])

    def _describe(self, user: str) -> Credential:
        allowed = [(acl.operation, acl.resource_pattern) for acl in self._acls(user)]

        def names(operation: ACLOperation, kind: ResourceType) -> list[str]:
            return sorted(
                on.resource_name
                for may, on in allowed
                if (may, on.resource_type) == (operation, kind)
            )

        return Credential(
            user,
            reads=names(ACLOperation.READ, ResourceType.TOPIC),
            writes=names(ACLOperation.WRITE, ResourceType.TOPIC),
            groups=names(ACLOperation.READ, ResourceType.GROUP),
        )

    def _alter(self, change: UserScramCredentialUpsertion | UserScramCredentialDeletion) -> None:
        causes = self._cluster.ask(lambda admin: admin.alter_user_scram_credentials([change]))
        if cause := causes[change.user]:
            raise VerirouteError(f"the brokers refused a change to {change.user}: {cause}")

    def _wait(self, applied: Callable[[], bool]) -> None:
        """The controller answers a moment before the brokers hear of a change."""
        deadline = time.monotonic() + self._timeout
        while not applied():
            if time.monotonic() > deadline:
                raise VerirouteError("the brokers have yet to apply the change")
            time.sleep(0.05)


def _all_of(user: str) -> ACLFilter:
    anything = ResourcePatternFilter(ResourceType.ANY, None, ACLResourcePatternType.ANY)
    return ACLFilter(f"User:{user}", None, ACLOperation.ANY, ACLPermissionType.ANY, anything)
