#include "media/zip.h"

#include <algorithm>

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include "media/notes.h"

namespace edgewise {

/// A file in memory, for minizip: it reads `content`, or writes `written` as if `origin` bytes came before it.
struct MemoryFile {
  std::string_view content;
  std::string written;
  uint64_t origin = 0;
  uint64_t position = origin;

  zlib_filefunc64_def functions() {
    return {.zopen64_file = [](void* self, const void*, int) { return self; },
            .zread_file = read,
            .zwrite_file = write,
            .ztell64_file = [](void* self, void*) -> ZPOS64_T { return static_cast<MemoryFile*>(self)->position; },
            .zseek64_file = seek,
            .zclose_file = [](void*, void*) { return 0; },
            .zerror_file = [](void*, void*) { return 0; },
            .opaque = this};
  }

  static uLong read(void* self, void*, void* bytes, uLong size) {
    auto& file = *static_cast<MemoryFile*>(self);
    if (file.position >= file.content.size()) return 0;
    const size_t count = file.content.copy(static_cast<char*>(bytes), size, file.position);
    file.position += count;
    return count;
  }

  static uLong write(void* self, void*, const void* bytes, uLong size) {
    auto& file = *static_cast<MemoryFile*>(self);
    file.written.replace(file.position - file.origin, size, static_cast<const char*>(bytes), size);
    file.position += size;
    return size;
  }

  static long seek(void* self, void*, ZPOS64_T offset, int from) {
    auto& file = *static_cast<MemoryFile*>(self);
    if (from == ZLIB_FILEFUNC_SEEK_SET) file.position = 0;
    if (from == ZLIB_FILEFUNC_SEEK_END) file.position = file.content.size();
    file.position += offset;
    return 0;
  }
};

struct ZipMember {
  std::string name;
  unz_file_info64 info;
  unz64_file_pos entry;
};

namespace {

void require_whole(bool is_whole) { require_input(is_whole, "the packed files are damaged"); }

ZipMember current_member(unzFile archive) {
  ZipMember member{};
  require_whole(unzGetCurrentFileInfo64(archive, &member.info, nullptr, 0, nullptr, 0, nullptr, 0) == UNZ_OK);
  std::string& name = member.name;
  name.resize(member.info.size_filename);
  require_whole(unzGetCurrentFileInfo64(archive, nullptr, name.data(), name.size(), nullptr, 0, nullptr, 0) == UNZ_OK &&
                unzGetFilePos64(archive, &member.entry) == UNZ_OK);
  return member;
}

std::string read_member(unzFile archive, const ZipMember& member, bool stays_compressed) {
  std::string content(stays_compressed ? member.info.compressed_size : member.info.uncompressed_size, '\0');
  require_whole(unzGoToFilePos64(archive, &member.entry) == UNZ_OK &&
                unzOpenCurrentFile2(archive, nullptr, nullptr, stays_compressed ? 1 : 0) == UNZ_OK);
  require_whole(unzReadCurrentFile(archive, content.data(), static_cast<unsigned>(content.size())) ==
                std::ssize(content));
  require_input(unzCloseCurrentFile(archive) == UNZ_OK, "its checksum is wrong");
  return content;
}

}  // namespace

struct ZipArchive::State {
  MemoryFile file;
  std::unique_ptr<void, decltype(&unzClose)> archive{nullptr, unzClose};
  std::vector<ZipMember> members;
};

ZipArchive::ZipArchive(std::string_view file) : state_(std::make_unique<State>()) {
  state_->file.content = file;
  zlib_filefunc64_def functions = state_->file.functions();
  state_->archive.reset(unzOpen2_64("", &functions));
  unzFile archive = state_->archive.get();
  require_input(archive != nullptr, "no files are packed in it");
  for (int status = unzGoToFirstFile(archive); status == UNZ_OK; status = unzGoToNextFile(archive)) {
    state_->members.push_back(current_member(archive));
  }
}

ZipArchive::~ZipArchive() = default;

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (const ZipMember& member : state_->members) names.push_back(member.name);
  return names;
}

std::string ZipArchive::read(std::string_view name, uint32_t most_bytes) {
  const auto member = std::ranges::find(state_->members, name, &ZipMember::name);
  require_input(member != state_->members.end(), "it is not among the files packed with the model");
  const uLong method = member->info.compression_method;
  require_input(method == 0 || method == Z_DEFLATED, "zip method {} is not supported", method);
  require_input(member->info.uncompressed_size <= most_bytes, "it is over {} bytes", most_bytes);
  return read_member(state_->archive.get(), *member, false);
}

std::string ZipArchive::moved_to(size_t position) {
  MemoryFile moved{.origin = position};
  zlib_filefunc64_def functions = moved.functions();
  const auto finish = [](zipFile archive) { zipClose(archive, nullptr); };
  std::unique_ptr<void, decltype(finish)> archive(zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions), finish);
  uint64_t room = state_->file.content.size();  // Entries could all name the same bytes.
  for (const ZipMember& member : state_->members) {
    const unz_file_info64& info = member.info;
    require_whole(info.compressed_size <= room);
    room -= info.compressed_size;
    const std::string bytes = read_member(state_->archive.get(), member, true);
    const zip_fileinfo attributes{.dosDate = info.dosDate, .external_fa = info.external_fa};
    constexpr uLong kNameIsUtf8 = 1 << 11;
    require_whole(zipOpenNewFileInZip4(archive.get(), member.name.c_str(), &attributes, nullptr, 0, nullptr, 0, nullptr,
                                       static_cast<int>(info.compression_method), /*level=*/0, /*raw=*/1, 0, 0, 0,
                                       nullptr, 0, info.version, info.flag & kNameIsUtf8) == ZIP_OK &&
                  zipWriteInFileInZip(archive.get(), bytes.data(), static_cast<unsigned>(bytes.size())) == ZIP_OK &&
                  zipCloseFileInZipRaw64(archive.get(), info.uncompressed_size, info.crc) == ZIP_OK);
  }
  archive.reset();
  return std::move(moved.written);
}

}  // namespace edgewise
