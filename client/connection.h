#ifndef HAWSER_CLIENT_CONNECTION_H_
#define HAWSER_CLIENT_CONNECTION_H_

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "base/clock.h"
#include "client/backoff.h"
#include "client/channels.h"
#include "client/codec.h"
#include "client/command_queue.h"
#include "client/event_loop.h"
#include "client/options.h"
#include "client/pipeline.h"
#include "client/renewal_timer.h"
#include "client/router.h"
#include "client/stream.h"
#include "client/subscriptions.h"

namespace hawser::client {

// The client's thread, which runs one stream after another until the user closes or the broker
// dismisses it. A Client owns it, and may call the public methods from any thread.
class Connection {
 public:
  explicit Connection(Options options);

  // Starts the thread and returns the outcome of its first attempt. REQUIRES: called once, first.
  absl::Status Open();
  // See Client::Close. REQUIRES: called before destruction.
  void Close();

  // Runs `task` on the client's thread and waits for it. Fails if that thread has finished.
  absl::Status Call(std::function<void()> task);

  const EventLoop& loop() const { return loop_; }
  CommandQueue& commands() { return commands_; }
  // Use these two only inside Call.
  Subscriptions& subscriptions() { return subscriptions_; }
  Channels& channels() { return channels_; }

 private:
  // What lasts for one stream.
  struct Attempt {
    std::unique_ptr<Stream> stream;
    Pipeline pipeline;
    // The stream is given up if it is silent for `patience` after `last_heard`.
    Duration patience;
    Time last_heard = Clock::now();
    std::optional<Time> welcomed;
    RenewalTimer renewal;
    std::optional<v1::Goodbye> goodbye;
    StringMap<v1::PresenceChange> presence;  // By topic: the parts so far of a long list.
  };

  struct Ending {
    absl::Status cause;
    bool reconnect;
  };

  void Run();
  Ending RunAttempt();
  // Asks for the subscriptions and instances that the broker lacks.
  void Restore();
  // Offers the broker a fresh token.
  void Renew();
  void Send();
  Ending Conclude();
  void Pause(Duration pause);
  // Waits for one event, meanwhile failing the commands that have waited too long offline.
  void Poll(Time deadline);
  void Shutdown(const absl::Status& cause);

  void OnFrame(std::string_view frame);
  void OnEvent(const v1::Event& event);
  void OnPresence(const v1::PresenceChange& part);
  void OnRevoked(const v1::Revoked& revoked);
  void OnWelcome(const v1::Welcome& welcome);
  void SetState(State state, const absl::Status& cause);

  bool closing() const { return close_deadline_.load() != Time::max(); }

  const Options options_;
  EventLoop loop_;
  CommandQueue commands_;
  std::atomic<Time> close_deadline_ = Time::max();
  std::promise<absl::Status> opened_;
  std::once_flag joined_;
  std::thread thread_;

  // The rest belongs to the thread.
  Router router_;
  RestoreTimer restore_timer_{options_};
  Subscriptions subscriptions_{commands_, router_, restore_timer_};
  Channels channels_{commands_, router_, restore_timer_};
  FrameDecoder decoder_;
  Backoff backoff_;
  // What the broker knows this client's publishes by.
  const std::string publisher_;
  uint32_t streams_ = 0;
  uint64_t log_id_ = 0;
  std::string identity_;
  bool closed_by_callback_ = false;
  std::optional<State> state_;  // Unset until the first welcome.
  Time offline_since_;
  absl::Status last_failure_;
  std::optional<Attempt> attempt_;
  std::vector<std::unique_ptr<Stream>> ended_streams_;  // Kept until they are idle.
};

}  // namespace hawser::client

#endif  // HAWSER_CLIENT_CONNECTION_H_
