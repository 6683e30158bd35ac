#include <random>

#include "base/text.h"
#include "gmock/gmock.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/util/message_differencer.h"
#include "server/codec/protobuf/json.h"
#include "server/codec/protobuf/json_request.h"
#include "server/codec/protobuf/render.h"
#include "server/limits.h"
#include "server/listeners/web/response.h"
#include "test/server/web_model.h"

namespace hawser::web {
namespace {

namespace util = google::protobuf::util;

std::string RandomBytes(std::mt19937& random, size_t most) {
  std::string bytes(random() % (most + 1), '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::string Masked(uint8_t first, std::string payload, std::mt19937& random) {
  std::string frame(1, static_cast<char>(first));
  const size_t size = payload.size();
  frame += static_cast<char>(0x80 | std::min<size_t>(size, 126));
  if (size >= 126) frame += {static_cast<char>(size >> 8), static_cast<char>(size)};
  const uint32_t mask = random();
  for (size_t i = 0; i < 4; ++i) frame += static_cast<char>(mask >> (8 * i));
  for (size_t i = 0; i < size; ++i) payload[i] ^= frame[frame.size() - 4 + i % 4];
  return frame + payload;
}

TEST(MessageReader, GivesWhatWasSentHoweverItIsFragmentedAndCut) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> sent;
    std::string bytes;
    for (int messages = 0; messages < 5; ++messages) {
      std::string& message = sent.emplace_back();
      for (int left = random() % 4, opcode = 2; left >= 0; --left, opcode = 0) {
        const std::string fragment = RandomBytes(random, random() % 2 == 0 ? 200 : 40'000);
        message += fragment;
        if (random() % 4 == 0) bytes += Masked(0x89, RandomBytes(random, 125), random);
        bytes += Masked((left == 0 ? 0x80 : 0) | opcode, fragment, random);
      }
    }
    sent.emplace_back("closed");
    bytes += Masked(0x88, "", random);
    ASSERT_TRUE(ReadMessages(bytes, 1 + random() % (1 << (4 + round % 14))) == sent) << round;
  }
}

TEST(RequestReader, GivesTheSameRequestWhereverItIsCut) {
  const std::string head = "POST /publish/a HTTP/1.1\r\nHost: a\r\nA: 1\r\nA:  2 \r\n";
  const std::string chunked =
      head + "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3;x=y\r\nllo\r\n";
  for (const std::string& bytes : {head + "Content-Length: 5\r\n\r\nhello", chunked + "0\r\n\r\n",
                                   chunked + "0\r\nA: 3\r\n\r\n"}) {
    const absl::StatusOr<Request> request = ReadRequest(bytes + "GET", bytes.size() + 3);
    ASSERT_TRUE(request.ok()) << request.status();
    EXPECT_EQ(request->body, "hello");
    EXPECT_EQ(request->header("a"), "1");
    EXPECT_EQ(request->headers.count("a"), 2);
    for (size_t piece = 1; piece < bytes.size(); ++piece) {
      EXPECT_EQ(DifferenceOfRequestInPieces(bytes, piece), "");
    }
  }
}

TEST(RequestReader, BoundsTheHeadAndEachLineOfAChunkedBodyHoweverSlowlyTheyCome) {
  const std::string start = "POST / HTTP/1.1\r\n";
  const std::string chunked = start + "Transfer-Encoding: chunked\r\n\r\n";
  std::string headers;
  while (headers.size() < RequestReader::kLargestHead) {
    headers += "A: " + std::string(997, 'x') + "\r\n";
  }
  for (const std::string& bytes : {start + headers + "\r\n", chunked + "0\r\n" + headers + "\r\n",
                                   chunked + "1;" + std::string(headers.size(), 'x')}) {
    for (const size_t piece : {100, 5'000, 100'000}) {
      EXPECT_EQ(Response::For(ReadRequest(bytes, piece).status(), "").status, 431) << piece;
    }
  }
}

TEST(Response, TellsARequestThatIsTooLargeFromABrokerThatIsFull) {
  EXPECT_EQ(Response::For(Limit("max-headers").Exceeded(""), "").status, 413);
  EXPECT_EQ(Response::For(Limit("max-queue").Exceeded(""), "").status, 429);
}

TEST(Json, ARequestIsReadAsProtobufWritesIt) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    v1::PublishRequest request;
    request.set_report_each(random() % 2 == 0);
    for (int left = random() % 4; left > 0; --left) {
      v1::Publication& publication = *request.add_publications();
      publication.set_topic(ToUtf8(RandomBytes(random, 8)));
      publication.set_data(RandomBytes(random, 20));
      publication.set_idempotency_key(ToUtf8(RandomBytes(random, 2)));
      for (const char* name : {"", "topic", "reportEach"}) {
        if (random() % 2 == 0) (*publication.mutable_headers())[name] = std::to_string(random());
      }
    }
    util::JsonPrintOptions options;
    options.add_whitespace = round % 2 == 0;
    options.preserve_proto_field_names = round % 3 == 0;
    options.always_print_primitive_fields = round % 5 == 0;
    std::string json;
    ASSERT_TRUE(util::MessageToJsonString(request, &json, options).ok());
    const auto read = protobuf::ReadPublishRequest(json, Options());
    ASSERT_TRUE(read.ok()) << read.status() << json;
    ASSERT_TRUE(util::MessageDifferencer::Equals(*read, request)) << json;
  }
}

TEST(Json, AResponseIsWrittenAsProtobufReadsIt) {
  const PublishOutcome outcome{
      .positions = {{UINT64_MAX, 1}, {}, {}, {7, 8}, {}},
      .failures = {{absl::UnavailableError("\"<\n\xff"), {1, 2}}, {absl::UnknownError(""), {4}}},
      .duplicates = {0, 3}};
  v1::PublishResponse read;
  ASSERT_TRUE(util::JsonStringToMessage(protobuf::RenderPublishJson(outcome), &read).ok());
  EXPECT_EQ(read.SerializeAsString(), protobuf::RenderPublishResponse(outcome).view());
}

}  // namespace
}  // namespace hawser::web
