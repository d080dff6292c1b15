"""conformance: checks LSP traffic against the specification."""
