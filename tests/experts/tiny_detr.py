"""Random weights laid out like facebook/detr-resnet-50's, a few kilobytes in all."""

import numpy as np

from passerby.experts.detr_conversion import RESNET

WIDTH, QUERIES = 32, 5
BOX_LOGITS = [0.0, 0.0, -1.0, 0.5]


def weights():
    """Every query answers with the box of BOX_LOGITS; the class scores depend on the picture."""
    random, made = np.random.default_rng(0), {}

    def layer(name, *shape):
        made[f"{name}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        made[f"{name}.bias"] = np.zeros(shape[0])

    def conv(name, norm, inputs, size):
        layer(name, 8, inputs, size, size)
        layer(norm, 8)
        made.update({f"{norm}.running_mean": np.zeros(8), f"{norm}.running_var": np.ones(8)})

    conv(f"{RESNET}.conv1", f"{RESNET}.bn1", 3, 7)
    for block in (f"{RESNET}.layer{stage}.0" for stage in range(1, 5)):
        for i, size in ((1, 1), (2, 3), (3, 1)):
            conv(f"{block}.conv{i}", f"{block}.bn{i}", 8, size)
        conv(f"{block}.downsample.0", f"{block}.downsample.1", 8, 1)
    layer("model.input_projection", WIDTH, 8, 1, 1)
    layer("model.query_position_embeddings", QUERIES, WIDTH)
    for name in ("model.encoder.layers.0", "model.decoder.layers.0"):
        for attention in ("self_attn", "encoder_attn"):
            layer(f"{name}.{attention}_layer_norm", WIDTH)
            for role in ("q", "k", "v", "out"):
                layer(f"{name}.{attention}.{role}_proj", WIDTH, WIDTH)
        layer(f"{name}.fc1", WIDTH, WIDTH)
        layer(f"{name}.fc2", WIDTH, WIDTH)
        layer(f"{name}.final_layer_norm", WIDTH)
    layer("model.decoder.layernorm", WIDTH)
    layer("class_labels_classifier", 2, WIDTH)
    made["class_labels_classifier.weight"] *= 0.3
    made["class_labels_classifier.bias"] += 3
    for i in range(2):
        layer(f"bbox_predictor.layers.{i}", WIDTH, WIDTH)
    made["bbox_predictor.layers.2.weight"] = np.zeros((4, WIDTH))
    made["bbox_predictor.layers.2.bias"] = np.array(BOX_LOGITS)
    return {name: value.astype(np.float32) for name, value in made.items()}
