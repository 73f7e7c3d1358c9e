#include "media/compressed_sound.h"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/error.h"
#include "base/os/conventions.h"
#include "base/os/shared_library.h"

namespace edgewise {
namespace {

/// SF_INFO.
struct SoundInfo {
  int64_t frames;
  int sample_rate;
  int channels;
  int format;
  int sections;
  int seekable;
};

struct SoundSource {
  std::string_view file;
  int64_t position = 0;
};

/// SF_VIRTUAL_IO.
struct SoundCallbacks {
  int64_t (*length)(SoundSource*) = [](SoundSource* source) -> int64_t { return std::ssize(source->file); };
  int64_t (*seek)(int64_t, int, SoundSource*) = [](int64_t offset, int whence, SoundSource* source) {
    const int64_t size = std::ssize(source->file);
    const int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? source->position : size;
    return source->position = base + std::clamp(offset, -base, size - base);
  };
  int64_t (*read)(char*, int64_t, SoundSource*) = [](char* target, int64_t size, SoundSource* source) {
    const auto count = static_cast<int64_t>(source->file.copy(target, size, source->position));
    source->position += count;
    return count;
  };
  const void* write = nullptr;
  int64_t (*tell)(SoundSource*) = [](SoundSource* source) { return source->position; };
};

SharedLibrary sound_library() {
  try {
    return SharedLibrary(kConventions.sound_library);
  } catch (const Error&) {
    fail(ErrorKind::Unsupported, "FLAC, MP3 and Ogg files need libsndfile (on Debian, libsndfile1); or save it as WAV");
  }
}

}  // namespace

InterleavedSound decode_compressed_sound(std::string_view file) {
  constexpr int kForReading = 0x10;
  constexpr int64_t kFramesAtOnce = 4096;
  constexpr size_t kMostValues = 1 << 29;
  const SharedLibrary library = sound_library();
  const auto open = library.function<void* (*)(SoundCallbacks*, int, SoundInfo*, SoundSource*)>("sf_open_virtual");
  const auto read = library.function<int64_t (*)(void*, float*, int64_t)>("sf_readf_float");
  SoundCallbacks callbacks;
  SoundSource source{file};
  SoundInfo info{};
  const std::unique_ptr<void, int (*)(void*)> handle(open(&callbacks, kForReading, &info, &source),
                                                     library.function<int (*)(void*)>("sf_close"));
  require_input(handle != nullptr, "the sound cannot be decoded: it is damaged, or of a kind that libsndfile lacks");

  InterleavedSound sound{info.channels, info.sample_rate};
  int64_t frames = 0;
  for (int64_t count = 1; count > 0; frames += count) {
    require_input(sound.samples.size() <= kMostValues, "the sound is too long: pipe it in as WAV");
    sound.samples.resize((frames + kFramesAtOnce) * info.channels);
    count = read(handle.get(), &sound.samples[frames * info.channels], kFramesAtOnce);
  }
  sound.samples.resize(frames * info.channels);
  // Only FLAC's header can be trusted for the length, and only if it was not written to a pipe.
  require_input(!file.starts_with("fLaC") || frames >= info.frames || info.frames == INT64_MAX,
                "the sound is truncated");
  return sound;
}

}  // namespace edgewise
