"""What an agent's class declares reaches its runs, or is refused in words."""

import math
from typing import Literal

import numpy as np
import pytest

import fastcliff
from fastcliff import Agent, History, Known, Table, Traces
from fastcliff.errors import InputError
from tests.agents.ways import assert_same_in_every_way


def first_value(**body):
    """`q[0, 0]` after one step of an agent with this body, which writes its `x` there."""
    param = body.pop("param", None)

    def learn(self, step):
        self.q[0, 0] = np.sum(np.asarray(self.x))

    agent = type("Mine", (Agent,), {"learn": learn, **body})
    return fastcliff.train(agent, steps=1, param=param, uncompiled=True).q[0, 0]


class TwoLambdas(Agent):
    ones = Known(lambda problem: np.ones(problem.n_states), "state")
    twos = Known(lambda problem: [2] * problem.n_states, "state")

    def learn(self, step):
        self.q[0, 0], self.q[0, 1] = self.ones[0], self.twos[0]


def test_known_tables_whose_functions_share_a_name_stay_apart():
    results = assert_same_in_every_way(methods=TwoLambdas, steps=1)
    assert results.run(seed=0).q[0, :2].tolist() == [1, 2]


def test_a_known_number():
    assert first_value(x=Known(lambda problem: problem.n_states, 1)) == 48


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda problem: np.ones(4), r"shape \(4,\), not \(48, 4\)"),
        (lambda problem: np.ones((47, 4)), r"shape \(47, 4\)"),
        (lambda problem: problem.rewrads, "rewrads.*test_declarations.py"),
    ],
)
def test_a_known_table_whose_function_is_wrong(function, words):
    with pytest.raises(InputError, match=f"Mine's table x: .*{words}"):
        first_value(x=Known(function, "state", "action"))


@pytest.mark.parametrize(
    "declare",
    [
        lambda: Known(len),
        lambda: Known(len, "size"),
        lambda: History(first_visits=True, of="cells"),
        lambda: Traces(of="action"),
        lambda: Table("state", dtype=int, fill=math.inf),
    ],
)
def test_a_declaration_that_cannot_work(declare):
    with pytest.raises(InputError):
        declare()


@pytest.mark.parametrize(
    ("hint", "default", "value"),
    [
        (Literal[0.5, 1], 1, 0.5),
        (Literal[True, False], False, True),
        ("typing.Annotated[float, fastcliff.Range(0, 1)]", 0.5, 0.25),
    ],
)
def test_a_parameter_has_the_value_that_was_given(hint, default, value):
    assert first_value(__annotations__={"x": hint}, x=default, param={"x": value}) == value


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"__annotations__": {"x": "Annotated[float, Range(0, MOST)]"}}, "written out"),
        ({"objection": lambda self, task: None}, "staticmethod"),
        ({"objection": staticmethod(lambda task: task.gama)}, "gama.*test_declarations.py"),
    ],
)
def test_a_class_that_cannot_work(body, words):
    with pytest.raises(InputError, match=words):
        first_value(x=0.5, **body)


class TracesInLockstep(Agent):
    traces = Traces()
    traces.lockstep = True

    def learn(self, step):
        self.traces.spread(self.q, (step.state, step.action), 1.0, step.reward, 0.5)


def test_traces_that_are_forced_into_lockstep():
    assert_same_in_every_way(methods=TracesInLockstep, episodes=3, max_steps=30)


class TracesOnRows(Agent):
    traces = Traces(of="state")

    def learn(self, step):
        self.traces.add_to(self.q, 0, 1.0, 1.0, 0.5)


@pytest.mark.parametrize("states", [5, 101])
def test_a_states_trace_moves_its_row_once_a_step(states):
    problem = {"env": "random-walk", "env_option": {"states": states}}
    results = assert_same_in_every_way(methods=TracesOnRows, steps=3, **problem)
    assert results.run(seed=0).q[0, 0] == 3
