"""What LSP's meta model says: its methods and types, and values that fit them."""
