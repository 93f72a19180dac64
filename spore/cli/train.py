"""Train a hand model on a labels file.

Prints the out-of-bag error, with each subject, or else each block of neighbouring rows, in or out of the bag whole.
"""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.evaluate import format_summary
from spore.cli.messages import count, say
from spore.cli.paths import check_outputs, make_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_labels(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument(
        "--recipe", choices=("default", "paper"), default="default", help="our most accurate one, or the paper's own"
    )
    parser.add_argument("--sheet", type=Path, metavar="PICTURE", help="draw the hands that it learned from")
    parser.add_argument("--seed", type=options.integer(0), default=0, metavar="N", help="the random seed (default: 0)")
    options.add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    from spore.cli.labelled_sets import labelled_images
    from spore.hand.estimator import HandEstimator
    from spore.hand.evaluation import Evaluation
    from spore.hand.evaluation.contact_sheet import contact_sheet
    from spore.hand.images import IMAGE_SUFFIXES, write_image

    labels = labelled_images(arguments.labels)
    if arguments.sheet and (
        arguments.sheet.suffix.lower() not in IMAGE_SUFFIXES or arguments.sheet == arguments.output
    ):
        raise ValueError(f"{arguments.sheet}: the sheet must be an image of its own, such as sheet.png")
    outputs = [path for path in (arguments.output, arguments.sheet) if path]
    check_outputs(outputs, [arguments.labels, arguments.labels / "labels.csv", *labels.images])
    for path in outputs:
        make_folder(path.parent)
    model = HandEstimator(arguments.recipe, n_jobs=arguments.jobs, random_state=arguments.seed, verbose=1)
    model.fit(labels.images, labels.angles, poses=labels.poses, groups=labels.subjects)
    model.set_params(n_jobs=-1, verbose=0).save(arguments.output)  # those were settings of this run alone

    if len(model.missed_):
        say(f"left out {count(len(model.missed_), 'image')} with no hand, such as {labels.images[model.missed_[0]]}")
    say(f"wrote {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
    if arguments.sheet:
        captions = [image.stem for image in labels.images] if labels.poses is None else labels.poses.tolist()
        write_image(arguments.sheet, contact_sheet(labels.images, model.boxes_, captions))
        say(f"wrote {arguments.sheet}")
    has_people = labels.subjects is not None and len(set(labels.subjects)) > 1
    if arguments.recipe == "paper":
        print("out-of-bag error, by single rows as in the paper, which neighbouring frames flatter:")
    else:
        print(f"out-of-bag error, grouped by {'subject' if has_people else 'blocks of rows'}:")
    summary = Evaluation.out_of_bag(model, labels.angles, labels.poses).summary()
    print(format_summary(summary))
    if summary["cmae"] is not None and summary["cmae"] > summary["constant_cmae"]:
        remedy = "try the default recipe" if arguments.recipe == "paper" else "check the labels, or add images"
        say(f"spore: warning: its angles are worse than a constant guess; {remedy}")
