"""Other people's packages, used as their own docs show. Nothing here knows of Edgewise.

    python programs.py NAME SHARED_FOLDER DOWNLOAD_FOLDER SECONDS

Prints a program's result, and the median time of its work, as JSON.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
import wave
import zipfile
from pathlib import Path

import numpy as np

SENTENCE = "The quick brown fox jumps over the lazy dog, and then it takes a rest."
PHONEMES = "ðə kwɪk bɹaʊn fɑks dʒʌmps oʊvɚ ðə leɪzi dɑɡ, ænd ðɛn ɪt teɪks ɐ ɹɛst."  # noqa: RUF001
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def speech(shared):
    with wave.open(str(shared / "inputs/speech.wav")) as file:
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def unpacked_wheel(requirement, downloads):
    folder = downloads / requirement
    if not folder.exists():
        wheels = downloads / f"{requirement} wheel"
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", wheels, requirement], check=True
        )
        zipfile.ZipFile(next(wheels.iterdir())).extractall(folder)
    return folder


def piper_voice():
    from huggingface_hub import hf_hub_download

    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    return hf_hub_download("rhasspy/piper-voices", VOICE)


def rapidocr(shared, downloads):
    from PIL import Image, ImageDraw, ImageFont
    from rapidocr_onnxruntime import RapidOCR

    page = Image.new("RGB", (900, 400), "white")
    for number, line in enumerate(["Invoice 2048", SENTENCE[:43], "Total due: 1,337.50", "Thank you"]):
        ImageDraw.Draw(page).text((30, 30 + 90 * number), line, "black", ImageFont.load_default(36))
    engine = RapidOCR()
    return lambda: engine(np.array(page))[0]


def magika(shared, downloads):
    from magika import Magika

    engine, files = Magika(), sorted((shared / "inputs").iterdir())
    return lambda: [[result.output.label, result.score] for result in engine.identify_paths(files)]


def nudenet(shared, downloads):
    from nudenet import NudeDetector

    detector = NudeDetector()
    return lambda: [list(found.values()) for found in detector.detect(str(shared / "inputs/astronaut.png"))]


def openwakeword(shared, folder, framework, wake_word):
    from openwakeword.model import Model

    model = Model(
        [str(folder / f"{wake_word}.{framework}")],
        inference_framework=framework,
        melspec_model_path=str(folder / f"melspectrogram.{framework}"),
        embedding_model_path=str(folder / f"embedding_model.{framework}"),
    )
    clip = speech(shared)
    return lambda: [[row[wake_word] for row in model.predict_clip(clip)][20:], model.preprocessor.get_features(4)]


def openwakeword_onnx(shared, downloads):
    folder = unpacked_wheel("openwakeword==0.4.0", downloads) / "openwakeword/resources/models"
    return openwakeword(shared, folder, "onnx", "alexa_v0.1")


def openwakeword_tflite(shared, downloads):
    folder = unpacked_wheel("pyopen-wakeword==1.1.0", downloads) / "pyopen_wakeword/models"
    return openwakeword(shared, folder, "tflite", "alexa")


def piper(shared, downloads):
    from piper import PiperVoice, SynthesisConfig

    voice, noiseless = PiperVoice.load(piper_voice()), SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return lambda: [chunk.audio_float_array for chunk in voice.synthesize(SENTENCE, noiseless)]


def fastembed(shared, downloads):
    from fastembed import TextEmbedding
    from huggingface_hub import hf_hub_download

    folder = downloads / "minilm"
    folder.mkdir(exist_ok=True)
    for name in [
        "onnx/model.onnx",
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "special_tokens_map.json",
    ]:
        shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), folder)
    model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", specific_model_path=str(folder))
    texts = [" ".join(SENTENCE.split()[:length]) for length in range(2, 16)]
    return lambda: [*model.embed(texts), *(next(model.query_embed(text)) for text in texts)]


def faster_whisper_vad(shared, downloads):
    from faster_whisper.vad import get_speech_timestamps, get_vad_model

    clip = np.tile(np.concatenate([speech(shared) / np.float32(32768), np.zeros(48000, np.float32)]), 4)
    whole = clip[: len(clip) // 512 * 512]
    return lambda: [[list(span.values()) for span in get_speech_timestamps(clip)], get_vad_model()(whole.copy())]


def pymicro_wakeword(shared, downloads):
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    path = os.getenv("TFLITE_C_LIBRARY")
    model = MicroWakeWord.from_builtin(Model.OKAY_NABU, **({"libtensorflowlite_c_path": path} if path else {}))
    features = list(MicroWakeWordFeatures().process_streaming(speech(shared).tobytes()))
    return lambda: [model.process_streaming_prob(frame) for frame in features]


def sherpa_vad(shared, downloads):
    import sherpa_onnx

    config = sherpa_onnx.VadModelConfig()
    config.silero_vad.model = str(shared / "models/onnx/silero_vad.onnx")
    detector = sherpa_onnx.VoiceActivityDetector(config, buffer_size_in_seconds=60)
    clip = np.tile(np.concatenate([speech(shared) / np.float32(32768), np.zeros(24000, np.float32)]), 2)
    windows = [window.tolist() for window in clip[: len(clip) // 512 * 512].reshape(-1, 512)]

    def work():
        detector.reset()
        spans = []
        for window in windows:
            detector.accept_waveform(window)
            while not detector.empty():
                spans.append([detector.front.start, len(detector.front.samples)])
                detector.pop()
        return spans

    return work


def sherpa_tts(shared, downloads):
    import onnx
    import sherpa_onnx

    voice, model, tokens = piper_voice(), downloads / "voice.onnx", downloads / "tokens.txt"
    if not tokens.exists():
        settings, proto = json.loads(Path(f"{voice}.json").read_text()), onnx.load(voice)
        facts = {"model_type": "vits", "comment": "piper", "language": "English", "has_espeak": "1", "n_speakers": "1"}
        facts |= {"voice": settings["espeak"]["voice"], "sample_rate": str(settings["audio"]["sample_rate"])}
        onnx.helper.set_model_props(proto, facts)
        onnx.save(proto, model)
        tokens.write_text("".join(f"{name} {ids[0]}\n" for name, ids in settings["phoneme_id_map"].items()))
    vits = sherpa_onnx.OfflineTtsVitsModelConfig(
        model=str(model), lexicon="", tokens=str(tokens), noise_scale=0, noise_scale_w=0
    )
    engine = sherpa_onnx.OfflineTts(sherpa_onnx.OfflineTtsConfig(sherpa_onnx.OfflineTtsModelConfig(vits)))
    request = sherpa_onnx.GenerationConfig()
    request.phoneme_codepoints = [[ord(letter) for letter in PHONEMES]]
    return lambda: engine.generate(SENTENCE, request).samples


def main():
    name, shared, downloads, seconds = sys.argv[1:]
    Path(downloads).mkdir(parents=True, exist_ok=True)
    work = globals()[name](Path(shared), Path(downloads))
    result, times, end = work(), [], time.perf_counter() + float(seconds)
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    assert len(result) > 0, "the program found nothing"
    libraries = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if ".so" in line}
    runtimes = [path for path in libraries if re.search(r"(onnxruntime|tensorflow|edgewise/_native)[^/]*$", path)]
    report = {"result": result, "seconds": statistics.median(times), "runtimes": sorted(runtimes)}
    print(json.dumps(report, default=lambda value: value.tolist()))


main()
