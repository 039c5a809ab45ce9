"""Runs CBC on a PuLP problem under a deadline, or SciPy's HiGHS where CBC cannot run.

PuLP's own `solve` waits for ever, leaves files behind on failure, and calls a run that stopped
early optimal. Here PuLP writes the problem and reads the solution, and the process is ours.
"""

import math
import subprocess
import tempfile
import time
from pathlib import Path

import pulp
from pulp.apis.coin_api import pulp_cbc_path


class SolverError(Exception):
    """The solver ran out of time, or found no optimum."""


class Cbc:
    """All the problems given to one instance share its `timeout`."""

    def __init__(self, timeout: float = 600.0, program: str = pulp_cbc_path) -> None:
        self._deadline = time.monotonic() + timeout
        self._program = program

    def solve(self, problem: pulp.LpProblem) -> None:
        """Give the variables the values that maximise the objective."""
        try:
            values = _by_cbc(problem, self._program, self._deadline - time.monotonic())
        except subprocess.TimeoutExpired as error:
            raise SolverError(f"CBC failed: {error}") from error
        except (subprocess.CalledProcessError, OSError, IndexError, ValueError):
            # PuLP bundles CBC for some processors only, and Apple silicon is not among them.
            values = _by_highs(problem, self._deadline - time.monotonic())
        problem.assignVarsVals(values)


def _by_cbc(problem: pulp.LpProblem, program: str, seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="veriroute-cbc-") as folder:
        variables, variable_names, row_names, _ = problem.writeMPS(
            f"{folder}/problem.mps", rename=True
        )
        command = [program, "problem.mps", "-max"]
        command += ["-sec", f"{seconds + 1:.0f}"]  # so that it ends even if we are killed
        command += ["-solve" if problem.isMIP() else "-initialSolve", "-solution", "solution"]
        subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
            check=True,
        )
        _, values, *_, status = pulp.COIN_CMD().readsol_MPS(
            Path(folder, "solution"), problem, variables, variable_names, row_names
        )
    if status != pulp.LpSolutionOptimal:
        raise SolverError(f"CBC ended with: {pulp.LpSolution[status]}")
    return dict(values)


def _by_highs(problem: pulp.LpProblem, seconds: float) -> dict[str, float]:
    from scipy import optimize, sparse  # slow to load, and seldom needed

    variables, constraints = problem.variables(), problem.constraints()
    columns = {variable.name: column for column, variable in enumerate(variables)}
    matrix = sparse.dok_array((len(constraints), len(variables)))
    for row, constraint in enumerate(constraints):
        for variable, coefficient in constraint.items():
            matrix[row, columns[variable.name]] = coefficient

    def bounds_of(bounded: list[pulp.LpElement]) -> tuple[list[float], list[float]]:
        lower, upper = ([one.getLb() for one in bounded], [one.getUb() for one in bounded])
        return (
            [-math.inf if bound is None else bound for bound in lower],
            [math.inf if bound is None else bound for bound in upper],
        )

    result = optimize.milp(
        [-problem.objective.get(variable, 0.0) for variable in variables],
        integrality=[variable.cat == pulp.LpInteger for variable in variables],
        bounds=optimize.Bounds(*bounds_of(variables)),
        constraints=optimize.LinearConstraint(matrix, *bounds_of(constraints)),
        options={"time_limit": max(seconds, 0.0), "mip_rel_gap": 0.0},
    )
    if not result.success:
        raise SolverError(f"CBC cannot run here, and HiGHS ended with: {result.message}")
    return dict(zip(columns, result.x.tolist(), strict=True))
