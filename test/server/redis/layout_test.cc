#include <boost/crc.hpp>
#include <random>

#include "gtest/gtest.h"
#include "server/log/redis/config.h"
#include "server/log/redis/layout/keys.h"
#include "server/log/redis/layout/stored_run.h"

namespace hawser::redis {
namespace {

// As release 0.1 stored it: a sender, a message, and a message with a header.
constexpr std::string_view kStored =
    "\x12\3ann"
    "\n\4\x12\2hi"
    "\n\x0b\x12\1x\x1a\6\n\1k\x12\1v";

TEST(StoredRun, ItKeepsTheFormThatDeploymentsHaveStored) {
  StoredRun run;
  ASSERT_TRUE(run.Decode({"topic", {1, 2}, 2, kStored}));
  EXPECT_EQ(run.sender, "ann");
  ASSERT_EQ(run.publications.size(), 2U);
  EXPECT_EQ(run.publications[0].data, "hi");
  EXPECT_EQ(run.publications[1].topic, "topic");
  EXPECT_EQ(run.publications[1].header_count, 1U);
  std::span<const Publication> rest = run.publications;
  std::string encoded;
  StoredRun::Encode(rest, run.sender, encoded);
  EXPECT_EQ(encoded, kStored);
  EXPECT_TRUE(rest.empty());
}

TEST(StoredRun, ADamagedOneIsRefused) {
  StoredRun run;
  EXPECT_FALSE(run.Decode({"topic", {1, 2}, 2, kStored.substr(0, kStored.size() - 1)}));
  EXPECT_FALSE(run.Decode({"topic", {1, 2}, 2, std::string(kStored) + "\x78"}));
  EXPECT_FALSE(run.Decode({"topic", {1, 2}, 1, std::string("\x12\1\xff\n\2\x12") + '\0'}));
  EXPECT_FALSE(run.Decode({"a.*", {1, 2}, 2, kStored}));
  EXPECT_FALSE(run.Decode({"topic", {1, 3}, 3, kStored}));
  EXPECT_FALSE(run.Decode({"topic", {1, 1}, 2, kStored}));
}

TEST(Batch, RandomBytesGiveNoRunOutsideTheBody) {
  std::mt19937 random(1);
  const auto bytes = [&](size_t size) {
    std::string text(size, '\0');
    for (char& byte : text) byte = static_cast<char>(random() % 8 == 0 ? random() % 64 : 0);
    return text;
  };
  int visited = 0;
  for (int round = 0; round < 2000; ++round) {
    const size_t runs = random() % 4;
    const std::string text = bytes(random() % 30);
    const std::string sizes = bytes(8 * runs + random() % 2);
    const std::string heads = bytes(48 * runs);
    const std::string body = bytes(random() % 60);
    size_t covered = 0;
    Batch{1, Batch::kMessages, text, sizes, heads, body}.ForEachRun([&](const PlacedRun& run) {
      ++visited;
      EXPECT_EQ(run.bytes.data(), body.data() + covered);
      covered += run.bytes.size();
    });
    ASSERT_LE(covered, body.size());
  }
  EXPECT_GT(visited, 100);
}

TEST(Keys, EachPartitionsTagHashesToItsSlot) {
  for (size_t partition = 0; partition < kClusterPartitions; ++partition) {
    for (const std::string& key : KeysOf("hawser", partition, kClusterPartitions)) {
      const size_t start = key.find('{') + 1;
      boost::crc_optimal<16, 0x1021> crc;
      crc.process_bytes(&key[start], key.find('}') - start);
      EXPECT_EQ(crc.checksum() % 16384, SlotOf(partition)) << key;
    }
  }
}

TEST(RedisConfig, TheUserAndThePasswordOfAUrlArePercentDecoded) {
  const Options options{.redis = "redis://a%40b:p%2Fq%e9%25+%zz%4@host"};
  const Credentials credentials(options);
  const absl::StatusOr<Config> config = Config::From(options, credentials);
  ASSERT_EQ(config.status(), absl::OkStatus());
  EXPECT_EQ(config->user, "a@b");
  EXPECT_EQ(config->password(), "p/q\xe9%+%zz%4");
}

}  // namespace
}  // namespace hawser::redis
