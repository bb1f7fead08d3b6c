"""Reads the LAZ, COPC and 3D Tiles exports with laspy and py3dtiles."""

import json
from dataclasses import dataclass

import laspy
import numpy as np
import pyproj
import pytest
import trimesh
from py3dtiles.tileset import TileSet

EGM96_UNDULATION_AT_ORIGIN_M = 17.16  # At 0 degrees north and east.
Y_UP_TO_Z_UP = trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))


@pytest.fixture(scope="module")
def export(run_program):
    def run(output_directory, format_name, destination, *flags):
        run_program(
            "relievo", "export", output_directory, "--to", format_name, "-o", destination, *flags
        )
        return destination

    return run


@pytest.fixture(scope="module")
def survey_output(tmp_path_factory, run_program):
    directory = tmp_path_factory.mktemp("exported-survey")
    size_flags = ["--strips", 2, "--strip-length", 4, "--width", 320]
    run_program("relievo-lab", "render-survey", directory / "survey", "--seed", 3, *size_flags)
    paths = directory / "survey/images", directory / "output"
    run_program("relievo", "reconstruct", *paths, "--quality", "draft")
    return directory / "output"


def write_ply(path, positions, comments=(), faces=()):
    vertices = np.zeros(len(positions), [("position", "<f4", 3), ("color", "u1", 3)])
    vertices["position"] = positions
    vertices["color"] = np.random.default_rng(1).integers(0, 256, (len(positions), 3))
    face_records = np.zeros(len(faces), [("count", "u1"), ("indices", "<i4", 3)])
    face_records["count"], face_records["indices"] = 3, np.reshape(faces, (-1, 3))
    lines = ["ply", "format binary_little_endian 1.0", *(f"comment {text}" for text in comments)]
    lines += [f"element vertex {len(vertices)}", *(f"property float {axis}" for axis in "xyz")]
    lines += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    lines += [
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    path.write_bytes("\n".join(lines).encode() + vertices.tobytes() + face_records.tobytes())
    return vertices["position"].astype(float), vertices["color"]


def compute_terrain_height(x, y):
    return 3 * np.sin(x / 7) * np.cos(y / 9)


def sample_terrain(point_count):
    x, y = np.random.default_rng(2).uniform(-50, 50, (2, point_count))
    return np.column_stack([x, y, compute_terrain_height(x, y)])


def sort_rows(rows):
    return rows[np.lexsort(rows.T)]


def get_records(points):
    names = ["X", "Y", "Z", "red", "green", "blue", "classification", "return_number"]
    return np.column_stack([np.asarray(points[name], int) for name in names])


def transform_to_ecef(crs, positions):
    """Takes the heights to be ellipsoidal, and in the unit of a projected `crs`."""
    crs = pyproj.CRS(crs).to_2d()
    meters_per_unit = crs.axis_info[0].unit_conversion_factor if crs.is_projected else 1
    to_degrees = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    to_ecef = pyproj.Transformer.from_crs(4979, 4978, always_xy=True)
    longitudes, latitudes = to_degrees.transform(*positions.T[:2])
    heights_m = meters_per_unit * positions[:, 2]
    return np.column_stack(to_ecef.transform(longitudes, latitudes, heights_m))


@dataclass
class LoadedTile:
    geometric_error: float
    geometries: list  # In the frame of the root tile.
    children: list

    def list_subtree(self):
        return [self, *(tile for child in self.children for tile in child.list_subtree())]

    def select_level(self, depth):
        if depth == 0 or not self.children:
            return [self]
        return [tile for child in self.children for tile in child.select_level(depth - 1)]


def load_tileset(path, refinement):
    """Returns the root and its transform, after checking the bounding volumes and the errors."""
    tileset = TileSet.from_file(path)
    assert tileset.root_tile.get_refine_mode() == refinement

    def load_tile(tile, parent_error):
        assert tile.geometric_error <= parent_error
        assert (tile.geometric_error == 0) == (not tile.children)
        tile.get_or_fetch_content(tileset.root_uri)
        geometries = trimesh.load_scene(path.parent / tile.content_uri, process=False).dump()
        result = LoadedTile(
            tile.geometric_error,
            [geometry.apply_transform(Y_UP_TO_Z_UP) for geometry in geometries],
            [load_tile(child, tile.geometric_error) for child in tile.children],
        )
        corners = np.array(tile.bounding_volume.get_corners())
        vertices = get_vertices(result.list_subtree())
        tolerance = 1e-5 * np.linalg.norm(np.ptp(corners, axis=0))
        assert (corners.min(0) <= vertices).all() and (vertices <= corners.max(0)).all()
        np.testing.assert_allclose(
            np.ptp(corners, axis=0), np.ptp(vertices, axis=0), atol=tolerance
        )
        return result

    return load_tile(tileset.root_tile, tileset.geometric_error), tileset.root_tile.transform


def get_vertices(tiles, transform=None):
    vertices = np.concatenate([part.vertices for tile in tiles for part in tile.geometries])
    return vertices if transform is None else vertices @ transform[:3, :3].T + transform[:3, 3]


def assert_same_points(actual, expected, tolerance):
    """Compares the sorted coordinates on each axis, which need no correspondences."""
    np.testing.assert_allclose(np.sort(actual, 0), np.sort(expected, 0), rtol=0, atol=tolerance)


@pytest.mark.parametrize("format_name", ["laz", "copc"])
def test_compressed_cloud_equals_las_at_a_quarter_of_its_size(
    survey_output, run_program, format_name
):
    run_program("relievo", "export", survey_output, "--to", format_name)
    path = survey_output / {"laz": "export/cloud.laz", "copc": "export/cloud.copc.laz"}[format_name]
    actual, expected = laspy.read(path), laspy.read(survey_output / "cloud.las")
    assert set(expected.classification) == {1, 2}
    np.testing.assert_array_equal(sort_rows(get_records(actual)), sort_rows(get_records(expected)))
    assert actual.header.parse_crs().to_epsg() == 32633
    for name in ("scales", "offsets", "mins", "maxs"):
        np.testing.assert_array_equal(getattr(actual.header, name), getattr(expected.header, name))
    assert path.stat().st_size <= (survey_output / "cloud.las").stat().st_size / 4


@pytest.mark.parametrize("scene_size", [0.1, 1000])
def test_laz_without_crs_keeps_order_and_precision(tmp_path, export, scene_size):
    positions, colors = write_ply(
        tmp_path / "cloud.ply", sample_terrain(120_000) * scene_size / 100
    )
    cloud = laspy.read(export(tmp_path, "laz", tmp_path / "a.laz"))
    assert cloud.header.parse_crs() is None
    np.testing.assert_allclose(cloud.xyz, positions, rtol=0, atol=min(1e-3, 1e-4 * scene_size))
    np.testing.assert_array_equal(get_records(cloud)[:, 3:6] >> 8, colors)


def test_copc_answers_spatial_and_level_queries(tmp_path, export):
    comments = ["crs EPSG:2263", "offset 990000 210000 30"]
    positions, _ = write_ply(tmp_path / "cloud.ply", sample_terrain(300_000), comments)
    positions += (990_000, 210_000, 30)
    with laspy.CopcReader.open(export(tmp_path, "copc", tmp_path / "a.copc.laz")) as reader:
        assert reader.header.parse_crs().to_epsg() == 2263
        points = reader.query()
        all_positions = np.column_stack([points.x, points.y, points.z])
        assert_same_points(all_positions, positions, 0.00051)

        low, high = np.array([989_990, 210_005]), np.array([990_031, 210_022])
        bounds = laspy.copc.Bounds(low, high)
        is_inside = ((low <= all_positions[:, :2]) & (all_positions[:, :2] <= high)).all(1)
        np.testing.assert_array_equal(
            sort_rows(get_records(reader.spatial_query(bounds))),
            sort_rows(get_records(points)[is_inside]),
        )

        # The root has one point in each occupied cell.
        info = reader.copc_info
        root = reader.level_query(0)
        root_cells, all_cells = (
            (xyz - info.center + info.halfsize) // info.spacing @ (1, 128, 128**2)
            for xyz in (np.column_stack([root.x, root.y, root.z]), all_positions)
        )
        np.testing.assert_array_equal(np.sort(root_cells), np.unique(all_cells))


def test_copc_refuses_degrees(tmp_path, run_program, capfd):
    write_ply(tmp_path / "cloud.ply", sample_terrain(10) / 1e5, ["crs EPSG:4326", "offset 9 45 0"])
    assert run_program("relievo", "export", tmp_path, "--to", "copc", check=False).returncode == 1
    assert "projected --crs" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("crs", "offset", "height_datum", "undulation_m"),
    [
        ("EPSG:32633", (300_000, 7_000_000, 400), "ellipsoid", 0),  # 3.5 degrees of convergence.
        ("EPSG:2263", (990_000, 210_000, 300), "ellipsoid", 0),  # US survey feet.
        ("EPSG:3857", (1e6, -8e6, 10), "ellipsoid", 0),  # A scale of 1.9.
        ("EPSG:4979", (179.9999, -41, 10), None, 0),
        ("EPSG:32631+5773", (166_021, 0, 50), None, EGM96_UNDULATION_AT_ORIGIN_M),
        ("EPSG:32631", (166_021, 0, 50), "unknown", EGM96_UNDULATION_AT_ORIGIN_M),
    ],
)
def test_tiles_are_on_the_ellipsoid(tmp_path, export, crs, offset, height_datum, undulation_m):
    scale = (2e-4, 2e-4, 10) if crs == "EPSG:4979" else (2, 2, 10) if undulation_m else (40, 40, 10)
    comments = [f"crs {crs}", "offset " + " ".join(map(str, offset))]
    positions, _ = write_ply(tmp_path / "cloud.ply", sample_terrain(100) * scale, comments)
    if height_datum:
        report = {"georeference": {"height_datum": height_datum}}
        (tmp_path / "report.json").write_text(json.dumps(report))
    path = export(tmp_path, "3dtiles", tmp_path / "tiles") / "tileset.json"
    root, transform = load_tileset(path, "ADD")
    expected = transform_to_ecef(crs.split("+")[0], positions + offset + (0, 0, undulation_m))
    assert_same_points(get_vertices([root], transform), expected, 0.01 if undulation_m else 0.002)


def test_tiles_of_a_survey_have_its_model_and_its_cloud(survey_output, export, tmp_path):
    directory = export(survey_output, "3dtiles", tmp_path / "tiles")
    georeference = json.loads((survey_output / "report.json").read_text())["georeference"]
    longitude, latitude, _ = georeference["origin_wgs84"]
    geoid = pyproj.Transformer.from_pipeline(
        "+proj=vgridshift +grids=/usr/share/proj/egm96_15.gtx +multiplier=1"
    )
    offset = georeference["file_offset"] + np.array(
        [0, 0, geoid.transform(longitude, latitude, 0)[2]]
    )

    root, transform = load_tileset(directory / "cloud/tileset.json", "ADD")
    points = trimesh.load(survey_output / "cloud.ply").vertices
    expected = transform_to_ecef(georeference["crs"], points + offset)
    assert_same_points(get_vertices(root.list_subtree(), transform), expected, 0.01)

    root, transform = load_tileset(directory / "tileset.json", "REPLACE")
    parts = [part for tile in root.select_level(99) for part in tile.geometries]
    assert all(part.visual.material.baseColorTexture for part in parts)
    centroids = np.concatenate([part.triangles_center for part in parts])
    model = trimesh.load_scene(survey_output / "model.glb", process=False)
    expected = np.concatenate([part.triangles_center for part in model.geometry.values()])
    assert_same_points(
        trimesh.transform_points(centroids, transform),
        transform_to_ecef(georeference["crs"], expected + offset),
        0.01,
    )


def test_site_grid_gives_tiles_in_meters_and_laz_in_its_unit(tmp_path, export):
    wkt = 'LOCAL_CS["Site",UNIT["foot",0.3048],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
    comments = [f"crs {wkt}", "offset 5000 1000 100"]
    positions, _ = write_ply(tmp_path / "cloud.ply", sample_terrain(100), comments)
    positions += (5000, 1000, 100)
    path = export(tmp_path, "3dtiles", tmp_path / "tiles") / "tileset.json"
    root, transform = load_tileset(path, "ADD")
    assert_same_points(get_vertices([root], transform), 0.3048 * positions, 1e-4)
    cloud = laspy.read(export(tmp_path, "laz", tmp_path / "a.laz"))
    assert cloud.header.parse_crs().axis_info[0].unit_conversion_factor == 0.3048
    assert_same_points(cloud.xyz, positions, 0.00051)


def test_mesh_levels_follow_the_surface_without_cracks(tmp_path, export):
    size = 280
    x, y = np.meshgrid(*[np.linspace(-50, 50, size)] * 2)
    positions = np.column_stack([x.flat, y.flat, compute_terrain_height(x, y).flat])
    corners = np.arange(size * size).reshape(size, size)[:-1, :-1].reshape(-1, 1)
    faces = np.concatenate([corners + (0, 1, size + 1), corners + (0, size + 1, size)])
    write_ply(tmp_path / "cloud.ply", positions[:10])
    write_ply(tmp_path / "mesh.ply", positions, faces=faces)
    path = export(tmp_path, "3dtiles", tmp_path / "tiles") / "tileset.json"
    root, transform = load_tileset(path, "REPLACE")
    np.testing.assert_array_equal(transform, np.eye(4))

    def merge_tiles(tiles):
        parts = [part for tile in tiles for part in tile.geometries]
        corners = np.concatenate([part.triangles for part in parts]).reshape(-1, 3)
        return trimesh.Trimesh(corners.round(5), np.arange(len(corners)).reshape(-1, 3))

    face_counts = [
        sum(len(part.faces) for tile in root.select_level(depth) for part in tile.geometries)
        for depth in range(3)
    ]
    assert face_counts[2] == len(faces)
    assert face_counts[0] < face_counts[1] / 3 < face_counts[2] / 9
    for tile in [root, *root.children]:
        centroids = merge_tiles([tile]).triangles_center
        errors = np.abs(centroids[:, 2] - compute_terrain_height(*centroids.T[:2]))
        assert errors.max() <= tile.geometric_error / 8  # The export's factor.

    mixed_levels = merge_tiles([*root.children[0].children, *root.children[1:]])
    edges = mixed_levels.edges_sorted
    open_edges = edges[trimesh.grouping.group_rows(edges, require_count=1)]
    outline_distances = 50 - np.abs(mixed_levels.vertices[open_edges][..., :2]).max(-1)
    assert outline_distances.max() < 1e-4


def test_tiles_do_not_replace_a_foreign_tileset(tmp_path, export, run_program):
    write_ply(tmp_path / "cloud.ply", sample_terrain(1))
    for _ in range(2):
        directory = export(tmp_path, "3dtiles", tmp_path / "3dtiles")
    (directory / "tileset.json").write_text("edited")
    assert (
        run_program("relievo", "export", tmp_path, "--to", "3dtiles", check=False).returncode == 1
    )
    assert (directory / "tileset.json").read_text() == "edited"
