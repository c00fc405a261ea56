"""The built-in games by name. Each is `GAME` in the module of that name under `games`."""

GAMES = {
    "tic-tac-toe": "Three in a row, learned by self-play.",
    "blackjack": "One player against the dealer (Sutton and Barto, Example 5.1).",
    "duel": "A two-against-two battle with simultaneous moves and a greedy baseline.",
}
