.PHONY: haskell-tools
tools: haskell-tools

haskell-tools:
	@{ command -v ghc && command -v cabal && command -v stack; } >/dev/null || \
	  scripts/install-debian ghc cabal-install haskell-stack
