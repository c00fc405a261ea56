"""Times fastcliff beside its peers, in turns, and prints their rates and ratios at the end."""

import time

import pytest

LINES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Also run what takes minutes.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long", False):
        for item in items:
            if item.get_closest_marker("long"):
                item.add_marker(pytest.mark.skip(reason="takes minutes; pass --long"))


def _rate(contender):
    """A contender returns the units of work that it did, or those and the seconds they took."""
    start = time.perf_counter()
    done = contender()
    units, seconds = done if isinstance(done, tuple) else (done, time.perf_counter() - start)
    return units / seconds


@pytest.fixture
def report(request):
    """Add a line to the closing table."""
    return request.config.stash.setdefault(LINES, []).append


@pytest.fixture
def race(benchmark, report):
    """Each contender's best rate over `rounds`, after a warm-up. The first contender is ours."""

    def run(title, contenders, unit="steps", rounds=3):
        ours, *peers = contenders
        rates = dict.fromkeys(contenders, 0.0)

        def turn(*names):
            for name in names:
                rates[name] = max(rates[name], _rate(contenders[name]))

        for contender in contenders.values():
            contender()
        benchmark.pedantic(lambda: turn(ours), setup=lambda: turn(*peers), rounds=rounds)
        benchmark.extra_info.update({f"{name}, {unit}/s": rate for name, rate in rates.items()})
        report(f"{title}: {ours} {rates[ours]:.4g} {unit}/s")
        for name in peers:
            report(f"    {rates[ours] / rates[name]:8.2f}x {name} ({rates[name]:.4g} {unit}/s)")
        return rates

    return run


def pytest_terminal_summary(terminalreporter, config):
    if lines := config.stash.get(LINES, []):
        terminalreporter.section("rates, and fastcliff's ratio to each peer")
        for line in lines:
            terminalreporter.line(line)
