#ifndef HAWSER_SERVER_CODEC_PROTOBUF_SCAN_PUBLICATION_H_
#define HAWSER_SERVER_CODEC_PROTOBUF_SCAN_PUBLICATION_H_

#include <string_view>

#include "base/text.h"
#include "hawser/v1/broker.pb.h"
#include "proto/wire.h"
#include "server/codec/publication.h"

namespace hawser::protobuf {

// Reads a v1::Publication in place. Returns false unless it is encoded in the usual way: known
// fields, once each, in order. The caller must check that the topic is UTF-8.
inline bool ScanPublication(std::string_view bytes, Publication& publication) {
  wire::Reader fields(bytes);
  fields.Bytes(v1::Publication::kTopicFieldNumber, publication.topic);
  fields.Bytes(v1::Publication::kDataFieldNumber, publication.data);
  publication.size = publication.data.size();
  publication.headers = fields.rest();
  for (std::string_view entry; fields.Bytes(v1::Publication::kHeadersFieldNumber, entry);) {
    wire::Reader pair(entry);
    std::string_view name;
    std::string_view value;
    pair.Bytes(1, name);
    pair.Bytes(2, value);
    if (!pair.done() || !IsUtf8(name) || !IsUtf8(value)) return false;
    publication.size += name.size() + value.size();
    ++publication.header_count;
  }
  if (fields.done()) return true;
  publication.headers.remove_suffix(fields.rest().size());
  return fields.Bytes(v1::Publication::kIdempotencyKeyFieldNumber, publication.key) &&
         fields.done() && IsUtf8(publication.key);
}

}  // namespace hawser::protobuf

#endif  // HAWSER_SERVER_CODEC_PROTOBUF_SCAN_PUBLICATION_H_
