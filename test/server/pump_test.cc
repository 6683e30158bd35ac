// The pump under a listener that is neither gRPC nor Protobuf: its streams are in memory, its
// encoding is lines of text, and the test is its event loop and its clock.
#include "server/listeners/pump.h"

#include <atomic>
#include <deque>

#include "absl/synchronization/notification.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/app/core.h"
#include "test/server/support.h"

namespace hawser {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::Not;

class Lines final : public Encoding {
 public:
  Lines() : Encoding(/*sends_runs_as_they_are=*/false) {}

  Bytes Render(const Event& event) const override {
    std::string text;
    if (const auto* run = std::get_if<Run>(&event)) {
      ++runs_rendered;
      run->ForEach([&](const Run::Message& message) {
        text += fmt::format("{}@{} {}\n", TopicOf(event), message.position.offset, message.data);
      });
    } else if (std::holds_alternative<events::Welcome>(event)) {
      text = "welcome\n";
    } else if (std::holds_alternative<events::Heartbeat>(event)) {
      text = "ping\n";
    } else if (std::holds_alternative<events::Goodbye>(event)) {
      text = "goodbye\n";
    }
    return Bytes::Copy(text);
  }

  mutable std::atomic<int> runs_rendered = 0;
};

struct FakeStream final : Pump::Stream {
  FakeStream(IoThread& thread, const Encoding& encoding) : pump(*this, thread, encoding) {}

  void Read() override { reading = true; }
  void Write(std::span<const Pump::Piece> pieces) override {
    EXPECT_FALSE(std::exchange(writing, true));
    for (const Pump::Piece& piece : pieces) received += piece.bytes->view();
  }
  void Finish(const absl::Status& status) override { finished = status; }
  void Abort() override { aborted = true; }
  void Hold(int64_t bytes) override { held += bytes; }

  template <typename Kind>
  void Send(Kind kind, size_t times = 1) {
    ASSERT_TRUE(std::exchange(reading, false));
    Frame frame;
    while (times-- > 0) frame.Add(std::make_unique<Command>(Command{.kind = kind}), 0);
    pump.OnFrame(std::move(frame));
  }

  Pump pump;
  std::weak_ptr<Connection> connection;
  bool stalled = false;  // Its writes do not end.
  bool reading = false;
  bool writing = false;
  bool aborted = false;
  std::optional<absl::Status> finished;
  std::string received;
  int64_t held = 0;
};

class PumpTest : public testing::Test {
 protected:
  void TearDown() override {
    for (FakeStream& stream : streams_) {
      stream.pump.OnClosed();
      if (stream.writing) stream.pump.OnWritten(false);
      EXPECT_EQ(stream.held, 0);
    }
    EXPECT_TRUE(core_.registry.AwaitEmpty(Clock::now() + 30s));
    EXPECT_TRUE(core_.executor.AwaitIdle(Clock::now() + 30s));
    thread_.StopRinging();
    EXPECT_EQ(core_.backlog.bytes(), 0);
  }

  FakeStream& Open() {
    FakeStream& stream = streams_.emplace_back(thread_, lines_);
    const std::string peer = std::to_string(streams_.size());
    auto connection = core_.dispatcher.Connect({.peer = peer}, thread_.ready_list());
    stream.connection = connection;
    stream.pump.Start(std::move(connection));
    Until([&] { return stream.received == "welcome\n" && !stream.writing; });
    return stream;
  }
  FakeStream& Subscriber(const Start& start = FromNow()) {
    FakeStream& stream = Open();
    stream.Send(commands::Subscribe{"t", start});
    core_.executor.AwaitIdle(Time::max());
    return stream;
  }
  void Publish(const std::string& data) {
    const Publication publication{.topic = "t", .data = data};
    Wakeups wakeups;
    core_.hub.Publish({&publication, 1}, "", Clock::now(), wakeups);
  }

  void Spin() {
    thread_.SetNow(now_);
    thread_.OnRing();
    thread_.RunRoundIfDue(/*idle=*/true);
    for (FakeStream& stream : streams_) {
      if (!stream.stalled && std::exchange(stream.writing, false)) stream.pump.OnWritten(true);
    }
  }
  template <typename Condition>
  void Until(const Condition& condition) {
    ASSERT_TRUE(Eventually([&] { return Spin(), condition(); }));
  }
  void Pass(Duration time) {
    now_ += time;
    thread_.SetNow(now_);
    for (FakeStream& stream : streams_) stream.pump.Tick();
    Spin();
  }

  const Lines lines_;
  const LiveOptions options_{{.max_queue = 800}};
  Core core_{options_, {}};
  IoThread thread_{{.heartbeat = 10s, .write_memory = 64 * kMiB}, [] {}};
  std::deque<FakeStream> streams_;
  Time now_ = Clock::now();
};

TEST_F(PumpTest, AMessageIsRenderedOnceForAllWhoShareAnEncodingAndNotByThePublisher) {
  for (int i = 0; i < 10; ++i) Subscriber();
  Publish("hello");
  EXPECT_EQ(lines_.runs_rendered, 0);
  for (FakeStream& stream : streams_)
    Until([&] { return stream.received == "welcome\nt@1 hello\n"; });
  EXPECT_EQ(lines_.runs_rendered, 1);
}

TEST_F(PumpTest, AReplayGoesAtTheStreamsPaceAndThenLive) {
  for (int i = 0; i < 50; ++i) Publish(std::string(100 * kKiB, 'x'));
  FakeStream& stream = Subscriber(Last{50});
  stream.stalled = true;
  Until([&] { return stream.writing; });
  Publish("live");
  Spin();
  EXPECT_LE(stream.received.size(), Outbox::kFrameSize);
  stream.stalled = false;
  Until([&] { return stream.received.ends_with("x\nt@51 live\n"); });
  EXPECT_EQ(std::ranges::count(stream.received, '@'), 51);
}

TEST_F(PumpTest, NothingIsReadWhileTheConnectionHasItsShareOfTheQueue) {
  absl::Notification go;
  ChannelDefinition slow{"slow", [] { return std::make_unique<Channel>(); }};
  slow.actions.push_back({"wait", [&](Channel&, std::string_view) {
                            go.WaitForNotification();
                            return std::string();
                          }});
  ASSERT_TRUE(core_.catalog.Add(slow).ok());
  FakeStream& stream = Open();
  stream.Send(commands::Join{"slow"});
  stream.Send(commands::Perform{"slow", "wait"}, 200);
  Spin();
  EXPECT_FALSE(stream.reading);
  go.Notify();
  Until([&] { return stream.reading; });
  core_.executor.AwaitIdle(Time::max());
}

TEST_F(PumpTest, OnlyAStreamThatHasBeenQuietGetsAHeartbeat) {
  FakeStream& quiet = Open();
  FakeStream& busy = Subscriber();
  Pass(6s);
  Publish("hello");
  Until([&] { return busy.received.ends_with("hello\n"); });
  Pass(6s);
  EXPECT_THAT(quiet.received, EndsWith("ping\n"));
  EXPECT_THAT(busy.received, Not(EndsWith("ping\n")));
}

TEST_F(PumpTest, ARefusedFrameEndsTheStreamWithAGoodbyeAndItsStatus) {
  FakeStream& stream = Open();
  stream.pump.OnFrame(absl::InvalidArgumentError("not a line"));
  Until([&] { return stream.finished.has_value(); });
  EXPECT_EQ(stream.received, "welcome\ngoodbye\n");
  EXPECT_EQ(stream.finished, absl::InvalidArgumentError("not a line"));
}

TEST_F(PumpTest, AClientThatDoesNotTakeItsGoodbyeIsCutOff) {
  FakeStream& stream = Open();
  stream.stalled = true;
  stream.connection.lock()->End(Phase::kDraining, ShutdownEnding());
  Until([&] { return stream.writing; });
  Pass(2s);
  EXPECT_FALSE(stream.aborted);
  Pass(1s);
  EXPECT_TRUE(stream.aborted);
  Until([&] { return stream.connection.expired(); });
}

TEST_F(PumpTest, AStreamThatClosesWhileAwaitingTheRoundIsNotWrittenTo) {
  FakeStream& leaving = Subscriber();
  FakeStream& staying = Subscriber();
  Publish("hello");
  thread_.OnRing();
  ASSERT_TRUE(thread_.has_round());
  leaving.pump.OnClosed();
  Until([&] { return staying.received.ends_with("hello\n"); });
  EXPECT_EQ(leaving.received, "welcome\n");
}

}  // namespace
}  // namespace hawser
