import numpy as np
import pytest

from mapopt import InputError
from mapopt.formats import scanner
from mapopt.formats.tokens import Tokens


def test_decimals_are_rounded_as_python_rounds_them():
    random = np.random.default_rng(0)
    values = (random.normal(size=20_000) * 10.0 ** random.integers(-300, 300, 20_000)).tolist()
    words = [style % value for value in values for style in ("%r", "%.6e", "%.18E", "%.30g")]
    words += [f"{value:.{digits}f}" for value in random.random(2000) for digits in (3, 16, 17, 25)]
    words += [str(2**power + step) for power in range(53, 70) for step in (-1, 1, 2 ** (power - 53))]
    words += ["7500.", ".0013", "+3", "-.5e+1", "0e999", "1e23", "0" * 30 + "1", "-Inf", "infinity"]
    assert Tokens(" ".join(words).encode() + b"\n").value.tolist() == list(map(float, words))


@pytest.mark.parametrize(
    "word", ["1e", "1e+", "-", ".", "1.2.3", "1_000", "0x10", "nan", "info", "3-4", "1e999"]
)
def test_what_is_not_a_number_is_one_word(word):
    tokens = Tokens(f"1 {word} 2\n".encode())
    assert np.isnan(tokens.value).tolist() == [False, True, False]
    assert tokens.text(1) == word


@pytest.mark.parametrize("step", [5, 64, 1 << 22])
def test_runs_of_a_number_end_where_it_changes(monkeypatch, step):
    monkeypatch.setattr(scanner, "_BYTES_PER_CALL", step)
    random = np.random.default_rng(step)
    spellings = ["1", "11", "1.0", "1.00", "1.0000001", "1.00000011", "5e-10", "5e-1", "-0.000000", "1" * 19]
    words = random.choice(spellings, 1000).repeat(random.integers(1, 12, 1000)).tolist()
    gaps = random.choice([" "] * 30 + ["\n", "\t", "  ", ";"], len(words))
    text = "".join(word + gap for word, gap in zip(words, gaps, strict=True)) + "\n" * 30_000
    tokens = Tokens(text.encode())
    assert (tokens.value.tolist(), len(tokens.line_token)) == (list(map(float, words)), text.count("\n") + 1)


def test_a_spreadsheets_error_is_no_comment(read):
    assert len(read("# with #N/A dropped\n#NAMES\n5 6\n6 7\n", "clique").x) == 3
    with pytest.raises(InputError, match="line 2: #DIV/0! is a spreadsheet's error"):
        read("5 6\n#DIV/0! 7\n6 7\n", "clique")


def test_lines_are_counted_across_calls_of_the_kernel(monkeypatch):
    monkeypatch.setattr(scanner, "_BYTES_PER_CALL", 3)
    tokens = Tokens(b"10 20\r\n\r\n# 5, 6\n30;\t40 % 7\r50\n")
    assert tokens.value.tolist() == [10, 20, 30, 40, 50]
    assert [tokens.error("", token).line for token in range(5)] == [1, 1, 4, 4, 5]


@pytest.mark.parametrize("line", ["1,5;2", "2 1,5", '"1,5","2"', "1,000\t2"])
def test_a_comma_that_may_be_part_of_a_number_is_refused(line):
    with pytest.raises(InputError, match=r"line 2: the comma .* is ambiguous"):
        Tokens(f"1,2\n{line}\n".encode())
