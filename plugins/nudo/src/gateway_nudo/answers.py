"""The form of the tools' answers: Nudo's text, unchanged, and a note if it rests on an editor's unsaved text."""

from typing import Annotated, Literal

from gateway.api import ToolResult
from gateway_nudo.server import File

Format = Annotated[Literal["text", "json"], "`text` puts a summary before the JSON."]


def answer(file: File, text: str) -> ToolResult:
    """A tool's result. A note goes into a block of its own, so that JSON stays JSON."""
    texts = [text]
    if file.document.path in file.workspace.unsaved():
        texts.append(f"note: this uses an editor's unsaved text of {file.name}")
    return ToolResult([{"type": "text", "text": each} for each in texts])
