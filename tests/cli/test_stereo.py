import json

import numpy as np
import pytest
from PIL import Image

PAIR = "stereo problems/stereo-left.png problems/stereo-right.png"
TRUTH = "--truth problems/stereo-truth.png"


@pytest.mark.parametrize("scale", [16, 256])
def test_the_saved_picture_has_the_scaled_disparities(run, scale):
    done = run(f"{PAIR} --gap 0.01 --json -o out.png" + f" --scale {scale}" * (scale != 16))
    disparity = np.reshape(json.loads(done.out)["solution"]["disparity"], (72, 96))
    with Image.open("out.png") as picture:
        np.testing.assert_array_equal(picture, scale * disparity)


def test_the_sample_is_matched_scored_and_drawn(run, tmp_path):
    result = json.loads(run(f"{PAIR} {TRUTH} --scale 16 --json --plot plot.svg").out)
    assert result["status"] == "optimal"
    assert 0 < result["solution"]["error"] < 0.02
    assert "disparity, pixels" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (TRUTH, "needs --scale"),
        ("--mask problems/stereo-truth.png", "needs --truth"),
        ("--scale 0", "above 0"),
        ("--scale 1e6 -o out.png", "grey levels"),
        ("-o problems/stereo-right.png", "already reads"),
    ],
)
def test_bad_options_are_refused_before_solving(run, options, cause):
    done = run(f"{PAIR} {options}")
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_a_damaged_picture_is_named(run, root, tmp_path):
    (tmp_path / "cut.png").write_bytes((root / "problems/stereo-left.png").read_bytes()[:3000])
    done = run("stereo cut.png problems/stereo-right.png")
    assert done.status == 2
    assert "cut.png: cannot read it" in done.err
