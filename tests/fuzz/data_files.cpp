#include <cstdlib>

#include "base/disk_cache.h"
#include "base/os/file.h"
#include "base/os/write_file.h"
#include "base/sha256.h"
#include "formats/onnx/tensor_proto.h"
#include "media/audio.h"
#include "media/labels.h"
#include "media/npy.h"
#include "media/values.h"
#include "tests/fuzz/targets.h"

namespace edgewise::fuzz {

void read_tensor_proto(std::string_view file) {
  real_values(onnx::read_tensor(Bytes::copy_of(file.data(), file.size())).tensor);
}

void read_npy(std::string_view file) {
  const Tensor array = decode_npy(file);
  real_values(array);
  if (decode_npy(encode_npy(array)).type() != array.type()) std::abort();
}

void read_wav(std::string_view file) {
  Notes notes;
  const Audio audio = decode_sound(file, notes);
  resample(audio, audio.sample_rate / 3 + 1);
}

void read_labels(std::string_view file) {
  Notes notes;
  const LabelFile labels("labels", file);
  labels.unchecked(FirstClass::Object, notes);
  for (const int64_t extra : {-1, 0, 1}) labels.fit(static_cast<int64_t>(labels.count()) + extra, notes);
}

/// Whatever is in an entry's place, a reader gets nothing or just what a writer would have stored that way.
void read_cache_entry(std::string_view file) {
  const char* folder = std::getenv("EDGEWISE_CACHE_DIR");
  if (folder == nullptr) std::abort();
  make_folder(std::string(folder) + "/fuzz");
  const std::string path = std::string(folder) + "/fuzz/" + sha256("key");
  write_text_file(path, file);
  if (const std::optional<std::string> content = read_cache("fuzz", "key")) {
    write_cache("fuzz", "key", *content);
    if (try_to_read(path) != file) std::abort();
  }
}

}  // namespace edgewise::fuzz
