"""Language servers: the catalogue, the pool, documents, diagnostics, edits, and attached editors."""
