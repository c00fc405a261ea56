"""Imported by the fork server of the kill tests, so that writers start with kernels loaded."""

import fastcliff

fastcliff.sweep(methods="q", seeds=range(100), episodes=3, threads=1)
