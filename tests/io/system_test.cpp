#include "io/system.hpp"

#include <cmath>

#include "io/file.hpp"
#include "support/catch.hpp"
#include "support/folders.hpp"

using namespace triroute;

TEST_CASE("the tightest quota counts, in either version of cgroups") {
  const testing::TempDir tree;
  replace_file(tree / "job/step/cpu.max", "max 100000\n");
  replace_file(tree / "job/cpu.max", "250000 100000\n");
  replace_file(tree / "job/step/memory.max", "4096\n");
  replace_file(tree / "job/memory.max", "max\n");
  // A container sees its own group as the root, under the host's name for it.
  replace_file(tree / "cpu,cpuacct/cpu.cfs_quota_us", "75000\n");
  replace_file(tree / "cpu,cpuacct/cpu.cfs_period_us", "50000\n");
  replace_file(tree / "cpu/cpu.cfs_quota_us", "-1\n");
  replace_file(tree / "memory/docker/memory.limit_in_bytes", "8192\n");
  const auto quota_for = [&](std::string_view membership) {
    replace_file(tree / "membership", membership);
    const Quota quota = cgroup_quota(tree / "membership", tree.path());
    return std::pair(quota.cores, quota.memory);
  };

  CHECK(quota_for("0::/job/step\n") == std::pair(2.5, 4096.0));
  CHECK(quota_for("4:memory:/docker/a\n3:cpuset:/\n2:cpu,cpuacct:/docker/a\n0::/\n") == std::pair(1.5, 8192.0));
  CHECK(quota_for("1:cpu:/\n") == std::pair(HUGE_VAL, HUGE_VAL));
}
