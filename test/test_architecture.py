"""Imports point inward, and each heavy library stays in its own package."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import depth_body_detector

ROOT = Path(depth_body_detector.__file__).parent
NAME = ROOT.name
# What each package may import besides itself and the core.
INWARD = {
    "core": set(),
    "silhouette": set(),
    "io": set(),
    "batch": {"io"},
    "synthetic": {"io"},
    "evaluation": {"io", "batch"},
    "training": {"io", "silhouette", "synthetic", "evaluation"},
    "ros": {"io", "synthetic"},
    "cli": {"io", "batch", "silhouette", "synthetic", "evaluation", "training"},
}
HOMES = {"rclpy": "ros", "cv_bridge": None, "tf2_ros": "ros", "torch": "training", "onnx": "training"}
CORE_LIBRARIES = {"numpy", "cv2", "scipy", "onnxruntime", *sys.stdlib_module_names}


def package_of(parts):
    return parts[0] if parts and parts[0] in INWARD else "core"


def imports():
    """(file, its package, the parts of a name that it imports)"""
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__main__.py"}:
        folders = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                source = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
                base = resolve_name(source, ".".join([NAME, *folders])).split(".") if source else []
                for alias in node.names:
                    yield path.name, package_of(folders), [*base, *alias.name.split(".")]


def test_imports_point_inward():
    wrong = [
        (file, name)
        for file, package, name in imports()
        if name[0] == NAME and package_of(name[1:]) not in {"core", package, *INWARD[package]}
    ]
    assert not wrong


def test_libraries_stay_in_their_packages():
    wrong = [
        (file, name)
        for file, package, name in imports()
        if HOMES.get(name[0], package) != package or (package == "core" and name[0] not in {NAME, *CORE_LIBRARIES})
    ]
    assert not wrong


def test_loading_a_detector_imports_no_training_library():
    code = f"import sys, {NAME}; {NAME}.Detector.load(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"torch", "sklearn", "numba", "rclpy"} & set(loaded)
