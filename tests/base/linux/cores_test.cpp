#include "base/os/linux/cores.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/os/linux/cpu_quota.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"

namespace edgewise::testing {
namespace {

using Cores = std::vector<int>;

CoreRater rater_of(const TemporaryFolder& sysfs) {
  return [&](int core) { return rate_core_in(sysfs.path(), core); };
}

TEST(Cores, ClustersFollowCapacityOrElseFrequency) {
  const TemporaryFolder sysfs;
  const auto rate = [&](int core, const std::string& file, const std::string& value) {
    make_folder(sysfs / ("cpu" + std::to_string(core) + "/cpufreq"));
    write_text_file(sysfs / ("cpu" + std::to_string(core) + "/" + file), value + "\n");
  };
  const Cores all = {0, 1, 2, 3};
  EXPECT_THAT(core_clusters(all, rater_of(sysfs)), ::testing::ElementsAre(all));
  for (const int core : all) rate(core, "cpufreq/cpuinfo_max_freq", core == 1 ? "4800000" : "4600000");
  EXPECT_THAT(core_clusters(all, rater_of(sysfs)), ::testing::ElementsAre(all));
  for (const int core : all) rate(core, "cpu_capacity", core < 2 ? "414" : core == 2 ? "870" : "1024");
  EXPECT_THAT(core_clusters(all, rater_of(sysfs)), ::testing::ElementsAre(Cores{3}, Cores{2}, Cores{0, 1}));
}

/// Stands in for /sys and /proc.
class SystemFiles : public TemporaryFolder {
 public:
  void put(const std::string& name, const std::string& text) const {
    const std::string path = *this / name;
    make_folder(path.substr(0, path.rfind('/')));
    write_text_file(path, text + "\n");
  }
  void put_per_core(const std::string& name, const std::vector<std::string>& texts) const {
    for (size_t core = 0; core < texts.size(); ++core) put("cpu" + std::to_string(core) + "/" + name, texts[core]);
  }
};

TEST(Cores, SiblingsCountOnce) {
  const SystemFiles sysfs;
  EXPECT_EQ(worthwhile_cores({0, 1, 2, 3}, rater_of(sysfs)), (Cores{0, 1, 2, 3}));
  sysfs.put_per_core("topology/thread_siblings_list", {"0,2", "1,3", "0,2", "1,3"});
  EXPECT_EQ(worthwhile_cores({0, 1, 2, 3}, rater_of(sysfs)), (Cores{0, 1}));
  EXPECT_EQ(worthwhile_cores({0, 2}, rater_of(sysfs)), Cores{0});
  EXPECT_EQ(worthwhile_cores({0, 3}, rater_of(sysfs)), (Cores{0, 3}));
}

TEST(Cores, LittleOnesCountOnlyWithoutBigOnes) {
  const SystemFiles sysfs;
  sysfs.put_per_core("cpufreq/cpuinfo_max_freq", {"4200000", "4200000", "4200000", "4800000"});
  EXPECT_EQ(worthwhile_cores({0, 1, 2, 3}, rater_of(sysfs)), (Cores{0, 1, 2, 3}));
  sysfs.put_per_core("cpu_capacity", {"414", "414", "790", "1024"});
  EXPECT_EQ(worthwhile_cores({0, 1, 2, 3}, rater_of(sysfs)), (Cores{2, 3}));
  EXPECT_EQ(worthwhile_cores({0, 1}, rater_of(sysfs)), (Cores{0, 1}));
}

TEST(CpuQuota, IsTheTightestAmongAGroupsParents) {
  const SystemFiles files;
  EXPECT_EQ(cpu_quota(files.path()), std::nullopt);
  files.put("cgroup", "0::/pod/app:1");
  files.put("mountinfo", "30 25 0:26 / " + files / "the\\040groups" + " rw shared:4 - cgroup2 cgroup2 rw");
  files.put("the groups/pod/app:1/cpu.max", "max 100000");
  EXPECT_EQ(cpu_quota(files.path()), std::nullopt);
  files.put("the groups/pod/cpu.max", "250000 100000");
  EXPECT_EQ(cpu_quota(files.path()), 2.5);
  files.put("the groups/pod/app:1/cpu.max", "25000 50000");
  EXPECT_EQ(cpu_quota(files.path()), 0.5);
}

TEST(CpuQuota, IsReadInAContainerUnderVersion1) {
  const SystemFiles files;
  files.put("cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc/inner\n0::/");
  files.put("mountinfo", "31 25 0:27 /docker/abc " + files / "cpu" + " ro - cgroup cgroup rw,cpu,cpuacct");
  for (const std::string group : {"cpu", "cpu/inner"}) files.put(group + "/cpu.cfs_period_us", "100000");
  files.put("cpu/cpu.cfs_quota_us", "300000");
  files.put("cpu/inner/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(cpu_quota(files.path()), 3);
  files.put("cpu/inner/cpu.cfs_quota_us", "200000");
  EXPECT_EQ(cpu_quota(files.path()), 2);
}

TEST(CpuQuota, BoundsTheThreads) {
  EXPECT_EQ(within_quota(8, std::nullopt), 8);
  EXPECT_EQ(within_quota(8, 2.5), 2);
  EXPECT_EQ(within_quota(8, 0.5), 1);
  EXPECT_EQ(within_quota(2, 64), 2);
}

TEST(Cores, AreNamedAndListed) {
  EXPECT_EQ(processor_name("processor\t: 0\nmodel name\t: AMD EPYC 7763\n"), "AMD EPYC 7763");
  const std::string arm = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: ";
  EXPECT_EQ(processor_name(arm + "0xd05\n" + arm + "0xd05\n" + arm + "0xd0b\n"), "Cortex-A55 + Cortex-A76");
  EXPECT_EQ(core_list({0, 1, 2, 3, 6, 8, 9}), "0-3,6,8-9");
}

TEST(Cores, EachHasItsOwnPipeline) {
  const auto core = [](int number, int variant, int part) {
    return fmt::format("processor\t: {}\nCPU implementer\t: 0x41\nCPU variant\t: {:#x}\nCPU part\t: {:#x}\n\n", number,
                       variant, part);
  };
  using enum Pipeline;
  EXPECT_EQ(pipelines_of_cores(core(0, 2, 0xd05) + core(1, 0, 0xd05) + core(2, 4, 0xd0b) + core(4, 0, 0xd03)),
            (std::vector{CortexA55, CortexA53, OutOfOrder, OutOfOrder, CortexA53}));
}

TEST(Cores, PinningEnds) {
  const Cores before = allowed_cores();
  {
    const CorePinning pinning({before.back()});
    EXPECT_EQ(allowed_cores(), Cores{before.back()});
  }
  EXPECT_EQ(allowed_cores(), before);
}

}  // namespace
}  // namespace edgewise::testing
