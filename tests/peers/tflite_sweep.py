"""Keras layers and TensorFlow functions to convert. Each sweep becomes one model, with an output per entry."""

import functools
from dataclasses import dataclass, field

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.compiler.tf2xla.python import xla

FLOAT_MODES = ("float", "float16", "dynamic_range")
ALL_MODES = (*FLOAT_MODES, "int8", "int16x8")
ACTIVATION_MODES = ("float", "int8", "int16x8")  # for sweeps without weights


@dataclass
class Sweep:
    outputs: object  # a function from the inputs to a dictionary of tensors
    inputs: tuple  # functions from a random generator to an array
    modes: tuple
    free_axes: tuple = ()  # of the first input, which is then also run with other lengths
    # By mode, patterns for the entries that TensorFlow's own interpreter refuses once converted, or gets wrong.
    without: dict = field(default_factory=dict)
    reference: bool = True  # whether TensorFlow has reference kernels for all of it


SWEEPS = {}


def sweep(*inputs, modes=("float",), **options):
    def register(function):
        SWEEPS[function.__name__] = Sweep(function, inputs, modes, **options)
        return function

    return register


def reals(*shape, low=-3, high=3):
    return lambda rng: rng.uniform(low, high, shape).astype(np.float32)


def integers(*shape, low=0, high, dtype=np.int32):
    return lambda rng: np.array(rng.integers(low, high, shape), dtype)


def weights(*shape):
    return tf.constant(np.random.default_rng(shape).normal(0, 0.3, shape), tf.float32)


def keras_sweep(name, source, modes, make_layers, **options):
    """`make_layers` gives a dictionary of layers, each of which takes the one input."""

    @functools.cache
    def built(shape):
        keras.utils.set_random_seed(0)
        made = make_layers()
        for layer in made.values():
            layer(keras.Input(batch_shape=shape))
            for variable in layer.weights:  # so that no bias is 0, and no scale is 1
                if len(variable.shape) == 1 or "alpha" in variable.name:
                    variable.assign(variable + np.random.default_rng(0).uniform(-0.5, 0.5, variable.shape))
        return made

    def outputs(x):
        with tf.init_scope():
            made = built(tuple(x.shape))
        return {key: layer(x) for key, layer in made.items()}

    SWEEPS[name] = Sweep(outputs, (source,), modes, **options)


# fmt: off
keras_sweep("convolutions", reals(2, 11, 10, 16), ALL_MODES, lambda: {
    "same": layers.Conv2D(12, 3, padding="same", activation="relu"),
    "strided": layers.Conv2D(9, (4, 3), strides=(2, 3), padding="same", activation="relu6"),
    "dilated": layers.Conv2D(8, 3, dilation_rate=(2, 3), use_bias=False),
    "pointwise": layers.Conv2D(70, 1),
    "grouped": layers.Conv2D(32, 3, groups=4),
    "depthwise": layers.DepthwiseConv2D(5, strides=2, padding="same", depth_multiplier=3),
    "depthwise_dilated": layers.DepthwiseConv2D(3, dilation_rate=2, padding="same"),
    "separable": layers.SeparableConv2D(7, 3, activation="tanh"),
    "transposed_same": layers.Conv2DTranspose(8, 3, strides=2, padding="same", activation="relu"),
    "transposed_valid": layers.Conv2DTranspose(6, (4, 3), strides=(3, 2), use_bias=False),
    "transposed_sparse": layers.Conv2DTranspose(5, 2, strides=3),
    "batch_norm": keras.Sequential([layers.Conv2D(8, 3), layers.BatchNormalization(), layers.ReLU()]),
})

keras_sweep("image_layers", reals(2, 9, 12, 8), ACTIVATION_MODES, lambda: {
    "max_pool": layers.MaxPooling2D(3, 2, "same"),
    "average_pool": layers.AveragePooling2D((3, 4), (2, 1), "same"),
    "average_pool_valid": layers.AveragePooling2D(2),
    "global_average": layers.GlobalAveragePooling2D(),
    "global_average_kept": layers.GlobalAveragePooling2D(keepdims=True),
    "global_max": layers.GlobalMaxPooling2D(),
    "nearest": layers.UpSampling2D((2, 3)),
    "bilinear": layers.UpSampling2D(2, interpolation="bilinear"),
    "shrink": layers.Resizing(5, 7),
    "zero_padding": layers.ZeroPadding2D(((1, 2), (0, 3))),
    "cropping": layers.Cropping2D(((1, 2), (3, 0))),
    "permute": layers.Permute((3, 1, 2)),
    "flatten": layers.Flatten(),
    "prelu": layers.PReLU(shared_axes=(1, 2)),
    "batch_norm": layers.BatchNormalization(),
    "layer_norm": layers.LayerNormalization(),
    "group_norm": layers.GroupNormalization(2),
    "unit_norm": layers.UnitNormalization(),
    "rescaling": layers.Rescaling(0.25, -1),
}, without={"int16x8": "layer_norm group_norm nearest"})

keras_sweep("sequence_layers", reals(2, 12, 32), ALL_MODES, lambda: {
    "dense": layers.Dense(40, activation="relu"),
    "dense_flat": keras.Sequential([layers.Flatten(), layers.Dense(10, use_bias=False), layers.Softmax()]),
    "einsum": layers.EinsumDense("abc,cde->abde", (None, 4, 9), bias_axes="de"),
    "causal": layers.Conv1D(16, 3, padding="causal", dilation_rate=2),
    "strided": layers.Conv1D(16, 5, strides=2),
    "depthwise": layers.DepthwiseConv1D(3),
    "transposed": layers.Conv1DTranspose(12, 4, strides=2),
    "max_pool": layers.MaxPooling1D(),
    "average_pool": layers.AveragePooling1D(3, padding="same"),
    "upsampling": layers.UpSampling1D(2),
    "attention": keras.Model(x := keras.Input((12, 32)), layers.MultiHeadAttention(2, 16)(x, x)),
    "masked_attention": keras.Model(x, layers.MultiHeadAttention(2, 16)(x, x, use_causal_mask=True)),
}, without={"int16x8": "upsampling masked_attention"})

keras_sweep("volume_layers", reals(1, 5, 6, 7, 4), ("float", "float16"), lambda: {
    "conv": layers.Conv3D(6, (2, 3, 3), strides=(1, 2, 3), padding="same", activation="relu"),
    "conv_valid": layers.Conv3D(3, 2, use_bias=False),
    "transposed": layers.Conv3DTranspose(3, 3, strides=(2, 1, 2), padding="same"),
    "transposed_valid": layers.Conv3DTranspose(5, (2, 3, 2), strides=2),
    "global_average": layers.GlobalAveragePooling3D(),
    "padding": layers.ZeroPadding3D(1),
    "cropping": layers.Cropping3D(1),
})

keras_sweep("recurrent_layers", reals(2, 5, 24, low=-1, high=1), FLOAT_MODES, lambda: {
    "lstm": layers.LSTM(16, return_sequences=True),
    "gru": layers.GRU(20, go_backwards=True),
    "bidirectional": layers.Bidirectional(layers.SimpleRNN(8, return_sequences=True)),
})

keras_sweep("embeddings", integers(2, 7, high=80), (*FLOAT_MODES, "int8"), lambda: {
    "embedding": layers.Embedding(80, 16),
    "pooled": keras.Sequential([layers.Embedding(80, 24), layers.GlobalAveragePooling1D(), layers.Dense(3)]),
})

keras_sweep("free_sizes", reals(1, 8, 8, 4), ("float", "int8"), lambda: {
    "conv": layers.Conv2D(5, 3, strides=2, padding="same"),
    "dilated": layers.Conv2D(5, 3, dilation_rate=2, padding="same"),
    "transposed": layers.Conv2DTranspose(3, 3, strides=2, padding="same"),
    "upsampling": layers.UpSampling2D(2, interpolation="bilinear"),
    "head": keras.Sequential([layers.GlobalAveragePooling2D(), layers.Dense(3)]),
    "dense": layers.Dense(6),
    "reshape": layers.Reshape((-1, 2)),
}, free_axes=(0, 1, 2))
# fmt: on


@sweep(
    reals(4, 300, low=-7, high=7),
    reals(4, 300, low=0.1, high=9),
    modes=ACTIVATION_MODES,
    without={"int16x8": "gelu_tanh"},
)
def activations(x, positive):
    names = "relu relu6 silu sigmoid hard_sigmoid hard_silu tanh softplus mish exponential"
    return {name: keras.activations.get(name)(x) for name in names.split()} | {
        "softmax": tf.nn.softmax(x),
        "softmax_first_axis": tf.nn.softmax(x, 0),
        "log_softmax": tf.nn.log_softmax(x),
        "gelu_tanh": tf.nn.gelu(x, approximate=True),
        "leaky_relu": tf.nn.leaky_relu(x, 0.15),
        "hard_swish": x * tf.nn.relu6(x + 3) * (1 / 6),
        # Not of x itself, whose range the converter would narrow for all the others too.
        "relu_n1_to_1": tf.maximum(tf.minimum(x / 3, 1), -1),
        "relu_0_to_1": tf.maximum(tf.minimum(x / 4, 1), 0),
        "l2_normalize": x * tf.math.rsqrt(tf.reduce_sum(tf.square(x), -1, keepdims=True)),
        **{f.__name__: f(x) for f in (tf.abs, tf.negative, tf.square, tf.sin, tf.cos, tf.floor, tf.sign)},
        **{f.__name__: f(positive) for f in (tf.sqrt, tf.math.rsqrt, tf.math.log, tf.math.log1p)},
    }


@sweep(reals(4, 5, 30), modes=("float", "int8"), reference=False)
def without_reference_kernels(x):
    """The reference kernels lack these, but for two that are wrong: the int8 sum reads its input as uint8, and the
    local response's window is one channel short."""
    return {
        **{f.__name__: f(x) for f in (tf.nn.elu, tf.nn.selu, tf.round, tf.math.ceil, tf.cumsum)},
        "cumsum_reversed": tf.cumsum(x, -1, exclusive=True, reverse=True),
        "sum": tf.reduce_sum(x, (0, 2)),
        "local_response": tf.nn.local_response_normalization(x[None], 2, 1.5, 0.3, 0.75),
    }


@sweep(
    reals(2, 5, 6, 7),
    reals(2, 5, 6, 7, low=-1, high=6),
    reals(5, 1, 7, low=0.5, high=2),
    modes=ACTIVATION_MODES,
    without={"int16x8": "*squared_difference"},
)
def arithmetic(x, y, row):
    functions = (tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, tf.math.squared_difference, tf.atan2)
    comparisons = (tf.less, tf.less_equal, tf.greater, tf.greater_equal, tf.equal, tf.not_equal)
    return {
        **{f.__name__: f(x, y) for f in functions + comparisons},
        **{f"broadcast_{f.__name__}": f(row, x) for f in functions[:-1] + comparisons},
        "divide": x / row,
        "power": row**x,
        "fused_relu": tf.nn.relu(x - 2 * y),
        "add_n": tf.add_n([x, y, x]),
        "where": tf.where(x > row, x, y),
        "matmul": tf.matmul(x, y, transpose_b=True),
        "matmul_adjoint": tf.matmul(x, y, adjoint_a=True),
        "matmul_broadcast": tf.matmul(x, tf.transpose(row, (0, 2, 1))),
    }


@sweep(reals(3, 6, 48), modes=ALL_MODES)
def products_with_weights(x):
    return {
        "shared": tf.raw_ops.BatchMatMulV2(x=x, y=weights(48, 30)),
        "shared_adjoint": tf.raw_ops.BatchMatMulV2(x=x, y=weights(1, 25, 48), adj_y=True),
        "batched": tf.matmul(x, weights(3, 48, 20)),
        "on_the_left": tf.matmul(weights(3, 200, 6), x),
        "tensordot": tf.tensordot(x, weights(6, 48, 5), 2),
    }


@sweep(
    reals(3, 4, 5, 6),
    reals(4, 3, low=0.5, high=1.5),
    modes=ACTIVATION_MODES,
    without={"int16x8": "arg* any all variance", "int8": "reduce_sum*"},
)
def reductions(x, factors):
    functions = (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min)
    return {
        **{f"{f.__name__}_{axes}": f(x, axes) for f in functions for axes in (None, -1, (0, 2))},
        **{f"{f.__name__}_kept": f(x, (1, 2), keepdims=True) for f in functions},
        "product": tf.reduce_prod(factors, 1),
        "any": tf.reduce_any(x > 2, 1),
        "all": tf.reduce_all(x > -2, (0, 3)),
        "argmax": tf.argmax(x, 1),
        "argmin": tf.argmin(x, -1, tf.int32),
        "top_values": tf.math.top_k(x, 3).values,
        "top_indices": tf.math.top_k(x, 3).indices,
        "variance": tf.math.reduce_variance(x, 1),
    }


@sweep(
    reals(4, 6, 6, 8), reals(4, 6, 6, 8, low=0, high=9), modes=ACTIVATION_MODES, without={"int16x8": "pad_value tile"}
)
def movement(x, y):
    margins = ((0, 0), (2, 1), (0, 3), (1, 0))
    resize = tf.compat.v1.image
    conventions = ({}, {"align_corners": True}, {"half_pixel_centers": True})
    return {
        "concat": tf.concat([x, y, x], -2),
        "stack": tf.stack([x, y], 2),
        "unstack": tf.unstack(x, axis=1)[4],
        "split": tf.split(x, 4, 3)[2],
        "split_v": tf.split(x, (1, -1, 2), 1)[1],
        "slice": tf.slice(x, (1, 0, 2, 3), (2, -1, 3, 4)),
        "subscript": x[1:, -1, ::-2, 7:1:-3],
        "ellipsis": x[None, 2, ..., 1:100:2],
        "tile": tf.tile(x, (1, 2, 1, 3)),
        "reverse": tf.reverse(x, (1,)),
        "transpose": tf.transpose(x, (2, 0, 3, 1)),
        "pad": tf.pad(x, margins),
        "pad_value": tf.pad(x, margins, constant_values=1.5),
        "reflect": tf.pad(x, margins, "REFLECT"),
        "symmetric": tf.pad(x, margins, "SYMMETRIC"),
        "space_to_depth": tf.nn.space_to_depth(x, 3),
        "depth_to_space": tf.nn.depth_to_space(x, 2),
        "space_to_batch": tf.space_to_batch(x, (2, 3), ((1, 1), (0, 3))),
        "batch_to_space": tf.batch_to_space(x, (2, 2), ((1, 0), (2, 3))),
        "space_to_batch_1d": tf.space_to_batch(x[0], (4,), ((1, 1),)),
        "batch_to_space_1d": tf.batch_to_space(x[0], (3,), ((0, 2),)),
        **{f"bilinear_{c}": resize.resize_bilinear(x, (13, 4), **c) for c in conventions},
        **{f"nearest_{c}": resize.resize_nearest_neighbor(x, (13, 4), **c) for c in conventions},
    }


@sweep(
    reals(5, 6, 4),
    integers(5, 2, high=5),
    integers(high=3),
    modes=("float", "int8"),
    without={"int8": "reverse_sequence"},
)
def indexing(x, indices, offset):
    ids = indices[:, 0]
    return {
        "gather": tf.gather(x, indices, axis=1),
        "gather_int64": tf.gather(x, tf.cast(ids, tf.int64)),
        "gather_batched": tf.gather(x, indices, axis=1, batch_dims=1),
        "gather_nd": tf.gather_nd(x, indices),
        "scatter_nd": tf.scatter_nd(ids[:, None], x, (7, 6, 4)),
        "one_hot": tf.one_hot(indices, 4),
        "one_hot_first": tf.one_hot(ids, 6, 5, -1, axis=0),
        "row": x[offset],
        "row_from_end": x[:, -1 - offset],
        "rows_from": x[offset:],
        "window": tf.slice(x, (offset, 0, offset), (2, 6, 1)),
        "rest": tf.slice(x, (offset, 0, 1), (-1, 2, -1)),
        "update": xla.dynamic_update_slice(x, -x[:2, :3], tf.stack((offset * 2, offset - 1, 0))),
        "reverse_sequence": tf.reverse_sequence(x, ids + 1, 1, 0),
        "diagonal": tf.linalg.diag(x),
        "set_diagonal": tf.linalg.set_diag(x, x[:, 0] * 2),
        "select_rows": tf.compat.v1.where(ids > 2, x, -x),
    }


@sweep(reals(6, 3), integers(6, low=-1, high=4), integers(low=1, high=5), reference=False)
def shapes_from_values(x, ids, count):
    unsorted = [getattr(tf.math, f"unsorted_segment_{name}") for name in ("sum", "prod", "min", "max")]
    picked = tf.boolean_mask(x, ids > 0)
    return {
        **{f.__name__: f(x, ids, 5) > 0.5 for f in unsorted[2:]},  # an empty segment would swamp the tolerance
        **{f.__name__: f(x, ids, 5) for f in unsorted[:2]},
        "segment_sum": tf.math.segment_sum(x, tf.cumsum(tf.cast(ids > 0, tf.int32), exclusive=True)),
        "where": tf.where(x > 0),
        "masked": picked * 2,
        "shape": tf.shape(picked, tf.int64),
        "zeros_like": tf.zeros_like(picked),
        "squeeze": tf.squeeze(tf.expand_dims(picked, count % 2)),
        "unique": tf.unique(ids).y,
        "unique_places": tf.unique(ids, tf.int64).idx,
        "range": tf.range(10, count, -3),
        "float_range": tf.range(0.5, tf.cast(count, tf.float32), 0.3),
        "fill": tf.fill((count, 2), x[0, 0]),
        "broadcast_to": tf.broadcast_to(x, (count, 6, 3)),
        "broadcast_shape": tf.broadcast_dynamic_shape(tf.shape(picked), (count, 1, 1)),
        "tile": tf.tile(x, (count, 1)),
        "pad": tf.pad(x, ((count, 0), (0, count))),
        "top_k": tf.math.top_k(x[:, 0], count).indices,
        "sparse_to_dense": tf.raw_ops.SparseToDense(
            sparse_indices=tf.where(x > 0), output_shape=np.int64([6, 3]), sparse_values=x[x > 0], default_value=9.0
        ),
    }


@sweep(integers(4, 9, low=-90, high=90), integers(9, low=1, high=7), reals(4, 9, low=-99, high=99), reference=False)
def plain_integers(a, b, x):
    signed = b * (-1) ** np.arange(9, dtype=np.int32)
    functions = (tf.add, tf.subtract, tf.multiply, tf.maximum, tf.minimum, tf.math.floormod, tf.less, tf.equal)
    wide = tf.cast(a, tf.int64) * 3_000_000_000
    targets = (tf.bool, tf.int8, tf.int16, tf.int32, tf.int64, tf.float16, tf.float64)
    return {
        **{f.__name__: f(a, signed) for f in (*functions, tf.math.floordiv, tf.bitwise.bitwise_xor)},
        **{f"{f.__name__}_int64": f(wide, tf.cast(signed, tf.int64)) for f in functions},
        **{f.__name__: f(a) for f in (tf.abs, tf.negative, tf.sign, tf.reduce_sum, tf.reduce_mean, tf.cumsum)},
        **{f"cast_{target.name}": tf.cast(x, target) for target in targets},
        "cast_wrapping": tf.cast(a, tf.uint8),
        "divide": tf.raw_ops.Div(x=a, y=signed),
        "power": tf.pow(b, b),
        "shift": tf.bitwise.right_shift(a, b),
        "logic": tf.logical_not(a > 0) & (x > 0) | (a < -50),
        "float_floordiv": x // 7.5,
        "float_floormod": x % -7.5,
        "bitcast_narrower": tf.bitcast(x, tf.uint8),
        "bitcast_wider": tf.bitcast(a[:, :2], tf.int64),
        "bucketize": tf.raw_ops.Bucketize(input=a, boundaries=[-30, 0, 1, 55]),
    }


@sweep(reals(2, 400), reals(3, 6, 10), reference=False)
def signals(wave, image):
    spectrum = tf.signal.rfft2d(image, (8, 8))
    return {
        "spectrogram": tf.abs(tf.signal.stft(wave, 100, 40)),
        "spectrum": spectrum,
        "real": tf.math.real(spectrum),
        "imaginary": tf.math.imag(spectrum),
        "to_complex": tf.cast(image, tf.complex64),
        "from_complex": tf.raw_ops.Cast(x=spectrum, DstT=tf.float32),
    }


@sweep(reals(40, 2, low=0, high=1), reals(40, 2, low=0.2, high=0.6), reals(40, low=0, high=1))
def suppression(corners, sizes, scores):
    boxes = {"boxes": tf.concat([corners, corners + sizes], 1), "scores": scores, "pad_to_max_output_size": True}
    limits = {"max_output_size": 30, "iou_threshold": 0.3, "score_threshold": 0.2}
    hard = tf.raw_ops.NonMaxSuppressionV4(**boxes, **limits)
    soft = tf.raw_ops.NonMaxSuppressionV5(**boxes, **limits, soft_nms_sigma=0.25)
    return {
        "indices": hard[0],
        "count": hard[1],
        "soft_indices": soft[0],
        "soft_scores": soft[1],
        "soft_count": soft[2],
    }


@sweep(reals(3, 40), integers(high=5), modes=FLOAT_MODES)
def control_flow(x, count):
    def repeat(body, start, shape=None):
        invariants = (tf.TensorShape(()), tf.TensorShape(shape)) if shape else None
        return tf.while_loop(lambda i, _: i < count, lambda i, v: (i + 1, body(i, v)), (0, start), invariants)[1]

    return {
        "cond": tf.cond(count > 2, lambda: tf.nn.relu(x), lambda: x @ weights(40, 40)),
        "cond_shapes": tf.cond(x[0, 0] > 0, lambda: x[:1], lambda: tf.tile(x, (2, 1))),
        "loop": repeat(lambda _, v: tf.tanh(v @ weights(40, 40)), x),
        "growing": repeat(lambda _, v: tf.concat([v, v[-1:] * 2], 0), x, (None, 40)),
        "nested": repeat(lambda i, v: tf.cond(i % 2 == 0, lambda: repeat(lambda _, w: w + 1, v), lambda: -v), x),
        "scan": tf.scan(lambda total, row: total * 0.5 + row, x),
    }


@sweep(reals(3, 6))
def seeded_random(logits):
    seeds = {"seed": 7, "seed2": -11}
    return {
        "uniform": tf.raw_ops.RandomUniform(shape=(3, 5), dtype=tf.float32, **seeds),
        "normal": tf.raw_ops.RandomStandardNormal(shape=(7,), dtype=tf.float32, **seeds),
        "multinomial": tf.raw_ops.Multinomial(logits=logits, num_samples=5, **seeds),
    }
