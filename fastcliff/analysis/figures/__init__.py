"""Figures, drawn without pyplot, so that they need no display and leave no global state."""
