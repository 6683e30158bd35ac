#ifndef HAWSER_SERVER_SERVER_H_
#define HAWSER_SERVER_SERVER_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "server/application.h"
#include "server/channel/channel.h"
#include "server/channel/definition.h"
#include "server/channel/handshake.h"
#include "server/options.h"

namespace hawser {

class Broker;

// The broker, for embedding: register hooks and channels, then call Main, or Start and Shutdown.
//
// Once a connect hook or a channel is registered, clients may publish and subscribe directly only
// where they were granted it, so that channels cannot be bypassed.
class Server {
 public:
  Server();
  // Shuts down, and waits for handlers however long they take.
  ~Server();

  void OnConnect(ConnectHook hook) { application_.connect_hook = std::move(hook); }

  // Each instance is constructed as T(args...), from copies of the arguments. Pass what instances
  // share by pointer or std::ref.
  template <typename T, typename... Args>
  ChannelBuilder<T> AddChannel(std::string name, Args... args) {
    application_.channels.push_back(
        {.name = std::move(name), .create = [args...] { return std::make_unique<T>(args...); }});
    return ChannelBuilder<T>(application_.channels.back());
  }

  // All that hawser-server does: reads the options, reloads them on SIGHUP, serves until SIGTERM or
  // SIGINT, and returns the exit code. If a handler outlasts the shutdown timeout, it ends the
  // process instead.
  int Main(int argc, char** argv);

  absl::Status Start(const Options& options);

  // Finishes accepted work and says Goodbye. Returns false if the shutdown timeout came first.
  bool Shutdown();

  // These need a started server. Any thread may call them.

  // Does what SIGHUP does for Main: reads the credentials' files, and applies the options that can
  // change live. On an error no option changes.
  absl::Status Reload(const Options& options);

  // The addresses in use, as HOST:PORT.
  std::string address() const;
  std::string http_address() const;
  std::string admin_address() const;
  std::string web_address() const;  // Empty without Options::web_listen.

  // Publishes from outside any channel, and waits for the outcome.
  absl::Status Broadcast(std::string_view topic, std::string_view data,
                         const Headers& headers = {});

 private:
  Application application_;
  std::unique_ptr<Broker> broker_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_SERVER_H_
