// Publishes that are sent more than once, by their numbers and by their keys.

#include <map>

#include "test/server/model/deployment.h"

namespace hawser {
namespace {

// Each topic's data, in order.
using Contents = std::map<std::string, std::vector<std::string>>;

class PublishOnceModel : public Deployment {
 protected:
  // Reads it back from history.
  Contents Published(std::mt19937& random) {
    const auto reader = Connect(random);
    v1::ClientFrame frame;
    v1::Subscribe& subscribe = *frame.add_commands()->mutable_subscribe();
    subscribe.set_topic(">");
    subscribe.set_last(UINT32_MAX);
    reader->Send(frame);
    Contents contents;
    EXPECT_TRUE(Eventually([&] {
      for (const v1::ServerFrame read = reader->Read(); const v1::Event& event : read.events()) {
        if (event.has_caught_up()) return true;
        if (event.has_message())
          contents[event.message().topic()].push_back(event.message().data());
      }
      return false;
    }));
    return contents;
  }
};

// A publisher whose connections break, and whose old ones may go on running what they had.
struct Resender {
  struct Message {
    std::string topic;
    uint64_t offset;  // Where it must land.
    int64_t first_sent = 0;
  };

  // The next few after those that this stream has had. Frames are cut differently each time.
  v1::ClientFrame NextFrame(std::mt19937& random, Contents& model) {
    v1::ClientFrame frame;
    v1::Numbering& numbering = *frame.mutable_numbering();
    numbering.set_publisher(std::string(16, name));
    numbering.set_stream(streams);
    numbering.set_first(sent + 1);
    numbering.set_unanswered(answered + 1);
    const bool again = sent < messages.size();
    if (again) numbering.set_first_sent_unix_ms(messages[sent].first_sent);
    std::string topic;
    for (size_t count = 1 + random() % 8; count > 0 && again == (sent < messages.size()); --count) {
      const std::string data = std::to_string(sent + 1);
      if (!again) {
        if (topic.empty() || random() % 3 == 0) topic = fmt::format("{}.{}", name, random() % 3);
        model[topic].push_back(data);
        messages.push_back({topic, model[topic].size(), UnixMilliseconds()});
      }
      AddPublish(frame, messages[sent++].topic, data);
    }
    for (v1::Command& command : *frame.mutable_commands()) command.set_id(1);
    return frame;
  }

  void TakeReplies() {
    for (const v1::ServerFrame read = stream->Read(); const v1::Event& event : read.events()) {
      if (!event.has_reply()) continue;
      ASSERT_FALSE(event.reply().has_error()) << event.DebugString();
      ASSERT_EQ(event.reply().position().offset(), messages[answered++].offset);
      duplicates += event.reply().duplicate() ? 1 : 0;
    }
  }

  void Reconnect(std::unique_ptr<TestStream> next) {
    old_stream = std::exchange(stream, std::move(next));
    delayed_on_old = std::exchange(delayed, {});
    ++streams;
    sent = answered;
  }

  char name = 'a';
  std::vector<Message> messages;
  size_t sent = 0;
  size_t answered = 0;
  size_t duplicates = 0;
  uint32_t streams = 0;
  std::unique_ptr<TestStream> stream;
  std::unique_ptr<TestStream> old_stream;
  // Frames that have been sent, and have not reached the broker.
  std::deque<v1::ClientFrame> delayed;
  std::deque<v1::ClientFrame> delayed_on_old;
};

void DeliverOne(std::deque<v1::ClientFrame>& frames, TestStream* stream) {
  if (frames.empty()) return;
  stream->Send(frames.front());
  frames.pop_front();
}

TEST_P(PublishOnceModel, NumberedPublishesLandOnceAndInOrderHoweverTheyAreResent) {
  Start({.min_workers = 4});
  std::mt19937 random(1);
  Contents model;
  std::array<Resender, 3> publishers = {Resender{'a'}, Resender{'b'}, Resender{'c'}};
  for (Resender& publisher : publishers) publisher.Reconnect(Connect(random));
  for (int step = 0; step < 12'000 && !HasFailure(); ++step) {
    Resender& publisher = publishers[random() % publishers.size()];
    const size_t choice = random() % 40;
    if (choice == 0) {
      publisher.Reconnect(Connect(random));
    } else if (choice < 12) {
      publisher.delayed.push_back(publisher.NextFrame(random, model));
    } else if (choice < 26) {
      DeliverOne(publisher.delayed, publisher.stream.get());
    } else if (choice < 34) {
      DeliverOne(publisher.delayed_on_old, publisher.old_stream.get());
    } else {
      // Or the test would be far ahead of the broker, and nothing would be answered.
      const size_t before = publisher.answered;
      const size_t arrived = publisher.delayed.empty()
                                 ? publisher.sent
                                 : publisher.delayed.front().numbering().first() - 1;
      ASSERT_TRUE(Eventually([&] {
        return publisher.TakeReplies(),
               publisher.answered > before || before == arrived || HasFailure();
      }));
    }
  }
  for (Resender& publisher : publishers) {
    while (publisher.sent < publisher.messages.size())
      publisher.delayed.push_back(publisher.NextFrame(random, model));
    while (!publisher.delayed.empty()) DeliverOne(publisher.delayed, publisher.stream.get());
    ASSERT_TRUE(Eventually([&] {
      return publisher.TakeReplies(), publisher.answered == publisher.sent || HasFailure();
    }));
    EXPECT_GT(publisher.duplicates, 0U);
  }
  EXPECT_EQ(Published(random), model);
}

TEST_P(PublishOnceModel, AKeyIsPublishedOnceOnEachTopicAndRepeatsGetItsPosition) {
  Start();
  std::mt19937 random(2);
  const std::array streams = {Connect(random), Connect(random), Connect(random), Connect(random)};
  Contents model;
  std::map<std::pair<std::string, std::string>, uint64_t> offsets;  // By topic and key.
  for (int step = 0; step < 600; ++step) {
    v1::ClientFrame frame;
    std::vector<std::pair<uint64_t, bool>> expected;
    for (size_t count = 1 + random() % 8; count > 0; --count) {
      const std::string topic = std::to_string(random() % 2);
      const std::string key = random() % 4 == 0 ? "" : std::to_string(step / 2 + random() % 4);
      const std::string data = std::to_string(random());
      AddPublish(frame, topic, data).set_idempotency_key(key);
      uint64_t& offset = offsets[{topic, key}];
      const bool duplicate = offset != 0 && !key.empty();
      if (!duplicate) {
        model[topic].push_back(data);
        offset = model[topic].size();
      }
      expected.emplace_back(offset, duplicate);
    }
    std::vector<std::pair<uint64_t, bool>> actual;
    for (const v1::Reply& reply : streams[random() % streams.size()]->Call(frame)) {
      actual.emplace_back(reply.position().offset(), reply.duplicate());
    }
    ASSERT_EQ(actual, expected) << "step " << step;
  }
  EXPECT_EQ(Published(random), model);
}

INSTANTIATE_TEST_SUITE_P(Logs, PublishOnceModel, testing::Bool(), NameOfLog);

}  // namespace
}  // namespace hawser
