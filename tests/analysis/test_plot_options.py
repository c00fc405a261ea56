"""What a sweep's file, a notebook and a paper ask of a figure."""

import inspect
import io
from dataclasses import fields

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.legend import Legend

import fastcliff
from fastcliff.analysis.figures import methods
from fastcliff.analysis.figures.options import OPTIONS
from fastcliff.analysis.figures.request import Request

pytestmark = pytest.mark.filterwarnings("error")


def legend(figure):
    return [text.get_text() for text in figure.findobj(Legend)[0].texts]


def table(settings):
    return np.arange(float(settings))[:, None] + np.array([-0.5, 0.5])


def test_python_takes_every_declared_option():
    declared = [option.name for option in OPTIONS]
    parameters = list(inspect.signature(fastcliff.Results.plot).parameters)
    assert parameters == ["self", *declared, "ax", "into", "where", "axes"]
    assert {field.name for field in fields(Request)} == {"selection", *declared}


def test_a_line_for_each_value_with_the_other_axes_at_their_best(plant):
    results = plant(alphas="0.1,0.2", epsilons="0.1,0.2", n_steps="1:8:1", episodes=table(32))
    figure = results.plot("sensitivity", metric="episodes", x="alpha", lines="n_step")
    assert legend(figure) == [f"n = {n}" for n in range(1, 9)]
    assert figure.axes[0].lines[0].get_ydata().tolist() == [8, 24]


@pytest.mark.parametrize("x", [None, "epsilon,alpha"])
def test_a_parameter_study_puts_each_method_on_its_own_axis(plant, x):
    grids = [
        {"alphas": 0.5, "epsilons": "1/64,1/8"},
        {"methods": "sarsa", "alphas": "1/4,1", "epsilons": 0},
    ]
    figure = plant(grids=grids, episodes=table(4)).plot("sensitivity", metric="episodes", x=x)
    (axes,) = figure.axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [
        [[1 / 64, 0], [1 / 8, 1]],
        [[1 / 4, 2], [1, 3]],
    ]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["1/64", "1/8", "1/4", "1"]
    assert (axes.get_xscale(), legend(figure)) == ("log", ["Q-learning, by ε", "SARSA, by α"])


def test_the_sweeps_file_supplies_defaults_that_options_override(plant, cli):
    stored = {
        "kind": "sensitivity",
        "metric": "steps",
        "ylim": [1, 9],
        "yscale": "log",
        "names": {"q": "Ours"},
    }
    plot = stored, {"kind": "distribution", "where": "alpha=0.1"}
    results = plant(out="r", plot=plot, alphas="0.1,0.2", steps=table(2) + 2)
    assert cli("plot", "r").paths == [
        f"r/figures/{name}.png" for name in ("sensitivity-steps", "distribution")
    ]
    assert len(results.plot("distribution").axes[0].get_yticks()) == 1
    figure = results.plot("sensitivity", ylabel="Cost")
    assert (figure.axes[0].get_ylim(), figure.axes[0].get_ylabel()) == ((1, 9), "Cost")
    other = results.plot("sensitivity", metric="episodes")
    assert (other.axes[0].get_yscale(), legend(other)) == ("linear", ["Ours"])


def test_names_legend_and_caption(cliff, cli):
    names = {"sarsa": "On-policy", "q,alpha=0.1": "Slow"}
    figure = cliff.plot("curves", names=names, lines="alpha", legend="lower right", caption=False)
    assert legend(figure)[:3] == ["Slow", "Q-learning, α = 0.5", "On-policy, α = 0.1"]
    assert (figure.legends, figure.get_supxlabel()) == ([], "")
    assert cliff.plot("sensitivity", legend=False, caption="Mine").get_supxlabel() == "Mine"
    arguments = "plot", cliff.path, "--kind", "sensitivity", "--out", "a.svg", "--no-caption"
    assert cli(*arguments, "--names", "sarsa=On-policy", "--names", "env=cliff: Cliff").code == 0
    assert cli(*arguments, "--names", "sarsaa=On-policy").refused("names", "sarsaa")


@pytest.mark.parametrize("kind", ["curves", "sensitivity", "distribution"])
def test_a_users_axes_are_drawn_in_and_nothing_else_is_touched(cliff, kind):
    figure, (left, right) = pyplot.subplots(1, 2)
    assert cliff.plot(kind, ax=right, method="q") is figure
    assert (bool(left.lines), bool(right.lines)) == (False, True)
    assert (figure.axes, figure.texts, figure.legends) == ([left, right], [], [])
    assert pyplot.get_fignums() == [figure.number]


def test_too_few_axes_are_refused(cliff):
    with pytest.raises(fastcliff.InputError, match="2 panel"):
        cliff.plot("curves", ax=Figure().add_subplot())


def test_pyplot_can_show_a_figure(cliff):
    assert cliff.plot("sensitivity") is pyplot.gcf()
    assert cliff.run("q,alpha=0.5").plot() is pyplot.gcf()


def test_no_type_3_font_is_embedded(cliff):
    for into in None, Figure(layout="constrained"):
        cliff.plot("sensitivity", into=into).savefig(pdf := io.BytesIO(), format="pdf")
        assert b"/Type3" not in pdf.getvalue()
        assert b"/FontFile2" in pdf.getvalue()


def test_any_script_stays_text_with_at_most_one_plain_warning(cliff, caplog):
    figure = cliff.plot("sensitivity", names={"sarsa": "在线策略"}, title="Обрыв नमस्ते")
    figure.savefig(io.BytesIO(), format="png")
    figure.canvas.draw()
    assert "在线策略" in legend(figure)
    assert len(caplog.records) <= 1


@pytest.mark.parametrize("kind", ["curves", "sensitivity", "distribution", "policy"])
def test_at_a_columns_width_everything_fits(cliff, kind):
    figure = cliff.plot(kind, width=3.3, metric="mean_return")
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert width == 3.3
    assert min(box.x0, box.y0, width - box.x1, height - box.y1) > -0.01


def test_methods_have_titles_and_distinct_colours_without_being_listed():
    titles = {"n-step-td": "n-step TD", "speedy-q": "Speedy Q-learning", "CountBonus": "CountBonus"}
    assert {name: methods.title(name) for name in titles} == titles
    looks = methods.looks(["sarsa", *(f"Agent{n}" for n in range(11))])
    assert len({colour for colour, _ in looks.values()}) == 12
    assert looks["sarsa"] == methods.looks(["sarsa"])["sarsa"]
