#ifndef HAWSER_TEST_PROTO_DIFFERENCE_H_
#define HAWSER_TEST_PROTO_DIFFERENCE_H_

#include <string>

#include "google/protobuf/message.h"
#include "google/protobuf/util/message_differencer.h"

namespace hawser {

// Drops the unknown fields of both messages. Returns how they then differ, or "".
inline std::string Difference(google::protobuf::Message& expected,
                              google::protobuf::Message& actual) {
  expected.DiscardUnknownFields();
  actual.DiscardUnknownFields();
  if (google::protobuf::util::MessageDifferencer::Equals(expected, actual)) return "";
  return "expected " + expected.ShortDebugString() + ", got " + actual.ShortDebugString();
}

}  // namespace hawser

#endif  // HAWSER_TEST_PROTO_DIFFERENCE_H_
