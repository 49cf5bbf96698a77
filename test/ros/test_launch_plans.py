"""What the launch files decide, which needs no `launch`."""

import os
import re
import shlex

import pytest
import yaml
from ros_support import FRAME_ID, PATIENCE, ROOT, installed

from depth_body_detector import InputError
from depth_body_detector.ros.options import declarations, split
from depth_body_detector.ros.tools import launch_plan
from depth_body_detector.ros.tools.launch_plan import described_arguments, detect_plan, fusion_plan, replay_plan

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("config/*.yaml"))]
LINES = sorted(
    {line for page in PAGES for line in re.findall(r"ros2 launch depth_body_detector [^`\n]*", page.read_text())}
)


def plan_of(line):
    file, *words = shlex.split(line, comments=True)[3:]
    name, given = file.removesuffix(".launch.py"), dict(word.split(":=") for word in words)
    assert (ROOT / "launch" / file).exists() and given.keys() <= described_arguments(name).keys()
    return getattr(launch_plan, f"{name}_plan")(given)


def write(path, sections):
    path.write_text(yaml.safe_dump({name: {"ros__parameters": values} for name, values in sections.items()}))
    return str(path)


@pytest.mark.parametrize("line", LINES)
def test_every_printed_line_makes_sense(line, users_folder):
    plan = plan_of(line)
    assert not plan.warnings and ("rviz:=true" in line) == (plan.processes[-1].executable == "start_rviz")
    for process in plan.processes:
        assert os.access(installed(process.executable), os.X_OK) and re.fullmatch(r"[\w/]*", process.namespace)
        assert process.required == (process.executable != "start_rviz")
        if process.executable == "detector_node":
            split({name: value for name, value in process.parameters.items() if name in declarations()})


def test_a_missing_rviz_is_reported_and_left_out(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    plan = detect_plan({"rviz": "true"})
    assert [process.executable for process in plan.processes] == ["detector_node"]
    assert "rviz2 is not installed" in plan.warnings[0]


@pytest.mark.parametrize("target", ["", "odom"])
def test_rviz_gets_the_frame_of_the_outputs(robot, scene, users_folder, target):
    viewer = detect_plan({"rviz": "true"} | ({"target_frame": target} if target else {})).processes[-1]
    process = robot.run(installed("start_rviz"), *viewer.arguments, "--ros-args", "-r", f"__ns:={robot.namespace}")
    robot.start()
    robot.connect(scene)
    robot.wait(lambda: (robot.ask(scene.depth) and robot.pause(0.05)) or (users_folder / "given.rviz").exists())
    layout = yaml.safe_load((users_folder / "given.rviz").read_text())
    assert layout["Visualization Manager"]["Global Options"]["Fixed Frame"] == (target or FRAME_ID)
    assert f"__ns:={robot.namespace}" in process.communicate(timeout=PATIENCE)[0]


def test_arguments_are_typed_and_come_after_the_files(tmp_path):
    path = write(tmp_path / "my.yaml", {"/**": {"max_range": 5}})
    given = {"camera": "ZED", "params_file": path, "max_range": "7", "radial": "True", "required": "false"}
    (detector,) = detect_plan(given).processes
    assert [file.name for file in detector.files] == ["zed.yaml", "my.yaml"] and not detector.required
    assert detector.parameters == {"max_range": 7.0, "radial": True}


def test_the_player_gets_what_the_file_says_of_the_camera(tmp_path):
    path = write(tmp_path / "my.yaml", {"/**": {"field_of_view": 70, "depth_scale": 0.0002}})
    detector, player = replay_plan({"bag": "my bag", "params_file": path, "model": "silhouette"}).processes
    assert player.arguments == ["my bag", "--field-of-view=70", "--launched", "--raw-units", "--stream=colour"]
    assert detector.parameters["field_of_view"] == 0 and detector.parameters["use_sim_time"]


def test_each_camera_gets_its_own_part_of_a_file(tmp_path):
    sections = {"/robot/rear/depth_body_detector": {"min_score": 0.8}, "/robot/people_fusion": {"timeout": 2.0}}
    given = {"names": "[front, rear]", "depth_topics": "/a,/b", "namespace": "robot", "target_frame": "odom"}
    front, rear, fusion = fusion_plan(given | {"params_file": write(tmp_path / "my.yaml", sections)}).processes
    assert [(len(one.files), one.namespace) for one in (front, rear, fusion)] == [
        (0, "robot/front"),
        (1, "robot/rear"),
        (1, "robot"),
    ]
    assert rear.parameters["depth_topic"] == "/b" and fusion.parameters["inputs"] == ["front/tracks", "rear/tracks"]
    with pytest.raises(InputError, match="no parameters for these nodes"):
        fusion_plan(given | {"params_file": write(tmp_path / "my.yaml", {"/rare/*": {"min_score": 0.8}})})


@pytest.mark.parametrize(
    ("planner", "given", "cause"),
    [
        (detect_plan, {"camera": "kodak"}, "camera must be one of azure_kinect"),
        (detect_plan, {"params_file": "missing.yaml"}, "missing.yaml: no such file"),
        (detect_plan, {"min_score": "high"}, "min_score must be a finite number"),
        (detect_plan, {"rviz": "maybe"}, "rviz must be true or false"),
        (replay_plan, {}, "set bag:="),
        (fusion_plan, {"names": "a,a"}, "a different name"),
        (fusion_plan, {"names": "a,b", "depth_topics": "/a"}, "depth_topics:= has 1"),
        (fusion_plan, {"names": "a,b"}, "set target_frame:="),
    ],
)
def test_a_bad_argument_names_its_cause(planner, given, cause):
    with pytest.raises(InputError, match=cause):
        planner(given)
