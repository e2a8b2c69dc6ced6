"""Makes photographs look like surveillance video: infrared, blur, noise, compression."""

from random import Random

import cv2
import numpy as np

from training.stills import Pixels

LUMA = np.array([0.114, 0.587, 0.299], np.float32)
INFRARED_SHARE = 0.15
_NOISE = np.random.default_rng(0).normal(0, 16, (512, 512, 1)).repeat(3, 2).astype(np.int8)


def recolour(picture: Pixels, random: Random) -> Pixels:
    """Changes saturation, white balance, contrast, brightness and gamma."""
    if random.random() < INFRARED_SHARE:
        # Near infrared has little to do with visible luma, so any mix of the channels will do.
        mix = np.array([random.random() + 0.1 for _ in range(3)])
        matrix = np.tile(mix / mix.sum(), (3, 1))
    else:
        saturation = random.uniform(0.4, 1.4)
        matrix = saturation * np.eye(3) + (1 - saturation) * LUMA
        matrix *= [[random.uniform(0.88, 1.12)] for _ in range(3)]
        if random.random() < 0.1:
            matrix = matrix[random.sample(range(3), 3)]
    contrast = random.uniform(0.6, 1.35)
    offset = (1 - contrast) * random.uniform(20, 130) + random.uniform(-20, 20)
    picture = np.asarray(cv2.transform(picture, np.c_[matrix * contrast, [offset] * 3]))
    if random.random() < 0.5:
        curve = 255 * np.linspace(0, 1, 256) ** (2 ** random.uniform(-0.6, 0.9))
        picture = np.asarray(cv2.LUT(picture, curve.astype(np.uint8)))
    return picture


def darken(picture: Pixels, random: Random) -> Pixels:
    """Leaves a little of the light, and much of the sensor's noise."""
    height, width = picture.shape[:2]
    light, grain = random.uniform(0.1, 0.4), random.uniform(0.03, 0.2)
    noise = _NOISE[-height:, -width:]
    dark = cv2.addWeighted(picture, light, noise, grain, 4, dtype=cv2.CV_8U)
    for _ in range(random.randint(2, 12) if random.random() < 0.2 else 0):  # Rain, lit by infrared.
        x, y = random.randrange(width), random.randrange(height)
        end = (x + random.randint(-3, 3), y + random.randint(3, 12))
        cv2.line(dark, (x, y), end, (random.randint(90, 230),) * 3, 1, cv2.LINE_AA)
    return np.asarray(dark)


def degrade(picture: Pixels, random: Random) -> Pixels:
    """Applies some of low resolution, motion blur, sharpening, sensor noise and compression."""
    height, width = picture.shape[:2]
    result: cv2.typing.MatLike = picture
    optics = random.random()
    if optics < 0.2:
        scale = random.uniform(0.45, 0.9)
        result = cv2.resize(cv2.resize(result, None, fx=scale, fy=scale), (width, height))
    elif optics < 0.3:
        result = cv2.blur(result, (3, 1))
    elif optics < 0.45:
        result = cv2.addWeighted(result, 1.8, cv2.GaussianBlur(result, (3, 3), 0), -0.8, 0)
    if random.random() < 0.25:
        x, y = random.randrange(512 - width), random.randrange(512 - height)
        noise = _NOISE[y : y + height, x : x + width]
        result = cv2.addWeighted(result, 1, noise, random.uniform(0.1, 0.5), 0, dtype=cv2.CV_8U)
    if random.random() < 0.3:
        _, encoded = cv2.imencode(
            ".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, random.randint(25, 85)]
        )
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return np.asarray(result)
