"""Reading recordings of joint angles."""

import numpy as np
import pytest

from spore.hand.anatomy import JOINT_NAMES, skeleton
from spore.hand.datasets import training_scenes, write_dataset
from spore.hand.gloves import read_glove

HEADER = ",".join(f"S{number:02d}" for number in range(1, 23)) + ",OUTPUT"
OPEN = "0.0," * 22 + "B"
FIST = "-1.0," * 4 + "-1.4,-1.7,-0.9,0.0," * 4 + "-0.5,0.0,S"


def glove(tmp_path, text):
    path = tmp_path / "glove.csv"
    path.write_bytes(text.encode())
    return path


def test_named_columns_are_taken_as_degrees(tmp_path):
    scenes = training_scenes(3)
    recording = read_glove(write_dataset(tmp_path, scenes))
    np.testing.assert_allclose(recording.joints, scenes.joints, atol=0.051)
    assert recording.poses.tolist() == scenes.poses.tolist()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeffMy signs\n\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ",").replace("S0", "s0"),
        lambda text: "\n".join(f"{row or ''},{line}" for row, line in enumerate(text.split())),  # pandas's index
    ],
)
def test_negative_readings_close_the_hand_however_the_file_is_saved(tmp_path, resave):
    recording = read_glove(glove(tmp_path, resave("\n".join([HEADER, OPEN, OPEN, FIST, FIST]))))
    middle_tip = skeleton(recording.joints)[:, 12, 1]
    assert middle_tip[0] > 180
    assert middle_tip[2] < 80
    assert recording.poses.tolist() == list("BBSS")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([HEADER, OPEN, OPEN], "hardly move"),
        ([HEADER, OPEN, FIST.replace("-1.7", "-97")], "row 3.*radians"),
        ([HEADER, OPEN, FIST.replace("-1.7", "x")], "row 3: s06"),
        ([HEADER, OPEN, FIST.replace("-", "")], "flexion must be negative"),
        ([",".join(JOINT_NAMES), ",".join(["1.2"] * 22)], "radians"),
        ([",".join(JOINT_NAMES).replace("_", " "), ",".join(["20"] * 22), ",".join(["400"] * 22)], "row 3.*total"),
        (["a,b", "1,2"], "thumb_opposition"),
    ],
)
def test_a_bad_recording_is_refused_by_name(tmp_path, rows, message):
    with pytest.raises(ValueError, match=rf"glove\.csv.*{message}"):
        read_glove(glove(tmp_path, "\n".join(rows)))


@pytest.mark.parametrize(
    ("sign", "raised"), [("A", "0000"), ("B", "1111"), ("V", "1100"), ("W", "1110"), ("Y", "0001")]
)
def test_real_signs_raise_their_fingers(real_data, sign, raised):
    recording = read_glove(real_data / "cyberglove.csv")
    hand = skeleton(np.median(recording.joints[recording.poses == sign], axis=0)[None])[0]
    assert "".join(str(int(up)) for up in hand[8::4, 1] > hand[6::4, 1]) == raised
