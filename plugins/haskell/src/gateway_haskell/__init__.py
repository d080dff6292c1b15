"""haskell: GHC's checks, types and hole fits, for agents."""
