"""Writes a survey's images with their tags, its control, and its truth."""

import json
import struct
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

import cv2
import numpy as np
from shared_tools import Array, fixtures

from perturbation.surveys.case import SurveyCase
from perturbation.surveys.evidence import describe_evidence
from perturbation.surveys.gnss import RTK_STDDEVS_M
from perturbation.surveys.renderer import render_images
from perturbation.surveys.site import GEOGRAPHIC_CRS
from perturbation.truth import write_truth
from perturbation.writing import FIRST_TIMESTAMP, JPEG_QUALITY, create_focal_length_tags

CONTROL_FILE_NAME = "gcp_list.txt"
XMP_NAMESPACES = {
    "drone-dji": "http://www.dji.com/drone-dji/1.0/",
    "Camera": "http://pix4d.com/camera/1.0/",
}


def create_xmp_properties(case: SurveyCase, index: int) -> dict[str, object]:
    properties: dict[str, object] = {}
    horizontal_m, _, vertical_m = RTK_STDDEVS_M
    if case.has_gimbal_tags:
        yaw, pitch, roll = case.flight.reported_angles_deg[index]
        for name, angle in [("Yaw", (yaw + 180) % 360 - 180), ("Pitch", pitch), ("Roll", roll)]:
            properties[f"drone-dji:Gimbal{name}Degree"] = f"{angle:+.1f}"
    if case.track.is_rtk and case.has_gimbal_tags:
        properties |= {
            "drone-dji:RtkFlag": 50,
            "drone-dji:RtkStdLon": horizontal_m,
            "drone-dji:RtkStdLat": horizontal_m,
            "drone-dji:RtkStdHgt": vertical_m,
        }
    elif case.track.is_rtk:
        properties |= {"Camera:GPSXYAccuracy": horizontal_m, "Camera:GPSZAccuracy": vertical_m}
    return properties


def encode_xmp_segment(properties: dict[str, object]) -> bytes:
    """Returns a JPEG APP1 segment, since exiftool cannot write the `Camera` namespace."""
    prefixes = {name.partition(":")[0] for name in properties}
    attributes = {f"xmlns:{prefix}": XMP_NAMESPACES[prefix] for prefix in sorted(prefixes)}
    text = " ".join(f'{name}="{value}"' for name, value in (attributes | properties).items())
    payload = (
        'http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" {text}/></rdf:RDF></x:xmpmeta>'
    ).encode()
    return struct.pack(">HH", 0xFFE1, len(payload) + 2) + payload


def write_jpeg(path: Path, pixels: Array, xmp_properties: dict[str, object]) -> None:
    data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
    # The segment follows the start-of-image marker and the JFIF segment.
    offset = 4 + struct.unpack_from(">H", data, 4)[0]
    segment = encode_xmp_segment(xmp_properties) if xmp_properties else b""
    path.write_bytes(data[:offset] + segment + data[offset:])


def create_exif_tags(case: SurveyCase, index: int, geographic_position: Array) -> dict[str, object]:
    # The Phantom 4 Pro has a mechanical shutter, like the renderer.
    make, model = ("DJI", "FC6310") if case.has_gimbal_tags else ("Relievo", "Survey")
    timestamp = FIRST_TIMESTAMP + timedelta(seconds=case.flight.times_s[index])
    tags: dict[str, object] = {
        "Make": make,
        "Model": model,
        "Orientation": 1,
        "DateTimeOriginal": f"{timestamp:%Y:%m:%d %T}",
        **create_focal_length_tags(case.flight.plan.camera, case.tagged_focal_length),
        **fixtures.make_gps_tags(*geographic_position),
    }
    if np.isnan(geographic_position[2]):
        del tags["GPSAltitude"], tags["GPSAltitudeRef"]
    return tags


def write_survey(case: SurveyCase, directory: Path, images: Iterable[Array] | None = None) -> None:
    """Writes images/, truth/, case.json and, if the case has control, gcp_list.txt. `images`
    replace those of the default renderer."""
    (directory / "images").mkdir()
    flight = case.flight
    names = [f"{index:04}.jpg" for index in range(len(flight.views))]
    positions = case.site.convert_points(case.track.positions, GEOGRAPHIC_CRS)
    tags_by_path = {}
    for index, pixels in enumerate(images or render_images(case)):
        path = directory / "images" / names[index]
        write_jpeg(path, pixels, create_xmp_properties(case, index))
        tags_by_path[path] = create_exif_tags(case, index, positions[index])
    fixtures.write_tags(tags_by_path)
    write_truth(directory, names, [flight.plan.camera] * len(names), flight.views)
    if case.control:
        (directory / CONTROL_FILE_NAME).write_text(case.control.format_file(case.site, names))

    is_determined, cues = describe_evidence(case)
    description = {
        "base": f"{flight.plan.format_description()}, slope {case.terrain.get_slope_deg():.0f} deg",
        "perturbations": case.list_perturbations(),
        "is_vertical_determined": is_determined,
        "vertical_cues": cues,
        "has_wrong_control": bool(case.control and case.control.mistake),
        "site": case.site._asdict(),
        "ground_gradient": case.terrain.gradient.tolist(),
        "times_s": flight.times_s.round(3).tolist(),
        "gnss_errors_m": [
            [None if np.isnan(error) else round(error, 3) for error in errors]
            for errors in case.track.positions - flight.centers
        ],
        "true_control_points": case.control.true_points.tolist() if case.control else [],
    }
    (directory / "case.json").write_text(json.dumps(description) + "\n")
