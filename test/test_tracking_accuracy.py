"""Floors under the whole Pipeline's tracking, on rendered sequences that nothing was tuned on."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from depth_body_detector import Pipeline
from depth_body_detector.detections import box_overlaps
from depth_body_detector.evaluation.identity import IdentityCounts, count_identities
from depth_body_detector.synthetic.scenarios import stranger, traffic
from depth_body_detector.synthetic.sequences import crossings

ELLIPSE = 5.991  # the squared Mahalanobis distance that holds 95% in two dimensions


def process(pipeline, moment):
    return pipeline.process(moment.scene.depth, moment.scene.camera, moment.seconds, moment.scene.pose)


@pytest.fixture(scope="module")
def sequences():
    """Each a list of (moment, detections, tracks)."""
    pipeline, results = Pipeline.load(), []
    for scenario in (crossings(500, 8), crossings(501, 8, moving=True), traffic(500), traffic(501)):
        pipeline.reset()
        results.append([(moment, process(pipeline, moment), pipeline.tracks) for moment in scenario.render(15)])
    return results


@pytest.fixture(scope="module")
def sightings(sequences):
    """(pose, true body, detection, track) for each person who is found and has an id."""
    return [
        (moment.scene.pose, moment.bodies[label.number], people[row], tracks[index])
        for sequence in sequences
        for moment, people, tracks in sequence
        for label in moment.scene.people
        for index, row in enumerate(tracks.detection_indices)
        if row >= 0 and not label.ignored and box_overlaps(label.box, people.boxes[row]) >= 0.5
    ]


def test_idf1(sequences):
    def columns(labels):
        return ([getattr(label, name) for label in labels] for name in ("number", "box", "ignored"))

    counts = (
        count_identities(
            (*columns(moment.scene.people), people.track_ids, people.boxes) for moment, people, _ in frames
        )
        for frames in sequences
    )
    assert sum(counts, IdentityCounts()).idf1 > 0.92


def test_velocity_and_geometry(sightings):
    errors = [
        (
            np.linalg.norm(track.velocities[0] - body.velocity),
            abs(track.heights[0] - body.height),
            np.linalg.norm(track.floor_positions[0] - body.floor_position),
            np.linalg.norm(pose[:3] @ [*person.nearest[0], 1] - body.nearest),
        )
        for pose, body, person, track in sightings
    ]
    np.testing.assert_array_less(np.median(np.nan_to_num(errors, nan=9), axis=0), [0.15, 0.06, 0.08, 0.1])


@pytest.mark.parametrize("of", ["detections", "tracks"])
def test_the_95_percent_ellipse_holds_the_truth_and_one_of_half_its_size_does_not(sightings, of):
    squared = []
    for pose, body, person, track in sightings:
        position, covariance = track.positions[0], track.position_covariances[0]
        if of == "detections":
            position = pose[:3] @ [*person.positions[0], 1]
            covariance = pose[:3, :3] @ person.covariances[0] @ pose[:3, :3].T
        offset = (position - body.floor_position)[:2]
        squared.append(offset @ np.linalg.solve(covariance[:2, :2], offset))
    assert np.mean(np.less(squared, ELLIPSE)) > 0.9 > np.mean(np.less(squared, ELLIPSE / 4))


def test_the_gate_cannot_drop_a_tracked_person():
    pipeline, moments = Pipeline.load(), list(crossings(0, 2, people=1).render(15))
    for moment in moments[:5]:
        process(pipeline, moment)
    model = pipeline.detector.model
    pipeline.detector.model = replace(model, gate=replace(model.gate, threshold=2))
    assert not len(pipeline.detector.detect(moments[5].scene.depth, moments[5].scene.camera))
    assert [process(pipeline, moment).track_ids.tolist() for moment in moments[5:]] == [[1]] * 25


def test_a_far_child_who_steps_out_slowly_is_reported_as_soon_as_a_single_frame_shows_them():
    pipeline = Pipeline.load()
    for moment in islice(stranger(8).render(30), 40, 88):
        alone = pipeline.detector.detect(moment.scene.depth, moment.scene.camera)
        assert len(process(pipeline, moment)) >= len(alone)
    assert len(alone) == 1
