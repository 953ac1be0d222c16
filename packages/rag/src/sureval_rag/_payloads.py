"""The artifacts of a staged system, which this package handles as plain JSON."""

from typing import Any

import msgspec

Payload = dict[str, Any]

RETRIEVAL = "retrieval/v1"
CONTEXT = "context/v1"
CITATIONS = "citations/v1"
TIMINGS = "stage_timings/v1"

# For JSON that was checked against the limits when it was stored.
decode = msgspec.json.Decoder().decode
encode = msgspec.json.Encoder().encode
