import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import fastcliff
from fastcliff.analysis.figures import style
from fastcliff.envs.resolve import resolve

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan


def words(figure):
    style.render(figure, "png", dpi=30)
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def test_the_first_episodes_do_not_flatten_the_curves(cliff):
    figure = cliff.plot("curves", alpha=0.5)
    low, high = figure.axes[0].get_ylim()
    assert -200 < low < -60
    assert -13 < high < 0
    assert "each point averages 5 episodes" in words(figure)
    assert "Optimum (−13)" in words(figure)
    assert "10 seeds; α = 0.5, ε = 0.1, γ = 1." in words(figure)


def levels(axes):
    return [line.get_ydata()[0] for line in axes.lines if line.get_color() == style.GREY]


@pytest.mark.parametrize("kind", ["curves", "sensitivity", "distribution"])
def test_online_returns_are_set_against_the_best_epsilon_greedy_policy(cliff, kind):
    assert "Best ε-greedy (−20.7)" in words(cliff.plot(kind))


def test_each_panel_has_the_line_of_its_own_epsilon():
    results = fastcliff.sweep(alphas="0.1,0.5", epsilons="0,0.1,0.2", episodes=20)
    best = [fastcliff.solve(epsilon=epsilon).epsilon_greedy_value for epsilon in (0.1, 0.2)]
    none, *panels = results.plot("sensitivity", x="alpha").axes
    assert levels(none) == [-13]
    np.testing.assert_allclose([levels(axes) for axes in panels], [[-13, value] for value in best])
    for options in {"x": "epsilon"}, {"epsilon": 0.1, "metric": "greedy_return"}:
        assert "Best ε-greedy" not in words(results.plot("sensitivity", **options))


def test_a_fading_epsilon_has_no_line_of_its_own():
    results = fastcliff.sweep(epsilon_schedules="linear", episodes=20)
    assert levels(results.plot("curves").axes[0]) == [-13]


def test_a_method_keeps_its_colour(cliff):
    alone, second = cliff.plot("curves", method="sarsa", alpha=0.5), cliff.plot("sensitivity")
    legend = second.legends[0]
    assert legend.texts[1].get_text() == "SARSA"
    assert alone.axes[0].lines[0].get_color() == legend.legend_handles[1].get_color()
    assert legend.legend_handles[0].get_color() != legend.legend_handles[1].get_color()


def test_one_disaster_goes_off_the_scale_with_its_value(plant):
    means = np.array([[-51.0] * 10, [*np.linspace(-22, -60, 9), -1000]]).reshape(-1, 1)
    results = plant(methods="q,sarsa", alphas="0.1:1:0.1", mean_return=means + np.array([-1, 1]))
    figure = results.plot("sensitivity", metric="mean_return")
    assert figure.axes[0].get_ylim()[0] > -100
    assert "−1,000" in words(figure)


def test_methods_far_apart_get_a_log_scale(plant):
    means = np.repeat([-20.0, -1000.0], 3)[:, None] + np.array([-1, 1])
    optimal = np.full(means.shape, -13)
    results = plant(
        methods="q,sarsa", alphas="0.1:0.3:0.1", final_return=means, greedy_return=optimal
    )
    figure = results.plot("sensitivity")
    assert figure.axes[0].get_ylim()[0] < -1000
    assert "(log scale)" in words(figure)


def test_a_heat_map_puts_each_mean_in_its_cell(plant):
    values = np.arange(6.0)[:, None] + np.array([-1, 1])
    results = plant(alphas="0.1,0.2,0.3", epsilons="0.1,0.2", final_return=values)
    expected = results.summary().pivot(index="epsilon", columns="alpha", values="mean")
    np.testing.assert_array_equal(results.plot("heatmap").axes[0].images[0].get_array(), expected)
    turned = results.plot("heatmap", x="epsilon").axes[0].images[0].get_array()
    np.testing.assert_array_equal(turned, expected.T)


def test_runs_without_a_value_are_shown(cliff):
    assert "2 with no value" in words(cliff.plot("distribution", metric="greedy_return"))
    assert "The greedy policy loops" in words(cliff.run("sarsa,alpha=0.5,seed=5").plot())


@pytest.mark.parametrize("values", [np.zeros((4, 2)), np.full((4, 2), NAN), np.ones((4, 1))])
def test_degenerate_sweeps_draw_without_warnings(plant, values):
    results = plant(alphas="0.1,0.2", epsilon_schedules="constant,linear", final_return=values)
    assert "Step size α" in words(results.plot())


def test_runs_that_diverge_are_counted_everywhere():
    @fastcliff.rule
    def explosive(values):
        return 1e200 * fastcliff.row_min(values)

    results = fastcliff.sweep(methods=["q", explosive], seeds="0-2", episodes=20)
    assert results.summary(method="Explosive").diverged.tolist() == [3]
    assert results.compare({"method": "q"}, {"method": explosive}).wins.tolist() == [3]
    assert results.best().n.tolist() == [3, 0]
    assert "diverged" in results.run("rules.py:explosive").show()
    assert "Left out: 3 runs that diverged" in words(results.plot())


def test_an_unfinished_sweep_is_drawn_and_says_so():
    results = fastcliff.sweep(alphas="0.1,0.5", epsilons="0.1,0.2", episodes=20, shard="1/3")
    assert "The sweep is unfinished" in words(results.plot())


def test_the_command_writes_the_figures_that_suit(cliff, cli, tmp_path):
    written = cli("plot", cliff.path, "--out", "figures").paths
    assert written == [
        f"figures/{k}.png" for k in ("curves", "sensitivity", "distribution", "policy")
    ]
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in written)


def test_figures_go_with_the_results_that_they_show(cli, tmp_path):
    cli("sweep", "--episodes", 5, "--out", "r")
    assert cli("plot", "r", "--kind", "distribution").code == 0
    (tmp_path / "r/figures/mine.png").touch()
    cli("sweep", "--episodes", 6, "--out", "r", "--overwrite")
    assert [path.name for path in (tmp_path / "r/figures").iterdir()] == ["mine.png"]


def test_a_metric_with_no_curve_is_not_replaced_by_another(cliff, cli):
    outcome = cli("plot", cliff.path, "--kind", "curves", "--metric", "greedy_return")
    assert outcome.refused("greedy_return", "--checkpoints")
    assert "Return per episode" not in words(cliff.plot(metric="greedy_return"))


def test_a_keyword_that_is_no_axis_is_taken_for_an_option(cliff):
    with pytest.raises(fastcliff.InputError, match="did you mean 'smooth'"):
        cliff.plot(smoothing=5)


@pytest.mark.parametrize(("name", "start"), [("a.PDF", b"%PDF"), ("new/b.svg", b"<?xml")])
def test_a_suffix_chooses_the_format(cliff, cli, tmp_path, name, start):
    assert cli("plot", cliff.path, "--kind", "sensitivity", "--out", name).code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_users_text_is_not_read_as_mathematics():
    env = resolve("cliff", {}).replace(name=r"$\oops$")
    figure = fastcliff.sweep(env=env, episodes=5).plot("distribution", title=r"$\no$")
    assert r"\$\oops\$" in words(figure)


def test_plots_can_share_a_figure(cliff):
    figure = Figure(figsize=(9, 3), layout="constrained")
    for kind, part in zip(["sensitivity", "distribution"], figure.subfigures(1, 2), strict=True):
        assert cliff.plot(kind, into=part, title=kind) is figure
    assert len(figure.axes) == 2
    assert figure.get_figheight() == 3
