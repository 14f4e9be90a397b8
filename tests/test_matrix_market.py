import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from sparsemark import UserError
from sparsemark.data import matrix_market

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "2 3 3\n1 1 1500\n2 3 -0.5\n1 2 0\n"


def dense(dataset):
    return dataset.matrix.to_scipy().toarray().tolist()


@given(
    st.sampled_from(["real", "integer", "complex", "pattern"]),
    st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
    st.booleans(),
    st.integers(1, 9),
    st.integers(0, 2**32),
)
def test_reads_what_scipy_writes(field, symmetry, as_array, size, seed):
    random = np.random.default_rng(seed)
    shape = (size, size + 2 * (symmetry == "general"))
    matrix = random.integers(-9, 9, shape) * (random.random(shape) < 0.5)
    matrix = matrix * {"real": 0.125, "complex": 1 + 2j}.get(field, 1)
    if field == "pattern":
        symmetry, as_array = "general" if symmetry == "general" else "symmetric", False
    elif field != "complex" and symmetry == "hermitian":
        symmetry = "symmetric"
    if symmetry != "general":
        matrix = (
            matrix
            + {"symmetric": matrix, "skew-symmetric": -matrix, "hermitian": matrix.conj()}[
                symmetry
            ].T
        )
    file = io.BytesIO()
    scipy.io.mmwrite(
        file, matrix if as_array else scipy.sparse.coo_array(matrix), field=field, symmetry=symmetry
    )
    read = matrix_market.read(file).matrix.to_scipy().toarray()
    assert np.array_equal(read, matrix != 0 if field == "pattern" else matrix)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip("\n") + " ",
        CLEAN.rstrip("\n") + "\r",
        CLEAN.replace("\n", "\n\n").replace(" ", " \t "),
        CLEAN.replace("\n", "  \n  "),
        CLEAN.upper(),
        CLEAN.replace("%%", "%"),
        CLEAN.replace("2 3 3", "% a comment\n%\n2 3"),
        CLEAN.replace("1500", "+1.5D+03").replace("-0.5", "-.5"),
        CLEAN.replace("1500\n", "1500.\n% in between\n"),
        "\ufeff  \n " + CLEAN,
    ],
)
def test_spellings_of_one_matrix(convert, content):
    dataset = convert(content, "named.otherwise")
    assert dense(dataset) == [[1500, 0, 0], [0, 0, -0.5]]
    assert (dataset.record["entries"], dataset.record["explicit_zeros"]) == (3, 1)


@pytest.mark.parametrize("lines", [["2 1 5"], ["1 2 5"], ["2 1 5", "1 2 5"]])
def test_a_symmetric_file_may_list_either_triangle_or_both(convert, lines):
    content = BANNER.replace("general", "symmetric") + "\n".join(
        [f"2 2 {len(lines) + 1}", "1 1 3", *lines]
    )
    assert dense(convert(content)) == [[3, 5], [5, 0]]


def test_repeated_entries_are_summed_and_reported(convert):
    dataset = convert(BANNER + "1 1 2\n1 1 2\n1 1 3\n")
    assert dense(dataset) == [[5]]
    assert dataset.record["conversion"] == ["summed 1 repeated entries"]


def test_integers_keep_all_their_digits(convert):
    dataset = convert(BANNER.replace("real", "integer") + f"1 1 1\n1 1 +{2**62 + 1}\n")
    assert dense(dataset) == [[2**62 + 1]]


def test_a_matrix_may_be_empty(convert):
    assert dense(convert(BANNER + "1 2 0\n")) == [[0, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1 2 0\n", ""), "truncated: the header announces 3 entries, but 2 follow"),
        (CLEAN + "2 2 1\n", "too many lines"),
        (CLEAN.replace("1 2 0\n", "1 2"), r"line 5 \('1 2'\) has 2 fields"),
        (CLEAN.replace("1 2 0\n", "1 2 1e"), "line 5 .*'1e' is not a number"),
        (CLEAN.replace("-0.5", "1,5"), "line 4 .*'1,5' is not a number"),
        (CLEAN.replace("2 3 -", "2.5 3 -"), "'2.5' is not a 64-bit integer"),
        (CLEAN.replace("2 3 -", "2 4 -"), "entry 2 has the column index 4, outside 1 to 3"),
        (CLEAN.replace("1 1 15", "0 1 15"), "row index 0"),
        (CLEAN.replace("real", "rael"), "field 'rael'"),
        (CLEAN.replace(" general", ""), "lacks its symmetry"),
        (CLEAN.replace("general", "symmetric"), "symmetric by its banner, but 2 x 3"),
        (CLEAN.replace("2 3 3", "2 x 3"), "line 2 .* not a size line"),
        (CLEAN.replace("2 3 3", f"{2**31} 3 3"), "a side must be 0 to 2147483647"),
        (CLEAN.replace("2 3 3", f"2 3 {10**18}"), "truncated"),
        (CLEAN.removeprefix(BANNER), "no %%MatrixMarket banner"),
        (BANNER, "no size line"),
        (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 5\n1 2 6\n", "disagree"),
        (BANNER.replace("real", "pattern") + "2 1\n3 1\n", "is line 2 a size line"),
    ],
)
def test_faults_are_named_with_the_file(convert, content, message):
    with pytest.raises(UserError, match=rf"bad\.mtx: .*{message}"):
        convert(content, "bad.mtx")
