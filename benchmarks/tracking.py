"""Tracking, body geometry, fusion and counting on rendered sequences; their cost; and the ids on a real recording."""

import argparse
import json
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from depth_body_detector import BlindFrameError, Detections, Pipeline, Tracker
from depth_body_detector.counting import LineCounter
from depth_body_detector.detections import box_overlaps
from depth_body_detector.evaluation.identity import IdentityCounts, count_identities
from depth_body_detector.floor import FloorEstimator
from depth_body_detector.fusion import Fusion
from depth_body_detector.geometry import measure_bodies
from depth_body_detector.io.options import ReadingSettings
from depth_body_detector.io.recordings import open_recording
from depth_body_detector.synthetic import scenarios
from depth_body_detector.synthetic.sequences import crossings, two_cameras
from depth_body_detector.tracking import NO_TRACK

ELLIPSE = 5.991  # the squared Mahalanobis distance that holds 95% in two dimensions
PARTS = ("identity", "strangers", "approach", "doorway", "fusion", "cost")


def process(pipeline, moment, with_pose=True):
    scene = moment.scene
    with suppress(BlindFrameError):
        return pipeline.process(scene.depth, scene.camera, moment.seconds, scene.pose if with_pose else None)
    return Tracker().update(Detections.empty(), 0)


def found(labels, people):
    """(label, row) for each labelled person who counts and is detected."""
    for label in labels:
        if len(people) and not label.ignored and (ious := box_overlaps(label.box, people.boxes)).max() >= 0.5:
            yield label, int(ious.argmax())


class Run:
    """One way of running a pipeline over sequences, and its errors."""

    def __init__(self, model, with_pose=True, step=1):
        self.pipeline, self.with_pose, self.step = Pipeline.load(model), with_pose, step
        self.identities, self.errors = IdentityCounts(), defaultdict(list)

    def add(self, moments):
        self.pipeline.reset()
        frames = []
        for moment in moments[:: self.step]:
            people, labels = process(self.pipeline, moment, self.with_pose), moment.scene.people
            truth = ([getattr(label, name) for label in labels] for name in ("number", "box", "ignored"))
            frames.append((*truth, people.track_ids, people.boxes))
            tracks = self.pipeline.tracks
            for label, row in found(labels, people):
                body = moment.bodies[label.number]
                self._note_detection(people[row], body, moment.scene.pose)
                self._note_track(tracks[tracks.detection_indices == row], body, moment.scene.pose)
        self.identities += count_identities(frames)

    def _note_detection(self, person, body, pose):
        turn, origin = pose[:3, :3], pose[:3, 3]
        errors, nearest = self.errors, (body.nearest - origin) @ turn
        errors["height"].append(abs(person.heights[0] - body.height))
        errors["floor position"].append(np.linalg.norm(turn @ person.floor_positions[0] + origin - body.floor_position))
        errors["nearest point"].append(np.linalg.norm(person.nearest[0] - nearest))
        errors["its range"].append(abs(np.linalg.norm(person.nearest[0]) - np.linalg.norm(nearest)))
        offset = turn @ person.positions[0] + origin - body.floor_position
        errors["detection"].append(_inside(offset, turn @ person.covariances[0] @ turn.T))

    def _note_track(self, track, body, pose):
        if not len(track):
            return
        turn, origin = (np.eye(3), 0) if self.with_pose else (pose[:3, :3], pose[:3, 3])
        offset, drift = (
            turn @ track.positions[0] + origin - body.floor_position,
            turn @ track.velocities[0] - body.velocity,
        )
        self.errors["velocity"].append(np.linalg.norm(drift))
        self.errors["track's height"].append(abs(track.heights[0] - body.height))
        self.errors["track"].append(_inside(offset, turn @ track.position_covariances[0] @ turn.T))
        self.errors["track's velocity"].append(_inside(drift, turn @ track.velocity_covariances[0] @ turn.T))

    def report(self, name):
        errors = self.errors
        print(
            f"{name}: IDF1 {self.identities.idf1:.3f}, {self.identities.switches} id switches, "
            f"median velocity error {np.median(errors['velocity']):.3f} m/s"
        )
        medians = (
            f"{key} {100 * np.nanmedian(errors[key]):.1f} cm ({np.isnan(errors[key]).mean():.0%} unknown)"
            for key in ("height", "track's height", "floor position", "nearest point", "its range")
        )
        print("  median errors:", ", ".join(medians))
        shares = (f"{key} {np.mean(errors[key]):.1%}" for key in ("detection", "track", "track's velocity"))
        print("  inside the 95% ellipse:", ", ".join(shares))


def _inside(offset, covariance):
    return offset[:2] @ np.linalg.solve(covariance[:2, :2], offset[:2]) <= ELLIPSE


def identity(model, seeds):
    """Half of the sequences are `crossings`, half `traffic`."""
    runs = {
        False: {"still camera, no poses": Run(model, with_pose=False)},
        True: {
            "moving camera, with poses": Run(model),
            "moving camera, no poses": Run(model, with_pose=False),
            "moving camera, with poses, 5 Hz": Run(model, step=6),
        },
    }
    for moving, cases in runs.items():
        for seed in seeds(16):
            scenario = (
                scenarios.traffic(seed, moving=moving) if seed % 2 else crossings(seed, 10, 3 + seed % 3, moving=moving)
            )
            moments = list(scenario.render())
            for run in cases.values():
                run.add(moments)
        for name, run in cases.items():
            run.report(name)


def strangers(model, seeds):
    pipeline = Pipeline.load(model)
    for same_person, count in ((False, 150), (True, 30)):
        outcomes = []
        for seed in seeds(count):
            pipeline.reset()
            ids = defaultdict(set)
            for moment in scenarios.stranger(seed, same_person).render(15):
                people = process(pipeline, moment, with_pose=False)
                for label, row in found(moment.scene.people, people):
                    ids[label.number] |= {people.track_ids[row]} - {NO_TRACK}
            if ids[1] and ids[2]:
                outcomes.append(bool(ids[1] & ids[2]))
        who = "the same person gets their id back" if same_person else "a stranger inherits an id"
        print(f"{who} in {sum(outcomes)} of the {len(outcomes)} trials in which both were tracked")


def approach(model, seeds):
    run = Run(model)
    for seed in seeds(8):
        run.add(list(scenarios.approach(seed).render(15)))
    run.report("approach from 4 m to 0.4 m")


def doorway(model, seeds):
    pipeline, right, wrong, people = Pipeline.load(model), 0, [], 0
    for seed in seeds(100):
        pipeline.reset()
        scenario, counter = scenarios.doorway(seed), LineCounter(*scenarios.DOORWAY_LINE)
        for moment in scenario.render(15):
            process(pipeline, moment)
            counter.update(pipeline.tracks)
        ways = [(walker.spot(0).y > 0, walker.spot(scenario.duration).y > 0) for walker in scenario.walkers]
        truth, counted = (ways.count((False, True)), ways.count((True, False))), (counter.entered, counter.left)
        people, right = people + sum(truth), right + (counted == truth)
        if counted != truth:
            wrong.append(f"{seed}: {counted} for {truth}")
    print(f"doorway: both counts right in {right} of {right + len(wrong)} passes, of {people} people; wrong: {wrong}")


def fusion(model, seeds):
    """One camera at 30 Hz and 20 ms late, one at 10 Hz and 200 ms late."""
    pipelines, outcomes, ids, walkers = [Pipeline.load(model), Pipeline.load(model)], [], 0, 0
    for seed in seeds(6):
        scenario, fused, messages = two_cameras(seed, people=2 + seed % 2), Fusion(), []
        for camera, (rate, delay) in enumerate([(30, 0.02), (10, 0.2)]):
            pipelines[camera].reset()
            for moment in scenario.render(rate, camera, start=0.013 * camera):
                process(pipelines[camera], moment)
                messages.append((moment.seconds + delay, camera, pipelines[camera].tracks, moment))
        used = set()
        for _, camera, tracks, moment in sorted(messages, key=lambda message: message[:2]):
            fused.update(str(camera), tracks, moment.seconds)
            if camera == 0 and moment.seconds > 0.5:
                everybody = fused.tracks(moment.seconds)
                truth = np.array([body.floor_position[:2] for body in moment.bodies.values()])
                near = np.linalg.norm(truth[:, None] - everybody.positions[:, :2], axis=2) < 0.5
                outcomes.append(len(everybody) == len(truth) and near.any(axis=1).all())
                used |= set(everybody.ids)
        ids, walkers = ids + len(used), walkers + len(scenario.walkers)
    print(f"two cameras: one track a person in {np.mean(outcomes):.1%} of frames; {ids} ids for {walkers} people")


def cost(model, seeds):
    detector, moment = Pipeline.load(model).detector, crossings(0, people=1).moment(0)
    frame = detector.frame(moment.scene.depth, moment.scene.camera)
    one = detector.detect(moment.scene.depth, moment.scene.camera)[0]
    for count in (1, 3, 10, 30):
        people, estimator, tracker, fused, spent = one[[0] * count], FloorEstimator(), Tracker(), Fusion(), Counter()

        def timed(name, function, *arguments, spent=spent):
            start, result = time.process_time(), function(*arguments)
            spent[name] += time.process_time() - start
            return result

        for number in range(100):
            floor = timed("floor", estimator.update, frame, people, number / 30)
            bodies = timed("geometry", measure_bodies, people, frame, floor)
            bodies.box_poses[:, 0, 3] += np.arange(count)
            timed("update", tracker.update, bodies, number / 30, moment.scene.pose)
            tracks = timed("tracks", getattr, tracker, "tracks")
            timed("fusion", fused.update, str(number % 2), tracks, number / 30)
            timed("fusion", fused.tracks)
        print(f"{count} people:", ", ".join(f"{name} {seconds * 10:.3f}" for name, seconds in spent.items()), "ms")


def recording(model, path, identities):
    """`identities` holds, for some frame numbers, who is where: {"frames": {"40": [{"person": 1, "box": [...]}]}}."""
    labelled = json.loads(identities.read_text())["frames"] if identities else {}
    pipeline, ids, covered = Pipeline.load(model), set(), defaultdict(set)
    with open_recording(path, ReadingSettings()) as frames:
        for number, frame in enumerate(frames):
            people = pipeline.process(*frame.load(), frame.stamp_ns / 1e9)
            people = people[people.track_ids != NO_TRACK]
            ids.update(people.track_ids.tolist())
            for label in labelled.get(str(number), []):
                if len(people) and (ious := box_overlaps(np.array(label["box"]), people.boxes)).max() >= 0.5:
                    covered[int(people.track_ids[ious.argmax()])].add(label["person"])
    print(f"{path.name}: {len(ids)} ids; the people that each covers: {dict(covered)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--model", default="default")
    parser.add_argument("--first-seed", type=int, default=0, help="seeds from 1000 on were used for tuning")
    parser.add_argument("--share", type=float, default=1.0, help="of the usual number of sequences")
    parser.add_argument("--recording", type=Path)
    parser.add_argument("--identities", type=Path, help="JSON: who is who in the recording")
    args = parser.parse_args()
    if args.recording:
        recording(args.model, args.recording, args.identities)
    for part in args.parts:
        globals()[part](args.model, lambda count: range(args.first_seed, args.first_seed + round(count * args.share)))


if __name__ == "__main__":
    main()
