import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsemark import UserError
from sparsemark.data import edge_list, text

EDGES = {(10, 2), (2, 30), (30, 10), (2, 2)}
CLEAN = "10 2\n2 30\n30 10\n2 2\n"
CSV = CLEAN.replace(" ", ",")


def pairs(matrix, ids):
    return {(ids[u], ids[v]) for u, v in zip(*matrix.to_scipy().nonzero(), strict=True)}


def edges(dataset):
    return pairs(dataset.matrix, dataset.ids())


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN + CLEAN.rstrip(),
        "# Nodes: 99\r\n# From\tTo\r\n" + CLEAN.replace(" ", "\t").replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "% sym unweighted\n% 4 3 3\n" + CLEAN.replace("\n", "\t1 1234\n"),
        "  10   2 \n\n2\t 30\n# in between\n   \n30 10 # a remark\n2 2",
        "\ufeffSource,Target\n" + CSV,
        "a;b;weight\n" + CLEAN.replace(" ", ";").replace("\n", ";0,5\n"),
        CLEAN.replace(" ", " , ") + ",\n",
        CLEAN.replace(" ", "|"),
        '"x","y"\n"10","2"\n"2","30"\n"30","10"\n"2","2"\n',
        "My network, 2024\nexported,,\n,,\nfrom,to,note\n" + CSV.replace("\n", ',"a, b"\n'),
        "id,target,source\n1,2,10\n2,30,2\n3,10,30\n4,2,2\n",
        ",0,1\n0,10,2\n1,2,30\n2,30,10\n3,2,2\n",
        "10\t2\tone word\n2\t30\tthree more words\n30\t10\t\n2\t2\tx\n",
        "FromNodeId ToNodeId\n" + CLEAN,
        '"V1" "V2"\n"1" 10 2\n"2" 2 30\n"3" 30 10\n"4" 2 2\n',
        "author,coauthor,start,end\n" + CSV.replace("\n", ",1999,2004\n"),
        "# Edges: 8\n" + CLEAN,
    ],
)
def test_spellings_of_one_graph(convert, content):
    dataset = convert(content)
    assert edges(dataset) == EDGES
    assert list(dataset.ids()) == [2, 10, 30]


def test_integers_written_as_floats_are_integers(convert):
    assert edges(convert("1.000e+01 2\n2.0 30\n+30 10\n02 2\n")) == EDGES


def test_names_keep_their_spelling(convert):
    dataset = convert('source,target\n"Lee, A",Zoë\nZoë, NA\nNA,007\n')
    assert edges(dataset) == {("Lee, A", "Zoë"), ("Zoë", "NA"), ("NA", "007")}


def test_text_ids_tells_apart_what_reads_as_one_number(convert):
    assert edges(convert("7 007\n007 x\n", text_ids=True)) == {("7", "007"), ("007", "x")}


def test_the_header_option_settles_a_doubt(convert):
    content = "ann bob\ncat dan\n"
    with pytest.raises(UserError, match="could be a header or an edge"):
        convert(content)
    assert edges(convert(content, header=True)) == {("cat", "dan")}
    assert len(edges(convert(content, header=False))) == 2


@pytest.mark.parametrize("columns", [(3, 2), ("b", "a")])
def test_columns_are_chosen_by_number_or_name(convert, columns):
    assert edges(convert("time,a,b\n99,5,7\n", columns=columns)) == {(7, 5)}
    with pytest.raises(UserError, match="unknown column 'c'; valid: 1, 2, 3, time, a, b"):
        convert("time,a,b\n99,5,7\n", columns=("a", "c"))


def test_konect_bipartite_sides_stay_apart(convert):
    dataset = convert("% bip unweighted\n1 1\n1 2\n2 1\n")
    assert list(dataset.ids()) == [1, 2, 1, 2]
    assert pairs(dataset.matrix, range(4)) == {(0, 2), (0, 3), (1, 2)}


ids = st.sampled_from(
    [st.integers(0, 20), st.integers(-(2**63), 2**63 - 1), st.integers(0, 10**22)]
)


@given(
    ids.flatmap(lambda id_: st.lists(st.tuples(id_, id_), min_size=1, max_size=60)),
    st.sampled_from([" ", "\t", ",", "   ", ", ", ";"]),
    st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", "\n#x\n"]),
    st.integers(64, 200),
)
def test_any_integers_survive_any_block_size(monkeypatch, listed, separator, end, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    content = end.join(f"{u}{separator}{v}" for u, v in listed)
    converted = edge_list.read(io.BytesIO(content.encode()))
    numbers = [int(id_) for id_ in converted.ids]
    assert numbers == sorted({id_ for edge in listed for id_ in edge})
    assert pairs(converted.matrix, numbers) == set(listed)


def test_a_fault_deep_in_a_file_has_its_line_number(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    with pytest.raises(UserError, match="line 2002 "):
        edge_list.read(io.BytesIO(b"# c\r\n" + b"1 2\r\n" * 2000 + b"3\r\n4 5\r\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# nothing\n", "no edges"),
        ("source,target\n", "no edges"),
        (CLEAN + "7", "line 5 .* has 1 fields, where 2"),
        (CLEAN + "7 8 9\n", "line 5 .* has 3 fields"),
        (CSV + "7,\n", "line 5 .* a field is empty"),
        (CLEAN + "7 oops\n", "line 5: the id 'oops' is not an integer"),
        ("1 x\n" + CLEAN, "line 1: the id 'x'"),
        ("n/a 1\n" + CLEAN, "line 1: the id 'n/a'"),
        (CLEAN + "7 0.5\n", "'0.5' is not an integer"),
        (CSV + "7,1.23457E+20\n", "lost digits"),
        ('1,2,"a\n3,4,b\n5,6,c"\n', "line 1 .* quotation mark"),
        ("1\n2\n", "one field"),
        ("0,1,1,0\n1,0,0,1\n1,0,0,1\n0,1,1,0\n", "dense 4 x 4 table"),
        ('"from" "to"\n"x" 5 7\n', "set `columns`"),
        (",index,a,b\n0,0,5,7\n", "set `columns`"),
        ("timestamp,sender,receiver\n99,5,7\n", "set `columns`"),
        ("n,a,b\n" + "".join(f"{n},5,7\n" for n in range(12)), "set `columns`"),
        ("0,1\n" + CSV * 3, "could be a header or an edge"),
        (",a,b\na,0,1\nb,1,0\n", "dense 2 x 3 table"),
        ("0 1 2 3 4\n1 2 3 4 0\n", "dense 2 x 5 table"),
        ('{"error":"rate limit"}', "JSON"),
        ("# Nodes: 3 Edges: 9\n" + CLEAN + "17 8", "truncated: its comments announce 9 edges"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("<!DOCTYPE html>\n<p>Not found</p>", "HTML"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:1\nsize 2\n", "Git LFS"),
    ],
)
def test_faults_are_named_with_the_file(convert, content, message):
    with pytest.raises(UserError, match=rf"input\.txt: .*{message}"):
        convert(content)
