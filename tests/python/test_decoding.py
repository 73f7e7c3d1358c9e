"""The loops in which language models are run: caches that are fed back, carried, or bound to one buffer."""

import itertools
import pickle

import edgewise
import edgewise.ort as ort
import numpy as np
import pytest
from commands import BRIEFLY, DIGITS, edgewise_json
from commands import edgewise as command
from decoders import CACHES, CARRY, FORMS, WORDS, cache_feed, decoder, empty_caches, expected_logits, tokens_feed
from onnx import parser

# A prompt, single tokens across the end of a page of the cache, a second prompt, and more tokens.
STEPS = list(itertools.pairwise([0, *range(120, 135), *range(300, 305)]))
each_form = pytest.mark.parametrize("form", FORMS)


def random_text(batch=1, seed=0):
    return np.random.default_rng(seed).integers(0, WORDS, (batch, STEPS[-1][1]))


def assert_logits(logits, text, begin, end):
    np.testing.assert_allclose(logits, expected_logits(text[:, :end])[:, begin:], atol=2e-5)


@each_form
@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef", "GpuAcc,CpuAcc"])
def test_arrays_that_are_fed_back_never_change(form, backend):
    session, text = edgewise.Session(decoder(form), backends=backend, threads=2), random_text()
    caches, returned = empty_caches(), []
    for begin, end in STEPS:
        logits, *caches = session.run(tokens_feed(text, begin, end) | cache_feed(caches))
        assert_logits(logits, text, begin, end)
        returned += [(array, array.copy()) for array in (logits, *caches)]
    assert all(np.array_equal(array, copy) for array, copy in returned)


@each_form
def test_beams_share_one_past(form):
    session, text = edgewise.Session(decoder(form)), random_text()
    _, *caches = session.run(tokens_feed(text, 0, 200) | cache_feed(empty_caches()))
    beams = [(np.concatenate([text[:, :200], random_text(seed=seed)], 1), caches) for seed in (1, 2, 3)]
    for end in range(201, 205):
        for index, (beam, past) in enumerate(beams):
            logits, *present = session.run(tokens_feed(beam, end - 1, end) | cache_feed(past))
            assert_logits(logits, beam, end - 1, end)
            beams[index] = beam, present


@each_form
@pytest.mark.parametrize("backends", ["CpuAcc", "CpuRef", "GpuAcc,CpuAcc"])
def test_carried_caches_stay_inside_until_they_are_reset(form, backends):
    session = edgewise.Session(decoder(form), backends=backends, carry=CARRY)
    assert [info.name for info in session.inputs + session.outputs] == ["input_ids", "attention_mask", "logits"]
    for batch in (1, 2):
        text = random_text(batch, seed=batch)
        for begin, end in STEPS:
            assert_logits(*session.run(tokens_feed(text, begin, end)), text, begin, end)
        session.reset_state()


@each_form
@pytest.mark.parametrize("backends", ["CpuAcc", "GpuAcc,CpuAcc"])
def test_a_run_that_fails_leaves_the_carried_cache_as_it_was(form, backends):
    session, text = edgewise.Session(decoder(form), backends=backends, carry=CARRY), random_text()
    for begin, end in STEPS[:5]:
        with pytest.raises(edgewise.Error, match="index"):
            session.run(tokens_feed(text + WORDS, begin, end))
        assert_logits(*session.run(tokens_feed(text, begin, end)), text, begin, end)


def test_a_copy_of_a_session_carries_the_same_outputs_from_fresh_state():
    session, text = edgewise.Session(decoder(), carry=CARRY), random_text()
    session.run(tokens_feed(text, 0, 9))
    assert_logits(*pickle.loads(pickle.dumps(session)).run(tokens_feed(text, 0, 4)), text, 0, 4)


def test_past_and_present_may_be_bound_to_one_buffer():
    session, text = ort.InferenceSession(decoder("GroupQueryAttention")), random_text()
    binding = session.io_binding()
    binding.bind_output("logits")
    for name, buffer in zip(CACHES, empty_caches(length=320), strict=True):
        value = ort.OrtValue.ortvalue_from_numpy(buffer)
        binding.bind_ortvalue_input(f"past_key_values.0.{name}", value)
        binding.bind_ortvalue_output(f"present.0.{name}", value)
    for begin, end in STEPS:
        for name, array in tokens_feed(text, begin, end).items():
            binding.bind_cpu_input(name, array)
        session.run_with_iobinding(binding)
        assert_logits(binding.get_outputs()[0].numpy(), text, begin, end)


def parsed(text):
    return parser.parse_model('<ir_version: 10, opset_import: ["" : 24]>' + text).SerializeToString()


RUNNING_SUM = """g (float[N, 2] x, float[N, 2] state) => (float[N, 2] y, float[N, 2] next, int64[2] size) {
    next = Add(x, state)  y = Neg(next)  size = Shape(x) }"""


def test_recurrent_state_starts_as_zeros():
    session = edgewise.Session(parsed(RUNNING_SUM), carry={"next": "state"})
    x = np.float32([[1, 2], [3, 4], [5, 6]])
    assert [session.run(x)[0][2, 1] for _ in range(3)] == [-6, -12, -18]
    session.reset_state()
    assert session.run(x[:1])[0].tolist() == [[-1, -2]]


def test_a_cache_of_fixed_size_is_carried():
    model = parsed("""g (float[1, 2, 1, 8] row, int64[1] at, float[1, 2, 400, 8] past)
        => (float total, float[1, 2, 400, 8] present) {
        present = TensorScatter(past, row, at)  total = ReduceSum<keepdims = 0>(present) }""")
    session, row = edgewise.Session(model, carry={"present": "past"}), np.ones((1, 2, 1, 8), "f4")
    assert [session.run(row, [at])[0] for at in (0, 1, 399, 1)] == [16, 32, 48, 48]


@pytest.mark.parametrize(
    ("carry", "message"),
    [
        ({"nxt": "state"}, "'nxt'"),
        ({"next": "stat*"}, "stat"),
        ({"size": "state"}, "cannot be carried to input 'state'"),
        ({"next": "state", "y": "state"}, "'state'"),
    ],
)
def test_what_cannot_be_carried_is_named(carry, message):
    with pytest.raises(edgewise.Error, match=message):
        edgewise.Session(parsed(RUNNING_SUM), carry=carry).run(np.ones((1, 2), "f4"))


@pytest.fixture(params=FORMS)
def decoder_file(request, tmp_path):
    (tmp_path / "decoder.onnx").write_bytes(decoder(request.param))
    return tmp_path / "decoder.onnx"


def test_commands_need_no_flags_for_a_decoder(decoder_file):
    assert edgewise_json("verify", decoder_file)["passed"]
    assert "CpuAcc" in command("explain", decoder_file).stdout
    steps = edgewise_json("bench", decoder_file, *BRIEFLY, "--profile")["profile"]["steps"]
    assert [step["op"] for step in steps].count("Attention") == 1


def test_a_named_dimension_is_set_everywhere(decoder_file):
    inputs = edgewise_json("bench", decoder_file, *BRIEFLY, "--shape", "past_sequence_length=64")["inputs"]
    assert [entry["shape"] for entry in inputs] == [[1, 1], [1, 65], [1, 2, 64, 16], [1, 2, 64, 16]]


def test_bench_decodes(decoder_file):
    figures = edgewise_json("bench", decoder_file, "--decode", 20, "--prompt", 7)["decode"]
    assert (figures["prompt_tokens"], figures["tokens"]) == (7, 20)
    assert min(figures["first_token_ms"], figures["tokens_per_second"]) > 0
    assert "needs a language model" in command("bench", DIGITS, "--decode", 3, status=1).stderr
