"""A model that the second release saved, applied by that release and by this one."""

import json
import os
import subprocess
import sys

import veriroute
from tests.changes.earlier import source_of
from tests.changes.second_release import SecondRelease

_FIT_AND_APPLY = """
import sys, veriroute
data, saved = sys.argv[1:]
model = veriroute.fit(data)
model.save(saved)
result = model.apply(data + "/extractions.jsonl", data + "/documents.jsonl")
print(result.facts.to_json(orient="records"))
"""


def facts_then_and_now(data, saved):
    """The model is fitted on the folder, and applied to it without its gold."""
    variables = os.environ | {"PYTHONPATH": str(source_of(SecondRelease.COMMIT))}
    command = [sys.executable, "-c", _FIT_AND_APPLY, data, saved]
    then = subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout
    now = veriroute.load(saved).apply(data / "extractions.jsonl", data / "documents.jsonl")
    return json.loads(then), json.loads(now.facts.to_json(orient="records"))
