"""The README's figures on hands hold on the real data. Missed hands count as wrong."""

import numpy as np

import spore
from spore import HandEstimator, metrics
from spore.hand.anatomy import landmark_errors
from spore.hand.evaluation import box_iou
from spore.hand.io.tables import read_table
from spore.hand.labels import read_labels


def everyday(real_data):
    table = read_table(real_data / "everyday" / "hands.csv")
    columns = table.paths("image"), table.text("gesture"), table.text("subject")
    return *map(np.array, columns), table.numbers(["x", "y", "width", "height"])


def test_hands_are_found_in_everyday_frames_and_little_else_is(real_data):
    paths, gestures, _, boxes = everyday(real_data)
    found, stray = [], []
    for row in np.flatnonzero(gestures != "no_gesture"):
        answers = [hand.box for hand in spore.estimate(paths[row])]
        found.append(any(box_iou(answer, boxes[row]) >= 0.4 for answer in answers))
        stray += [all(box_iou(answer, box) < 0.1 for box in boxes[paths == paths[row]]) for answer in answers]
    assert np.mean(found) >= 0.93 and np.mean(stray) <= 0.03


def test_angles_and_landmarks_on_photos(real_data):
    labels = read_labels(real_data / "photos_with_joints" / "all.csv")
    hands = [spore.estimate(path, joints=True)[0] for path in labels.images]
    truth = 10 * np.load(real_data / "photos_with_joints" / "joints.npy")
    assert metrics.cmae(labels.angles, [(hand.azimuth, hand.elevation) for hand in hands]) < 6.8
    assert landmark_errors(truth, np.array([hand.landmarks_3d for hand in hands])).mean() < 10


def test_palms_and_backs_of_either_hand(real_data):
    table = read_table(real_data / "palms_and_backs" / "labels.csv")
    hands = HandEstimator.pretrained().predict_hands(table.paths("image"))
    truth = zip(table.text("side"), table.text("hand"), hands, strict=True)
    assert (
        np.mean([bool(hand) and (hand.back, hand.handedness) == (side == "back", own) for side, own, hand in truth])
        > 0.96
    )


def test_ten_frames_teach_each_of_18_gestures_for_other_people(real_data):
    paths, gestures, people, boxes = everyday(real_data)
    is_test = np.unique(people, return_inverse=True)[1] % 4 == 0
    train, test = ((gestures != "no_gesture") & rows for rows in (~is_test, is_test))
    model = HandEstimator().fit(list(paths[train]), poses=gestures[train], groups=people[train])
    learned = [box_iou(*pair) > 0.1 for pair in zip(model.boxes_, boxes[train], strict=True) if pair[0].any()]
    assert np.mean(learned) > 0.98
    assert np.mean([hand and hand.pose for hand in model.predict_hands(list(paths[test]))] == gestures[test]) > 0.85
