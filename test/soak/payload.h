#ifndef HAWSER_TEST_SOAK_PAYLOAD_H_
#define HAWSER_TEST_SOAK_PAYLOAD_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

namespace hawser::soak {

// Names a message. Each publisher counts its messages from 1, over all topics.
struct MessageId {
  uint32_t publisher = 0;
  uint32_t sequence = 0;

  bool operator==(const MessageId&) const = default;
};

// The id, then filler whose length and content follow from it.
inline std::string Payload(MessageId id) {
  std::string data(sizeof id + id.sequence % 251, static_cast<char>(id.sequence));
  std::memcpy(data.data(), &id, sizeof id);
  return data;
}

// Returns nothing unless the data is exactly a Payload.
inline std::optional<MessageId> ParsePayload(std::string_view data) {
  MessageId id;
  data.copy(reinterpret_cast<char*>(&id), sizeof id);
  return data == Payload(id) ? std::optional(id) : std::nullopt;
}

}  // namespace hawser::soak

#endif  // HAWSER_TEST_SOAK_PAYLOAD_H_
