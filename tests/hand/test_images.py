"""Reading photos and masks in the forms that people store them in."""

import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from spore.hand.boxes import check_box
from spore.hand.images import read_image, read_mask, write_image
from spore.hand.io.decoding import decode_numbers
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

SCENE = Scenes.of("open", (10, -5), 20, forearm=np.inf)
MASK = render_masks(SCENE, (200, 160))[0]
PHOTO = render_photos(SCENE, (200, 160))[0]
LEVELS = MASK * np.uint8(255)
PARTS = (MASK * np.where(np.arange(160) < 110, 1, 2)[:, None]).astype(np.uint8)
RING = cv2.dilate(LEVELS, np.ones((3, 3))) > LEVELS
PALETTE = np.uint8([(0, 0, 0), (0, 0, 128), (0, 128, 0), (192, 224, 224)])
# A TIFF header with one tag: orientation 6, "turn a quarter clockwise".
EXIF = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)

MASK_FORMS = {
    "bool": MASK,
    "Pillow's bool": np.asarray(Image.fromarray(MASK)),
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
    "red on white": np.where(MASK[..., None], np.uint8([0, 0, 255]), np.uint8(255)),
    "hand and arm": PARTS,
    "hand and arm in colours": PALETTE[PARTS],
    "ringed with void": MASK + RING * np.uint8(255),
    "parts in colours, ringed with void": PALETTE[PARTS + RING * np.uint8(3)],
}


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def encode(suffix, picture, *options):
    return cv2.imencode(suffix, picture, options)[1].tobytes()


@pytest.mark.parametrize("form", MASK_FORMS)
def test_every_form_of_a_mask_reads_the_same(form):
    mask = read_image(MASK_FORMS[form])
    assert mask.dtype == bool
    np.testing.assert_array_equal(mask.view(np.uint8), MASK)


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


@pytest.mark.parametrize("form", ["label colour on black", "red on white", "hand and arm in colours"])
def test_coloured_masks_survive_jpeg_and_resizing(form, tmp_path):
    (tmp_path / "mask.jpg").write_bytes(encode(".jpg", MASK_FORMS[form], cv2.IMWRITE_JPEG_QUALITY, 75))
    assert np.mean(read_image(tmp_path / "mask.jpg") != MASK) < 0.01
    assert np.mean(read_image(cv2.resize(MASK_FORMS[form], None, fx=3, fy=3))[1::3, 1::3] != MASK) < 0.005


def test_labels_in_a_palette_are_a_mask(tmp_path):
    image = Image.fromarray(PARTS)
    image.putpalette(PALETTE.tobytes())
    image.save(tmp_path / "labels.png")
    np.testing.assert_array_equal(read_image(tmp_path / "labels.png"), MASK)


def test_two_labelled_hands_that_touch_stay_apart():
    hand = MASK[:, : np.flatnonzero(MASK.any(axis=0))[-1] - 1]
    labels = np.hstack([hand, 2 * hand[:, ::-1]]).astype(np.uint8)
    mask = read_image(labels)
    assert [cv2.connectedComponents(part.view(np.uint8))[0] - 1 for part in (labels > 0, mask)] == [1, 2]
    assert np.mean(mask != (labels > 0)) < 0.002


def test_twelve_labels_are_twelve_hands():
    hand = np.pad(MASK, 4).astype(np.uint8)
    labels = np.block([[hand * (4 * row + column + 1) for column in range(4)] for row in range(3)])
    np.testing.assert_array_equal(read_image(labels), labels > 0)


@pytest.mark.parametrize("level", [0, 1, 128, 255])
def test_a_flat_picture_is_an_empty_mask(level):
    np.testing.assert_array_equal(read_image(np.full((20, 30), level, np.uint8)), np.zeros((20, 30), bool))


@pytest.mark.parametrize("backdrop", [PHOTO[..., 0], 0, 255])
def test_a_grey_photo_is_not_taken_for_a_mask(backdrop):
    grey = np.where(MASK, cv2.equalizeHist(PHOTO[..., 1]) // 2 + 64, backdrop).astype(np.uint8)
    np.testing.assert_array_equal(read_image(grey), np.dstack([grey] * 3))


def test_real_photos_in_grey_are_not_taken_for_masks(real_data):
    for path in sorted((real_data / "hgr1" / "photos").iterdir())[::3]:
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        assert [read_image(form).ndim for form in (grey, grey // 12, grey // 16 * 17)] == [3, 3, 3]


def test_every_form_of_a_photo_reads_the_same():
    opaque = np.full_like(LEVELS, 255)
    for form in (PHOTO / 255, PHOTO.astype(float), PHOTO * np.uint16(257), PHOTO.tolist(), np.dstack([PHOTO, opaque])):
        np.testing.assert_array_equal(read_image(form, "bgr"), PHOTO)
    np.testing.assert_array_equal(read_image(PHOTO[..., ::-1], "rgb"), PHOTO)


@pytest.mark.parametrize("margin", [2, 30, 200])
def test_a_photo_with_a_transparent_margin_is_a_photo(margin):
    framed = np.pad(np.dstack([PHOTO, np.full_like(LEVELS, 255)]), [(margin, margin)] * 2 + [(0, 0)])
    framed[:margin, :, :3] = np.random.default_rng(0).integers(256, size=(margin, framed.shape[1], 3))  # not shown
    photo = read_image(framed, "bgr")
    np.testing.assert_array_equal(photo[margin:-margin, margin:-margin], PHOTO)
    assert (photo[:margin] == photo[-1, -1]).all()


@pytest.mark.parametrize("suffix", [".avif", ".heic", ".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(("orientation", "store"), [(2, np.fliplr), (6, np.rot90), (5, cv2.transpose)])
def test_a_photo_is_turned_and_mirrored_as_its_format_says(suffix, orientation, store, tmp_path):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = orientation
    options = {"enc_params": {"preset": "ultrafast"}} if suffix == ".heic" else {"speed": 10}
    path = tmp_path / f"photo{suffix}"
    Image.fromarray(store(PHOTO)[..., ::-1]).save(path, exif=exif.tobytes(), **options)
    assert np.abs(read_image(path).astype(int) - PHOTO).mean() < 3


def test_a_ppm_is_scaled_by_its_declared_maximum(tmp_path):
    dim = PHOTO // 4
    (tmp_path / "dim.ppm").write_bytes(b"P6 200 160 1023 " + (dim[..., ::-1] * np.uint16(4)).astype(">u2").tobytes())
    np.testing.assert_allclose(read_image(tmp_path / "dim.ppm"), dim, atol=1)


@pytest.mark.parametrize("planes", ["separate", "contig"])
def test_a_16_bit_tiff_reads_with_its_planes_apart_or_together(planes, tmp_path):
    rgb = PHOTO[..., ::-1] * np.uint16(257)
    stored = rgb.transpose(2, 0, 1) if planes == "separate" else rgb
    tifffile.imwrite(tmp_path / "scan.tif", stored, photometric="rgb", planarconfig=planes)
    np.testing.assert_array_equal(read_image(tmp_path / "scan.tif"), PHOTO)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_comment_is_kept_and_changes_no_pixel(suffix, tmp_path):
    plain, noted = tmp_path / f"plain{suffix}", tmp_path / f"noted{suffix}"
    write_image(plain, PHOTO)
    write_image(noted, PHOTO, comment="mine")
    with Image.open(noted) as image:
        assert image.info.get("Comment") == "mine" or image.info["comment"] == b"mine"
    np.testing.assert_array_equal(read_image(noted), read_image(plain))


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
    (tmp_path / "huge.png").write_bytes(
        png[:8] + png_chunk(b"IHDR", struct.pack(">II", 30_000, 20_000) + png[24:29]) + png[33:]
    )
    (tmp_path / "huge.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 160, 200), struct.pack(">HH", 20_000, 30_000)))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="over the limit of 120 megapixels"):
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
    np.testing.assert_array_equal(decode_numbers(tmp_path / "depth.png"), depth)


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
