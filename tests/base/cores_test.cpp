#include "base/cores.h"

#include <gmock/gmock.h>

#include "base/subprocess.h"
#include "base/write_file.h"

namespace edgewise::testing {
namespace {

using Cores = std::vector<int>;

TEST(Cores, ClustersFollowCapacityOrElseFrequency) {
  const TemporaryFolder sysfs;
  const auto rate = [&](int core, const std::string& file, const std::string& value) {
    make_folder(sysfs / ("cpu" + std::to_string(core) + "/cpufreq"));
    write_text_file(sysfs / ("cpu" + std::to_string(core) + "/" + file), value + "\n");
  };
  const Cores all = {0, 1, 2, 3};
  EXPECT_THAT(core_clusters(all, sysfs.path()), ::testing::ElementsAre(all));
  for (const int core : all) rate(core, "cpufreq/cpuinfo_max_freq", core == 1 ? "4800000" : "4600000");
  EXPECT_THAT(core_clusters(all, sysfs.path()), ::testing::ElementsAre(all));
  for (const int core : all) rate(core, "cpu_capacity", core < 2 ? "414" : core == 2 ? "870" : "1024");
  EXPECT_THAT(core_clusters(all, sysfs.path()), ::testing::ElementsAre(Cores{3}, Cores{2}, Cores{0, 1}));
}

TEST(Cores, AreNamedAndListed) {
  EXPECT_EQ(processor_name("processor\t: 0\nmodel name\t: AMD EPYC 7763\n"), "AMD EPYC 7763");
  const std::string arm = "CPU implementer\t: 0x41\nCPU part\t: ";
  EXPECT_EQ(processor_name(arm + "0xd05\n" + arm + "0xd05\n" + arm + "0xd0b\n"), "Cortex-A55 + Cortex-A76");
  EXPECT_EQ(core_list({0, 1, 2, 3, 6, 8, 9}), "0-3,6,8-9");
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
