#ifndef HAWSER_SERVER_AUTH_AUTHENTICATOR_H_
#define HAWSER_SERVER_AUTH_AUTHENTICATOR_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "server/auth/credential.h"
#include "server/auth/provider.h"
#include "server/auth/token.h"
#include "server/live_options.h"

namespace hawser {

// Decides whether a bearer token is good for this broker, now. Any thread may call it.
class Authenticator {
 public:
  // Says whether the options about tokens go together.
  static absl::Status Check(const Options& options);

  // It keeps its arguments. `provider` is null without --jwks-url.
  Authenticator(const LiveOptions& options, const Credential<TokenKeys>& own_keys,
                Provider* provider)
      : options_(options), own_keys_(own_keys), provider_(provider) {}

  // Takes the value of the `authorization` metadata, which may be empty. The claims include what
  // --grant adds.
  absl::StatusOr<Claims> Authenticate(std::string_view authorization) const;

  // True of a refusal whose cause is a key that the provider may have, but this broker has not.
  static bool LacksKey(const absl::Status& refusal);
  // For such a refusal, asks for the provider's keys. Returns true if it has suspended the caller
  // until they have come.
  bool AwaitKey(const absl::Status& refusal, Suspend suspend) const {
    return LacksKey(refusal) && provider_->Demand(suspend);
  }

 private:
  enum class Signer { kOwnKey, kProvider };

  absl::StatusOr<Signer> CheckSignature(const Token& token, std::string_view text) const;
  absl::Status UnknownKey(const Token& token) const;

  const LiveOptions& options_;
  const Credential<TokenKeys>& own_keys_;
  Provider* const provider_;
};

}  // namespace hawser

#endif  // HAWSER_SERVER_AUTH_AUTHENTICATOR_H_
