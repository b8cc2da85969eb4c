from types import SimpleNamespace

from matplotlib import pyplot
from matplotlib.figure import Figure

from mapopt.model import TracePoint
from mapopt.plot import plot_bounds


def traced(*points):
    return SimpleNamespace(trace=[TracePoint(*point, 0, 0) for point in points])


RESULT = traced((0.1, 9.0, None), (0.2, 8.0, 5.0), (0.4, 7.0, 7.0))


def test_lines_hold_the_known_points_of_the_trace():
    ax = Figure().add_subplot()
    assert plot_bounds(RESULT, ax=ax) is ax
    assert [line.get_ydata().tolist() for line in ax.lines] == [[5, 7], [9, 8, 7]]


def test_saving_leaves_pyplot_alone_and_names_stay_text(tmp_path):
    figures, name = pyplot.get_fignums(), r"_a $\nonsense$"
    ax = plot_bounds({name: RESULT, "empty": traced((0.0, None, None))}, tmp_path / "p.svg")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        f"{name}: best solution",
        f"{name}: bound",
    ]
    assert "<svg" in (tmp_path / "p.svg").read_text()
    assert pyplot.get_fignums() == figures


def test_the_results_of_a_list_are_told_apart():
    ax = plot_bounds([RESULT, RESULT], ax=Figure().add_subplot())
    assert len({line.get_label() for line in ax.lines}) == 4


def test_a_wild_first_bound_does_not_flatten_the_rest():
    ax = plot_bounds(
        traced((0.01, 1e9, None), (0.1, 9, 4), (0.2, 8, 5), (0.4, 7, 7)), ax=Figure().add_subplot()
    )
    low, high = ax.get_ylim()
    assert low < 4 < 9 < high < 100
