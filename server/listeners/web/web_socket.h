#ifndef HAWSER_SERVER_LISTENERS_WEB_WEB_SOCKET_H_
#define HAWSER_SERVER_LISTENERS_WEB_WEB_SOCKET_H_

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "server/listeners/pump.h"
#include "server/listeners/web/message_reader.h"
#include "server/listeners/web/socket.h"
#include "server/live_options.h"

namespace hawser::web {

// One WebSocket, as the stream of a pump. A subclass says what its messages mean.
class WebSocket : public Protocol, private Pump::Stream, private MessageReader::Wire {
 public:
  ~WebSocket() override;

  // Answers the request. On an error, nothing has been sent.
  absl::Status Accept(const Request& request, std::string_view subprotocol) {
    return reader_.Accept(request, subprotocol);
  }
  void Start(std::shared_ptr<Connection> connection) { pump_.Start(std::move(connection)); }

  void Advance() override;
  void Tick() override;

 protected:
  // `early` is what came behind the request.
  WebSocket(Socket& socket, const LiveOptions& options, const Encoding& encoding,
            MessageReader::Kind kind, std::string early);

  virtual absl::StatusOr<Frame> Parse(Bytes message) = 0;
  // Queues the start of a write on the socket, or all of it.
  virtual void Queue(std::span<const Pump::Piece> pieces) = 0;
  // Called whenever the socket has taken all that was queued. Returns false if the write is over.
  virtual bool QueueMore() { return false; }

  // For Parse: the next message, if that has come too.
  std::optional<Bytes> ReadAhead();
  void Send(Bytes frame);

  Socket& socket_;
  const LiveOptions& options_;

 private:
  enum class Input : uint8_t {
    kPaused,   // The pump has not asked for a frame.
    kInHand,   // It is being given one, and may ask for the next.
    kWanted,   // It has asked.
    kAwaited,  // It has asked, and nothing whole has come.
    kOver,     // The client has sent its Close, or broken the protocol.
  };

  void ReadAll();
  void Take(MessageReader::Pending) { input_ = Input::kAwaited; }
  void Take(Bytes& message);
  void Take(MessageReader::Closed);
  void Take(MessageReader::Fault& fault);
  void SendOwedPong();

  // Pump::Stream.
  void Read() override;
  void Write(std::span<const Pump::Piece> pieces) override;
  void Finish(const absl::Status& status) override;
  void Abort() override { socket_.Close(); }
  void Hold(int64_t bytes) override { socket_.HoldForOutput(bytes); }

  // MessageReader::Wire.
  size_t Receive(std::span<char> buffer) override;
  void Answer(std::string_view bytes) override;

  Input input_ = Input::kPaused;
  bool writing_ = false;
  uint16_t fault_code_ = 0;
  uint32_t unsent_pong_bytes_ = 0;
  Pump pump_;
  MessageReader reader_;
  Time listening_since_;
  Time pinged_;
  std::string early_;
  std::unique_ptr<Bytes> owed_pong_;
  std::unique_ptr<MessageReader::Result> end_;  // Of the input, if reading ahead has come to it.
};

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_WEB_SOCKET_H_
