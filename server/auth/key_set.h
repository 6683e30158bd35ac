#ifndef HAWSER_SERVER_AUTH_KEY_SET_H_
#define HAWSER_SERVER_AUTH_KEY_SET_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/auth/token_key.h"

namespace hawser {

// The keys that an identity provider publishes.
struct KeySet {
  struct Entry {
    std::string id;
    // An unfit key stays, so that a token which names it can be told why it is refused.
    absl::StatusOr<TokenKey> key;
  };

  // Reads a JSON Web Key Set. Fails unless it has a key that can be used.
  static absl::StatusOr<KeySet> Parse(std::string_view json);

  // The ids of the keys that can be used, for the log.
  std::string Describe() const;

  std::vector<Entry> entries;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_KEY_SET_H_
