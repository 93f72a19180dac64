"""Labels files read the same however they were saved, and what we write stays text."""

import csv
import errno

import numpy as np
import pytest

from spore.hand.io.tables import read_table, write_table
from spore.hand.labels import Labels, read_labels, write_labels

CLEAN = "image,azimuth,elevation,pose,subject\nmasks/a.png,-2.5,6.75,open,01\nmasks/é b.png,10,-0.5,V,02\n"

SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".75", ",75"),
    "letter case": CLEAN.replace("image,azimuth", "Image,AZIMUTH"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n  \n,,,,\n"),
    "title rows": "Image\nMy hands, May\n\n" + CLEAN,
    "indented title": ",Image\n" + CLEAN,
    "units": CLEAN.replace("azimuth,elevation", "Azimuth (deg),Elevation [\N{DEGREE SIGN}]"),
    "backslashes": CLEAN.replace("/", "\\"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "masks").mkdir()
    for name in ("a.png", "é b.png"):
        (tmp_path / "masks" / name).touch()

    def save(text, encoding="utf-8"):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return tmp_path / "labels.csv"

    return save


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_labels(saved, tmp_path, form):
    labels = read_labels(saved(SAVED_AS[form]))
    assert labels.images == [tmp_path / "masks/a.png", tmp_path / "masks/é b.png"]
    assert labels.angles.tolist() == [[-2.5, 6.75], [10, -0.5]]
    assert labels.poses.tolist() == ["open", "V"]
    assert labels.subjects.tolist() == ["01", "02"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("é b", "gone", r"labels.csv, row 3: there is no file .*gone.png"),
        ("6.75", "n/a", r"labels.csv, row 2: elevation is 'n/a', not a number"),
        ("6.75", "inf", r"row 2: elevation is 'inf'"),
        ("6.75", "675", r"row 2: elevation is 675, not between"),
        (",10,", ",,", r"row 3: azimuth is empty"),
        ("6.75", "6,75", r"row 2: more cells than the header's 5"),
        (",V,", ",NA,", r"row 3: pose is NA, a missing value"),
        (",V,", ",#N/A,", r"row 3: pose is #N/A, a missing value"),
        (",01", ",#REF!", r"row 2: subject is #REF!, a missing value"),
        (",V,02", "", r"row 3: pose is empty"),
        ("elevation", "height", r"needs one column named elevation"),
        ("subject", "pose", r"needs one column named pose"),
        ("azimuth,elevation,pose", "a,b,c", r"needs azimuth and elevation, or pose; it has image, a, b, c"),
        ("image", "file", r"no header row that names image"),
        (CLEAN, "", r"no header row"),
        (CLEAN, "image,pose\n", r"no rows"),
    ],
)
def test_a_mistake_is_named_with_its_row(saved, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_labels(saved(CLEAN.replace(old, new)))


@pytest.mark.parametrize("below", [["fine"], ['"small', "fine"], ["fine", 'is 5"'], ["fine"] * 8000], ids=len)
def test_a_stray_quote_is_named_with_its_row(saved, below):
    rows = "".join(f"masks/a.png,open,{note}\n" for note in ["fine", '"big', *below])
    with pytest.raises(ValueError, match="row 3: a quote is not closed"):
        read_labels(saved("image,pose,notes\n" + rows))


def test_quotes_and_line_breaks_in_notes_lose_no_row(saved):
    notes = ['"two\nlines, really"', '5" wide', '"big" hand', '"a ""b""\n\nc"', '"last']
    rows = "".join(f"masks/a.png,open,{note}\n" for note in notes)
    assert len(read_labels(saved("image,pose,notes\n" + rows)).images) == len(notes)


def test_names_that_look_missing_read_back_unchanged(tmp_path):
    names = ["NA", "'NA", "None", "none", "na", "NAP"]
    write_table(tmp_path / "t.csv", ["name", "angle"], [(name, 0) for name in names])
    assert read_table(tmp_path / "t.csv").text("name") == names


def test_a_heading_that_nearly_names_a_column_is_reported(saved):
    with pytest.warns(UserWarning, match="'subject_id' is ignored"):
        assert read_labels(saved(CLEAN.replace("subject", "Subject ID"))).subjects is None


def test_both_spellings_of_an_accent_are_one_pose(saved):
    labels = read_labels(saved("image,pose\nmasks/a.png,\u00e9\nmasks/a.png,e\u0301\n"))
    assert labels.poses.tolist() == ["é", "é"]


def test_a_pose_in_another_letter_case_takes_the_usual_spelling_and_is_reported(saved):
    with pytest.warns(UserWarning, match="the pose 'OPEN' is taken to be 'Open'"):
        labels = read_labels(saved("image,pose\n" + "".join(f"masks/a.png,{n}\n" for n in ("OPEN", "Open", "Open"))))
    assert labels.poses.tolist() == ["Open"] * 3


def test_another_encoding_is_refused_with_the_remedy(saved):
    with pytest.raises(ValueError, match=r"labels\.csv: not UTF-8 text; save it as"):
        read_labels(saved(CLEAN, "utf-16"))


def test_columns_with_nothing_in_them_count_as_absent(saved):
    labels = read_labels(saved("image,azimuth,elevation,pose\nmasks/a.png,,NA,fist\n"))
    assert labels.angles is None
    assert labels.poses.tolist() == ["fist"]


def test_the_header_of_an_unknown_table_is_its_first_full_row(saved):
    table = read_table(saved("Glove, left\nS1;S2;Sign\n1,5;2;A\n3;-4,25;B\n"))
    assert table.header == ("s1", "s2", "sign")
    assert table.numbers(["s1", "s2"]).tolist() == [[1.5, 2], [3, -4.25]]


def test_names_stay_text_in_a_spreadsheet_and_read_back_unchanged(tmp_path):
    names = ["=1+1", "-a", "@b", "a,b", 'say "v"', "'=c", "'tis"]
    write_table(tmp_path / "t.csv", ["name", "angle"], [(name, -1.5) for name in names])
    cells = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1:]
    assert [name for name, _ in cells] == ["'=1+1", "'-a", "'@b", "a,b", 'say "v"', "''=c", "'tis"]
    assert {angle for _, angle in cells} == {"-1.5"}
    assert read_table(tmp_path / "t.csv").text("name") == names


def test_written_labels_name_images_relative_to_the_file(saved, tmp_path):
    labels = read_labels(saved(CLEAN))
    (tmp_path / "other").mkdir()
    write_labels(tmp_path / "other/copy.csv", Labels(labels.images[:1], np.array([[1 / 3, -2]]), np.array(["V"])))
    assert (tmp_path / "other/copy.csv").read_text() == "image,azimuth,elevation,pose\n../masks/a.png,0.33,-2.0,V\n"


def test_the_old_file_survives_a_full_disk(tmp_path):
    def rows():
        yield 1, 2
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "t.csv").write_text("old")
    with pytest.raises(OSError, match=r"No space left.*t\.csv"):
        write_table(tmp_path / "t.csv", ["a", "b"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
