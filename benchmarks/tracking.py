"""The tracker: IDF1 and velocity error on rendered crossings, its cost, and the ids that it spends on recordings."""

import argparse
import time
from collections import Counter
from pathlib import Path

import motmetrics
import numpy as np

from depth_body_detector import Detections, Detector, Tracker
from depth_body_detector.detections import box_overlaps
from depth_body_detector.io.options import ReadingSettings
from depth_body_detector.io.recordings import open_recording
from depth_body_detector.synthetic.sequences import render_sequence
from depth_body_detector.tracking import NO_TRACK

RATE, FRAMES = 30, 300
# name: whether the camera moves, whether the tracker is told its pose, and which frames it gets
CASES = {
    "still camera": (False, False, 1),
    "moving camera, with poses": (True, True, 1),
    "moving camera, no poses": (True, False, 1),
    "moving camera, with poses, 5 Hz": (True, True, 6),
}


def detected(detector, seed, moving):
    """For each frame of a sequence of three to five people: stamp, detections, labels and pose."""
    scenes = render_sequence(seed, FRAMES, people=3 + seed % 3, rate=RATE, moving=moving)
    return [
        (number / RATE, detector.detect(scene.depth, scene.camera), scene.people, scene.pose)
        for number, scene in enumerate(scenes)
    ]


def follow(tracker, frames, with_poses):
    """The sequence's events for motmetrics, and the error of each matched velocity."""
    events, errors = motmetrics.MOTAccumulator(auto_id=True), []
    velocities = true_velocities(frames)
    for stamp, found, labels, pose in frames:
        people = tracker.update(found, stamp, pose if with_poses else None)
        people = people[people.track_ids != NO_TRACK]
        overlaps = box_overlaps(np.reshape([label.box for label in labels], (-1, 1, 4)), people.boxes)
        ignored, numbers = (
            np.array([label.ignored for label in labels], bool),
            np.array([label.number for label in labels]),
        )
        # As in MOTChallenge, finding somebody who is nearly hidden is neither right nor wrong.
        counted = (overlaps[~ignored] >= 0.5).any(axis=0) | ~(overlaps[ignored] >= 0.5).any(axis=0)
        costs = np.where(overlaps >= 0.5, 1 - overlaps, np.nan)[~ignored][:, counted]
        events.update(numbers[~ignored], people.track_ids[counted], costs)
        for label, index in np.argwhere(overlaps >= 0.7):
            if (truth := velocities.get((stamp, numbers[label]))) is not None:
                errors.append(
                    np.linalg.norm(people.velocities[index] - (truth if with_poses else truth @ pose[:3, :3]))
                )
    return events, errors


def true_velocities(frames):
    """By stamp and person, in the world: the path of the labelled position over 0.4 s, where it is in plain view."""
    places = [
        {label.number: pose[:3] @ [*label.position, 1] for label in labels if not label.ignored}
        for _, _, labels, pose in frames
    ]
    reach = round(0.2 / (frames[1][0] - frames[0][0]))
    return {
        (frames[index][0], number): (places[index + reach][number] - places[index - reach][number]) / 0.4
        for index in range(reach, len(frames) - reach)
        for number in places[index - reach].keys() & places[index + reach].keys()
    }


def figures(sequences, with_poses, step, motion=None):
    """IDF1, id switches and the median velocity error over all sequences."""
    events, errors = zip(*(follow(Tracker(motion), frames[::step], with_poses) for frames in sequences), strict=True)
    table = motmetrics.metrics.create().compute_many(events, metrics=["idf1", "num_switches"], generate_overall=True)
    return table.idf1["OVERALL"], int(table.num_switches["OVERALL"]), np.median(np.concatenate(errors))


def report_cost():
    for count in (3, 10, 30):
        places = np.column_stack([np.arange(count) % 6, np.zeros(count), 2 + np.arange(count) // 6])
        people, tracker = Detections(np.zeros((count, 4)), np.ones(count), places), Tracker()
        start = time.process_time()
        for number in range(1000):
            tracker.update(people, number / RATE, np.eye(4))
        print(f"{count} people, with poses: {time.process_time() - start:.3f} ms a frame")


def report_recording(detector, path):
    tracker, lengths = Tracker(), Counter()
    with open_recording(path, ReadingSettings()) as recording:
        for frame in recording:
            lengths.update(tracker.update(detector.detect(*frame.load()), frame.stamp_ns / 1e9).track_ids.tolist())
    without = lengths.pop(NO_TRACK, 0)
    print(
        f"{path.name}: {len(lengths)} ids, {sum(length < 10 for length in lengths.values())} of them in under 10 "
        f"frames; {without} of {without + lengths.total()} detections have none"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="*")
    parser.add_argument("--sequences", type=int, default=18, help="of 10 s, for each kind of camera")
    args = parser.parse_args()
    detector = Detector.load()
    report_cost()
    for path in args.recordings:
        report_recording(detector, path)
    rendered = {
        moving: [detected(detector, seed, moving) for seed in range(args.sequences)] for moving in (False, True)
    }
    for name, (moving, with_poses, step) in CASES.items():
        idf1, switches, error = figures(rendered[moving], with_poses, step)
        print(f"{name}: IDF1 {idf1:.3f}, {switches} id switches, median velocity error {error:.2f} m/s")


if __name__ == "__main__":
    main()
