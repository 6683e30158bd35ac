#include "server/app/signals.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace hawser {
namespace {

sem_t received;
std::atomic<unsigned> stops = 0;  // A bit for each kind of signal.

void OnSignal(int signal) {
  // Not left to the signal's default action, which the kernel withholds from a container's first
  // process.
  const unsigned kind = signal == SIGHUP ? 0 : 1U << signal;
  if ((stops.fetch_or(kind) & kind) != 0) _exit(128 + signal);
  sem_post(&received);
}

}  // namespace

Signals::Signals() {
  sem_init(&received, 0, 0);
  stops = 0;
  struct sigaction action{};
  action.sa_handler = OnSignal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

Signals::Order Signals::Wait() {
  while (sem_wait(&received) != 0) {
  }
  return stops == 0 ? Order::kReload : Order::kStop;
}

}  // namespace hawser
