#include "server/dispatcher/life.h"

#include <utility>

namespace hawser {

void Life::End(Phase phase, Ending ending) {
  // In this order, no command starts after the writer has seen an expulsion, and a cancelled
  // handler cannot put its own reason first.
  const Phase before = Advance(phase);
  outbox_.End(std::move(ending));
  Enter(before, phase);
}

Phase Life::Advance(Phase to) {
  Phase before = phase_;
  while (before < to && !phase_.compare_exchange_weak(before, to)) {
  }
  return before;
}

void Life::Enter(Phase from, Phase to) {
  if (from >= Phase::kAbandoned || to < Phase::kAbandoned) return;
  abandonment_.Notify();
  subscriber_.Close();
  agenda_.GiveUpOnLog();
}

}  // namespace hawser
