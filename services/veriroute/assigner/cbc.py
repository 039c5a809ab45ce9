"""Runs CBC on a PuLP problem under a deadline.

PuLP's own `solve` waits for ever, leaves files behind on failure, and calls a run that stopped
early optimal. Here PuLP writes the problem and reads the solution, and the process is ours.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import pulp
from pulp.apis.coin_api import pulp_cbc_path


class SolverError(Exception):
    """CBC hung, crashed or found no optimum."""


class Cbc:
    """All the problems given to one instance share its `timeout`."""

    def __init__(self, timeout: float = 600.0, program: str = pulp_cbc_path) -> None:
        self._deadline = time.monotonic() + timeout
        self._program = program

    def solve(self, problem: pulp.LpProblem) -> None:
        """Give the problem's variables their optimal values."""
        left = self._deadline - time.monotonic()
        with tempfile.TemporaryDirectory(prefix="veriroute-cbc-") as folder:
            variables, variable_names, row_names, _ = problem.writeMPS(
                f"{folder}/problem.mps", rename=True
            )
            command = [self._program, "problem.mps", "-max"]
            command += ["-sec", f"{left + 1:.0f}"]  # so that it ends even if we are killed
            command += ["-solve" if problem.isMIP() else "-initialSolve", "-solution", "solution"]
            try:
                subprocess.run(
                    command,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=left,
                    check=True,
                )
                _, values, *_, status = pulp.COIN_CMD().readsol_MPS(
                    Path(folder, "solution"), problem, variables, variable_names, row_names
                )
            except (subprocess.SubprocessError, OSError, IndexError, ValueError) as error:
                raise SolverError(f"CBC failed: {error}") from error
        if status != pulp.LpSolutionOptimal:
            raise SolverError(f"CBC ended with: {pulp.LpSolution[status]}")
        problem.assignVarsVals(values)
