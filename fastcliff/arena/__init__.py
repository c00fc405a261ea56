"""Monte Carlo tables for games too large to tabulate, and the tests that they must pass."""
