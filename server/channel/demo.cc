#include "server/channel/demo.h"

#include <thread>

#include "absl/strings/numbers.h"
#include "base/cpu.h"
#include "base/status.h"
#include "base/text.h"

namespace hawser {
namespace {

absl::StatusOr<Duration> ParseMilliseconds(std::string_view data) {
  constexpr double kLongest = 3'600'000;
  double milliseconds = 0;
  if (absl::SimpleAtod({data.data(), data.size()}, &milliseconds) && milliseconds >= 0 &&
      milliseconds <= kLongest) {
    return FromSeconds(milliseconds / 1000);
  }
  return Error(Code::kInvalidArgument, "{} is not a number of milliseconds from 0 to {:.0f}",
               Quoted(data), kLongest);
}

std::string Echo(Channel& /*demo*/, std::string_view data) { return std::string(data); }

absl::Status Sleep(Channel& /*demo*/, std::string_view data) {
  const absl::StatusOr<Duration> time = ParseMilliseconds(data);
  if (time.ok()) std::this_thread::sleep_for(*time);
  return time.status();
}

absl::Status Spin(Channel& /*demo*/, std::string_view data) {
  const absl::StatusOr<Duration> time = ParseMilliseconds(data);
  HAWSER_RETURN_IF_ERROR(time.status());
  const Duration end = CpuTime(CLOCK_THREAD_CPUTIME_ID) + *time;
  while (CpuTime(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
  return absl::OkStatus();
}

}  // namespace

ChannelDefinition DemoChannel() {
  ChannelDefinition demo{.name = "demo", .create = [] { return std::make_unique<Channel>(); }};
  ChannelBuilder<Channel>(demo).Action("echo", Echo).Action("sleep", Sleep).Action("spin", Spin);
  return demo;
}

}  // namespace hawser
