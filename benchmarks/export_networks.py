"""Exports twelve architectures from Keras, to time models that nothing was tuned for.

    pip install tensorflow-cpu
    python -m benchmarks.export_networks FOLDER [ARCHITECTURE...]

Each is saved at batch 1, at batch 8, and with four times the pixels or tokens.
The weights are random, with scales that keep activations near 1.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers


def _image(batch: int, side: int) -> Any:
    return keras.Input((side, side, 3), batch_size=batch)


def _block(x: Any, width: int, kernel: int = 3, stride: int = 1, activation: str = "silu") -> Any:
    x = layers.Conv2D(width, kernel, stride, "same", use_bias=False)(x)
    return layers.Activation(activation)(layers.BatchNormalization()(x))


def _stock(build: Callable[..., Any], side: int, **options: Any) -> Callable[[int, int], Any]:
    """Returns a builder of one of Keras's own networks."""
    options = options or {"classifier_activation": None}
    return lambda batch, zoom: build(weights=None, input_tensor=_image(batch, side * zoom), **options)


def unet(batch: int, zoom: int) -> Any:
    def twice(x: Any, width: int) -> Any:
        return _block(_block(x, width, activation="relu"), width, activation="relu")

    x = image = _image(batch, 256 * zoom)
    skips = []
    for width in (16, 32, 64, 128):
        skips.append(twice(x, width))
        x = layers.MaxPool2D()(skips[-1])
    x = twice(x, 256)
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = twice(layers.concatenate([layers.Conv2DTranspose(width, 2, 2)(x), skip]), width)
    return keras.Model(image, layers.Conv2D(3, 1, activation="softmax")(x))


def yolo(batch: int, zoom: int) -> Any:
    """Split blocks, a pooling pyramid, a neck in both directions, and boxes and scores at three strides."""

    def split(x: Any, width: int, depth: int = 1) -> Any:
        parts = keras.ops.split(_block(x, width, 1), 2, axis=-1)
        for _ in range(depth):
            parts.append(parts[-1] + _block(_block(parts[-1], width // 2), width // 2))
        return _block(layers.concatenate(parts), width, 1)

    image = _image(batch, 320 * zoom)
    levels = [_block(image, 16, stride=2)]
    for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1)):
        levels.append(split(_block(levels[-1], width, stride=2), width, depth))
    pools = [_block(levels[4], 128, 1)]
    for _ in range(3):
        pools.append(layers.MaxPool2D(5, 1, "same")(pools[-1]))
    coarse = _block(layers.concatenate(pools), 256, 1)
    middle = split(layers.concatenate([layers.UpSampling2D()(coarse), levels[3]]), 128)
    fine = split(layers.concatenate([layers.UpSampling2D()(middle), levels[2]]), 64)
    middle = split(layers.concatenate([_block(fine, 64, stride=2), middle]), 128)
    coarse = split(layers.concatenate([_block(middle, 128, stride=2), coarse]), 256)
    rows = []
    for x in (fine, middle, coarse):
        boxes = layers.Conv2D(4, 1)(_block(_block(x, 64), 64))
        scores = layers.Conv2D(80, 1, activation="sigmoid")(_block(_block(x, 80), 80))
        rows.append(layers.Reshape((-1, 84))(layers.concatenate([boxes, scores])))
    return keras.Model(image, layers.concatenate(rows, axis=1))


def convnext(batch: int, zoom: int) -> Any:
    """The widths and depths of ConvNeXt-Femto."""
    image = _image(batch, 224 * zoom)
    x = layers.LayerNormalization()(layers.Conv2D(48, 4, 4)(image))
    for width, depth in ((48, 2), (96, 2), (192, 6), (384, 2)):
        if width != x.shape[-1]:
            x = layers.Conv2D(width, 2, 2)(layers.LayerNormalization()(x))
        for _ in range(depth):
            y = layers.LayerNormalization()(layers.DepthwiseConv2D(7, padding="same")(x))
            x = x + layers.Dense(width)(layers.Dense(4 * width, "gelu")(y))
    return keras.Model(image, layers.Dense(1000)(layers.LayerNormalization()(layers.GlobalAvgPool2D()(x))))


def bert(batch: int, zoom: int) -> Any:
    """Four layers of width 512, with eight heads."""
    length = 128 * zoom**2
    tokens = keras.Input((length,), batch_size=batch, dtype="int32")
    positions = np.random.default_rng(0).normal(0, 0.02, (1, length, 512)).astype(np.float32)
    x = layers.LayerNormalization()(layers.Embedding(8192, 512)(tokens) + positions)
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(8, 64)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(512)(layers.Dense(2048, "gelu")(x)))
    return keras.Model(tokens, x)


def stylise(batch: int, zoom: int) -> Any:
    """Style transfer: mirrored borders, wide filters, instance normalisation and upsampling."""

    def layer(x: Any, width: int, kernel: int = 3, stride: int = 1) -> Any:
        x = keras.ops.pad(x, [(0, 0), *[(kernel // 2, kernel // 2)] * 2, (0, 0)], "reflect")
        return layers.GroupNormalization(-1)(layers.Conv2D(width, kernel, stride)(x))

    x = image = _image(batch, 192 * zoom)
    for width, kernel, stride in ((16, 9, 1), (32, 3, 2), (64, 3, 2)):
        x = layers.ReLU()(layer(x, width, kernel, stride))
    for _ in range(3):
        x = x + layer(layers.ReLU()(layer(x, 64)), 64)
    for width in (32, 16):
        x = layers.ReLU()(layer(layers.UpSampling2D()(x), width))
    return keras.Model(image, layers.Conv2D(3, 9, padding="same", activation="tanh")(x))


def wavenet(batch: int, zoom: int) -> Any:
    """Gated, dilated, causal convolutions over sound."""
    sound = keras.Input((8000 * zoom**2, 1), batch_size=batch)
    x = layers.Conv1D(32, 2, padding="causal")(sound)
    skips = []
    for dilation in (1, 2, 4, 8, 16, 32, 64, 128):
        signal, gate = (
            layers.Conv1D(32, 2, padding="causal", dilation_rate=dilation, activation=activation)(x)
            for activation in ("tanh", "sigmoid")
        )
        skips.append(layers.Conv1D(32, 1)(signal * gate))
        x = x + skips[-1]
    return keras.Model(sound, layers.Conv1D(1, 1)(layers.Conv1D(64, 1, activation="relu")(layers.add(skips))))


# The cost model is fitted to layers of the first six, and never sees the others.
ARCHITECTURES: dict[str, Callable[[int, int], Any]] = {
    "unet": unet,
    "yolo": yolo,
    "convnext": convnext,
    "bert": bert,
    "inception": _stock(keras.applications.InceptionV3, 299),
    "densenet": _stock(keras.applications.DenseNet121, 224),
    "xception": _stock(keras.applications.Xception, 299),
    "nasnet": _stock(keras.applications.NASNetMobile, 224, include_top=False, pooling="avg"),
    "efficientnetv2": _stock(keras.applications.EfficientNetV2B0, 224),
    "vgg": _stock(keras.applications.VGG16, 224, include_top=False, pooling="avg"),
    "stylise": stylise,
    "wavenet": wavenet,
}
VARIANTS = {"b1": (1, 1), "b8": (8, 1), "x4": (1, 2)}


def _randomise(model: Any) -> None:
    """Replaces Keras's zeros and ones too, which the converter would fold away."""
    rng = np.random.default_rng(0)
    for weight in model.weights:
        noise = rng.standard_normal(weight.shape, np.float32)
        if weight.name != "kernel":
            weight.assign(0.05 * noise + (weight.name in ("gamma", "moving_variance")))
        elif len(weight.shape) == 4:
            weight.assign(noise * (2 / np.prod(weight.shape[: 2 if "depthwise" in weight.path else 3])) ** 0.5)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for variant, sizes in VARIANTS.items():
        for name in sys.argv[2:] or ARCHITECTURES:
            keras.backend.clear_session()
            model = ARCHITECTURES[name](*sizes)
            _randomise(model)
            (folder / f"{name}_{variant}.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
