#include <deque>
#include <vector>

#include "base/units.h"
#include "client/dial.h"
#include "fmt/core.h"
#include "grpcpp/generic/generic_stub.h"
#include "hawser/v1/broker.pb.h"
#include "proto/wire.h"
#include "test/bench/driver.h"

namespace hawser::bench {
namespace {

class GrpcDriver final : public Driver {
 public:
  GrpcDriver(std::function<int(size_t connection)> port_of, bool acks)
      : port_of_(std::move(port_of)), acks_(acks) {}

  void Connect(size_t count) override {
    for (size_t i = 0; i < count; ++i) {
      const client::Endpoint endpoint{fmt::format("127.0.0.1:{}", port_of_(streams_.size()))};
      Stream& stream = streams_.emplace_back();
      stream.call = grpc::GenericStub(client::Dial(endpoint)->channel)
                        .PrepareCall(&stream.context, "/hawser.v1.Broker/Open", &queue_);
      stream.call->StartCall(Tag(streams_.size() - 1, kStarted));
      ++unconfirmed;
    }
  }

  void Subscribe(size_t connection, std::string_view pattern) override {
    v1::Command command;
    command.mutable_subscribe()->set_topic(std::string(pattern));
    Send(connection, command);
    ++unconfirmed;
  }

  void JoinEcho(size_t connection) override {
    v1::Command command;
    command.mutable_join()->set_channel("demo");
    Send(connection, command);
    ++unconfirmed;
  }

  void Echo(size_t connection, std::string_view payload) override {
    v1::Command command;
    command.mutable_perform()->set_handle("demo");
    command.mutable_perform()->set_action("echo");
    command.mutable_perform()->set_data(std::string(payload));
    Send(connection, command);
  }

  // Without acknowledgements only a failure is answered, as with NATS.
  void Publish(size_t connection, std::string_view topic, std::string_view payload) override {
    const size_t size = wire::FieldSize(topic.size()) + wire::FieldSize(payload.size());
    const size_t command_size = wire::FieldSize(size) + (acks_ ? 2 : 0);
    wire::Writer out(Extend(connection, wire::FieldSize(command_size)));
    out.Begin(v1::ClientFrame::kCommandsFieldNumber, command_size);
    if (acks_) {
      out.Varint(v1::Command::kIdFieldNumber, 1);
      ++unconfirmed;
    }
    out.Begin(v1::Command::kPublishFieldNumber, size);
    out.Bytes(v1::Publication::kTopicFieldNumber, topic);
    out.Bytes(v1::Publication::kDataFieldNumber, payload);
  }

  void Poll(Time deadline) override {
    for (const size_t connection : std::exchange(dirty_, {})) Write(connection);
    void* tag = nullptr;
    bool ok = false;
    gpr_timespec wait = gpr_time_from_nanos((deadline - Clock::now()).count(), GPR_TIMESPAN);
    // A bound on the events, so that a stream of them cannot keep the caller from its clock.
    for (int i = 0;
         i < 256 && queue_.AsyncNext(&tag, &ok, wait) == grpc::CompletionQueue::GOT_EVENT; ++i) {
      wait = gpr_inf_past(GPR_CLOCK_MONOTONIC);
      if (!ok) Fail("a stream ended");
      const auto number = reinterpret_cast<uintptr_t>(tag);
      Handle(number / 4, static_cast<Operation>(number % 4));
    }
  }

 private:
  static constexpr size_t kFrameSize = 1 * kMiB;

  enum Operation { kStarted = 1, kRead, kWritten };

  struct Stream {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
    grpc::ByteBuffer incoming;
    std::deque<std::string> frames;
    bool writing = true;  // Until it has started.
  };

  static std::string_view View(const grpc::Slice& slice) {
    return {reinterpret_cast<const char*>(slice.begin()), slice.size()};
  }

  static void* Tag(size_t connection, Operation operation) {
    return reinterpret_cast<void*>(4 * connection + operation);
  }

  char* Extend(size_t connection, size_t size) {
    std::deque<std::string>& frames = streams_[connection].frames;
    if (frames.empty()) dirty_.push_back(connection);
    if (frames.empty() || frames.back().size() + size > kFrameSize) frames.emplace_back();
    frames.back().resize(frames.back().size() + size);
    return &frames.back()[frames.back().size() - size];
  }

  void Send(size_t connection, v1::Command& command) {
    command.set_id(1);
    const std::string bytes = command.SerializeAsString();
    wire::Writer(Extend(connection, wire::FieldSize(bytes.size())))
        .Bytes(v1::ClientFrame::kCommandsFieldNumber, bytes);
  }

  void Write(size_t connection) {
    Stream& stream = streams_[connection];
    if (stream.writing || stream.frames.empty()) return;
    stream.writing = true;
    const grpc::Slice slice(stream.frames.front());
    stream.frames.pop_front();
    stream.call->Write(grpc::ByteBuffer(&slice, 1), Tag(connection, kWritten));
  }

  void Handle(size_t connection, Operation operation) {
    Stream& stream = streams_[connection];
    if (operation == kRead) {
      read_time = Clock::now();
      if (!stream.incoming.Dump(&slices_).ok()) Fail("unreadable frame");
      frame_.clear();
      for (size_t i = 0; slices_.size() > 1 && i < slices_.size(); ++i) frame_ += View(slices_[i]);
      Scan(connection, slices_.size() == 1 ? View(slices_[0]) : frame_);
      slices_.clear();
      stream.incoming.Clear();
    } else {
      stream.writing = false;
      Write(connection);
    }
    if (operation != kWritten) stream.call->Read(&stream.incoming, Tag(connection, kRead));
  }

  void Scan(size_t connection, std::string_view frame) {
    wire::Reader events(frame);
    for (std::string_view bytes; events.Bytes(v1::ServerFrame::kEventsFieldNumber, bytes);) {
      if (std::string_view field;
          wire::Reader(bytes).Bytes(v1::Event::kMessageFieldNumber, field)) {
        wire::Reader message(field);
        message.Bytes(v1::Message::kTopicFieldNumber, field);
        message.Bytes(v1::Message::kDataFieldNumber, field);
        on_payload(connection, field);
        continue;
      }
      v1::Event event;
      event.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
      if (!(event.has_welcome() || event.has_reply()) || event.reply().has_error()) {
        Fail(event.ShortDebugString());
      }
      if (event.reply().data().empty()) {
        --unconfirmed;
      } else {
        on_payload(connection, event.reply().data());
      }
    }
  }

  const std::function<int(size_t)> port_of_;
  const bool acks_;
  grpc::CompletionQueue queue_;
  std::deque<Stream> streams_;
  std::vector<size_t> dirty_;
  std::vector<grpc::Slice> slices_;
  std::string frame_;
};

}  // namespace

std::unique_ptr<Driver> MakeGrpcDriver(int port) {
  return std::make_unique<GrpcDriver>([port](size_t) { return port; }, false);
}

std::unique_ptr<Driver> MakeClusterDriver(int port, size_t publisher,
                                          std::vector<int> subscriber_ports) {
  const auto port_of = [=](size_t connection) {
    return connection == publisher ? port : subscriber_ports[connection % subscriber_ports.size()];
  };
  return std::make_unique<GrpcDriver>(port_of, true);
}

}  // namespace hawser::bench
