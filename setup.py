from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "depth_body_detector"
PACKAGE = ElementTree.parse("package.xml").getroot()


def files(folder: str, pattern: str) -> list[str]:
    return sorted(str(path) for path in Path(folder).glob(pattern))


setup(
    name=NAME,
    version=PACKAGE.findtext("version"),
    description=PACKAGE.findtext("description"),
    license=PACKAGE.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed", "models/*/*", "sample/*", "synthetic/*.npz", "vision_msgs/*.msg", "evaluation/*.html"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", files("launch", "*.launch.py")),
        (f"share/{NAME}/config", files("config", "*.*")),
        (f"share/{NAME}/config/cameras", files("config/cameras", "*.yaml")),
    ],
    install_requires=[
        "backports.zstd; python_version < '3.14'",
        "jinja2",
        "joblib>=1.5",
        "lz4",
        "matplotlib",
        "numpy>=1.21",
        "onnxruntime>=1.12",
        "opencv-python-headless>=4.5",
        "pillow",
        "pyyaml",
        "rosbags>=0.11",
        "scipy>=1.8",
        "tqdm",
    ],
    extras_require={
        "synthesis": ["numba"],
        "training": ["numba", "onnx", "safetensors", "scikit-learn", "torch"],
        "cluster": ["dask[distributed]"],
        "test": ["hypothesis", "pycocotools", "pytest"],  # colcon chooses pytest by this
    },
    entry_points={
        "console_scripts": [
            f"depth-body-detector = {NAME}.cli.main:main",
            f"detector_node = {NAME}.ros.main:main",
            f"fusion_node = {NAME}.ros.main:fusion",
            f"start_rviz = {NAME}.ros.tools.rviz:main",
            *(f"{name}_node = {NAME}.ros.main:{name}" for name in ("doorway", "fall_alarm", "follow", "guard")),
            f"player_node = {NAME}.ros.tools.replay:main",
        ]
    },
    zip_safe=False,
)
