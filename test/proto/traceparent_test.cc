#include "proto/traceparent.h"

#include <string>

#include "gtest/gtest.h"

namespace hawser {
namespace {

constexpr const char* kIds = "-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

bool Valid(const std::string& text) { return ValidateTraceparent(text).ok(); }

TEST(Traceparent, OnlyALaterVersionMayHaveMoreFields) {
  const std::string ids = kIds;
  EXPECT_TRUE(Valid("00" + ids));
  EXPECT_TRUE(Valid("01" + ids + "-more"));
  for (const std::string& bad : {"00" + ids + "-more", "01" + ids + "more", "01" + ids + "-a\nb",
                                 "01" + ids + std::string(100, '-'), "ff" + ids}) {
    EXPECT_FALSE(Valid(bad)) << bad;
  }
}

TEST(Traceparent, EveryByteCountsAndNeitherIdMayBeZero) {
  const std::string good = std::string("00") + kIds;
  for (size_t i = 0; i < good.size(); ++i) {
    EXPECT_FALSE(Valid(good.substr(0, i)));
    for (const char bad : {'A', 'g', ' ', '\0', '\xff'}) {
      EXPECT_FALSE(Valid(std::string(good).replace(i, 1, 1, bad)));
    }
  }
  EXPECT_FALSE(Valid(std::string(good).replace(3, 32, 32, '0')));
  EXPECT_FALSE(Valid(std::string(good).replace(36, 16, 16, '0')));
}

}  // namespace
}  // namespace hawser
