import numpy as np
import pytest
from PIL import Image

import mapopt
from mapopt import problems
from mapopt.errors import InputError

PAIR = problems.random_stereo_pair(64, max_disparity=7)
GREY = PAIR.left[:, :, 0], PAIR.right[:, :, 0]


def tables(left, right):
    return problems.stereo(left, right, 7).content().factors.values


@pytest.mark.parametrize(("smoothness", "weight"), [("potts", 20), ("linear", 10), ("quadratic", 5)])
def test_a_synthetic_pair_gives_back_its_disparities(smoothness, weight):
    model = problems.stereo(PAIR.left, PAIR.right, 7, smoothness=smoothness, weight=weight)
    result = mapopt.solve(model, gap=0.001, threads=1)
    assert model.error(result, PAIR.truth, mask=PAIR.visible, tolerance=0) < 0.05
    assert model.error(result, PAIR.truth + 2, mask=PAIR.visible) > 0.9
    assert model.disparity(result).ravel().tolist() == result.solution["disparity"]


def test_visible_pixels_match_exactly_without_noise():
    left, right, truth, visible = problems.random_stereo_pair(40, 30, noise=0, seed=1)
    y, x = np.nonzero(visible)
    assert 0.5 < visible.mean() < 1
    np.testing.assert_array_equal(left[y, x], right[y, x - truth[y, x]])


@pytest.mark.parametrize(("smoothness", "step"), [("potts", 1), ("linear", 2.5), ("quadratic", 6.25)])
def test_a_step_costs_its_smoothness_and_double_between_like_colours(smoothness, step):
    flat = np.full((1, 6), 100)
    edged = flat + 9 * (np.arange(6) > 2)
    for picture, factor in (flat, 2), (edged, 1):
        costs = [
            problems.stereo(picture, flat, 3, smoothness=smoothness, weight=weight, truncation=2.5).evaluate(
                [0, 0, 0, 3, 3, 3]
            )
            for weight in (0, 4)
        ]
        assert costs[1] - costs[0] == factor * 4 * step


def test_a_shift_of_half_a_pixel_costs_nothing():
    ramp = 10 * np.arange(1, 9)[np.newaxis]
    assert problems.stereo(ramp, ramp + 5, 1, weight=0).evaluate([0] * 8) == 0
    assert problems.stereo(ramp, ramp + 7, 1, weight=0).evaluate([0] * 8) == 8 * 3 * 2


def test_pictures_read_the_same_however_they_are_held(tmp_path):
    def saved(suffix, convert, pictures):
        for side, picture in enumerate(pictures):
            convert(picture).save(tmp_path / f"{side}{suffix}")
        return tables(tmp_path / f"0{suffix}", str(tmp_path / f"1{suffix}"))

    colour, grey = tables(*PAIR[:2]), tables(*GREY)
    for same in (
        saved(".ppm", Image.fromarray, PAIR[:2]),
        saved(".png", lambda picture: Image.fromarray(picture).convert("RGBA"), PAIR[:2]),
        tables(PAIR.left / 255, PAIR.right.tolist()),
    ):
        np.testing.assert_array_equal(same, colour)
    for same in (
        saved(".png", lambda picture: Image.fromarray(picture).convert("P"), GREY),
        saved(".png", lambda picture: Image.fromarray(picture.astype(np.uint16) * 257), GREY),
        tables(GREY[0], np.dstack([GREY[1]] * 3)),
    ):
        np.testing.assert_array_equal(same, grey)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"right": PAIR.right[1:]}, "64 x 48 pixels, the right 64 x 47"),
        ({"left": np.zeros(5)}, "rows by columns"),
        ({"left": [[1, 2], [3]]}, "differ in length"),
        ({"left": None}, "array of numbers"),
        ({"left": PAIR.left * np.nan}, "intensities from 0 to 255"),
        ({"left": "missing.png"}, "missing.png: cannot read it"),
        ({"left": __file__}, "not a picture"),
        ({"max_disparity": 64}, "less than the width"),
        ({"max_disparity": 2.5}, "whole number"),
        ({"smoothness": "cubic"}, "one of potts"),
        ({"weight": -1}, "weight"),
        ({"truncation": 0}, "truncation"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        problems.stereo(**{"left": PAIR.left, "right": PAIR.right, **change})


def test_unknown_and_masked_pixels_do_not_count():
    model = problems.stereo(np.zeros((1, 5)), np.zeros((1, 5)), 2)
    true = model.ground_truth([[0, 8, np.inf, 4, 4]], 4, [[255, 255, 255, 128, 255]])
    np.testing.assert_array_equal(true, [[np.nan, 2, np.nan, np.nan, 1]])
    with pytest.raises(InputError, match="no known pixel"):
        model.ground_truth(np.zeros((1, 5)))
