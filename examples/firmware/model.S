// The .tflite file, as it is, for the interpreter.
  .section .rodata.model, "a"
  .balign 16
  .global model_start, model_end
model_start:
  .incbin MODEL
model_end:
