#include "server/log/redis/net/reply.h"

#include <hiredis/hiredis.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "base/units.h"

namespace hawser::redis {

std::string_view Reply::text() const {
  return value_ == nullptr ? "" : std::string_view(value_->str, value_->len);
}

int64_t Reply::integer() const { return value_ == nullptr ? 0 : value_->integer; }

size_t Reply::size() const { return value_ == nullptr ? 0 : value_->elements; }

Reply Reply::operator[](size_t index) const {
  return index < size() ? Reply({value_, value_->element[index]}) : Reply();
}

bool Reply::Says(std::string_view code) const {
  if (value_ == nullptr || value_->type != REDIS_REPLY_ERROR) return false;
  // Redis 6 wraps the error of a script's command in one of its own.
  return text().starts_with(fmt::format("{} ", code)) ||
         text().contains(fmt::format(": -{} ", code));
}

absl::Status Reply::status() const {
  if (value_ == nullptr || value_->type != REDIS_REPLY_ERROR) return absl::OkStatus();
  // An error may go on to repeat a password, and this is shown on the HTTP port.
  const size_t end = std::min({text().find(", with args"), text().find(" script: "), size_t{240}});
  return Error(Code::kUnavailable, "it said: {}", Printable(text().substr(0, end)));
}

ReplyParser::ReplyParser() : reader_(redisReaderCreate(), redisReaderFree) {
  reader_->maxbuf = 512 * kKiB;  // Or its buffer is freed and grown again for every large reply.
}

void ReplyParser::Feed(std::string_view bytes) {
  redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

absl::StatusOr<std::optional<Reply>> ReplyParser::Next() {
  void* next = nullptr;
  if (redisReaderGetReply(reader_.get(), &next) != REDIS_OK) {
    return absl::UnavailableError("it does not speak Redis's protocol");
  }
  if (next == nullptr) return std::nullopt;
  return Reply({static_cast<redisReply*>(next), freeReplyObject});
}

}  // namespace hawser::redis
