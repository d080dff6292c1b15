"""lua-language-server. Its pushes have no version, come in instalments, and are absent for a clean file."""

from gateway.lsp.adapter import Adapter, Report
from gateway.lsp.document import Document


class LuaServer(Adapter):
    async def diagnostics(self, document: Document) -> Report:
        """The last push, once a pull has been answered.

        That answer is always `unchanged`, but it comes after the last push of a whole check.
        """
        await self.link.request("textDocument/diagnostic", document.params())
        return Report(self.link.last_push(document.path) or [])
