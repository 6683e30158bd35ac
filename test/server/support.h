#ifndef HAWSER_TEST_SERVER_SUPPORT_H_
#define HAWSER_TEST_SERVER_SUPPORT_H_

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"
#include "base/logging.h"
#include "hawser/v1/broker.pb.h"
#include "server/codec/protobuf/render.h"
#include "server/outbox/outbox.h"

namespace hawser {

// Returns false if the condition is still unmet after far longer than it should take.
template <typename Condition>
bool Eventually(const Condition& condition) {
  const Time deadline = Clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

inline v1::ServerFrame Decode(const Parcels& parcels) {
  std::string bytes;
  for (const auto& parcel : parcels) bytes += parcel->RenderedIn(protobuf::ServerFrames()).view();
  v1::ServerFrame frame;
  HAWSER_CHECK(frame.ParseFromString(bytes));
  return frame;
}

// Does an I/O thread's part: takes the outbox's next frame, and decodes it.
inline v1::ServerFrame TakeFrame(Outbox& outbox) {
  Parcels parcels;
  outbox.Take(parcels);
  return Decode(parcels);
}

}  // namespace hawser

#endif  // HAWSER_TEST_SERVER_SUPPORT_H_
