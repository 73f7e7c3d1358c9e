"""`auto` on Tiny YOLOv3, with an accelerator of set costs that lacks some of its operators."""

import yolo
from commands import edgewise_json, with_accelerator


def test_auto_takes_the_winning_partitions_and_drops_the_losing_ones(tmp_path):
    (tmp_path / "yolo.onnx").write_bytes(yolo.build(True).SerializeToString())
    # Convolutions are free. Each trip costs more than the little that the decoding has to do.
    rigged = with_accelerator(lacks=["Resize", "Exp", "Transpose"], transfer_seconds=2e-4)
    command = ["explain", tmp_path / "yolo.onnx", "--shape", "input_1=1,3,160,160", "--input", "image_shape=480,640"]
    options = {"EDGEWISE_CACHE_DIR": str(tmp_path), **rigged}
    listed = edgewise_json(*command, "--backends", "Test,CpuAcc", **options)
    measured = edgewise_json(*command, "--backends", "auto,Test", **options)

    def on_accelerator(result):
        return [partition for partition in result["partitions"] if partition["backend"] == "Test"]

    assert 0 < len(on_accelerator(measured)) < len(on_accelerator(listed))
    assert all(partition["multiply_adds"] > 0 for partition in on_accelerator(measured))
    work = [sum(partition["multiply_adds"] for partition in on_accelerator(result)) for result in (listed, measured)]
    assert work[0] == work[1]
    assert any("on the CPU" in refusal["reason"] for refusal in measured["refusals"])
