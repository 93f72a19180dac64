"""Reading photos and masks in the forms that people store them in."""

import struct
import zlib

import cv2
import numpy as np
import pytest

from spore.hand.boxes import check_box
from spore.hand.images import decode_image, read_image, read_mask, write_image
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

SCENE = Scenes.of("open", (10, -5), 20, forearm=np.inf)
MASK = render_masks(SCENE, (200, 160))[0]
PHOTO = render_photos(SCENE, (200, 160))[0]
LEVELS = MASK * np.uint8(255)
# A TIFF header with one tag: orientation 6, "turn a quarter clockwise".
EXIF = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)

MASK_FORMS = {
    "bool": MASK,
    "ones": MASK.astype(np.uint8),
    "int64": MASK.astype(np.int64),
    "bytes": LEVELS,
    "float": MASK.astype(float),
    "float to 255": LEVELS.astype(np.float32),
    "16 bits": MASK * np.uint16(65535),
    "16-bit ones": MASK.astype(np.uint16),
    "big-endian": (MASK * 1000).astype(">u2"),
    "Fortran order": np.asfortranarray(LEVELS),
    "one channel": LEVELS[..., None],
    "grey as RGB": np.dstack([LEVELS] * 3),
    "grey as opaque RGBA": np.dstack([LEVELS] * 3 + [np.full_like(LEVELS, 255)]),
    "alpha": np.dstack([np.zeros_like(PHOTO), LEVELS]),
    "cut-out photo": np.dstack([PHOTO, LEVELS]),
    "grey and alpha": np.dstack([np.zeros_like(LEVELS), LEVELS]),
    "dark on white": 255 - LEVELS,
    "inverted bool": ~MASK,
    "two greys": LEVELS // 2 + 60,
    "label colour on black": MASK[..., None] * np.uint8([0, 0, 128]),
}


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def encode(suffix, picture, *options):
    return cv2.imencode(suffix, picture, options)[1].tobytes()


@pytest.mark.parametrize("form", MASK_FORMS)
def test_every_form_of_a_mask_reads_the_same(form):
    mask = read_image(MASK_FORMS[form])
    assert mask.dtype == bool
    np.testing.assert_array_equal(mask, MASK)


@pytest.mark.parametrize("form", ["ones", "16 bits", "grey as RGB", "alpha", "cut-out photo", "dark on white"])
def test_mask_files_read_the_same_under_any_name(form, tmp_path):
    path = tmp_path / "мои руки é.PNG"
    path.write_bytes(encode(".png", MASK_FORMS[form]))
    np.testing.assert_array_equal(read_image(path), MASK)


@pytest.mark.parametrize(("quality", "blur", "scale"), [(20, 0.1, 1), (75, 1.5, 1), (50, 0.1, 0.4), (90, 8, 8)])
def test_blurred_and_compressed_masks_are_still_masks(quality, blur, scale, tmp_path):
    levels = cv2.resize(LEVELS, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    blurred = np.dstack([cv2.GaussianBlur(levels, (0, 0), blur)] * 3)
    (tmp_path / "mask.jpg").write_bytes(encode(".jpg", blurred, cv2.IMWRITE_JPEG_QUALITY, quality))
    assert np.mean(read_image(tmp_path / "mask.jpg") != (levels > 0)) < 0.005


@pytest.mark.parametrize("level", [0, 1, 128, 255])
def test_a_flat_picture_is_an_empty_mask(level):
    np.testing.assert_array_equal(read_image(np.full((20, 30), level, np.uint8)), np.zeros((20, 30), bool))


@pytest.mark.parametrize("backdrop", [PHOTO[..., 0], 0, 255])
def test_a_grey_photo_is_not_taken_for_a_mask(backdrop):
    grey = np.where(MASK, cv2.equalizeHist(PHOTO[..., 1]) // 2 + 64, backdrop).astype(np.uint8)
    with pytest.warns(UserWarning, match="grey photo"):
        assert read_image(grey).shape == PHOTO.shape


def test_real_photos_in_grey_are_not_taken_for_masks(real_data):
    for path in sorted((real_data / "hgr1" / "photos").iterdir())[::3]:
        with pytest.warns(UserWarning, match="grey photo"):
            assert read_image(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)).ndim == 3


def test_every_form_of_a_photo_reads_the_same():
    rounded = np.full_like(LEVELS, 255)
    rounded[:4, :4] = 0
    for form in (PHOTO / 255, PHOTO.astype(float), PHOTO * np.uint16(257), PHOTO.tolist(), np.dstack([PHOTO, rounded])):
        np.testing.assert_array_equal(read_image(form, "bgr"), PHOTO)
    np.testing.assert_array_equal(read_image(PHOTO[..., ::-1], "rgb"), PHOTO)


def test_exif_rotation_is_applied_to_a_jpeg(tmp_path):
    data = encode(".jpg", np.rot90(PHOTO))
    segment = b"\xff\xe1" + struct.pack(">H", len(EXIF) + 8) + b"Exif\0\0" + EXIF
    (tmp_path / "phone.JPG").write_bytes(data[:2] + segment + data[2:])
    assert np.abs(read_image(tmp_path / "phone.JPG").astype(int) - PHOTO).mean() < 2


def test_exif_rotation_is_applied_to_an_alpha_channel(tmp_path):
    data = encode(".png", np.rot90(MASK_FORMS["cut-out photo"]))
    (tmp_path / "cut.png").write_bytes(data[:33] + png_chunk(b"eXIf", EXIF) + data[33:])
    np.testing.assert_array_equal(read_image(tmp_path / "cut.png"), MASK)


@pytest.mark.parametrize(
    ("image", "order", "message"),
    [
        (PHOTO, None, "order="),
        (PHOTO, "hsv", "order must be"),
        (PHOTO.transpose(2, 0, 1), "bgr", "shape"),
        (np.zeros((0, 4)), None, "shape"),
        (None, None, "shape"),
        (np.full((4, 4), np.nan), None, "NaN"),
        (np.full((4, 4), "a"), None, "not numbers"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), None, "limit of 120 megapixels"),
    ],
)
def test_bad_arrays_are_refused(image, order, message):
    with pytest.raises(ValueError, match=message):
        read_image(image, order)


@pytest.mark.parametrize("data", [b"", b"hello", b"\xff\xd8\xff", encode(".png", PHOTO)[:200]], ids=len)
def test_a_damaged_file_is_named(data, tmp_path):
    (tmp_path / "bad.png").write_bytes(data)
    with pytest.raises(ValueError, match=r"bad\.png: not an image"):
        read_image(tmp_path / "bad.png")


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    png, jpeg = encode(".png", LEVELS), encode(".jpg", LEVELS)
    (tmp_path / "huge.png").write_bytes(png[:16] + struct.pack(">II", 30_000, 20_000) + png[24:])
    (tmp_path / "huge.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 160, 200), struct.pack(">HH", 20_000, 30_000)))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="30000 x 20000 pixels is over the limit"):
            read_image(path)


def test_a_photo_is_refused_where_a_mask_is_needed():
    with pytest.raises(ValueError, match="a photo, where a mask"):
        read_mask(PHOTO)


def test_written_images_come_back(tmp_path):
    for picture in (MASK, PHOTO):
        write_image(tmp_path / "рука.PNG", picture)
        np.testing.assert_array_equal(read_image(tmp_path / "рука.PNG"), picture)
    depth = MASK * np.uint16(731)
    write_image(tmp_path / "depth.png", depth)
    np.testing.assert_array_equal(decode_image(tmp_path / "depth.png"), depth)


@pytest.mark.parametrize("name", ["picture.txt", "picture.pgm"])
def test_a_format_that_cannot_hold_the_picture_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match=name):
        write_image(tmp_path / name, PHOTO)
    assert not list(tmp_path.iterdir())


def test_boxes_are_clipped_or_refused():
    assert check_box((-5, 10.2, 20, 500), (100, 50)) == (0, 10, 15, 90)
    for box in [(50, 0, 5, 5), (0, 0, 0, 5), (0, 0, 5), (0, 0, np.nan, 5)]:
        with pytest.raises(ValueError, match="box"):
            check_box(box, (100, 50))
