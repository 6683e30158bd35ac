#include "server/log/redis/stored_run.h"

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

std::string StoredRun::Encode(std::span<const Publication>& rest, std::string_view sender) {
  size_t size = wire::FieldSize(sender.size());
  size_t count = 0;
  for (; count < rest.size() && size < kRunSize; ++count)
    size += wire::FieldSize(SizeOf(rest[count]));
  std::string run(size, '\0');
  wire::Writer out(run.data());
  out.Bytes(kSenderField, sender);
  for (const Publication& publication : rest.first(count)) {
    out.Begin(kPublicationsField, SizeOf(publication));
    out.Bytes(v1::Publication::kDataFieldNumber, publication.data);
    out.Raw(publication.headers);
  }
  rest = rest.subspan(count);
  return run;
}

StoredRun StoredRun::Decode(std::string_view topic, std::string_view bytes) {
  StoredRun run;
  wire::Reader fields(bytes);
  fields.Bytes(kSenderField, run.sender);
  for (std::string_view entry; fields.Bytes(kPublicationsField, entry);) {
    Publication& publication = run.publications.emplace_back();
    if (!protobuf::ScanPublication(entry, publication)) return {};
    publication.topic = topic;
  }
  if (!fields.done() || !IsUtf8(run.sender) || !ValidateTopic(topic).ok()) return {};
  return run;
}

}  // namespace hawser::redis
