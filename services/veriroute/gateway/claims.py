"""A claim is a message to the assigner, and its answer a receipt in the assigner's state."""

import time
import uuid

from fastapi import HTTPException
from msgspec.structs import replace

from veriroute.assigner.tables import RECEIPTS, TASKS, Assignment, offers_to, receipt_key
from veriroute.gateway.access import Caller
from veriroute.messages.tasks import Claim, Release
from veriroute.runtime.home import Home

_FIRST_PAUSE, _LONGEST_PAUSE = 0.004, 0.1


class Claims:
    """A claim that timed out is still granted later, and charged.

    A client that named its request collects those tasks by repeating it. Nobody can collect the
    others, so they are released.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._orphans: set[str] = set()

    def claim(self, caller: Caller, claim: Claim) -> list[Assignment]:
        """One whose `request` is empty is given an id here."""
        agent, named = caller.agent, claim.request or uuid.uuid4().hex
        key = receipt_key(agent, named)
        # Read before the receipt, since an earlier try of this claim may take the last offer.
        offered = self._home.view.lowest(offers_to(agent), 1)
        granted = self._granted(key)
        if granted is None and offered:
            caller.publish(replace(claim, request=named))
            if (granted := self._await(key)) is None:
                if not claim.request:
                    self._orphans.add(key)
                raise HTTPException(504, "the assigner did not answer in time; repeat the request")
        return granted or []

    def release_orphans(self) -> None:
        for key in self._orphans.copy():
            if (granted := self._granted(key)) is not None:
                self._home.backend.publish([Release(agent=t.agent, task=t.id) for t in granted])
                self._orphans.remove(key)

    def _await(self, key: str) -> list[Assignment] | None:
        deadline = time.monotonic() + self._home.settings.gateway.claim_timeout
        pause = _FIRST_PAUSE
        while (granted := self._granted(key)) is None and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(1.3 * pause, _LONGEST_PAUSE)
        return granted

    def _granted(self, key: str) -> list[Assignment] | None:
        """The claim's tasks that are still held, or `None` if the assigner has yet to see it."""
        view = self._home.view
        if (receipt := view.get(RECEIPTS, key)) is None:
            return None
        tasks = (view.get(TASKS, task_id) for task_id in receipt.tasks)
        return [task for task in tasks if task and task.state == "claimed"]
