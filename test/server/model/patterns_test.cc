// Patterns that resume, and latest values. Frames are tiny, so that cuts fall anywhere in a replay.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <thread>

#include "test/proto/topic_model.h"
#include "test/server/model/deployment.h"

namespace hawser {
namespace {

using Offsets = std::map<std::string, uint64_t>;

// Does what the protocol asks of a client, and notes each topic's offsets in the order that they
// come.
class Follower {
 public:
  // `start` is for the first subscribe of each pattern.
  void Want(const std::string& pattern, v1::Subscribe start = {}) {
    start.set_topic(pattern);
    start.set_resumable(true);
    wanted_.push_back({start});
    std::ranges::stable_partition(
        wanted_, [](const Wanted& each) { return !HasWildcard(each.subscribe.topic()); });
  }

  void Reconnect(std::unique_ptr<TestStream> stream) {
    stream_ = std::move(stream);
    v1::ClientFrame frame;
    for (Wanted& each : wanted_) {
      each.confirmed = each.live = false;
      v1::Command& command = *frame.add_commands();
      command.set_id(frame.commands_size());
      *command.mutable_subscribe() = each.subscribe;
    }
    stream_->Send(frame);
  }

  void Read(size_t frame_size) {
    for (const v1::ServerFrame frame = stream_->Read(frame_size);
         const v1::Event& event : frame.events())
      Take(event);
  }
  // The frame is on its way when the connection breaks.
  void Cut(size_t frame_size) {
    stream_->Read(frame_size);
    stream_ = nullptr;
  }

  bool connected() const { return stream_ != nullptr; }
  bool confirmed() const { return std::ranges::all_of(wanted_, &Wanted::confirmed); }
  bool caught_up() const { return std::ranges::all_of(wanted_, &Wanted::live); }
  bool Matches(const std::string& topic) const {
    return std::ranges::any_of(
        wanted_, [&](const Wanted& each) { return ModelMatches(each.subscribe.topic(), topic); });
  }

  std::map<std::string, std::vector<uint64_t>> got;

 private:
  struct Wanted {
    v1::Subscribe subscribe;
    bool confirmed = false;
    bool live = false;
  };

  void Take(const v1::Event& event) {
    EXPECT_FALSE(event.has_gap() || event.reply().has_error()) << event.DebugString();
    if (event.has_message()) got[event.message().topic()].push_back(event.message().offset());
    for (size_t i = 0; i < wanted_.size(); ++i) {
      auto& [subscribe, confirmed, live] = wanted_[i];
      const std::string& topic = subscribe.topic();
      confirmed |= event.reply().id() == i + 1;
      if (HasWildcard(topic)) {
        live |= event.caught_up().pattern() == topic;
        if (event.has_cursor() && event.cursor().pattern() == (live ? "" : topic))
          subscribe.set_cursor(event.cursor().value());
      } else if (event.reply().id() == i + 1) {
        *subscribe.mutable_since() = event.reply().position();
        live = true;
      } else if (event.message().topic() == topic) {
        subscribe.mutable_since()->set_offset(event.message().offset());
      }
    }
  }

  std::vector<Wanted> wanted_;
  std::unique_ptr<TestStream> stream_;
};

std::vector<uint64_t> OffsetsAfter(uint64_t after, uint64_t last) {
  return std::views::iota(after + 1, last + 1) | std::ranges::to<std::vector>();
}

size_t AnyFrameSize(std::mt19937& random) { return size_t{1} << (random() % 13); }

class PatternModel : public Deployment {
 protected:
  // Returns once they are published. Every so often one has no data.
  void PublishSome(TestStream& stream, std::mt19937& random, Offsets& heads) {
    v1::ClientFrame frame;
    for (size_t runs = 1 + random() % 6; runs > 0; --runs) {
      // New topics go on appearing.
      const std::string topic =
          RandomTopic(random, false) + (random() % 8 == 0 ? std::to_string(random() % 50) : "");
      for (size_t count = 1 + random() % 3; count > 0; --count) {
        const bool empty = random() % 10 == 0;
        AddPublish(frame, topic, empty ? "" : std::string(1 + random() % 100, 'x'));
        ++heads[topic];
        const MutexLock lock(mu_);
        cleared_[topic] = empty;
      }
    }
    for (const v1::Reply& reply : stream.Call(frame)) ASSERT_FALSE(reply.has_error());
  }

  // Reads a little, or is cut, or comes back.
  void Stumble(Follower& follower, std::mt19937& random) {
    if (!follower.connected()) {
      if (random() % 4 == 0) follower.Reconnect(Connect(random));
    } else if (random() % 12 == 0) {
      follower.Cut(AnyFrameSize(random));
    } else {
      for (size_t frames = random() % 6; frames > 0; --frames) follower.Read(AnyFrameSize(random));
    }
  }

  void Begin(Follower& follower, std::mt19937& random) {
    follower.Reconnect(Connect(random));
    ASSERT_TRUE(Eventually([&] { return follower.Read(1), follower.confirmed(); }));
  }

  // It has each matching topic's messages after its offset in `starts`, once and in order.
  void ExpectAll(Follower& follower, Offsets starts, const Offsets& heads, std::mt19937& random) {
    decltype(follower.got) expected;
    size_t messages = 0;
    for (const auto& [topic, head] : heads) {
      if (!follower.Matches(topic) || starts[topic] == head) continue;
      expected[topic] = OffsetsAfter(starts[topic], head);
      messages += head - starts[topic];
    }
    if (!follower.connected()) follower.Reconnect(Connect(random));
    EXPECT_TRUE(Eventually([&] {
      follower.Read(Outbox::kFrameSize);
      size_t got = 0;
      for (const auto& [topic, offsets] : follower.got) got += offsets.size();
      return got >= messages && follower.caught_up();
    }));
    EXPECT_EQ(follower.got, expected);
  }

  bool IsCleared(const std::string& topic) {
    const MutexLock lock(mu_);
    return cleared_[topic];
  }

 private:
  Mutex mu_;
  std::map<std::string, bool> cleared_ ABSL_GUARDED_BY(mu_);
};

TEST_P(PatternModel, OverlappingSubscriptionsResumeWithNoHoleOrRepeat) {
  Start();
  std::mt19937 random(1);
  const auto writer = Connect(random);
  Offsets heads;
  for (int round = 0; round < 25 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    std::set<std::string> wanted = {round % 2 == 0 ? "*.>" : "a.*"};
    for (size_t more = random() % 4; more > 0; --more) wanted.insert(RandomTopic(random, true));
    Follower follower;
    for (const std::string& pattern : wanted) follower.Want(pattern);
    Begin(follower, random);
    const Offsets starts = heads;
    for (int step = 0; step < 120; ++step) {
      if (random() % 2 == 0) PublishSome(*writer, random, heads);
      Stumble(follower, random);
    }
    ExpectAll(follower, starts, heads, random);
  }
}

TEST_P(PatternModel, CursorsAreExactWhilePublishersRace) {
  Start({.min_workers = 4});
  std::mt19937 random(2);
  std::array<Follower, 3> followers;
  for (Follower& follower : followers) {
    for (const char* pattern : {"a", "a.>", "*.b"}) follower.Want(pattern);
    Begin(follower, random);
  }
  std::array<Offsets, 3> counts;
  std::atomic<size_t> running = counts.size();
  std::vector<std::jthread> publishers;
  for (Offsets& count : counts) {
    publishers.emplace_back([&, seed = random()] {
      std::mt19937 own(seed);
      const auto writer = Connect(own);
      for (int i = 0; i < 250; ++i) PublishSome(*writer, own, count);
      --running;
    });
  }
  while (running > 0) Stumble(followers[random() % followers.size()], random);
  publishers.clear();
  Offsets heads;
  for (const Offsets& count : counts) {
    for (const auto& [topic, messages] : count) heads[topic] += messages;
  }
  for (Follower& follower : followers) ExpectAll(follower, {}, heads, random);
}

TEST_P(PatternModel, LastGivesEachTopicsNewestAsOfTheSubscribeAndThenTheRest) {
  Start({.retain = {"a.>=1h"}});
  std::mt19937 random(3);
  const auto writer = Connect(random);
  Offsets heads;
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    v1::Subscribe start;
    start.set_last(random() % 2 == 0 ? 1 : random() % 5);
    Follower follower;
    follower.Want(std::array{">", "a.*", "*.b.*", "*.a*"}[random() % 4], start);
    Begin(follower, random);
    Offsets starts;
    for (const auto& [topic, head] : heads) {
      const bool cleared = ModelMatches("a.>", topic) && IsCleared(topic);
      starts[topic] = cleared ? head : head - std::min<uint64_t>(start.last(), head);
    }
    for (int step = 0; step < 40; ++step) {
      if (random() % 2 == 0) PublishSome(*writer, random, heads);
      Stumble(follower, random);
    }
    ExpectAll(follower, starts, heads, random);
  }
}

TEST_P(PatternModel, WithoutHistoryLastGivesExactlyWhatIsRetained) {
  Start({.history_size = 0, .retain = {"a.>=1h", "b=1h"}, .redis_history_size = 0});
  std::mt19937 random(4);
  const auto writer = Connect(random);
  Offsets heads;
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    for (int i = 0; i < 10; ++i) PublishSome(*writer, random, heads);
    v1::Subscribe start;
    start.set_last(1 + random() % 3);
    Follower follower;
    follower.Want(">", start);
    Begin(follower, random);
    int steps = 0;
    ASSERT_TRUE(Eventually([&] {
      if (++steps < 100 || !follower.connected()) {
        Stumble(follower, random);
      } else {
        follower.Read(Outbox::kFrameSize);
      }
      return follower.caught_up();
    }));
    std::map<std::string, size_t> expected;
    for (const auto& [topic, head] : heads) {
      if ((topic == "b" || ModelMatches("a.>", topic)) && !IsCleared(topic)) expected[topic] = 1;
    }
    // A lone broker forgets a cleared topic's offsets too, so only counts can be compared.
    std::map<std::string, size_t> counts;
    for (const auto& [topic, offsets] : follower.got) counts[topic] = offsets.size();
    EXPECT_EQ(counts, expected);
  }
}

TEST_P(PatternModel, AStartFromATimeHasWhatWasPublishedSince) {
  Start();
  std::mt19937 random(5);
  const auto writer = Connect(random);
  Offsets heads;
  const auto next_millisecond = [] {
    const int64_t before = UnixMilliseconds();
    EXPECT_TRUE(Eventually([&] { return UnixMilliseconds() > before; }));
    return before + 1;
  };
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    v1::Subscribe start;
    start.set_since_unix_ms(next_millisecond());
    next_millisecond();
    const Offsets starts = heads;
    for (int i = 0; i < 10; ++i) PublishSome(*writer, random, heads);
    Follower follower;
    follower.Want(std::array{">", "a.*", "b", "a.a"}[random() % 4], start);
    for (int step = 0; step < 20; ++step) {
      if (random() % 2 == 0) PublishSome(*writer, random, heads);
      Stumble(follower, random);
    }
    ExpectAll(follower, starts, heads, random);
  }
}

INSTANTIATE_TEST_SUITE_P(Logs, PatternModel, testing::Bool(), NameOfLog);

}  // namespace
}  // namespace hawser
