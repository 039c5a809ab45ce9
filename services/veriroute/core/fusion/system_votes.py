"""A table's votes as the stacker sees them: one column for each system that it was trained on."""

from dataclasses import dataclass

import numpy as np

from veriroute.core.arrays import Flags, Floats
from veriroute.core.fusion.table import CandidateTable

# How often a system backs a value of which all that is known is that another system found it.
USUAL_AGREEMENT = 0.35
# A system that the model has not seen counts as this much of a voter until the next fit.
NEWCOMER = 0.5


@dataclass(frozen=True)
class SystemVotes:
    """`votes` is `cast`, but a missing system has the chance that it would have agreed."""

    systems: list[str]
    cast: Flags
    reported: Flags
    votes: Floats
    share: Floats

    @classmethod
    def of(cls, table: CandidateTable, systems: list[str]) -> "SystemVotes":
        column = {system: index for index, system in enumerate(systems)}
        known = np.array([system in column for system in table.systems], dtype=bool)
        columns = [column[system] for system in table.systems if system in column]
        cast, reported = np.zeros((2, len(table), len(systems)), dtype=bool)
        cast[:, columns], reported[:, columns] = table.votes[:, known], table.reported[:, known]
        # One vote made the row a candidate, so only the others show how far systems agree.
        agreement = (table.votes.sum(axis=1) - 1 + USUAL_AGREEMENT) / table.reported.sum(axis=1)
        votes = np.where(reported, cast, agreement[:, None])
        support = votes.sum(axis=1) + NEWCOMER * table.votes[:, ~known].sum(axis=1)
        voters = len(systems) + NEWCOMER * table.reported[:, ~known].sum(axis=1)
        return cls(systems, cast, reported, votes, support / voters)
