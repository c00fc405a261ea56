"""The built-in games. Each module's docstring is its rule book."""
