#ifndef HAWSER_SERVER_LISTENERS_WEB_SOCKET_H_
#define HAWSER_SERVER_LISTENERS_WEB_SOCKET_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/socket.h"
#include "server/listeners/web/tls.h"

namespace hawser::web {

class WebLoop;

// What is spoken on a socket. The socket owns it, and destroys it once nothing more can be sent.
class Protocol {
 public:
  virtual ~Protocol() = default;

  // Does all that can be done now. The socket calls it after each Wake, and whenever it can be read
  // or has sent more.
  virtual void Advance() = 0;
  // Called at least once a second.
  virtual void Tick() = 0;
  // True while the core is working on an answer that a shutdown should wait a moment for.
  virtual bool owes_answer() const { return false; }
};

// One client's socket, with or without TLS. Its loop owns it, and only that thread calls it. It
// never blocks, and never calls its protocol from within a call of the protocol's.
class Socket {
 public:
  Socket(WebLoop& loop, Descriptor descriptor, std::unique_ptr<TlsSession> tls);
  ~Socket();

  // For the protocol.

  // Takes the place of the one before, once that has returned from Advance.
  void Speak(std::unique_ptr<Protocol> protocol);
  // Has Advance called soon.
  void Wake();

  // Returns how much it has filled. If that is nothing, Advance is called when there is more.
  size_t Receive(std::span<char> buffer);
  bool readable() const { return readable_; }
  // The client has closed its side, and all that it sent has been received.
  bool ended() const { return ended_; }
  // When the client last sent something, or made room for what was waiting.
  Time last_heard() const { return last_heard_; }

  void Queue(Bytes bytes) { unsent_.push_back(std::move(bytes)); }
  // Sends what is queued, as far as the kernel takes it. The rest follows by itself.
  void Flush();
  bool flushed() const { return unsent_.empty(); }

  // Together these count towards --max-transport-memory. The first is a total, the second a change.
  void SetHeldForInput(size_t bytes);
  void HoldForOutput(int64_t bytes);

  // Sends what is queued, and then closes without the reset that unread input would cause.
  void CloseGently();
  void Close();

  WebLoop& loop() const { return loop_; }
  std::string peer() const;  // As gRPC writes it.
  std::string peer_host() const { return Endpoint::PeerOf(descriptor_).host; }
  const TlsSession* tls() const { return tls_.get(); }

  // For the loop.

  void OnEvents(uint32_t events);
  // Follows each Wake. Returns false if the socket is to be destroyed.
  bool Serve();
  void Tick();
  size_t held() const { return state_ == State::kClosed ? 0 : held_for_input_ + held_for_output_; }
  // It has just come, and has not yet sent anything.
  bool is_newcomer() const;
  // Closing it now would lose something that is on its way to the client.
  bool is_busy() const;

 private:
  enum class State : uint8_t { kOpen, kFlushing, kLingering, kClosed };

  ssize_t SendSome(std::span<const Bytes> pieces);
  void Linger();
  void UpdateWatch();

  WebLoop& loop_;
  const Descriptor descriptor_;
  State state_ = State::kOpen;
  bool woken_ = false;
  bool readable_ = true;
  bool ended_ = false;
  bool broken_ = false;
  bool blocked_ = false;  // The kernel takes no more until it says so.
  bool has_spoken_ = false;
  uint8_t reads_left_ = 0;  // In this turn.
  uint32_t watched_ = 0;
  const std::unique_ptr<TlsSession> tls_;
  absl::InlinedVector<Bytes, 1> unsent_;
  size_t held_for_input_ = 0;
  size_t held_for_output_ = 0;
  Time last_heard_;  // While it lingers, when that began.
  std::unique_ptr<Protocol> protocol_;
  std::unique_ptr<Protocol> successor_;
};

}  // namespace hawser::web

#endif  // HAWSER_SERVER_LISTENERS_WEB_SOCKET_H_
