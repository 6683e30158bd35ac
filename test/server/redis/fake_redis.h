#ifndef HAWSER_TEST_SERVER_REDIS_FAKE_REDIS_H_
#define HAWSER_TEST_SERVER_REDIS_FAKE_REDIS_H_

#include "gtest/gtest.h"
#include "server/log/redis/partition_link.h"
#include "test/server/redis/fake_network.h"

namespace hawser::redis {

using Words = FakeNetwork::Words;

// It only pretends to run the scripts, and its log never has anything to read.
struct FakeServer {
  std::optional<std::string> Answer(const Words& command) {
    const std::string& name = command[0];
    if (name == "ASKING") ++asked;
    if (name == "INFO") return Text(fmt::format("\nrole:{}\nmaster_replid:abc\n", role));
    if (name == "PUBSUB") return List({Text(""), Integer(0)});
    if (name == "SCRIPT") return Text(command[2]);  // A script is its own hash.
    if (name == "XREAD" && command[3] == "BLOCK") return std::nullopt;
    if (name != "EVALSHA") return List({});
    if (command[1] == SourceOf(Script::kOpen))
      return List({Integer(newest), List({Integer(1), Text(""), Integer(1)})});
    if (frozen) return std::nullopt;
    if (!refusal.empty()) return Failure(std::exchange(refusal, ""));
    const auto arguments = std::span(command).subspan(4 + Keys().size());
    if (command[1] == SourceOf(Script::kPublish)) return Publish(arguments);
    scripts.emplace_back(arguments.begin(), arguments.end());
    return List({Integer(newest), List({})});
  }

  std::string Publish(std::span<const std::string> arguments) {
    Words& topics = scripts.emplace_back();
    std::string heads;
    arguments = arguments.subspan(2);  // It keeps no receipts, and retains nothing.
    while (!arguments.empty()) {
      size_t next = 1;
      size_t bytes = 0;
      for (Unpacker sizes(arguments[0]); !sizes.rest().empty(); bytes = sizes.Small()) {
        const std::string& topic = topics.emplace_back(arguments[next++]);
        heads += Doubles({0, 7, offsets[topic] += sizes.Small(), 0, 0, 0});
      }
      arguments = arguments.subspan(next + (bytes + kPieceSize - 1) / kPieceSize);
    }
    return List({Integer(newest += growth), List({Text(heads)})});
  }

  std::string role = "master";
  // These two are for the scripts that follow an opening.
  std::string refusal;  // Of the next.
  bool frozen = false;
  uint64_t newest = 1;
  uint64_t growth = 0;
  int asked = 0;
  std::vector<Words> scripts;  // The arguments of each that was run, or a publish's topics.
  std::map<std::string, uint64_t> offsets;
};

// Real PartitionLinks to two fake servers.
class FakeRedisTest : public testing::Test, private Locator, private Tail::Reader {
 protected:
  // The first partition is on "a", and any others are on "b".
  void Open(size_t partitions) {
    network_.servers["a:1"] = [this](const Words& command) { return a_.Answer(command); };
    network_.servers["b:1"] = [this](const Words& command) { return b_.Answer(command); };
    routes_.assign(partitions, "b:1");
    routes_[0] = "a:1";
    for (size_t i = 0; i < partitions; ++i) {
      links_.emplace_back(config_, network_, static_cast<Locator&>(*this), i,
                          static_cast<Tail::Reader&>(*this));
    }
    Turn();
    Turn();
  }

  // There is no pause before a redial.
  void Turn() {
    network_.Deliver();
    for (PartitionLink& link : links_) {
      link.Work(Clock::now() + std::chrono::seconds(1));
      link.Confirm();
    }
  }

  const Options options_{};
  const Credentials credentials_{options_};
  const Config config_{.credentials = credentials_, .timeout = std::chrono::hours(1)};
  FakeServer a_;
  FakeServer b_;
  FakeNetwork network_;
  std::vector<Route> routes_;
  std::deque<PartitionLink> links_;

 private:
  void Work(Time /*now*/) override {}
  size_t partitions() const override { return routes_.size(); }
  const Route& RouteOf(size_t partition) const override { return routes_[partition]; }
  bool OnBatch(const Batch& /*batch*/, Wakeups& /*wakeups*/) override { return true; }
  void OnLoss(Tail::Loss /*loss*/, Wakeups& /*wakeups*/) override {}
};

}  // namespace hawser::redis

#endif  // HAWSER_TEST_SERVER_REDIS_FAKE_REDIS_H_
