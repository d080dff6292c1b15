"""An editor attached to a shared server. It works as it does with the server alone, and never knows of the others."""

from gateway.lsp.editor.session import serve_editor

__all__ = ["serve_editor"]
