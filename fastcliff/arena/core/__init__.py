"""The learner and the players: one source that Numba compiles, or Python runs as it stands."""
