"""Every environment becomes one flat MDP."""
