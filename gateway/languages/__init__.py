"""The languages and servers that we know. No other part of the core, and nothing in lsp_bridge, names one."""
