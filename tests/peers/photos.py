"""Many pictures from the few shared photographs, by random crops."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

PHOTOS = ("astronaut.png", "cat.png", "coffee.png", "dogs.jpg", "parrot.jpg", "street.bmp")


def shared(*parts):
    return Path(os.environ["EDGEWISE_SHARED"], *parts)


def crops(count, side, seed, names=PHOTOS):
    """Float32 [count, side, side, 3], from 0 to 1."""
    random = np.random.default_rng(seed)
    photos = [Image.open(shared("inputs", name)).convert("RGB") for name in names]
    pictures = []
    for photo in (photos[i % len(photos)] for i in range(count)):
        size = np.array(photo.size) * random.uniform(0.4, 1, 2)
        corner = (photo.size - size) * random.random(2)
        picture = np.asarray(photo.resize((side, side), box=(*corner, *(corner + size))), "f4") / 255
        pictures.append(picture[:, ::-1] if random.random() < 0.5 else picture)
    return np.stack(pictures)
