#include "server/log/receipt.h"

#include <openssl/evp.h>

#include <memory>
#include <ranges>

#include "base/logging.h"

namespace hawser {
namespace {

std::array<uint64_t, 4> Sha256(std::initializer_list<std::string_view> fields) {
  // Looking up the algorithm, or making a context, costs several times what a short digest does.
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> kContext(
      EVP_MD_CTX_new(), EVP_MD_CTX_free);
  HAWSER_CHECK(EVP_DigestInit_ex(kContext.get(), kAlgorithm, nullptr) == 1);
  for (const std::string_view field : fields) {
    const auto size = static_cast<uint32_t>(field.size());
    EVP_DigestUpdate(kContext.get(), &size, sizeof(size));
    EVP_DigestUpdate(kContext.get(), field.data(), field.size());
  }
  std::array<uint64_t, 4> digest{};
  EVP_DigestFinal_ex(kContext.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

}  // namespace

Claim Claimant::OfKey(const Publication& publication) {
  return {.id = IdOf(publication.topic, publication.key),
          .first_sent = numbering_ == nullptr ? 0 : numbering_->first_sent};
}

ReceiptId Claimant::IdOf(std::string_view topic, std::string_view name) {
  if (!sender_digest_) sender_digest_ = Sha256({sender_})[0];
  const auto digest = Sha256({sender_, topic, name});
  return {*sender_digest_, {digest[0], digest[1]}};
}

absl::StatusOr<Position> Receipt::Verdict(const Claim& claim, int64_t horizon) const {
  if (claim.stream < stream) {
    return absl::FailedPreconditionError("a later stream of this publisher has taken over");
  }
  const auto indexes = std::views::iota(size_t{0}, spans.size());
  const size_t before = std::ranges::partition_point(
                            indexes, [&](size_t i) { return spans[i].first <= claim.last(); }) -
                        indexes.begin();
  const Span span = before == 0 ? Span() : spans[before - 1];
  const uint64_t end = span.first + span.count;
  if (span.first <= claim.first && claim.last() < end) {
    return Position{span.position.epoch, span.position.offset + claim.first - span.first};
  }
  if (claim.first < end || claim.first < unanswered || claim.first_sent < horizon) {
    return absl::UnknownError(
        "the broker no longer knows whether this was published before (--dedupe-window, "
        "--dedupe-size), so it was not published again");
  }
  return absl::AbortedError(
      "the message was not published: it failed when it was first sent, and later ones have been "
      "published since");
}

}  // namespace hawser
