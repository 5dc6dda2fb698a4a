"""Reading and writing graphical models and evidence."""

import gzip
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import latens
from latens import graph
from support import data_path

ODD_NAMES = [
    "(0,5]",
    ">=7.5",
    "né",
    "<5",
    "Asy/Patch",
    "None",
    'a "b" \\',
    " x ",
    "//",
    "a&b;{}",
    "#",
]
TWO_NODES = {
    "bif": """network n { property "see http://example.org/a"; }
        variable A { type discrete [2] { lo, hi }; }  // a comment
        variable B { type discrete [3] { x, y, z }; property weight = None; }
        probability (A) { table .25, .75; }
        probability (B | A) { (hi) .5, .3, .2; /* unordered */ (lo) .1, .2, .7; }""",
    "bif table": """network n {}
        variable A { type discrete [2] { lo, hi }; } variable B { type discrete [3] { x, y, z }; }
        probability (A) { table .25 .75; } probability (B A) { table .1 .5 .2 .3 .7 .2; }""",
    "bif default": """network n {}
        probability (B | A) { default .1, .2, .7; (hi) .5, .3, .2; }
        variable A { type discrete [2] { lo, hi }; } variable B { type discrete [3] { x, y, z }; }
        probability (A) { table .25, .75; }""",
    "xmlbif": """<?xml version="1.0"?>
        <BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
        <VARIABLE TYPE="nature"><NAME>A</NAME><OUTCOME>lo</OUTCOME><OUTCOME>hi</OUTCOME></VARIABLE>
        <VARIABLE><NAME>B</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME><OUTCOME>z</OUTCOME>
        </VARIABLE><DEFINITION><FOR>A</FOR><TABLE>.25 .75</TABLE></DEFINITION>
        <DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN><TABLE>.1 .2 .7 .5 .3 .2</TABLE></DEFINITION>
        </NETWORK></BIF>""",
    "hugin": """net { node_size = (80 40); }  % a comment
        node A { label = "a; b"; states = ("lo" "hi"); } node B { states = ("x" "y" "z"); }
        potential (A) { data = (1 3); }
        potential (B | A) { data = ((.1 .2 .7) (.5 .3 .2)); }""",
    "uai": "BAYES 2\n2\t3 # sizes\n2\n2 0 1\n1 0\n6 .1 .2 .7 .5 .3 .2\n2 .25 .75\n",
    "uai unsorted": "MARKOV 2 2 3 3 2 1 0 1 0 0 6 1 5 2 3 7 2 2 1 3 1 .025",
}
BIF, XML, HUGIN = TWO_NODES["bif"], TWO_NODES["xmlbif"], TWO_NODES["hugin"]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "m").write_bytes(content if isinstance(content, bytes) else content.encode())
        return graph.load(tmp_path / "m")

    return read


def assert_same(model, other):
    assert (model.variables, model.directed) == (other.variables, other.directed)
    assert [*map(model.states, model.variables)] == [*map(other.states, other.variables)]
    for (scope, table), (other_scope, other_table) in zip(
        model.factors, other.factors, strict=True
    ):
        assert scope == other_scope
        assert_array_equal(table, other_table)


@pytest.mark.parametrize("name", TWO_NODES)
def test_every_format_orders_its_tables_its_own_way(name, read):
    text = TWO_NODES[name]
    for content in (
        text,
        "\ufeff" + text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        gzip.compress(text.encode()),
    ):
        joint = read(content).joint(None)
        assert_allclose(joint.probs, [[0.025, 0.05, 0.175], [0.375, 0.225, 0.15]], atol=1e-15)
        assert joint.log_z == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("suffix", ["uai", "bif", "xml", "UAI.gz", "bif.gz", "bifxml.gz"])
def test_a_net_with_odd_names_comes_back_bit_for_bit(suffix, tmp_path):
    rng = np.random.default_rng(3)
    states = {name: ODD_NAMES[i:] + ODD_NAMES[:i] for i, name in enumerate(ODD_NAMES)}
    parents = {name: ODD_NAMES[i + 1 : i + 3][::-1] for i, name in enumerate(ODD_NAMES)}
    k = len(ODD_NAMES)
    tables = {name: rng.dirichlet([1] * k, [k] * len(parents[name])) for name in ODD_NAMES}
    model = graph.bayes_net(states, parents, tables)
    path = tmp_path / f"net.{suffix}"
    model.save(path)
    assert path.read_bytes().startswith(b"\x1f\x8b") == suffix.endswith(".gz")
    assert_same(graph.load(path), model)


@pytest.mark.parametrize("name", ["child", "hailfinder", "insurance", "pathfinder"])
@pytest.mark.parametrize("written_as", ["uai", "bif", "xml"])
def test_public_nets_come_back_bit_for_bit(name, written_as, read):
    model = graph.load(data_path(f"graph/networks/{name}.bif.gz"))
    assert_same(read(model.to_text(written_as)), model)


def test_the_alarm_files_describe_one_network():
    bif, xml, net = (
        graph.load(data_path(f"graph/formats/alarm.{suffix}")).marginals()
        for suffix in ("bif", "bifxml", "net")
    )
    for name in bif:
        assert_allclose(net[name], bif[name], atol=1e-6)
    # Further down, this XML file lists some GIVENs in another order than its tables have them.
    for name in ("HISTORY", "CVP", "PCWP", "STROKEVOLUME", "TPR", "SHUNT"):
        assert_allclose(xml[name], bif[name], atol=1e-6)


@pytest.mark.parametrize(
    "name", ["asia.bif", "dog.bifxml", "hailfinder.bifxml", "test1.net", "test2.net", "test3.net"]
)
def test_other_tools_files_are_distributions(name):
    model = graph.load(data_path(f"graph/formats/{name}"))
    assert model.directed
    assert graph.Model(
        {v: model.states(v) for v in model.variables}, model.factors
    ).log_z() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("carpo.bif", r':503:14: there is no row for "N5".*noisy-MAX'),
        ("BIFReader_file3.bif", r':58:8: the table of "n6" has 10 numbers, but needs 12'),
    ],
)
def test_incomplete_tables_are_refused_by_name(name, words):
    with pytest.raises(latens.InputError, match=words):
        graph.load(data_path(f"graph/formats/{name}"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "m:1:1: expected the start of a model"),
        ("a,b\n1,2\n", 'm:1:1: expected the start of a model.*found "a,b"'),
        ("MARKOV\n1\n2\n1\n1 0\n2\n1 -1\n", "m:7:3: the entry is -1"),
        ("MARKOV\n1\n2\n1\n1 0\n2\n1 nan\n", "m:7:3: "),
        ("MARKOV\n1\n2\n1\n1 0\n3\n1 1 1\n", "m:6:1: table 0 is said to have 3 entries"),
        ("MARKOV\n1\n2\n1\n1 4\n2\n1 1\n", "m:5:1: there is no variable 4"),
        ("MARKOV\n1\n2\n1\n2 0 0\n4\n1 1 1 1\n", "m:5:1: one variable is listed twice"),
        ("MARKOV\n1\n0\n0\n", "m:3:1: a variable needs at least one state"),
        ("MARKOV\n1\n2\n1\n1 0\n2\n1 1 1\n", "m:7:5: expected nothing more"),
        ("MARKOV\n1\n2\n1\n1 0\n2\n0.125\n", "m:8:1: expected a number, but the file ends"),
        ("MARKOV\n4000000000\n2 2\n", "m:2:1: .* is the file cut short"),
        ('MARKOV 1 2 0\n# latens-names 2\n# "a"', "m:2:16: .*version 2.*newer latens"),
        (BIF.replace("(hi)", "(high)"), 'm:5:32: "A" has no state "high"'),
        (BIF.replace("(hi)", "(lo)"), 'm:5:64: .*"B" given \\("lo"\\) are given twice'),
        (BIF.replace(".3, .2", ".5"), 'm:5:31: this row has 2 numbers, but "B" has 3'),
        (BIF.replace(".75", ".5"), 'm:4:27: the probabilities of "A" add up to 0.75'),
        (BIF.replace("[3]", "[4]"), "m:3:37: 4 states are declared, but 3 are listed"),
        (BIF.replace("B | A", "B | C"), 'm:5:26: no variable "C" is declared'),
        (BIF.replace("variable B", "variable A"), 'm:3:18: the variable "A" is named twice'),
        (BIF.replace("(A) { table", "(A | B) { default"), "no cycle"),
        (BIF.split("probability (B")[0], 'm:3:18: "B" has no table'),
        (XML.replace("</NETWORK>", ""), r"m:7:\d+: the XML is not valid"),
        (XML.replace(" .3 .2", ""), r'm:6:\d+: the table of "B" has 4 numbers, but needs 6'),
        (XML.replace("nature", "decision"), r"m:3:9: this is a decision variable"),
        (HUGIN.replace("node B", "continuous node B"), r"m:2:\d+: .*continuous nodes are not read"),
        (HUGIN.replace("(1 3)", "(0 0)"), r'm:3:\d+: the probabilities of "A" add up to 0'),
        (gzip.compress(BIF.encode())[:-20], "m: "),
    ],
)
def test_a_mistake_is_placed(text, words, read):
    with pytest.raises((latens.InputError, OSError), match=words):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "MARKOV 1 99999999999999999999 0",
        "MARKOV 1 2000000000 0",
        "MARKOV 3 1000000 1000000 1000000 1 3 0 1 2 8 1",
    ],
)
def test_absurd_sizes_are_refused(text, read):
    with pytest.raises(latens.LimitError, match=r"m:1:\d+: "):
        read(text)


def test_unclosed_quotes_in_a_property_are_passed_in_one_go(read):
    inches = "property width = 5" + '\\" ' * 1_000_000 + ";"
    assert_same(read(BIF.replace("{ table", "{ " + inches + " table")), read(BIF))


def test_weights_beyond_a_double_are_kept(read):
    model = read("MARKOV 1 2 1 1 0 2 1e-400 3e-400")
    assert_allclose(model.marginals()[0], [0.25, 0.75])
    assert read(model.to_text()).log_z() == pytest.approx(math.log(4) - 400 * math.log(10))


def test_a_failed_save_leaves_the_old_file(read, tmp_path):
    path = tmp_path / "kept.bif"
    path.write_text("old")
    with pytest.raises(latens.InputError, match="undirected.*write it as UAI"):
        read(BIF).condition({"A": "lo"}).save(path)
    assert path.read_text() == "old"
    with pytest.raises(latens.InputError, match='cannot be written as "net"'):
        read(BIF).save(tmp_path / "a.net")
    with pytest.raises(FileNotFoundError):
        graph.load(tmp_path / "absent.uai")


def test_drawings(read):
    assert read(BIF).to_text("dot").split() == (
        ["digraph", "{", "v0", '[label="A"];', "v1", '[label="B"];', "v0", "->", "v1;", "}"]
    )
    factors = [(['a"', "b"], np.ones((2, 2))), (['a"', "b", "c"], np.ones((2, 2, 2)))]
    drawing = graph.Model({'a"': 2, "b": 2, "c": 2}, factors).to_text("dot")
    assert all(part in drawing for part in (r'"a\""', "v0 -- v1;", "f1 -- v2;"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0\n", {}),
        ("1 1 2", {"B": "z"}),
        ("2\n 1 0\n 0 1\n", {"A": "hi", "B": "x"}),
        ("1\n1 1 2\n", {"B": "z"}),
        ("2\n1 1 2\n2 0 0 1 1\n", {"A": [None, "lo"], "B": ["z", "y"]}),
    ],
)
def test_evidence_files(text, expected, read, tmp_path):
    (tmp_path / "e").write_text(text)
    found = read(BIF).load_evidence(tmp_path / "e")
    assert {name: np.asarray(value).tolist() for name, value in found.items()} == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "e:1:1: the file is empty"),
        ("1 2 0", "e:1:3: there is no variable 2"),
        ("1 0 2", "e:1:5: variable 0 has no state 2"),
        ("2 0 0 0 1", "e:1:9: variable 0 is given both"),
        ("5 0 0", "e:1:1: 2 numbers follow"),
    ],
)
def test_bad_evidence_files(text, words, read, tmp_path):
    (tmp_path / "e").write_text(text)
    with pytest.raises(latens.InputError, match=words):
        read(BIF).load_evidence(tmp_path / "e")


def test_the_competitions_answers(read):
    model = read(BIF)
    assert model.marginals({"A": "hi", "B": "y"}).to_uai() == "MAR\n2 2 0 1 3 0 1 0\n"
    assert model.decode().to_uai() == "MAP\n2 1 0\n"
    assert model.decode(targets="B").to_uai() == "MMAP\n1 1 0\n"
