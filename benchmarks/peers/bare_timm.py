"""A batched timm loop that stores nothing: python bare_timm.py FOLDER MODEL CORES

On a GPU the cores decode for one process. Otherwise each runs the network on a share of the images, which is
quicker than sharing each batch among them.
"""

import multiprocessing
import sys
from pathlib import Path

import timm
import torch
from PIL import Image
from torchvision import transforms


def load(name):
    sized = {"img_size": 224} if "vit" in name else {}
    return timm.create_model(name, pretrained=True, num_classes=0, **sized).eval()


def run(model, paths, device="cpu", size=16, **loading):
    transform = transforms.Compose(
        [
            transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
            transforms.ToTensor(),
            transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"]),
        ]
    )

    def batch_of(paths):
        return torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])

    model.to(device)
    with torch.inference_mode():
        for batch in torch.utils.data.DataLoader(paths, size, collate_fn=batch_of, **loading):
            model(batch.to(device, non_blocking=True)).cpu()


if __name__ == "__main__":
    torch.set_num_threads(1)
    paths, model, cores = sorted(Path(sys.argv[1]).rglob("*.png")), load(sys.argv[2]), int(sys.argv[3])

    def work(start):
        run(model, paths[start::cores])

    if torch.cuda.device_count():
        run(model, paths, "cuda", 64, num_workers=cores, pin_memory=True, multiprocessing_context="fork")
    else:
        with multiprocessing.get_context("fork").Pool(cores) as pool:
            pool.map(work, range(cores), chunksize=1)
