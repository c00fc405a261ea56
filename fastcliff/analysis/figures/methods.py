"""Each method's title, colour and marker."""

import zlib
from collections.abc import Iterable

from fastcliff.analysis.figures.style import MARKERS, PALETTE

_TITLES = {
    "q-learning": "Q-learning",
    "sarsa": "SARSA",
    "expected-sarsa": "Expected SARSA",
    "double-q": "Double Q-learning",
    "n-step-sarsa": "n-step SARSA",
    "sarsa-lambda": "SARSA(λ)",
    "q-lambda": "Q(λ)",
    "dyna-q": "Dyna-Q",
    "mc": "Monte Carlo",
    "mc-alpha": "Constant-α Monte Carlo",
    "td": "TD(0)",
    "psrl": "PSRL",
    "ucbvi": "UCBVI",
    "reinforce": "REINFORCE",
    "thompson": "Thompson sampling",
    "optimistic-q": "Optimistic Q-learning",
    "actor-critic": "Actor-critic",
    "dyna-q-plus": "Dyna-Q+",
    "lambda-return": "Offline λ-return",
    "mc-alpha-prediction": "Constant-α Monte Carlo prediction",
    "mc-off-policy": "Off-policy Monte Carlo",
    "mc-es": "Monte Carlo ES",
    "batch": "Batch updating",
}
"""In the order in which they take the palette's colours."""
_OWN = 2, 3, 8, 7, 6, 4, 10, 11, 9, 5, 0, 1
"""The palette's places for users' methods, first those least like Q-learning's and SARSA's."""
_PHRASES = {
    **{"td": "TD", "sarsa": "SARSA", "mc": "Monte Carlo", "q": "Q-learning", "ucb": "UCB"},
    **{"td lambda": "TD(λ)", "lambda return": "λ-return", "q learning": "Q-learning"},
    **{"n step": "n-step", "off policy": "off-policy", "every visit": "every-visit"},
}


def title(method: str) -> str:
    """A user's method is a Python name, which has no hyphen, and is shown as it is."""
    if method in _TITLES or "-" not in method:
        return _TITLES.get(method, method)
    text = f" {method.replace('-', ' ')} "
    for phrase in sorted(_PHRASES, key=len, reverse=True):
        text = text.replace(f" {phrase} ", f" {_PHRASES[phrase]} ")
    text = text.strip()
    return text if text.startswith(("n-", "λ")) else text[0].upper() + text[1:]


def looks(methods: Iterable[str]) -> dict[str, tuple[str, str]]:
    """A colour and marker for each of a sweep's methods.

    They follow from the name, so they hold across sweeps, unless two methods would be alike.
    """
    usual = {name: place for place, name in enumerate(_TITLES)}
    taken: dict[str, int] = {}
    for name in sorted(methods, key=lambda name: usual.get(name, len(usual) + ("-" not in name))):
        number = zlib.crc32(name.encode())
        if name in usual or "-" in name:
            wanted = usual.get(name, 2 + number % 5)
            turns = [(wanted + turn) % len(PALETTE) for turn in range(len(PALETTE))]
        else:
            turns = [_OWN[number % 2], *_OWN]
        taken[name] = min(turns, key=list(taken.values()).count)
    return {name: (PALETTE[place], MARKERS[place]) for name, place in taken.items()}
