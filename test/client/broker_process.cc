#include "test/client/broker_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "base/logging.h"

namespace hawser::client {

BrokerProcess::BrokerProcess(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"server/hawser-server", "--listen=127.0.0.1:0",
                               "--http-listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"});
  std::vector<char*> argv;
  for (std::string& flag : flags) argv.push_back(flag.data());
  argv.push_back(nullptr);

  int log_pipe[2];
  HAWSER_CHECK(pipe2(log_pipe, O_CLOEXEC) == 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log_pipe[1], STDERR_FILENO);
  HAWSER_CHECK(posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ) == 0);
  posix_spawn_file_actions_destroy(&actions);
  close(log_pipe[1]);

  std::FILE* log = fdopen(log_pipe[0], "r");
  for (char line[1024]; address_.empty() && std::fgets(line, sizeof line, log) != nullptr;) {
    std::fputs(line, stderr);
    const char* found = std::strstr(line, "listening: ");
    if (char grpc[64], admin[64], web[64] = "";
        found && std::sscanf(found, "listening: grpc=%63s http=%*s admin=%63s web=%63s", grpc,
                             admin, web) >= 2) {
      address_ = grpc;
      admin_address_ = admin;
      web_address_ = web;
    }
  }
  HAWSER_CHECK(!address_.empty());
  log_copier_ = std::thread([log] {
    for (char line[1024]; std::fgets(line, sizeof line, log) != nullptr;) std::fputs(line, stderr);
    std::fclose(log);
  });
}

BrokerProcess::~BrokerProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  log_copier_.join();
}

void BrokerProcess::Signal(int signal) const { kill(pid_, signal); }

bool BrokerProcess::running() const {
  siginfo_t exited = {};
  return waitid(P_PID, pid_, &exited, WEXITED | WNOHANG | WNOWAIT) == 0 && exited.si_pid == 0;
}

}  // namespace hawser::client
