#include "server/hub/hub.h"

#include <atomic>
#include <map>
#include <random>

#include "gtest/gtest.h"
#include "test/proto/topic_model.h"
#include "test/server/hub_world.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;

// Every message ever published, with its time, and what each reader holds and should be sent.
struct Model {
  bool Flows(size_t reader, const std::string& topic) const {
    return std::any_of(held[reader].begin(), held[reader].end(),
                       [&](const std::string& pattern) { return ModelMatches(pattern, topic); });
  }
  uint64_t Forgotten(const std::string& topic) {
    return std::count_if(log[topic].begin(), log[topic].end(),
                         [](Time published) { return published < fake_now.load() - 60s; });
  }
  void Publish(const std::string& topic) {
    log[topic].push_back(fake_now);
    for (size_t r = 0; r < held.size(); ++r) {
      if (Flows(r, topic)) expected[r].push_back(Reader::At(topic, log[topic].size()));
    }
  }
  void Subscribe(size_t reader, const std::string& topic, uint64_t after, bool gap) {
    expected[reader].push_back("from " + Reader::At(topic, after));
    if (gap) expected[reader].push_back("gap " + Reader::At(topic, after));
    while (after < log[topic].size()) expected[reader].push_back(Reader::At(topic, ++after));
    held[reader].insert(topic);
  }

  std::map<std::string, std::vector<Time>> log;
  std::array<std::set<std::string>, 3> held;
  std::array<Events, 3> expected;
};

TEST(Hub, AgreesWithTheModelOnRandomOperations) {
  std::mt19937 random(1);
  World world;
  Model model;
  std::array<Reader, 3> readers = {Reader(world), Reader(world), Reader(world)};
  Reader keeper(world);  // Keeps topics, and so their epochs, from expiring.
  std::map<std::string, uint64_t> epochs;
  for (int i = 0; i < 20'000; ++i) {
    const size_t r = random() % readers.size();
    const std::string topic = RandomTopic(random, false);
    if (!epochs.contains(topic)) {
      ASSERT_TRUE(keeper.Add(topic).ok());
      epochs[topic] = world.Publish(topic, "").epoch;
      model.Publish(topic);
    }
    const uint64_t head = model.log[topic].size();
    const uint64_t forgotten = model.Forgotten(topic);
    const uint64_t back = std::min<uint64_t>(random() % 12, head);
    const bool flows = model.Flows(r, topic);
    const uint32_t choice = random() % 10;
    if (choice < 3) {
      const size_t count = 1 + random() % 4;
      ASSERT_EQ(world.Publish(topic, "data", count), (Position{epochs[topic], head + 1}));
      for (size_t n = 0; n < count; ++n) model.Publish(topic);
    } else if (choice == 3) {
      const std::string pattern = RandomTopic(random, true);
      ASSERT_TRUE(readers[r].Add(pattern).ok());
      if (!HasWildcard(pattern)) model.Subscribe(r, pattern, model.log[pattern].size(), false);
      model.held[r].insert(pattern);
    } else if (choice == 4) {
      const bool same_epoch = random() % 4 != 0;
      const Position since{epochs[topic] + (same_epoch ? 0 : 1), head - back};
      ASSERT_EQ(absl::IsFailedPrecondition(readers[r].Add(topic, since)), flows);
      const bool gap = !same_epoch || since.offset < forgotten;
      if (!flows) model.Subscribe(r, topic, gap ? forgotten : since.offset, gap);
    } else if (choice == 5) {
      ASSERT_EQ(readers[r].Add(topic, Last{static_cast<uint32_t>(back)}).ok(), !flows);
      if (!flows) model.Subscribe(r, topic, std::max(head - back, forgotten), false);
    } else if (choice == 6) {
      world.Pass(std::chrono::seconds(random() % 4));
    } else if (!model.held[r].empty()) {
      const auto held = std::next(model.held[r].begin(), std::ssize(model.held[r]) / 2);
      readers[r].Remove(*held);
      model.held[r].erase(held);
    }
    for (size_t n = 0; n < readers.size(); ++n) {
      ASSERT_EQ(readers[n].Drain(), std::exchange(model.expected[n], {})) << "operation " << i;
    }
  }
}

TEST(Hub, HistoryStaysInItsBudgetAndIsTakenFromTheLargestTopics) {
  std::mt19937 random(2);
  World world(256 * kKiB);
  for (int i = 0; i < 20; ++i) world.Publish("quiet", "x");
  for (int i = 0; i < 5'000; ++i) {
    world.Publish("loud." + std::to_string(random() % 5), std::string(random() % 2'000, 'x'));
    ASSERT_LE(world.hub.Read().history_bytes, 256 * 1024);
  }
  Reader reader(world);
  ASSERT_TRUE(reader.Add("quiet", Last{100}).ok());
  EXPECT_EQ(reader.Drain().size(), 1U + 20);
  for (int i = 0; i < 5; ++i) {
    ASSERT_TRUE(reader.Add("loud." + std::to_string(i), Last{1'000}).ok());
    EXPECT_NEAR(reader.Drain().size(), 45, 20) << "equals share what is left";
  }
}

TEST(Hub, EndlessNewTopicsStayInTheBudgetToo) {
  World world(64 * kKiB);
  Reader reader(world);
  for (int i = 0; i < 5'000; ++i) {
    world.Publish("a" + std::to_string(i), "");
    ASSERT_TRUE(reader.Add("b" + std::to_string(i)).ok());
    reader.Remove("b" + std::to_string(i));
  }
  EXPECT_LE(world.hub.Read().history_bytes, 64 * 1024);
  EXPECT_LE(world.hub.Read().topics, 200);
}

TEST(Hub, DeadTopicsGoBeforeAnyMessage) {
  World world(256 * kKiB);
  for (int i = 0; i < 500; ++i) world.Publish("room." + std::to_string(i % 100), "x");
  Reader reader(world);
  for (int i = 0; i < 5'000; ++i) ASSERT_TRUE(reader.Add("inbox." + std::to_string(i)).ok());
  for (int i = 0; i < 5'000; ++i) reader.Remove("inbox." + std::to_string(i));
  EXPECT_LE(world.hub.Read().history_bytes, 256 * 1024);
  reader.Drain();
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(reader.Add("room." + std::to_string(i), Last{5}).ok());
  EXPECT_EQ(reader.Drain().size(), 100U + 500);
}

TEST(Hub, AQuietTopicKeepsItsPositionWhileHistoryIsFull) {
  World world(256 * kKiB);
  Reader reader(world);
  ASSERT_TRUE(reader.Add("quiet").ok());
  const Position position = world.Publish("quiet", "x");
  world.Pass(1h);
  reader.Remove("quiet");
  reader.Drain();
  for (int i = 0; i < 5'000; ++i) world.Publish("loud." + std::to_string(i % 50), "x");
  ASSERT_TRUE(reader.Add("quiet", position).ok());
  EXPECT_EQ(reader.Drain(), Events{"from quiet@1"});
}

TEST(Hub, TopicsInUseForgetTheirPatternSubscribersToStayInTheBudget) {
  World world(16 * kKiB);
  std::deque<Reader> readers;
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(readers.emplace_back(world).Add("*").ok());
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 100; ++i) {
      ASSERT_TRUE(readers.front().Add(std::to_string(i)).ok());
      world.Publish(std::to_string(i), "");
    }
    EXPECT_LE(world.hub.Read().history_bytes, 16 * 1024);
    EXPECT_EQ(readers.back().Drain().size(), 100U);
  }
}

TEST(Hub, AWakeupThatOutlivesItsIoThreadRingsNothing) {
  Backlog backlog{kMiB * kMiB};
  int rings = 0;
  auto list = std::make_shared<ReadyList>([&] { ++rings; });
  const std::weak_ptr<ReadyList> watched = list;
  {
    Wakeups wakeups;
    std::make_shared<Outbox>(list, backlog, kMiB)->Wake(wakeups);
    std::exchange(list, nullptr)->Close();
  }
  EXPECT_EQ(rings, 0);
  EXPECT_TRUE(watched.expired());
}

TEST(Hub, ALargeMessageStaysChargedWhileItIsBeingWritten) {
  World world;
  Reader reader(world);
  ASSERT_TRUE(reader.Add("t").ok());
  reader.Drain();
  world.Publish("t", std::string(kMiB, 'x'));
  EXPECT_EQ(reader.NextFrame(), Events{"t@1"});
  EXPECT_GT(world.backlog.bytes(), int64_t{kMiB});
  reader.Drain();
  EXPECT_EQ(world.backlog.bytes(), 0);
}

TEST(Hub, WhatATopicRemembersOfItsPatternSubscribersCountsTowardsTheBudget) {
  World world;
  std::deque<Reader> readers;
  for (int i = 0; i < 1'000; ++i) ASSERT_TRUE(readers.emplace_back(world).Add("*").ok());
  world.Publish("t", "");
  EXPECT_GT(world.hub.Read().history_bytes, 8'000);
}

TEST(Hub, APositionLivesWhileSubscribedAndForTheTtlAfter) {
  World world;
  Reader reader(world);
  ASSERT_TRUE(reader.Add("t").ok());
  const Position position = world.Publish("t", "x");
  world.Pass(1h);
  reader.Remove("t");
  world.Pass(59s);
  reader.Drain();
  ASSERT_TRUE(reader.Add("t", position).ok());
  EXPECT_EQ(reader.Drain(), Events{"from t@1"});
  reader.Remove("t");
  world.Pass(61s);
  EXPECT_EQ(world.hub.Read().topics, 0);
  EXPECT_EQ(world.hub.Read().history_bytes, 0);
  ASSERT_TRUE(reader.Add("t", position).ok());
  EXPECT_EQ(reader.Drain(), (Events{"from t@0", "gap t@0"}));
}

TEST(Hub, AReplayLargerThanTheSendLimitGoesLiveWithoutHoleOrRepeat) {
  World world;
  const std::string data(100 * kKiB, 'x');
  world.Publish("t", data, 100);
  Reader reader(world, 512 * kKiB);
  ASSERT_TRUE(reader.Add("t", Last{100}).ok());
  ASSERT_TRUE(reader.Add(">").ok());
  Events seen;
  for (int i = 0; i < 50; ++i) {
    world.Publish("t", data);
    for (const std::string& event : reader.NextFrame()) seen.push_back(event);
  }
  Events expected = {"from t@0"};
  for (int i = 1; i <= 150; ++i) expected.push_back(Reader::At("t", i));
  EXPECT_EQ(seen, expected);
}

TEST(Hub, AReplayThatHistoryOvertakesGetsAGap) {
  World world;
  world.Publish("t", "old", 3);
  Reader reader(world);
  ASSERT_TRUE(reader.Add("t", Last{3}).ok());
  world.Pass(61s);
  world.Publish("t", "new");
  EXPECT_EQ(reader.Drain(), (Events{"from t@0", "gap t@3", "t@4"}));
}

TEST(Hub, LeavingAReplayForAPatternIsAGap) {
  World world;
  world.Publish("t", "x", 3);
  Reader reader(world);
  ASSERT_TRUE(reader.Add("t", Last{3}).ok());
  ASSERT_TRUE(reader.Add("*").ok());
  reader.Remove("t");
  world.Publish("t", "x");
  EXPECT_EQ(reader.Drain(), (Events{"from t@0", "gap t@3", "t@4"}));
}

TEST(Hub, AMessageIsChargedOnceHoweverManyWaitForIt) {
  World world;
  std::deque<Reader> readers;
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(readers.emplace_back(world).Add("*").ok());
  }
  world.Publish("t", std::string(kMiB, 'x'));
  EXPECT_NEAR(world.backlog.bytes(), kMiB, 1'000);
  for (Reader& reader : readers) EXPECT_EQ(reader.Drain(), Events{"t@1"});
  EXPECT_EQ(world.backlog.bytes(), 0);
}

TEST(Hub, ASlowReaderIsCutAndItsMemoryFreed) {
  World world;
  Reader slow(world, 10 * kKiB);
  ASSERT_TRUE(slow.Add("t").ok());
  for (int i = 0; i < 1'000; ++i) world.Publish("t", "x");
  EXPECT_EQ(slow.outbox->ending().reason, CloseReason::kSlowSubscriber);
  EXPECT_EQ(world.backlog.bytes(), 0);
}

TEST(Hub, NothingArrivesOnceARemovalHasReturnedWhilePublishersRace) {
  World world(kMiB);
  std::atomic<bool> stop = false;
  const auto publish = [&] {
    while (!stop) world.Publish("a.b", "x");
  };
  const std::array publishers = {std::jthread(publish), std::jthread(publish)};
  for (int i = 0; i < 300; ++i) {
    Reader reader(world);
    const std::string topic = i % 2 == 0 ? "a.*" : "a.b";
    EXPECT_TRUE(reader.Add(topic).ok());
    const std::string published = Reader::At("a.b", world.Publish("a.b", "x").offset);
    reader.Remove(topic);
    const size_t pending = reader.outbox->pending();
    world.Publish("a.b", "x");
    EXPECT_EQ(reader.outbox->pending(), pending);
    const Events seen = reader.Drain();
    EXPECT_EQ(std::count(seen.begin(), seen.end(), published), 1);
  }
  stop = true;
}

}  // namespace
}  // namespace hawser
