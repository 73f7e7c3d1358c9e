// Only the process's own group of at most 64 logical processors is used.
#include "base/os/cores.h"

#include <array>
#include <bit>

#include "base/function_ref.h"
#include "base/os/cpu_features.h"
#include "base/os/pipeline.h"
#include "base/os/windows/win32.h"
#include "base/text.h"

namespace edgewise {
namespace {

using Record = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;

void for_each_record(LOGICAL_PROCESSOR_RELATIONSHIP kind, FunctionRef<void(const Record&)> take) {
  DWORD size = 0;
  GetLogicalProcessorInformationEx(kind, nullptr, &size);
  std::vector<std::byte> records(size + sizeof(Record));
  if (GetLogicalProcessorInformationEx(kind, reinterpret_cast<Record*>(records.data()), &size) == 0) return;
  for (size_t offset = 0; offset < size;) {
    const Record& record = *reinterpret_cast<const Record*>(records.data() + offset);
    take(record);
    offset += record.Size;
  }
}

}  // namespace

std::string processor_name() {
  std::array<wchar_t, 128> name{};
  DWORD size = sizeof name;
  RegGetValueW(HKEY_LOCAL_MACHINE, LR"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", L"ProcessorNameString",
               RRF_RT_REG_SZ, nullptr, name.data(), &size);
  return std::string(trimmed(to_utf8(name.data())));
}

std::vector<int> allowed_cores() {
  DWORD_PTR own = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  std::vector<int> cores;
  for (; own != 0; own &= own - 1) cores.push_back(std::countr_zero(own));
  return cores;
}

// A new thread takes the process's cores, not its parent's.
void set_allowed_cores(const std::vector<int>& cores) {
  DWORD_PTR mask = 0;
  for (const int core : cores) mask |= DWORD_PTR{1} << core;
  SetProcessAffinityMask(GetCurrentProcess(), mask);
}

// The system only ranks the cores: a higher efficiency class is faster.
CoreRating rate_core(int core) {
  GROUP_AFFINITY own{};
  GetThreadGroupAffinity(GetCurrentThread(), &own);
  CoreRating rating{.physical = core};
  for_each_record(RelationProcessorCore, [&](const Record& record) {
    const GROUP_AFFINITY& threads = record.Processor.GroupMask[0];
    if (threads.Group != own.Group || (threads.Mask >> core & 1) == 0) return;
    rating = {.speed = 1.0 + record.Processor.EfficiencyClass, .physical = std::countr_zero(threads.Mask)};
  });
  return rating;
}

std::optional<double> cpu_quota() { return std::nullopt; }

Pipeline current_pipeline() { return Pipeline::OutOfOrder; }

int64_t second_level_cache_bytes() {
  static const int64_t bytes = [] {
    int64_t first = 0;
    for_each_record(RelationCache, [&](const Record& record) {
      if (record.Cache.Level == 2 && first == 0) first = record.Cache.CacheSize;
    });
    return first;
  }();
  return bytes;
}

}  // namespace edgewise
