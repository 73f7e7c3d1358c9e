"""What one_run.cpp does, on LiteRT with XNNPACK."""

import os
import sys

import numpy as np
from ai_edge_litert.interpreter import Interpreter

interpreter = Interpreter(model_path=sys.argv[1], num_threads=1)
interpreter.allocate_tensors()
for port in interpreter.get_input_details():
    values = np.random.default_rng(0).random(port["shape"])
    if np.dtype(port["dtype"]).itemsize == 1:
        values = (values * 256).astype(np.uint8)
    interpreter.set_tensor(port["index"], values.astype(port["dtype"]))
interpreter.invoke()
os.getppid()
interpreter.invoke()
os.getppid()
