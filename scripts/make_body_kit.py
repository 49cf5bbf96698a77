"""Bake `synthetic/body_kit.npz` from Anny, so that rendering needs neither Anny nor torch.

usage: pip install anny==0.6.2 && python scripts/make_body_kit.py
Anny is by NAVER (Apache-2.0); its meshes come from MakeHuman (CC0).
"""

from pathlib import Path

import anny
import numpy as np
import torch

KIT = Path(__file__).parent.parent / "depth_body_detector" / "synthetic" / "body_kit.npz"
ADULTS, CHILDREN = 56, 16
LIMBS = ["upperleg01", "lowerleg01", "foot", "clavicle", "upperarm01", "lowerarm01", "wrist"]
JOINTS = ["root", "spine04", "spine02", "neck01", "head"] + [f"{limb}.{side}" for side in "LR" for limb in LIMBS]


def main() -> None:
    rng = np.random.default_rng(0)
    model = anny.Anny(topology="notoes_collapse10pc", skinning_method="lbs")
    shapes = {name: rng.uniform(0.05, 0.95, ADULTS + CHILDREN) for name in model.phenotype_labels}
    shapes["gender"] = rng.beta(0.4, 0.4, ADULTS + CHILDREN)
    shapes["height"] = rng.uniform(0.25, 0.6, ADULTS + CHILDREN)
    shapes["age"] = np.r_[rng.uniform(0.55, 1, ADULTS), rng.uniform(0.15, 0.38, CHILDREN)]
    rest = model(phenotype_kwargs={name: torch.tensor(values) for name, values in shapes.items()})
    bones = [model.bone_labels.index(name) for name in JOINTS]

    def joint_of(bone: int) -> int:
        """The kept joint that carries a bone."""
        return bone if bone < 0 else bones.index(bone) if bone in bones else joint_of(model.bone_parents[bone])

    carriers = np.eye(len(bones))[[joint_of(bone) for bone in range(model.bone_count)]]
    np.savez_compressed(
        KIT,
        vertices=rest["rest_vertices"].numpy().astype(np.float16),
        joints=rest["rest_bone_heads"][:, bones].numpy().astype(np.float16),
        is_child=np.arange(ADULTS + CHILDREN) >= ADULTS,
        faces=model.faces.numpy().astype(np.int16),
        weights=(model.dense_vertex_bone_weights.numpy() @ carriers).astype(np.float16),
        parents=np.array([joint_of(model.bone_parents[bone]) for bone in bones]),
        names=np.array(JOINTS),
    )


if __name__ == "__main__":
    main()
