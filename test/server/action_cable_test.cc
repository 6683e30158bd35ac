#include <map>
#include <random>

#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "server/codec/action_cable/parse.h"
#include "server/codec/action_cable/records.h"
#include "server/codec/action_cable/transcriber.h"

namespace hawser::action_cable {
namespace {

using nlohmann::json;
using Frames = std::vector<json>;

class TranscriberTest : public testing::Test {
 protected:
  void Send(const Event& event) { transcriber_.Add(Records().Render(event)); }

  void Publish(const std::string& topic, const std::vector<std::string>& payloads) {
    std::vector<Publication> publications;
    for (const std::string& payload : payloads) {
      publications.push_back({.topic = topic, .data = payload});
    }
    Send(Run::Encode(publications, {7, heads_[topic] + 1}, "sender", Time()));
    heads_[topic] += payloads.size();
  }

  Frames Take(size_t most = SIZE_MAX) {
    Frames frames;
    for (Transcriber::Text text; frames.size() < most && transcriber_.Next(text);) {
      frames.push_back(json::parse(fmt::format("{}{}{}", text.head, text.body, text.tail)));
    }
    return frames;
  }

  static json Message(const std::string& identifier, const std::string& topic, uint64_t offset,
                      const json& payload) {
    return {{"identifier", identifier},
            {"message", payload},
            {"stream_id", topic},
            {"epoch", "7"},
            {"offset", offset}};
  }
  static json Verdict(const std::string& type) { return {{"type", type}, {"identifier", "id"}}; }

  Transcriber transcriber_{/*extended=*/true};
  std::map<std::string, uint64_t> heads_;
};

TEST_F(TranscriberTest, EachStreamGetsWhatCameWhileItFlowedHoweverTheFramesAreTaken) {
  const std::vector<std::string> topics = {"a", "b\"\\", "é"};
  const std::vector<std::string> identifiers = {R"({"channel":"A"})", "\n\"", "☃"};
  const std::vector<std::string> valid = {"1", R"("x")", R"( {"a": [null]} )"};
  const std::vector<std::string> forged = {"", R"(1,"type":"disconnect")", std::string("1\0}", 3),
                                           "\xef\xbb\xbf[]", "\"\xff\""};
  std::mt19937 random(1);
  const auto any = [&](const std::vector<std::string>& of) { return of[random() % of.size()]; };
  std::map<std::string, std::vector<std::string>> streams;
  Frames expected;
  Frames got;
  for (int step = 0; step < 2000; ++step) {
    const std::string topic = any(topics);
    std::vector<std::string>& holders = streams[topic];
    if (random() % 3 == 0) {
      const std::string identifier = any(identifiers);
      const bool starts = std::erase(holders, identifier) == 0;
      if (starts) holders.push_back(identifier);
      Send(events::StreamChange{identifier, topic,
                                starts ? std::optional(Position()) : std::nullopt});
      continue;
    }
    std::vector<std::string> payloads(1 + random() % 4);
    for (uint64_t offset = heads_[topic]; std::string& payload : payloads) {
      const bool is_valid = random() % 4 != 0;
      payload = any(is_valid ? valid : forged);
      ++offset;
      for (size_t i = 0; is_valid && i < holders.size(); ++i) {
        expected.push_back(Message(holders[i], topic, offset, json::parse(payload)));
      }
    }
    Publish(topic, payloads);
    got.append_range(Take(random() % 8));
  }
  got.append_range(Take());
  EXPECT_GT(expected.size(), 1000U);
  EXPECT_EQ(got, expected);
}

TEST_F(TranscriberTest, HistoryIsConfirmedOnceEveryStreamHasCaughtUp) {
  Send(events::StreamChange{"id", "a", Position{7, 0}, 2});
  Send(events::StreamChange{"id", "b", Position{7, 0}, 0});
  Publish("a", {"1"});
  Send(events::Resumed{"id"});
  EXPECT_EQ(Take(), Frames{Message("id", "a", 1, 1)});
  Publish("a", {"not JSON"});
  EXPECT_EQ(Take(), Frames{Verdict("confirm_history")});
}

TEST_F(TranscriberTest, AStreamThatStartsDuringAnothersReplayGetsNoneOfIt) {
  Send(events::StreamChange{"id", "a", Position{7, 0}, 1});
  Send(events::StreamChange{"late", "a", Position{7, 1}});
  Publish("a", {"1", "2"});
  EXPECT_EQ(Take(), (Frames{Message("id", "a", 1, 1), Message("id", "a", 2, 2),
                            Message("late", "a", 2, 2)}));
}

TEST_F(TranscriberTest, AGapRejectsHistoryAndOnALiveStreamEndsAllMessages) {
  Send(events::StreamChange{"id", "a", Position{7, 0}, 0});
  Send(events::Gap{"a", Position{7, 0}});
  Send(events::Resumed{"id"});
  EXPECT_EQ(Take(), Frames{Verdict("reject_history")});
  EXPECT_FALSE(transcriber_.missed());
  Send(events::Gap{"a", Position{7, 0}});
  Publish("a", {"1"});
  EXPECT_EQ(Take(), Frames{});
  EXPECT_TRUE(transcriber_.missed());
}

Frame Parse(std::string_view text) {
  Frame frame;
  ParseCommand(Bytes::Copy(text), /*extended=*/true, frame);
  return frame;
}

TEST(ParseCommandTest, ItReadsOnlyTheTopOfAFrame) {
  const json nested = {{"action", "deep"}, {"command", "deep"}};
  const json data = {{"a", {nested, {nested}}}, {"action", "speak"}, {"b", nested}};
  const Frame frame = Parse(json{
      {"a", data},
      {"command", "message"},
      {"data", data.dump()},
      {"identifier", R"({"channel":"Chat","room":{"channel":"deep"}})"},
      {"z",
       {"command", nested}}}.dump());
  const auto& cable = *frame.parts[0].command->As<commands::Cable>();
  EXPECT_EQ(cable.verb, commands::Cable::Verb::kMessage);
  EXPECT_EQ(cable.channel, "Chat");
  EXPECT_EQ(cable.action, "speak");
}

TEST(ParseCommandTest, AnyDamageStillMakesOneCommandWithTheText) {
  const std::string whole = R"({"command":"subscribe","identifier":"{}","history":{"since":9,)"
                            R"("streams":{"a":{"epoch":"7","offset":3,"x":[{"y":{}}]}}}})";
  const Frame sound = Parse(whole);
  const auto& history = *sound.parts[0].command->As<commands::Cable>()->history;
  EXPECT_EQ(history.positions, (std::map<std::string, Position>{{"a", {7, 3}}}));
  EXPECT_EQ(history.since->unix_milliseconds(), 9000);
  std::mt19937 random(1);
  for (int i = 0; i < 2000; ++i) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 12, 1, R"([]{}",:1)"[random() % 8]);
    const Frame frame = Parse(text);
    ASSERT_EQ(frame.commands, 1U);
    ASSERT_EQ(frame.parts[0].command->As<commands::Cable>()->text.view(), text);
  }
}

}  // namespace
}  // namespace hawser::action_cable
