import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file

from mlbench import load_dataset
from tests.data.support import holds, refused, write

X, Y = [[0.5, 0, 2], [0, -1, 0], [0, 0, 0]], [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "0,2 1:0.5 3:2\n 2:-1\n1\n",
        "1,3 0:0.5 2:2\n1:-1\n2 \n",
        "# made by hand\n0, 2\t3:2  1:.5 # first\r\n\r\n2:-1e0\r\n1\r\n\r\n",
        "3 3 3\n0,2 0:0.5 2:2\n 1:-1\n1\n\n",
    ],
)
def test_spellings_of_one_file(tmp_path, text):
    holds(load_dataset(write(tmp_path, "a.txt", text)), X, Y)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1:1\n1 1:1 2:", "line 2: '2:' is not of the form"),
        ("0 1:1\n1 1:1 2", "line 2: '2' is not of the form"),
        ("0 1:1\n1 1:0,5\n", "line 2: '1:0,5'"),
        ("0 1:1\n0,1", "line 2: the file seems cut short"),
        ("0 1:1\n-1 1:1\n", "line 2: the labels must be"),
        ("0 1:1\n1 2:1 2:3\n", "line 2: the index 2 occurs twice"),
        ("0 1:1\n1 99999999999:1\n", "line 2: the index 99999999999"),
        ("3 2 2\n0 1:1\n1 0:1\n", "line 3: the file has 2 rows where its first line states 3"),
        ("2 2 2\n0 0:1\n1 2:1\n", "line 3: an index is beyond the 2 features"),
        ("2 2 2\n0 0:1\n2 1:1\n", "line 3: an index is beyond the 2 labels"),
        ("1 99999999999 2\n0 0:1\n", "past the limit"),
        ("1000000 2 1000000\n0 0:1\n", "past the limit"),
        ("1999999 1:1\n", "labels are past the limit"),
        ("0 1:1\f2:1\n", "line 1: .* is not of the form"),
        ("1 2\n0:1\n", "give labels"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, text, message):
    refused(message, write(tmp_path, "a.txt", text))


def test_training_and_test_files_share_their_numbering(tmp_path):
    train, test = write(tmp_path, "train.svm", "1 1:5\n"), write(tmp_path, "test.svm", "0,2 0:1 2:3\n")
    holds(load_dataset(train, test=test), [[0, 5, 0], [1, 0, 3]], [[0, 1, 0], [1, 0, 1]])
    holds(load_dataset(train, 3, features=2), [[0, 5]], [[0, 1, 0]])


def test_a_pair_of_files_may_have_empty_rows(tmp_path):
    write(tmp_path, "trn_X_Xf.txt", "3 3\n0:0.5 2:2\n1:-1\n\n")
    write(tmp_path, "trn_X_Y.txt", "3 3\n0:1 2:1\n\n1:1\n")
    holds(load_dataset(tmp_path / "trn_X_Xf.txt"), X, Y)
    holds(load_dataset(tmp_path), X, Y)
    refused("the file that has them", tmp_path / "trn_X_Xf.txt", 2)


@given(
    arrays(float, (4, 3), elements=st.sampled_from([0, 0, 1, -0.125, 3e-9, 1e20])),
    arrays(int, (4, 3), elements=st.integers(0, 1)),
    st.booleans(),
)
def test_round_trip_through_scikit_learns_writer(tmp_path_factory, X, Y, zero_based):
    X[0], Y[0] = 1, 1
    buffer = io.BytesIO()
    dump_svmlight_file(X, Y, buffer, multilabel=True, zero_based=zero_based)
    data = load_dataset(write(tmp_path_factory.getbasetemp(), "trip.svm", buffer.getvalue()))
    np.testing.assert_allclose(data.X.toarray(), X, rtol=1e-14)
    assert np.array_equal(data.Y, Y)
