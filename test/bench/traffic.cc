#include "test/bench/traffic.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "fmt/core.h"

namespace hawser::bench {

void Stamp(std::string& payload, uint32_t number) {
  for (int i = 0; i < 8; ++i) payload[i] = static_cast<char>('@' + ((number >> (4 * i)) & 15));
}

uint32_t NumberOf(std::string_view payload) {
  uint64_t bits = 0;
  std::memcpy(&bits, payload.data(), sizeof(bits));
  bits &= 0x0f0f0f0f0f0f0f0f;
  bits = (bits | bits >> 4) & 0x00ff00ff00ff00ff;
  bits = (bits | bits >> 8) & 0x0000ffff0000ffff;
  return static_cast<uint32_t>(bits | bits >> 16);
}

void PollUntil(Driver& driver, const std::function<bool()>& condition) {
  const Time deadline = Clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (Clock::now() > deadline) Fail("no answer for 30 s: something was lost");
    driver.Poll(deadline);
  }
}

void PollUntil(Driver& driver, Time time) {
  while (Clock::now() < time) driver.Poll(time);
}

void ConnectAll(Driver& driver, size_t count) {
  for (size_t step = 0; (step = std::min<size_t>(count, 100)) > 0; count -= step) {
    driver.Connect(step);
    PollUntil(driver, [&] { return driver.unconfirmed == 0; });
  }
}

Traffic::Traffic(Driver& driver, const Workload& workload)
    : driver_(driver),
      workload_(workload),
      payload_(workload.size, 'x'),
      awaited_(kMostInFlight),
      topic_of_(kMostInFlight) {
  driver.on_payload = [this](size_t connection, std::string_view payload) {
    Receive(connection, payload);
  };
  ConnectAll(driver, workload.subscribers + 1);
  // Dealt from a deck, so that subscribers are random but all have as many topics.
  std::vector<size_t> deck(workload.subscribers);
  std::iota(deck.begin(), deck.end(), 0);
  size_t dealt = deck.size();
  for (size_t topic = 0; topic < workload.topics; ++topic) {
    if (dealt + workload.fan_out > deck.size()) {
      std::shuffle(deck.begin(), deck.end(), random_);
      dealt = 0;
    }
    const std::string name = fmt::format("room.{}", topic);
    for (size_t i = 0; i < workload.fan_out; ++i) {
      driver.Subscribe(deck[dealt++], workload.patterns ? name + ".*" : name);
    }
    for (int i = 0; workload.patterns && i < 10; ++i)
      topics_.push_back(fmt::format("{}.{}", name, i));
    if (!workload.patterns) topics_.push_back(name);
  }
  last_seen_.assign(workload.subscribers * (workload.order_by_topic ? topics_.size() : 1), -1);
  for (size_t i = 0; i < workload.idle_patterns; ++i) {
    driver.Subscribe(i % workload.subscribers, fmt::format("room.{}.idle.*", i));
  }
  PollUntil(driver, [&] { return driver.unconfirmed == 0; });
}

void Traffic::Publish() {
  if (published_ - completed_ == kMostInFlight) Fail("too many messages in flight");
  awaited_[published_ % kMostInFlight] = workload_.fan_out;
  const uint32_t topic = topic_of_[published_ % kMostInFlight] = random_() % topics_.size();
  Stamp(payload_, published_++);
  driver_.Publish(workload_.subscribers, topics_[topic], payload_);
}

void Traffic::AwaitAll() {
  PollUntil(driver_, [&] { return completed_ == published_ && driver_.unconfirmed == 0; });
}

void Traffic::Receive(size_t connection, std::string_view payload) {
  if (payload.size() != workload_.size) Fail("a message was damaged");
  const uint32_t number = NumberOf(payload);
  const size_t topic = workload_.order_by_topic ? topic_of_[number % kMostInFlight] : 0;
  if (number <= std::exchange(last_seen_[topic * workload_.subscribers + connection], number) &&
      !workload_.any_order) {
    Fail("a message came out of order");
  }
  if (number < completed_ || number >= published_ || awaited_[number % kMostInFlight]-- == 0) {
    Fail("a message came too often");
  }
  ++delivered_;
  while (completed_ < published_ && awaited_[completed_ % kMostInFlight] == 0) ++completed_;
  if (on_delivery) on_delivery(number);
}

}  // namespace hawser::bench
