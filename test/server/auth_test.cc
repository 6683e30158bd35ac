#include <openssl/pem.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "base/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/topic.h"
#include "server/auth/bans.h"
#include "server/auth/grant_rule.h"
#include "server/auth/key_set.h"
#include "server/auth/personal.h"
#include "server/auth/token.h"

namespace hawser {
namespace {

constexpr int64_t kHour = 3'600'000;

TEST(Personalize, GivesEachIdentityOneLiteralTokenOfItsOwn) {
  const std::vector<std::string> pieces = {"a", ".", "*", ">", "%", "2E", "25", "{sub}", "é", " "};
  std::mt19937 random(1);
  std::map<std::string, std::string> owners;
  for (int i = 0; i < 20'000; ++i) {
    std::string identity;
    for (size_t n = 1 + random() % 4; n > 0; --n) identity += pieces[random() % pieces.size()];
    const std::string topic = Personalize("user.{sub}", identity).value();
    ASSERT_TRUE(ValidateTopic(topic).ok()) << topic;
    ASSERT_TRUE(Covers("user.*", topic)) << topic;
    ASSERT_EQ(owners.emplace(topic, identity).first->second, identity);
  }
}

TEST(Bans, BrokersAgreeInWhateverOrderTheyHear) {
  std::mt19937 random(2);
  for (int round = 0; round < 100; ++round) {
    std::vector<Bans> brokers(3);
    std::vector<Ban> words;
    for (int i = 0; i < 30; ++i) {
      Bans& broker = brokers[random() % brokers.size()];
      const std::string name(1, static_cast<char>('a' + random() % 3));
      const int64_t until = UnixMilliseconds() + kHour * static_cast<int64_t>(1 + random() % 3);
      const bool lifts = random() % 2 == 0;
      if (const auto word = lifts ? broker.Lift(name) : broker.Impose(name, until, ""); word.ok()) {
        words.push_back(*word);
      }
      ASSERT_EQ(broker.Check(name).ok(), lifts) << "an operator's word stands at once";
      if (!words.empty()) brokers[random() % brokers.size()].Merge(words[random() % words.size()]);
    }
    for (Bans& broker : brokers) {
      std::ranges::shuffle(words, random);
      for (const Ban& word : words) broker.Merge(word);
      ASSERT_TRUE(broker.List() == brokers.front().List());
    }
  }
}

TEST(Bans, ALiftBeatsABanFromABrokerWhoseClockIsAhead) {
  const int64_t ahead = UnixMilliseconds() + kHour;
  const Ban ban{.identity = "a", .issued = ahead, .until = ahead, .kept_until = ahead};
  Bans bans;
  bans.Merge(ban);
  ASSERT_TRUE(bans.Lift("a").ok());
  bans.Merge(ban);
  EXPECT_TRUE(bans.Check("a").ok());
}

TEST(Bans, AtTheLimitOneCanStillBeChangedOrLifted) {
  Bans bans;
  const int64_t until = UnixMilliseconds() + kHour;
  for (size_t i = 0; i < Bans::kMost; ++i)
    ASSERT_TRUE(bans.Impose(std::to_string(i), until, "").ok());
  EXPECT_TRUE(absl::IsResourceExhausted(bans.Impose("more", until, "").status()));
  EXPECT_TRUE(bans.Impose("1", until + 1, "").ok());
  EXPECT_TRUE(bans.Lift("2").ok());
  EXPECT_TRUE(bans.Impose("more", until, "").ok());
}

// Replaces a few bytes, mostly with ones that mean something in base64 or JSON.
std::string Damaged(std::string text, std::mt19937& random) {
  constexpr std::string_view kTelling = "=.-_+/A0{[,: ";
  const char byte =
      random() % 4 == 0 ? static_cast<char>(random()) : kTelling[random() % kTelling.size()];
  const size_t removed = random() % 8 == 0 ? random() % 400 : random() % 4;
  return text.replace(random() % text.size(), removed, random() % 3, byte);
}

TokenKey Generated(EVP_PKEY* pair) {
  BIO* pem = BIO_new(BIO_s_mem());
  PEM_write_bio_PrivateKey(pem, pair, nullptr, nullptr, 0, nullptr, nullptr);
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(pem, &text);
  const TokenKey key = TokenKey::FromPrivateKey({"key", {text, size}}).value();
  BIO_free(pem);
  EVP_PKEY_free(pair);
  return key;
}

TEST(Token, NoDamageCrashesOrGoesUnnoticed) {
  const auto signed_part = [](const std::string& text) { return text.substr(0, text.rfind('.')); };
  std::mt19937 random(3);
  for (const TokenKey& key : {TokenKey::FromSecrets({"secret", std::string(32, 's')})->front(),
                              Generated(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{2048})),
                              Generated(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"))}) {
    const std::string whole = *Claims{.subject = "ann", .expires = 1}.SignWith(key);
    ASSERT_TRUE(key.HasSigned(whole));
    for (int i = 0; i < 5'000; ++i) {
      const std::string text = Damaged(whole, random);
      if (const auto token = Token::Parse(text); token.ok()) token->ReadClaims().IgnoreError();
      ASSERT_TRUE(!key.HasSigned(text) || signed_part(text) == signed_part(whole)) << text;
    }
  }
}

TEST(GrantRules, OnlyARuleMakesAProvidersTokenAWorkers) {
  const TokenKey key = Generated(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const Token token = *Token::Parse(*Claims{.subject = "rails", .worker = true}.SignWith(key));
  const auto is_worker = [&](const std::vector<std::string>& rules, bool from_provider) {
    Claims claims = *token.ReadClaims();
    ApplyGrantRules(rules, token, from_provider, claims);
    return claims.worker;
  };
  EXPECT_TRUE(is_worker({}, /*from_provider=*/false));
  EXPECT_FALSE(is_worker({}, /*from_provider=*/true));
  EXPECT_FALSE(is_worker({"worker if sub=other"}, /*from_provider=*/true));
  EXPECT_TRUE(is_worker({"worker if sub=rails"}, /*from_provider=*/true));
  EXPECT_FALSE(ValidateGrantRule("worker").ok());
}

TEST(KeySet, NoDamagedKeyCrashesOrVerifiesAnotherKeysToken) {
  // The second is the curve's generator.
  const std::string whole = R"({"keys":[{"kty":"RSA","e":"AQAB","n":")" + std::string(341, 'x') +
                            R"(w"},{"kty":"EC",)"
                            R"("crv":"P-256","x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",)"
                            R"("y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"}]})";
  ASSERT_EQ(KeySet::Parse(whole)->Describe(), R"("", "")");
  const std::vector<std::string> tokens = {
      *Claims().SignWith(Generated(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{2048}))),
      *Claims().SignWith(Generated(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")))};
  std::mt19937 random(4);
  for (int i = 0; i < 3'000; ++i) {
    const KeySet set = KeySet::Parse(Damaged(whole, random)).value_or(KeySet());
    for (const auto& [id, key] : set.entries) {
      for (const std::string& token : tokens) ASSERT_FALSE(key.ok() && key->HasSigned(token));
    }
  }
}

}  // namespace
}  // namespace hawser
