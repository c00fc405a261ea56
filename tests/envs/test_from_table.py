import io

import gymnasium
import pandas as pd
import pytest

from fastcliff import MDP, InputError
from fastcliff.envs.resolve import resolve
from tests.envs.test_gym import P, listed
from tests.envs.test_problems import near, optimum, values

CSV = """state,action,next_state,probability,reward
0,0,1,1,1
0,1,2,1,2
1,0,2,0.5,6
1,0,0,0.5,0
1,1,2,1,1
"""
ROWS = CSV.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def call(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return resolve(str(tmp_path / name), options)

    return call


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "idstatefrom,idaction,idstateto,probability,reward\n" + ROWS + "2,0,2,1,0\n2,1,2,1,0",
        "\ufeffS, A, S', Prob., R\r\n" + ROWS.replace("\n", "\r\n").replace(",", " , "),
        'My "problem,,\n\n' + CSV.replace("\n", "\n,,,,\n") + "\n\n",
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t").replace("0.5", "50%"),
        CSV.replace("0.5", "1/2").replace("1,1,2", "1.0,1.0,2.0"),
        CSV.replace("0.5", '"0,5"'),
        "".join(f",{line},a note\n" for line in CSV.split()),
        pd.read_csv(io.StringIO(CSV)).to_csv(),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, text):
    mdp = read(text, gamma="0.5")
    assert mdp.digest == MDP.from_table(P).digest
    assert (mdp.name, optimum(mdp)) == ("table", near(2.857143))


@pytest.mark.parametrize("text", ["1,200,000", "1.200.000,0", "1,200,000.00", "1 200 000"])
def test_thousands_separators(read, text):
    assert read(f"s;a;next;r\n0;0;1;{text}").reward[0] == 1_200_000


def test_data_frames_and_parquet(tmp_path):
    frame = pd.read_csv(io.StringIO(CSV))
    frame.to_parquet(tmp_path / "table.parquet")
    forms = frame, frame.set_index(["state", "action"]), frame.convert_dtypes()
    found = *map(MDP.from_table, forms), resolve(tmp_path / "table.parquet")
    assert {mdp.digest for mdp in found} == {MDP.from_table(P).digest}


def test_gymnasiums_dictionary():
    mdp = MDP.from_table(gymnasium.make("FrozenLake-v1").unwrapped.P)
    assert values(mdp) == near(values(resolve("frozen-lake")))


def test_names_and_several_rewards_for_one_next_state(read):
    text = "From,Action,To,P,Reward,Done\nhome,bet,NA,0.5,−1,TRUE\nhome,bet,NA,0.5,3,yes\n"
    mdp = read(text + "home,walk,park,1,0,\npark,walk,home,1,0,no", start="home")
    assert (mdp.state_labels, mdp.action_labels) == (("NA", "home", "park"), ("bet", "walk"))
    assert listed(mdp, 1, 0) == [(0.5, 0, -1, True), (0.5, 0, 3, True)]
    assert mdp.legal[2].tolist() == [False, True]


def test_rows_and_columns_make_a_map(read, tmp_path):
    moves = [((0, 0), "east", (0, 1), -1), ((0, 1), "south", (1, 1), -1)]
    frame = pd.DataFrame(moves, columns=["state", "action", "next state", "reward"])
    frame.to_parquet(tmp_path / "grid.parquet")
    for mdp in read(frame.to_csv()), resolve(tmp_path / "grid.parquet", {"start": "(0,0)"}):
        assert (mdp.map.cells, mdp.map.move_names) == (("S.", "#G"), ("right", "down"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CSV.replace("0.5,6", "0.4,6"), "state 1, action 0: .* sum to 0.9"),
        (CSV.replace("0.5,6", "0.5,six"), "line 4: the reward 'six' is not a number"),
        (CSV.replace("0.5,6", '0.5,"6,000"'), "line 4: .*decimals or thousands"),
        (CSV.replace("0.5,6", '"0,5",6.000'), "line 4: .*decimals or thousands"),
        ("\n" + CSV.replace("0.5,6", "0,5,6"), "line 5.*quote"),
        (CSV.replace("1,1,2", ",1,2"), "line 6: the state is blank"),
        (CSV.replace("reward", "cost"), "no column reward"),
        (CSV.replace("probability", "r"), "both 'r' and 'reward'"),
        (CSV.split()[0], "no transition"),
        ("s,a,next,r,over\n0,0,1,1,0\n1,0,0,1,1", "'over' could say"),
        ("s,a,next,r,done\na,0,B,1,0\nb,0,c,1,1", "state B has no transitions"),
        ("s,a,next,r\nhot,0,cold,1\ncold,0,hot,1", "start=hot"),
        ("s,a,next,r\n1,0,0,1", "the start, 0, is terminal"),
        (ROWS + "9,7,8", "no kind of file.*header names state"),
    ],
)
def test_bad_tables(read, text, words):
    with pytest.raises(InputError, match=r"table\.csv.*" + words):
        read(text)


@pytest.mark.parametrize(("name", "text"), [("p.json", '{"0": 1}'), ("p.xlsx", "PK\3\4\0")])
def test_a_file_of_another_kind_is_not_called_a_bad_map(read, name, text):
    with pytest.raises(InputError, match="no kind of file"):
        read(text, name)


def test_bad_dictionaries():
    with pytest.raises(InputError, match=r"P\[a\] must give"):
        MDP.from_table({"a": {"go": [(1, "b", 0)]}})
    with pytest.raises(InputError, match="start 9 is not among"):
        MDP.from_table(P, start=9)


@pytest.mark.parametrize("start", [{}, [0], ([0], 1), {0: [0.5, 0.5]}, {0: "half"}])
def test_a_start_of_another_form_is_refused(start):
    with pytest.raises(InputError, match=r"^start (is a state|names no state)"):
        MDP.from_table({0: {0: [(1, 1, 1, True)]}}, start=start)
