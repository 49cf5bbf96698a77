import os
import shutil
from pathlib import Path

import pytest

# Test traffic stays on this machine, and apart from other ROS programs on it.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # as strict about the types of fields as Humble always is
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


@pytest.fixture(scope="session")
def walk():
    """Two people who walk through a rendered room."""
    pytest.importorskip("numba")
    from depth_body_detector.synthetic.sequences import render_sequence

    return list(render_sequence(1, 60, people=2))


@pytest.fixture(scope="session")
def scene(walk):
    """The frame of `walk` in which the detector is surest of its people, among those that may be sent again."""
    from depth_body_detector import Detector, Pipeline

    detector = Detector.load()

    def repeats(scene):
        """A stream also looks where it expects people, which may give one of them another box."""
        pipeline = Pipeline(detector)
        first, *later = (pipeline.process(scene.depth, scene.camera, step / 30).boxes.tolist() for step in range(4))
        return all(boxes == first for boxes in later)

    scenes = filter(repeats, walk[::4])
    return max(scenes, key=lambda scene: detector.detect(scene.depth, scene.camera).scores[:2].sum())


@pytest.fixture(scope="session")
def expected(scene):
    from depth_body_detector import Detector

    people = Detector.load().detect(scene.depth, scene.camera)
    assert len(people) >= 1
    return people


@pytest.fixture(scope="session")
def first_frame(scene):
    """The people and the tracks that a new pipeline finds in `scene`, with all that can be asked for."""
    from depth_body_detector import Pipeline

    pipeline = Pipeline.load()
    return pipeline.process(scene.depth, scene.camera, 0.0, masks=True, keypoints=True), pipeline.tracks


@pytest.fixture(scope="session")
def contexts():
    """Two DDS participants, the robot's and the detector's, as two processes would have."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    pair = rclpy.Context(), rclpy.Context()
    for context in pair:
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    # A participant lives only as long as one of its nodes.
    keepers = [rclpy.create_node(f"keeper_{index}", context=context) for index, context in enumerate(pair)]
    yield pair
    for keeper, context in zip(keepers, pair, strict=True):
        keeper.destroy_node()
        context.try_shutdown()


@pytest.fixture
def robot(contexts, monkeypatch):
    from ros_support import Robot

    monkeypatch.setattr("depth_body_detector.ros.frame_queue.CATCH_UP", 30)  # a busy machine is no overload
    robot = Robot(*contexts)
    yield robot
    robot.close()


@pytest.fixture
def users_folder(tmp_path, monkeypatch):
    """A working folder with the manual's `my.yaml`. A test has no screen, so its rviz2 only notes what it is given."""
    shutil.copy(Path(__file__).parents[2] / "config" / "example.yaml", tmp_path / "my.yaml")
    rviz = tmp_path / "lib" / "rviz2" / "rviz2"
    rviz.parent.mkdir(parents=True)
    rviz.write_text('#!/bin/sh\necho "$@"\ncp "$2" draft && mv draft given.rviz\n')
    rviz.chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    return tmp_path
