"""The command line of style transfer."""

import argparse
import logging
import signal
import sys
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path

from relievo.errors import ArgumentError, RelievoError
from relievo.progress import logger
from relievo.stylize.options import StyleOptions

REQUIRED_MODULES = ("torch", "safetensors", "huggingface_hub", "PIL")


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m relievo.stylize",
        description="Transfer a style to the images and the textured model of a reconstruction.",
    )
    for flags, destination, metavar, is_required, help_text in (
        (["--style"], "style_path", "IMAGE", True, "style image"),
        (["-o", "--output"], "output_directory", "STYLED_OUT", True, "new or empty directory"),
        (["--photos"], "image_directory", "DIR", False, "image directory, if it has moved"),
        (["--masks"], "mask_directory", "DIR", False, "mask directory, if it has moved"),
        (["--vgg"], "vgg_directory", "DIR", False, "directory with VGG16's model.safetensors"),
    ):
        parser.add_argument(
            *flags,
            dest=destination,
            metavar=metavar,
            type=Path,
            required=is_required,
            help=help_text,
        )
    parser.add_argument(
        "reconstruction_directory", metavar="OUT", type=Path, help="output of reconstruct"
    )
    for option in fields(StyleOptions):
        choices = option.metadata.get("choices")
        parser.add_argument(
            "--" + option.name.replace("_", "-"),
            type=type(option.default),
            default=option.default,
            choices=choices,
            metavar=None if choices else "N",
            help=f"{option.metadata['help']} (default: {option.default})",
        )
    return parser


def main(command_line: list[str] | None = None) -> int:
    parser = create_parser()
    arguments = vars(parser.parse_args(command_line))
    try:
        options = StyleOptions(
            **{option.name: arguments.pop(option.name) for option in fields(StyleOptions)}
        )
    except ArgumentError as error:
        parser.error(str(error))
    if missing_modules := [name for name in REQUIRED_MODULES if find_spec(name) is None]:
        print(
            f"error: cannot import {', '.join(missing_modules)}; install the extra "
            "relievo[stylize], in a checkout with: pip install '.[stylize]'",
            file=sys.stderr,
        )
        return 1
    from relievo.stylize.job import stylize_reconstruction

    try:
        stylize_reconstruction(**arguments, options=options, progress=sys.stderr.isatty())
    except (RelievoError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Also removes partial results.
    sys.exit(main())
