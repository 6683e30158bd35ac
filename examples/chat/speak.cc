// A client of chat.cc: says one thing in the lobby, and prints it when it comes back.
// Usage: speak HOST:PORT USER TEXT
#include <future>
#include <iostream>
#include <utility>

#include "client/client.h"

absl::Status Speak(const char* address, const char* user, const char* text) {
  const auto client = hawser::client::Client::Connect({.endpoint = {address, {{"user", user}}}});
  if (!client.ok()) return client.status();

  std::promise<void> heard;
  const auto print = [&, first = true](const hawser::client::Message& message) mutable {
    std::cout << message.sender << ": " << message.data << '\n';
    if (message.sender == user && std::exchange(first, false)) heard.set_value();
  };
  absl::Status status = (*client)->Join({"chat", {{"room", "lobby"}}}, {.on_message = print});
  if (status.ok()) status = (*client)->Perform("chat", "speak", text).status();
  if (status.ok()) heard.get_future().wait();
  (*client)->Close();
  return status;
}

int main(int argc, char** argv) {
  const absl::Status status = argc == 4
                                  ? Speak(argv[1], argv[2], argv[3])
                                  : absl::InvalidArgumentError("usage: speak HOST:PORT USER TEXT");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
