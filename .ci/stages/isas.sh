# The instruction sets that this machine may lack, emulated.
scripts/test-isas -- \
  "$shared/models/tflite/mlperf_resnet8_int8.tflite" "$shared/inputs/cat.png" \
  "$shared/models/tflite/mobilenet_v2_100_224_int8.tflite" "$shared/inputs/parrot.jpg" \
  "$shared/models/tflite/mobilenet_v1_075_192_uint8.tflite" "$shared/inputs/coffee.png"
