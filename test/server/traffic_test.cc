#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "metrics/traffic_meter.h"
#include "server/log/redis/busy_topics.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

TEST(TrafficMeter, ReadsASteadyRateAtAnyMomentAndZeroSoonAfterItStops) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    TrafficMeter meter;
    Time now = Time() + std::chrono::milliseconds(random());
    const uint64_t messages = 1 + random() % 1000;
    for (int ms = 0; ms < 8000; ++ms, now += 1ms) {
      meter.AddIn(now, messages, 100 * messages);
      meter.AddOut(now, 7 * messages, 700 * messages);
      if (ms < 4300 || random() % 100 != 0) continue;
      const Traffic traffic = meter.Read(now);
      const double expected = 1000.0 * static_cast<double>(messages);
      ASSERT_NEAR(traffic.messages_in / expected, 1, 0.01);
      ASSERT_NEAR(traffic.bytes_in / expected, 100, 1);
      ASSERT_NEAR(traffic.messages_out / expected, 7, 0.07);
      ASSERT_NEAR(traffic.bytes_out / expected, 700, 7);
    }
    ASSERT_EQ(meter.Read(now + 4300ms).messages_in, 0);
  }
}

TEST(TrafficMeter, ATimeThatIsALittleBehindLosesNothing) {
  TrafficMeter meter;
  const Time now = Time() + 1000s;
  meter.AddIn(now, 10, 0);
  const double once = meter.Read(now).messages_in;
  meter.AddIn(now - 3s, 10, 0);
  EXPECT_DOUBLE_EQ(meter.Read(now).messages_in, 2 * once);
}

TEST(BusyTopics, TheHeaviestSurviveAnyNumberOfOthersInBoundedMemory) {
  redis::BusyTopics topics;
  std::mt19937 random(2);
  Time now = Time() + 1000s;
  for (int i = 0; i < 100'000; ++i, now += 100us) {
    topics.Add(std::to_string(random()), {}, 1, 100, now);
    if (i % 50 == 0) topics.Add("chatty", {1, 7}, 10, 1000, now);
    if (i % 5000 == 0) topics.Add("bulky", {}, 1, 1 << 20, now);
  }
  const auto busy = topics.Read(now);
  EXPECT_LE(busy.size(), redis::BusyTopics::kCapacity);
  EXPECT_NEAR(busy.at("chatty").traffic.messages_in, 2000, 20);
  EXPECT_EQ(busy.at("chatty").head.offset, 7U);
  EXPECT_NEAR(busy.at("bulky").traffic.messages_in, 2, 0.5);
  EXPECT_TRUE(topics.Read(now + 5s).empty());
}

}  // namespace
}  // namespace hawser
