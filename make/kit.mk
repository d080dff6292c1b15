.PHONY: kit-tools
tools: kit-tools

# The packaging tests install from these wheels alone, so that they are quick and reach no registry.
KIT_WHEELS := $(GATEWAY_TOOLS)/wheels

kit-tools: .venv/developing
	@wanted="$$($(BIN)/python -V; $(BIN)/python -c 'import tomllib; \
	  print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")'; cat constraints.txt)"; \
	if [ "$$wanted" != "$$(cat $(KIT_WHEELS).done 2>/dev/null)" ]; then \
	  echo "collecting the wheels that the gateway needs" >&2; \
	  rm -rf $(KIT_WHEELS) && \
	  $(BIN)/pip wheel -q -c constraints.txt -w $(KIT_WHEELS) . hatchling editables pytest && \
	  rm $(KIT_WHEELS)/lsp_mcp_gateway-* && echo "$$wanted" >$(KIT_WHEELS).done; \
	fi
