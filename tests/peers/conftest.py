import numpy as np
import pytest


@pytest.fixture
def assert_agrees():
    """Runs an ONNX model on each feed in turn, here and on ONNX Runtime's plain path, and compares the outputs.

    Floats may differ by `share` of an output's peak, and integers by `steps`. `first` compares only that many outputs.
    Returns our outputs for each feed.
    """
    import edgewise.ort
    import onnxruntime

    def check(model, feeds, share=1e-4, steps=0, first=None):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        source = model.SerializeToString() if hasattr(model, "graph") else str(model)
        peer = onnxruntime.InferenceSession(source, options)
        session = edgewise.ort.InferenceSession(source)
        results = []
        for feed in feeds:
            results.append(session.run(None, feed))
            for got, wanted in zip(results[-1][:first], peer.run(None, feed)[:first], strict=True):
                assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
                peak = np.abs(wanted[np.isfinite(wanted)].astype("f8")).max(initial=1e-6)
                allowed = share * peak if wanted.dtype.kind == "f" else steps
                np.testing.assert_allclose(got.astype("f8"), wanted.astype("f8"), rtol=0, atol=allowed)
        return results

    return check
