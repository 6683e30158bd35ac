#include <deque>
#include <fstream>
#include <map>
#include <random>

#include "base/cgroup.h"
#include "base/fifo.h"
#include "base/latencies.h"
#include "base/socket.h"
#include "base/text.h"
#include "base/units.h"
#include "gtest/gtest.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

CgroupLimits LimitsIn(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "/root";
  std::filesystem::remove_all(root);
  for (const auto& [path, text] : files) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  }
  return CgroupLimits::Read(root);
}

TEST(Cgroup, TheLowestLimitOnTheWayUpCounts) {
  const CgroupLimits one =
      LimitsIn({{"proc/self/cgroup", "4:memory:/a/b\n1:cpu,cpuacct:/a/b\n0::/"},
                {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"},
                {"sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us", "150000"},
                {"sys/fs/cgroup/cpu/a/b/cpu.cfs_period_us", "100000"},
                {"sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1000"},
                {"sys/fs/cgroup/memory/a/b/memory.limit_in_bytes", "2000"}});
  EXPECT_EQ(one.cores, 1.5);
  EXPECT_EQ(one.memory, 1000);
  const CgroupLimits two = LimitsIn({{"proc/self/cgroup", "0::/a/b"},
                                     {"sys/fs/cgroup/cpu.max", "50000 100000"},
                                     {"sys/fs/cgroup/a/b/cpu.max", "max 100000"},
                                     {"sys/fs/cgroup/a/memory.max", "max"},
                                     {"sys/fs/cgroup/a/b/memory.max", "3000"}});
  EXPECT_EQ(two.cores, 0.5);
  EXPECT_EQ(two.memory, 3000);
  EXPECT_EQ(LimitsIn({{"proc/self/cgroup", "0::/"}}).memory, CgroupLimits().memory);
}

TEST(Fifo, AgreesWithDequeAsItGrowsAndShrinks) {
  std::mt19937 random(1);
  Fifo<int> fifo;
  std::deque<int> model;
  for (int i = 0; i < 100'000; ++i) {
    const bool filling = (i / 5'000) % 2 == 0;
    if (model.empty() || random() % 10 < (filling ? 8U : 1U)) {
      i % 7 == 0 ? fifo.PushFront(i) : fifo.Push(i);
      i % 7 == 0 ? model.push_front(i) : model.push_back(i);
    } else {
      ASSERT_EQ(fifo.Pop(), model.front());
      model.pop_front();
    }
    ASSERT_EQ(fifo.size(), model.size());
    ASSERT_LE(fifo.capacity(), std::max<size_t>(128, 8 * fifo.size()));
    if (model.empty()) continue;
    const size_t at = random() % model.size();
    ASSERT_EQ(fifo[at], model[at]);
  }
}

TEST(Latencies, PercentilesAreWithinAHundredthOfTheExactOnes) {
  std::mt19937 random(2);
  Latencies latencies;
  EXPECT_EQ(latencies.Quantile(0.5), 0);
  std::vector<Duration> all(10'000);
  for (Duration& latency : all) latencies.Add(latency = Duration(random() >> (random() % 32)));
  std::sort(all.begin(), all.end());
  for (size_t percent = 1; percent <= 100; ++percent) {
    const double exact = ToSeconds(all[percent * 100 - 1]);
    EXPECT_NEAR(latencies.Quantile((static_cast<double>(percent) - 1e-6) / 100), exact,
                exact / 100);
  }
}

TEST(Units, SizesTakeBinaryAndDecimalUnits) {
  EXPECT_EQ(*ParseSize("512"), 512U);
  EXPECT_EQ(*ParseSize("64KiB"), 65'536U);
  EXPECT_EQ(*ParseSize("1.5 mb"), 1'500'000U);
  EXPECT_EQ(*ParseSize("2G"), 2048 * kMiB);
  for (const char* bad : {"", "MiB", "-1", "1,5M", "1e30", "nan", "inf", "4 parsecs"}) {
    EXPECT_FALSE(ParseSize(bad).ok()) << bad;
  }
}

TEST(Units, DurationsNeedAUnit) {
  EXPECT_EQ(*ParseDuration("250ms"), 250ms);
  EXPECT_EQ(*ParseDuration("5 min"), 5min);
  EXPECT_EQ(*ParseDuration("0"), 0s);
  for (const char* bad : {"", "30", "-1s", "inf", "soon"})
    EXPECT_FALSE(ParseDuration(bad).ok()) << bad;
}

TEST(Units, FormatsThreeDigits) {
  EXPECT_EQ(FormatSize(1.5 * kMiB), "1.5 MiB");
  EXPECT_EQ(FormatSize(1000), "1000 B");
  EXPECT_EQ(FormatSeconds(0.05012), "50.1 ms");
  EXPECT_EQ(FormatSeconds(0.99999), "1 s");
}

TEST(Text, PrintableEscapesWhatCouldForgeALineOrDriveATerminal) {
  EXPECT_EQ(Printable("a\nb\x1b[2J\xc2\x9b é"), "a\\x0ab\\x1b[2J\\x9b é");
  EXPECT_EQ(Printable("cut \xe2\x82"), "cut \xef\xbf\xbd");
}

TEST(Text, QuotedShortensAndStaysUtf8) {
  const std::string quoted = Quoted(std::string(99, 'a') + "é and more");
  EXPECT_TRUE(IsUtf8(quoted));
  EXPECT_TRUE(quoted.ends_with("...\""));
}

TEST(Endpoint, APortInUseIsNamed) {
  Endpoint endpoint = *Endpoint::Resolve("localhost:0");
  const auto first = endpoint.Listen();
  ASSERT_TRUE(first.ok());
  EXPECT_EQ(endpoint.Listen().status().message(),
            "cannot listen on " + endpoint.ToString() + ": Address already in use");
}

TEST(Endpoint, NeedsHostAndPort) {
  EXPECT_EQ(Endpoint::Resolve("[::1]:80")->ToString(), "[::1]:80");
  for (const char* bad : {"80", ":80", "127.0.0.1", "127.0.0.1:65536", "127.0.0.1:http"}) {
    EXPECT_FALSE(Endpoint::Resolve(bad).ok()) << bad;
  }
}

}  // namespace
}  // namespace hawser
