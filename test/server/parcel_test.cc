#include "server/outbox/parcel.h"

#include <array>
#include <random>
#include <thread>

#include "gtest/gtest.h"
#include "server/codec/protobuf/render.h"

namespace hawser {
namespace {

class Padding final : public Encoding {
 public:
  explicit Padding(size_t size) : Encoding(/*sends_runs_as_they_are=*/false), size_(size) {}

  Bytes Render(const Event& /*event*/) const override {
    return Bytes::Copy(std::string(size_, ' '));
  }

 private:
  const size_t size_;
};

Run RunOf(std::string_view topic) {
  const Publication publication{.topic = topic, .data = "data"};
  return Run::Encode({&publication, 1}, {1, 1}, "", Time());
}

TEST(Parcel, ItKnowsItsTopic) {
  Backlog backlog(kMiB);
  EXPECT_EQ(Parcel(RunOf("a"), backlog).topic(), "a");
  EXPECT_EQ(Parcel(events::Gap{"b.*"}, backlog).topic(), "b.*");
  EXPECT_EQ(Parcel(events::StreamChange{"handle", "c"}, backlog).topic(), "c");
  EXPECT_EQ(Parcel(events::PresenceChange{"d"}, backlog).topic(), "d");
  EXPECT_EQ(Parcel(events::Transmission{"handle", "data"}, backlog).topic(), "");
}

TEST(Parcel, ProtobufClientsShareTheRunsOwnBytes) {
  Backlog backlog(kMiB);
  const Parcel parcel(RunOf("a"), backlog);
  const int64_t charged = backlog.bytes();
  EXPECT_EQ(parcel.RenderedIn(protobuf::ServerFrames()).data(), parcel.run()->bytes.data());
  EXPECT_EQ(backlog.bytes(), charged);
}

TEST(Parcel, EachRenderingIsKeptAndChargedOnceWhileThreadsRace) {
  Backlog backlog(kMiB);
  const Padding small(10'000);
  const Padding large(100'000);
  for (int round = 0; round < 200; ++round) {
    const Parcel parcel(RunOf("a"), backlog, Parcel::kFree);
    std::array<const Bytes*, 4> seen{};
    {
      std::vector<std::jthread> threads;
      for (size_t i = 0; i < seen.size(); ++i) {
        threads.emplace_back([&, i] { seen[i] = &parcel.RenderedIn(i % 2 == 0 ? small : large); });
      }
    }
    ASSERT_EQ(seen[0], seen[2]);
    ASSERT_EQ(seen[1], seen[3]);
    ASSERT_NEAR(backlog.bytes(), 110'000, 1'000);
  }
  EXPECT_EQ(backlog.bytes(), 0);
}

// Frames are filled by this figure, and a client refuses one that is far over the size promised.
TEST(Parcel, ItsSizeCoversWhatAProtobufClientReceivesAndIsNotTwiceThat) {
  Backlog backlog(kMiB);
  std::mt19937 random(1);
  const auto text = [&](size_t most) { return std::string(random() % most, 'x'); };
  for (int i = 0; i < 1'000; ++i) {
    const Position position{random(), random() % 1'000'000};
    const absl::Status error = absl::AbortedError(text(2'000));
    for (const Event& event : std::initializer_list<Event>{
             events::Reply{random(), random(), {}, position, random(), text(5'000)},
             events::Reply{random(), random(), error},
             events::PublishReplies{{random() % 100, {random() % 1'000, random(), position}}},
             events::PublishReplies{{random() % 100, {random() % 1'000, random(), error}}},
             events::Gap{text(255), position}, events::Transmission{text(255), text(5'000)},
             events::StreamChange{text(255), text(255), position},
             events::PresenceChange{
                 text(255), {random() % 100, text(255)}, {random() % 100, text(9)}},
             events::Goodbye{{CloseReason::kKicked, error}, random()}}) {
      const Parcel parcel(event, backlog);
      const size_t sent = parcel.RenderedIn(protobuf::ServerFrames()).size();
      ASSERT_LE(sent, parcel.size() + 32) << event.index();
      ASSERT_LE(parcel.size(), 2 * sent + 32) << event.index();
    }
  }
}

TEST(Run, ItsMessagesReadBackFromAnyOffset) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const std::string sender(random() % 2, 's');
    std::vector<std::string> data(1 + random() % 20);
    std::vector<Publication> publications;
    std::vector<std::string> headers(data.size());
    for (size_t i = 0; i < data.size(); ++i) {
      data[i].assign(random() % 300, static_cast<char>(random()));
      publications.push_back({.topic = "topic", .data = data[i]});
      if (random() % 2 == 0) {
        ASSERT_TRUE(SetHeaders({{"a", "b"}, {"c", ""}}, headers[i], publications[i]).ok());
      }
    }
    size_t next = random() % data.size();
    const hawser::Run run =
        hawser::Run::Encode(publications, {7, 120}, sender, Time()).After(119 + next);
    EXPECT_EQ(run.topic(), "topic");
    run.ForEach([&](const hawser::Run::Message& message) {
      EXPECT_EQ(message.position, (Position{7, 120 + next}));
      EXPECT_EQ(message.sender, sender);
      EXPECT_EQ(message.data, data.at(next++));
    });
    EXPECT_EQ(next, data.size());
  }
}

}  // namespace
}  // namespace hawser
