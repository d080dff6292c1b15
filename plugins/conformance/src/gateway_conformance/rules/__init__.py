"""The rules, one module a topic. Importing a module registers its rules."""

import importlib
from typing import Final

from gateway_conformance.rule import RULES

TOPICS: Final = {
    "framing": "Framing",
    "envelope": "JSON-RPC messages",
    "requests": "Requests and responses",
    "cancellation": "Cancellation",
    "lifecycle": "Lifecycle",
    "capabilities": "Capabilities",
    "types": "Types",
    "sync": "Document synchronization",
    "positions": "Positions and ranges",
    "edits": "Edits",
    "features": "Language features",
    "progress": "Progress",
    "registration": "Registration",
    "diagnostics": "Diagnostics",
    "tokens": "Semantic tokens",
}

for _topic in TOPICS:
    importlib.import_module(f"{__name__}.{_topic}")

__all__ = ["RULES", "TOPICS"]
