# Its sums over windows are most of the time that calibration takes.
set_source_files_properties(quantize/weight_rounding.cpp PROPERTIES COMPILE_OPTIONS "-ftree-vectorize")
