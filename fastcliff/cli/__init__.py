"""The command line: parses and prints, with no logic of its own."""
