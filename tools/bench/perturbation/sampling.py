"""Maps a seed to a solvable case."""

import numpy as np

from perturbation import perturbations
from perturbation.base_sets import BASE_KINDS, BaseSet, BaseSetCache
from perturbation.camera import Camera
from perturbation.case import Case, CaseImage
from perturbation.perturbations import MAX_IMAGE_COUNT, MIN_IMAGE_COUNT, PERTURBATIONS, Perturbation
from perturbation.rectangle_scenes import Generator
from perturbation.solvability import predict_position_error

# Each block of seeds has its own rendered scenes, so that other seeds test other scenes.
SEEDS_PER_BLOCK = 100
SCENES_PER_BLOCK = 2
# A case is correct under 1%, so an efficient estimator has a margin of 2.5.
MAX_PREDICTED_ERROR_PERCENT = 0.4
ATTEMPTS_PER_BASE_SET = 8
UNTAGGED_PROBABILITY = 0.3
FISHEYE_PROBABILITY = 0.8  # Of a changed lens, if the base set can be rendered with a fisheye.


def create_unperturbed_case(seed: int, base: BaseSet, generator: Generator, has_tags: bool) -> Case:
    """Returns every view of `base`, through a pinhole with a central principal point."""
    source, width = base.camera, int(generator.choice([640, 720, 768, 800]))
    height = 2 * round(source.height * width / source.width / 2)
    focal_length_px = source.fx * width / source.width
    camera = Camera(width, height, focal_length_px, focal_length_px, width / 2, height / 2)
    camera = perturbations.fit_into_source(camera, source)
    indices = np.arange(len(base.views))
    if base.kind.is_closed_loop:
        indices = np.roll(indices, generator.integers(len(indices)))
    focal_length = camera.fx / width if has_tags else None
    return Case(seed, base, [CaseImage(int(index), camera, focal_length) for index in indices])


def select_subsequence(case: Case, generator: Generator) -> None:
    max_count = min(MAX_IMAGE_COUNT, len(case.images))
    count = generator.integers(min(case.base.kind.min_image_count, max_count), max_count + 1)
    start = generator.integers(len(case.images) - count + 1)
    case.images = case.images[start : start + count]


def sample_attempt(
    seed: int, base: BaseSet, selected: list[Perturbation], generator: Generator
) -> Case | None:
    """Returns None if too few images remain."""
    has_tags = perturbations.corrupt_exif in selected or generator.random() > UNTAGGED_PROBABILITY
    case = create_unperturbed_case(seed, base, generator, has_tags)
    # The stride applies to the whole sequence, and the others to the subsequence.
    if perturbations.reduce_frame_rate in selected:
        case.descriptions.append(perturbations.reduce_frame_rate(case, generator))
    select_subsequence(case, generator)
    for perturb in selected:
        if perturb is not perturbations.reduce_frame_rate and len(case.images) >= MIN_IMAGE_COUNT:
            case.descriptions.append(perturb(case, generator))
    if not has_tags:
        case.descriptions.append("untagged")
    return case if len(case.images) >= MIN_IMAGE_COUNT else None


def sample_case(seed: int, cache: BaseSetCache) -> Case:
    """The kinds of perturbation depend only on `seed`. Their strengths, and then the base set, are
    sampled again until the case is solvable."""
    generator = np.random.default_rng(seed)
    indices = generator.choice(len(PERTURBATIONS), generator.integers(1, 4), replace=False)
    selected = [PERTURBATIONS[index] for index in sorted(indices)]
    weights = np.array([kind.weight for kind in BASE_KINDS])
    while True:
        kind = BASE_KINDS[generator.choice(len(BASE_KINDS), p=weights / weights.sum())]
        scene_seed = seed // SEEDS_PER_BLOCK * SCENES_PER_BLOCK
        scene_seed += int(generator.integers(SCENES_PER_BLOCK))
        can_be_fisheye = kind.has_fisheye and perturbations.change_lens in selected
        is_fisheye = can_be_fisheye and generator.random() < FISHEYE_PROBABILITY
        base = cache.load_set(kind, scene_seed, is_fisheye)
        for _ in range(ATTEMPTS_PER_BASE_SET):
            if case := sample_attempt(seed, base, selected, generator):
                case.predicted_error_percent = predict_position_error(case)
                if case.predicted_error_percent < MAX_PREDICTED_ERROR_PERCENT:
                    return case
