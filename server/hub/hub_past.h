#ifndef HAWSER_SERVER_HUB_HUB_PAST_H_
#define HAWSER_SERVER_HUB_HUB_PAST_H_

#include <string>

#include "server/codec/past.h"
#include "server/hub/hub.h"

namespace hawser {

// Reads a pattern's past from a lone broker's topics. Its parts are the shards. It holds nothing of
// the hub's between calls, and each page is ready when Next returns.
class HubPast final : public PastReader {
 public:
  HubPast(Hub& hub, Query query);

  void Next(size_t room, Done done) override;

 private:
  // Adds the topic's next messages. Returns false if some did not fit.
  bool ReadTopic(const Topic& topic, size_t& room, Page& page);

  Hub& hub_;
  Query query_;  // Its place moves on.
  // The pass has the messages after one stamp, or else the last ones, up to another stamp.
  std::variant<uint64_t, Last> from_;
  uint64_t until_ = 0;
  bool lost_ = false;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_HUB_HUB_PAST_H_
