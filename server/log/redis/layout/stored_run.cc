#include "server/log/redis/layout/stored_run.h"

#include "base/logging.h"
#include "base/text.h"
#include "base/units.h"
#include "proto/topic.h"
#include "server/codec/protobuf/scan_publication.h"

namespace hawser::redis {
namespace {

constexpr int kPublicationsField = 1;
constexpr int kSenderField = 2;
constexpr size_t kRunSize = 128 * kKiB;

size_t SizeOf(const Publication& publication) {
  return wire::FieldSize(publication.data.size()) + publication.headers.size();
}

}  // namespace

void StoredRun::Encode(std::span<const Publication>& rest, std::string_view sender,
                       std::string& to) {
  size_t size = wire::FieldSize(sender.size());
  size_t count = 0;
  const size_t repeated = rest.front().topic.size() + sender.size() + Run::kMostFraming;
  for (; count < rest.size() && size < kRunSize; ++count) {
    const size_t grown = size + wire::FieldSize(SizeOf(rest[count]));
    if (count > 0 && grown + (count + 1) * repeated > Run::kSize) break;
    size = grown;
  }
  to.resize(to.size() + size);
  wire::Writer out(&to[to.size() - size]);
  out.Bytes(kSenderField, sender);
  for (const Publication& publication : rest.first(count)) {
    out.Begin(kPublicationsField, SizeOf(publication));
    out.Bytes(v1::Publication::kDataFieldNumber, publication.data);
    out.Raw(publication.headers);
  }
  rest = rest.subspan(count);
}

bool StoredRun::Decode(const PlacedRun& run) {
  sender = {};
  publications.clear();
  wire::Reader fields(run.bytes);
  fields.Bytes(kSenderField, sender);
  for (std::string_view entry; fields.Bytes(kPublicationsField, entry);) {
    Publication& publication = publications.emplace_back();
    if (!protobuf::ScanPublication(entry, publication)) break;
    publication.topic = run.topic;
    if (fields.done() && publications.size() == run.count && run.count <= run.last.offset &&
        IsUtf8(sender) && ValidateTopic(run.topic).ok()) {
      return true;
    }
  }
  Log(LogLevel::kError, "Redis has a damaged message on topic {}", Quoted(run.topic));
  return false;
}

void StoredRun::AppendRuns(Position first, Time published, std::vector<Run>& runs) const {
  for (std::span rest = publications; !rest.empty();) {
    const Run& run = runs.emplace_back(Run::Encode(rest, first, sender, published));
    rest = rest.subspan(run.count);
    first.offset += run.count;
  }
}

}  // namespace hawser::redis
