#include "server/codec/protobuf/field_count.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format.h"

namespace hawser::protobuf {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormat;
using google::protobuf::io::CodedInputStream;
using Wire = google::protobuf::internal::WireFormatLite;

void Count(CodedInputStream& input, const Descriptor& type, FieldCount& count) {
  int groups = 0;  // They are always unknown, and so is all that is inside them.
  for (uint32_t tag = input.ReadTag(); tag != 0; tag = input.ReadTag()) {
    const Wire::WireType wire_type = Wire::GetTagWireType(tag);
    const FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    const bool known =
        groups == 0 && field != nullptr && wire_type == WireFormat::WireTypeForField(field);
    if (!known || field->is_repeated())
      ++(known && !field->is_map() ? count.commands : count.entries);

    if (wire_type == Wire::WIRETYPE_START_GROUP) {
      if (++groups > CodedInputStream::GetDefaultRecursionLimit()) return;
    } else if (wire_type == Wire::WIRETYPE_END_GROUP) {
      if (--groups < 0) return;
    } else if (known && field->message_type() != nullptr) {
      const CodedInputStream::Limit outer = input.ReadLengthAndPushLimit();
      Count(input, *field->message_type(), count);
      if (!input.CheckEntireMessageConsumedAndPopLimit(outer)) return;
    } else if (!Wire::SkipField(&input, tag)) {
      return;
    }
  }
}

}  // namespace

FieldCount CountFields(std::string_view bytes, const Descriptor& type) {
  CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                         static_cast<int>(bytes.size()));
  FieldCount count;
  Count(input, type, count);
  return count;
}

}  // namespace hawser::protobuf
