"""For the tests of plugins: a gateway in memory, and a language server that follows a script."""

from gateway.mcp.client import Answer
from gateway.testing.memory import Agent, InMemoryGateway, open_gateway, write_files
from gateway.testing.scripted import ScriptedServer

__all__ = ["Agent", "Answer", "InMemoryGateway", "ScriptedServer", "open_gateway", "write_files"]
