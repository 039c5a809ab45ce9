"""Prints the OpenAPI document, against which the pages are type-checked."""

import json

from veriroute.gateway.app import described_app

print(json.dumps(described_app().openapi()))
