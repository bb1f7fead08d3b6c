#!/usr/bin/python3
"""Prints, as JSON, the mean SSIM between renderings and the reference images with the same stems.

Usage: ssim.py RENDERING_DIRECTORY IMAGE_DIRECTORY
Requires Debian's python3-skimage and python3-opencv."""

import json
import sys
from pathlib import Path

import cv2
from skimage.metrics import structural_similarity


def main() -> None:
    rendering_directory, image_directory = map(Path, sys.argv[1:])
    scores = []
    for path in sorted(rendering_directory.glob("*.png")):
        rendering = cv2.imread(str(path))
        reference = cv2.imread(str(next(image_directory.glob(path.stem + ".*"))))
        size_px = rendering.shape[1::-1]
        reference = cv2.resize(reference, size_px, interpolation=cv2.INTER_AREA)
        scores.append(structural_similarity(rendering, reference, channel_axis=2))
    print(json.dumps({"ssim_percent": 100 * sum(scores) / len(scores)}))


if __name__ == "__main__":
    main()
