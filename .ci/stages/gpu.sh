# GpuAcc: some shared models on PoCL, and every variant of the kernels under Oclgrind. Both run on the CPU.
need_packages oclgrind
install_peers
use_release_build
cmake --build --preset release --target edgewise_tests gpu_pointwise
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
# PoCL would otherwise compile each kernel twice.
export EDGEWISE_CACHE_DIR=$place/cache POCL_WORK_GROUP_SPECIALIZATION=0

# Oclgrind reports bad accesses, races and misused calls in its log, and exits with 0 all the same.
under_oclgrind() {
  EDGEWISE_TEST_SWEEP=4 oclgrind --data-races --check-api --num-threads 1 --log "$place/oclgrind.log" \
    build/release/edgewise_tests --gtest_brief=1 --gtest_filter='GpuAccKernels.*' || return
  head -n 60 "$place/oclgrind.log"
  [[ ! -s $place/oclgrind.log ]]
}

# Two processes fill one empty cache at once, and a third starts from it. They open the driver without its loader.
sharing_a_cache() {
  local run=("$EDGEWISE_EXECUTABLE" run examples/digits/{digits_int8.tflite,seven.png} --exact) name
  local -x EDGEWISE_CACHE_DIR=$place/shared EDGEWISE_OPENCL_LIBRARY=libpocl.so.2
  "${run[@]}" --backends GpuAcc --output-dir "$place/first" >/dev/null 2>>"$place/warnings" &
  "${run[@]}" --backends GpuAcc --output-dir "$place/second" >/dev/null 2>>"$place/warnings"
  wait
  "${run[@]}" --backends GpuAcc --output-dir "$place/third" >/dev/null 2>>"$place/warnings"
  "${run[@]}" --backends CpuRef --output-dir "$place/expected" >/dev/null
  for name in first second third; do diff -r "$place/expected" "$place/$name" || return; done
  [[ -d $place/shared/opencl ]] && ! grep . "$place/warnings"
}

agree_on_pocl() {
  local agree=("$peers/bin/python" "$shared/tools/agree.py") models=$shared/models
  local integers=("$models"/tflite/{mlperf_resnet8_int8,mlperf_kws_int8}.tflite)
  EDGEWISE_BACKENDS=GpuAcc,CpuAcc "${agree[@]}" "$shared/cases" &&
    EDGEWISE_BACKENDS=GpuAcc,CpuAcc "${agree[@]}" --exact "${integers[@]}" &&
    EDGEWISE_BACKENDS=GpuAcc EDGEWISE_STRICT=1 "${agree[@]}" "${integers[0]}" \
      "$models"/tflite/{selfie_segmentation_fp16,mlperf_kws_dynamic_range}.tflite \
      "$models"/onnx/{mlperf_vww_int8_qdq,vittrack}.onnx
}

start gpu-agree agree_on_pocl
start gpu-oclgrind under_oclgrind
start gpu-cache sharing_a_cache
finish
