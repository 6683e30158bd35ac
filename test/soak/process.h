#ifndef HAWSER_TEST_SOAK_PROCESS_H_
#define HAWSER_TEST_SOAK_PROCESS_H_

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/logging.h"
#include "base/socket.h"

namespace hawser::soak {

// Runs a command until it is destroyed.
class Process {
 public:
  // `console`, if given, becomes its standard input and output.
  explicit Process(const std::string& command, const Descriptor& console = Descriptor()) {
    std::vector<std::string> words = absl::StrSplit(command, ' ');
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO}) {
      if (console.get() >= 0) posix_spawn_file_actions_adddup2(&actions, console.get(), standard);
    }
    HAWSER_CHECK(posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
  }
  ~Process() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  void Signal(int signal) const { kill(pid_, signal); }

 private:
  pid_t pid_ = 0;
};

inline int FreePort() {
  Endpoint endpoint{"127.0.0.1"};
  HAWSER_CHECK(endpoint.Listen().ok());
  return endpoint.port;
}

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_PROCESS_H_
