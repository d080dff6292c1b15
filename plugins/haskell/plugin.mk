.PHONY: haskell-tools
tools: haskell-tools

HASKELL_PACKAGES := ghc cabal-install haskell-stack

haskell-tools:
	@if command -v ghc >/dev/null && command -v cabal >/dev/null && command -v stack >/dev/null; then :; \
	elif command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
	  echo "installing $(HASKELL_PACKAGES)" >&2; \
	  apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(HASKELL_PACKAGES) >/dev/null; \
	else echo "left out; to test Haskell, first run: sudo apt-get install $(HASKELL_PACKAGES)" >&2; fi
