"""A large header's signals are made on demand, and every answer has to be the one that all of them give."""

import io
import json
import re
from random import Random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAMPLES, changes_vcd, code_of, cycles_vcd, stream
from vcd.reader import TokenKind, tokenize

from traceguard import TraceguardError, kernels
from traceguard.analysis import inventory
from traceguard.binding.clocks import ClockNames
from traceguard.binding.conventions import Conventions
from traceguard.binding.resets import ResetNames
from traceguard.kernels.texts import ABSENT, Texts, TextTable
from traceguard.waves.formats.vcd import header
from traceguard.waves.hierarchy import columnar, patterns, signals
from traceguard.waves.hierarchy.declarations import ScopeTable

SCOPES = "tb,u1,u2,a.b,gen[2],\\x/y,core:u1,two \t words,a..b,\\,,\udce9,é"
NAMES = "clk,v,d1,d2,a.v,b/d1,\\u1/v,u1|Reg:v,m[3],m(3),a..v,v.3,+,é1,w\xa0,\udce9/v,gen [2].v"
TIMING = ["clk", "CK", "clk2", "rx_clk", "clk_en", "rst", "rst_n", "rx_rst", "tx_rst", "por", "flush", "ack"]
RANGES = [("", 1), (" [3:0]", 4), ("[7:4]", 4), (" [0]", 1), ("[1]", 1), ("  [3]", 1), ("[3..0]", 4)]

variables = st.tuples(
    st.lists(st.sampled_from(SCOPES.split(",")), max_size=2),
    st.sampled_from(NAMES.split(",")),
    st.sampled_from(RANGES),
)


def read(text, sizes=None):
    file = io.BytesIO(text.encode(errors="surrogateescape"))
    return header.read_header("dump.vcd", lambda size: file.read(sizes() if sizes else size))


def header_of(declared, code=code_of):
    lines = ["$scope module empty $end $upscope $end"]
    for number, (scopes, name, (select, width)) in enumerate(declared):
        lines += [f"$scope module {scope} $end" for scope in scopes]
        lines += [f"$var wire {width} {code(number)} {name}{select} $end", *["$upscope $end"] * len(scopes)]
    return "\n".join([*lines, "$enddefinitions $end\n"])


def large_and_whole(text):
    declarations = read(text).declarations
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columnar, "FEWEST_VARIABLES", 0)
        return columnar.hierarchy_of(declarations), signals.Hierarchy(declarations)


@pytest.fixture
def on_demand(monkeypatch):
    monkeypatch.setattr(patterns, "FEW_PER_PATTERN", 0)
    return lambda: monkeypatch.setattr(columnar, "FEWEST_VARIABLES", 0)


@settings(max_examples=150)
@given(st.lists(variables, min_size=1, max_size=25))
def test_every_answer_is_that_of_the_whole(declared):
    large, whole = large_and_whole(header_of(declared))
    for scope in [*whole.scopes, ("empty",), ("tb", "none")]:
        assert (scope in large.children) == (scope in whole.children)
        assert large.members(scope) == whole.members(scope)
        assert large.signals_within(scope) == whole.signals_within(scope)
        assert (large.size(scope), large.total_size(scope)) == (whole.size(scope), whole.total_size(scope))
        assert large.scopes_ending(scope[-2:]) == whole.scopes_ending(scope[-2:])
    assert large.scopes == large.in_order(whole.scopes[::-1]) == whole.scopes
    assert {scope: list(own) for scope, own in large.children.items()} == whole.children
    for signal in whole.signals:
        for name in (
            signal.path,
            signal.name,
            f"{signal.path}[1]",
            ".".join((*signal.scope[1:], signal.name)),
        ):
            assert set(large.matching(name)) == set(whole.matching(name)), name


def answers(selection, scopes):
    return (
        selection.signals,
        selection.is_empty,
        list(selection.occupied_scopes()),
        [(selection.members(s), selection.signals_in(s), selection.inner_scopes(s)) for s in scopes],
        [(selection.distinct_within(s, 2), selection.distinct_in_children(s, 2)) for s in scopes],
    )


@settings(max_examples=150)
@given(
    st.lists(variables, min_size=1, max_size=25),
    st.lists(st.sampled_from(["", "CLK", "v", "d1", "u", "gen", "m"]), min_size=1, max_size=2),
    st.sampled_from([None, re.compile("^[dv]").search]),
    st.sampled_from([(), ("d1", "m", "u1"), ("clk",)]),
    st.sampled_from([0, 1000]),
)
def test_a_query_means_the_same_at_any_size(declared, words, test, names, few):
    large, whole = large_and_whole(header_of(declared, lambda number: code_of(number % 4)))
    with mock.patch.object(patterns, "FEW_PER_PATTERN", few):
        found = [answers(each.select(words, test, names), whole.scopes) for each in (large, whole)]
    assert found[0] == found[1]


def test_a_query_filters_a_small_hierarchy():
    declared = [(["tb"], name, ("", 1)) for name in ("clk", "rx_CLK2", "valid")]
    hierarchy = columnar.hierarchy_of(read(header_of(declared)).declarations)
    assert [signal.name for signal in hierarchy.select(["clk"]).signals] == ["clk", "rx_CLK2"]
    assert [signal.name for signal in hierarchy.select(names=["valid"]).signals] == ["valid"]
    assert hierarchy.select(["ready"]).is_empty


@pytest.mark.parametrize("seed", range(12))
def test_merging_aliases_changes_no_clock_reset_or_listing(
    both_ways, cli, on_demand, monkeypatch, tmp_path, seed
):
    monkeypatch.setattr(inventory, "MOST_NAMESAKES", 20)
    random = Random(seed)
    names, wires = random.sample(TIMING, random.randint(2, 6)), random.choice([2, 6, 60])
    declared = [
        (
            ["tb", *(f"u{random.randrange(most)}" for most in (60, 2)[: random.choice([1, 1, 2])])],
            random.choice(names),
            random.choice([("", 1)] * 8 + [(" [0]", 1), (" [1]", 1)]),
        )
        for _ in range(300)
    ]
    codes = [code_of(random.randrange(wires)) for _ in declared]
    text = header_of(declared, codes.__getitem__)

    def timing(hierarchy, scope):
        clocks = ClockNames(hierarchy, Conventions()).candidates([scope], "rx")
        return list(clocks.items()), ResetNames(hierarchy, Conventions()).candidates([scope], ["rx"])

    large, whole = large_and_whole(text)
    for scope in whole.scopes[:8]:
        assert timing(large, scope) == timing(whole, scope)
    ticks = (f"#{time} {' '.join(f'{time % 2}{code}' for code in sorted(set(codes)))}\n" for time in range(5))
    (dump := tmp_path / "dump.vcd").write_text(text + "".join(ticks))
    variants = [(), ("--scope", ".".join(declared[0][0][:2])), ("--format", "json")]
    expected = [cli("list", dump, *options) for options in variants]
    on_demand()
    assert [cli("list", dump, *options) for options in variants] == expected


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.vcd")), ids=lambda path: path.name)
def test_the_samples_give_the_same_reports(cli, on_demand, sample):
    commands = [("check", sample), ("list", sample), ("check", sample, "--rules", "axi_lite")]
    expected = [cli(*command) for command in commands]
    on_demand()
    assert [cli(*command) for command in commands] == expected


@pytest.mark.parametrize(
    ("prefix", "command", "status", "said"),
    [
        ("m_t", "check", 1, "cycle 10"),
        ("m_t", "check --rules axi_stream", 1, "cycle 10"),
        ("", "check", 1, "cycle 10"),
        ("", "check --rules own.sv", 0, "PASS"),
        ("", "check --clock tb.clock", 2, "Did you mean tb.clk"),
        ("", "check --rules axi4", 2, "The nearest names are"),
        ("", "export --clock tb.clk dump.vcd tb.ready", 0, "segment,tb.ready"),
        ("", "list", 0, "also tb.u0.CK, tb.u1.CK and 998 more"),
        ("", "list --scope u7", 0, "tb.u7.n7"),
    ],
)
def test_only_the_signals_and_scopes_that_matter_are_made(
    cli, tmp_path, monkeypatch, prefix, command, status, said
):
    valid, ready, data, _ = stream(Random(1), 40, fault=10)
    columns = {f"tb.{prefix}valid": valid, f"tb.{prefix}ready": ready, f"tb.{prefix}data/8": data}
    nets = {f"tb.{scope}n{n}": [0] for n in range(1000) for scope in ("", f"u{n}.")}
    clocks = "=".join(["tb.clk", *(f"tb.u{n}.CK" for n in range(1000))])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dump.vcd").write_text(cycles_vcd(nets | columns, clocks))
    (tmp_path / "own.sv").write_text("assert property (@(posedge clk) valid |-> !tb.u7.n7 && !n999);")
    monkeypatch.setattr(columnar, "_MOST_COMPARED", 0)
    monkeypatch.setattr(columnar, "_SUGGESTIONS_PER_PART", 10)
    made, path = [], ScopeTable.path  # each signal asks for its scope's
    monkeypatch.setattr(ScopeTable, "path", lambda table, row: made.append(row) or path(table, row))
    ended, output, diagnostics = cli(*command.split(), *([] if "dump" in command else ["dump.vcd"]))
    assert (ended, said in " ".join((output + diagnostics).split())) == (status, True), output + diagnostics
    assert len(made) < 300


@pytest.mark.parametrize("seed", range(5))
def test_a_header_in_any_pieces_reads_as_pyvcd_reads_it(both_ways, seed):
    random = Random(seed)
    words = ["$comment", "$var", "in", "a", "comment", "$end"]
    for number in range(60):
        words += random.choice([[], ["$scope", "module", f"s{number}", "$end"]])
        words += ["$var", "wire", str(number % 7 + 1), code_of(number % 49) * 5, f"n{number}", "$end"]
    text = (
        "".join(word + random.choice([" ", "\n", " \t", "\r\n"]) for word in words) + "$enddefinitions $end\n"
    )
    scope, codes, expected = (), {}, []
    for token in tokenize(io.BytesIO(text.encode())):
        scope += (token.scope.ident,) if token.kind is TokenKind.SCOPE else ()
        if token.kind is TokenKind.VAR:
            wire = codes.setdefault(token.var.id_code, len(codes))
            expected.append((scope, token.var.reference, token.var.size, wire))
    found = read(text + "#0\n", lambda: random.choice([3, 4, 9, 200]))
    assert [declaration[:4] for declaration in found.declarations] == expected
    assert (found.body.offset, found.body.lines_before) == (len(text) - 1, text.count("\n") - 1)


def test_list_says_when_it_has_not_read_every_clock(cli, tmp_path):
    clocks = {f"tb.u{n}.clk": {0: 0, 5 if n < 200 else 7: 1, 9: 0} for n in range(203)}
    (dump := tmp_path / "dump.vcd").write_text(changes_vcd(clocks))
    text = " ".join(cli("list", dump)[1].split())
    assert "tb.u2.clk and 197 more More than 200 instances have a clock named clk," in text
    assert "tb.u202.clk: 1 cycle" in cli("list", dump, "--scope", "u202")[1]
    found = json.loads(cli("list", dump, "--format", "json")[1])["clocks"]
    assert [len(clock["names"]) for clock in found] == [200, 3]


@pytest.mark.parametrize("nets", [70, 2100])
def test_a_name_of_thousands_of_levels_is_one_name(cli, tmp_path, nets):
    deep, names = "a/" * 3000, ["clk", "in_valid", "in_ready", *(f"n{n}" for n in range(nets))]
    text = header_of([([f"{deep}tb"], name, ("", 1)) for name in (*names, f"{deep}x")])
    (dump := tmp_path / "dump.vcd").write_text(text + '#0 0! 1" 1#\n#5 1!\n')
    assert [cli(command, dump)[0] for command in ("list", "check")] == [0, 0]


def test_a_fault_far_into_a_header_names_its_line():
    with kernels.forced(compiled=True), pytest.raises(TraceguardError, match=":50001: a variable should"):
        read("$var wire 1 ! a $end\n" * 50_000 + "$var wire wide # b $end\n")


def test_declarations_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(header, "MAX_HEADER", 1000)
    with pytest.raises(TraceguardError, match="declarations pass the limit"):
        read("$var wire 1 ! a $end\n" * 5000 + "#0\n")


@pytest.mark.parametrize("seed", range(3))
def test_a_table_numbers_texts_as_a_dict_does(both_ways, seed):
    random, table, numbers = Random(seed), TextTable(), {}
    for size in (0, 1, 5, 40, 300, 9000):
        texts = [
            random.choice([code_of(n), f"n{n}", f"a_long_common_start_{n}", "\0" * (n % 20)])
            for n in random.choices(range(2 * size), k=size)
        ]
        found = table.number(Texts.split("".join(f"{text}\n" for text in texts).encode()))
        assert found.tolist() == [numbers.setdefault(text, len(numbers)) for text in texts]
    assert table.lines().split("\n")[:-1] == list(numbers)
    assert [table.find(text) for text in [*numbers, "no such"]] == [*numbers.values(), ABSENT]
