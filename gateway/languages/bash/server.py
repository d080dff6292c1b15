"""bash-language-server. It does not analyse what was opened before it had read the project."""

import re
from typing import Any, Final

from gateway.lsp.adapter import Adapter

_READY: Final = re.compile("BackgroundAnalysis: Completed|Error running background")


class BashServer(Adapter):
    _has_read_project = False

    def notified(self, method: str, params: Any) -> None:
        if not self._has_read_project and method == "window/logMessage" and _READY.search(params["message"]):
            self._has_read_project = True
            for document in self.link.documents():
                self.link.resend(document)

    def is_ready(self) -> bool:
        """Whether the server has logged that it has read the project."""
        return self._has_read_project
