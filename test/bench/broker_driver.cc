// Hawser's protocol, over each way of carrying its frames.
#include "hawser/v1/broker.pb.h"
#include "proto/wire.h"
#include "test/bench/grpc_library_driver.h"
#include "test/bench/http2_driver.h"
#include "test/bench/web_socket_driver.h"

namespace hawser::bench {
namespace {

template <typename Carrier>
class BrokerDriver final : public Carrier {
 public:
  BrokerDriver(PortOf port_of, bool acks) : Carrier(std::move(port_of)), acks_(acks) {}

  void Subscribe(size_t connection, std::string_view pattern) override {
    v1::Command command;
    command.mutable_subscribe()->set_topic(std::string(pattern));
    if (this->presence) command.mutable_subscribe()->set_presence(v1::PRESENCE_JOIN);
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
    wire::Writer out(Outgoing(connection).Extend(wire::FieldSize(command_size)));
    out.Begin(v1::ClientFrame::kCommandsFieldNumber, command_size);
    if (acks_) {
      out.Varint(v1::Command::kIdFieldNumber, 1);
      ++unconfirmed;
    }
    out.Begin(v1::Command::kPublishFieldNumber, size);
    out.Bytes(v1::Publication::kTopicFieldNumber, topic);
    out.Bytes(v1::Publication::kDataFieldNumber, payload);
  }

 private:
  using Carrier::on_payload, Carrier::Outgoing, Carrier::unconfirmed;

  void Send(size_t connection, v1::Command& command) {
    command.set_id(1);
    const std::string bytes = command.SerializeAsString();
    wire::Writer(Outgoing(connection).Extend(wire::FieldSize(bytes.size())))
        .Bytes(v1::ClientFrame::kCommandsFieldNumber, bytes);
  }

  void OnFrame(size_t connection, std::string_view frame) override {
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
      if (event.has_presence()) continue;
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

  const bool acks_;
};

}  // namespace

std::unique_ptr<Driver> MakeGrpcDriver(PortOf port_of) {
  return std::make_unique<BrokerDriver<Http2Driver>>(std::move(port_of), false);
}

std::unique_ptr<Driver> MakeGrpcLibraryDriver(PortOf port_of) {
  return std::make_unique<BrokerDriver<GrpcLibraryDriver>>(std::move(port_of), false);
}

std::unique_ptr<Driver> MakeWebSocketDriver(PortOf port_of) {
  return std::make_unique<BrokerDriver<ConnectDriver>>(std::move(port_of), false);
}

std::unique_ptr<Driver> MakeAcknowledgedDriver(PortOf port_of) {
  return std::make_unique<BrokerDriver<Http2Driver>>(std::move(port_of), true);
}

}  // namespace hawser::bench
