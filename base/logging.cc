#include "base/logging.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/str_replace.h"
#include "base/mutex.h"
#include "base/text.h"
#include "spdlog/logger.h"
#include "spdlog/sinks/stdout_sinks.h"

namespace hawser {
namespace {

struct Logger {
  Logger() { Configure(LogLevel::kInfo, LogFormat::kText); }

  static spdlog::level::level_enum Convert(LogLevel level) {
    constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                    spdlog::level::err};
    return kLevels[std::to_underlying(level)];
  }

  void Configure(LogLevel level, LogFormat format) {
    json = format == LogFormat::kJson;
    lines.set_level(Convert(level));
    lines.set_pattern(
        json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l",%v})" : "%Y-%m-%dT%T.%eZ %l: %v",
        spdlog::pattern_time_type::utc);
  }

  spdlog::logger lines{"hawser", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  bool json = false;
  Mutex mu;
  uint64_t dropped ABSL_GUARDED_BY(mu) = 0;
};

Logger& TheLogger() {
  static auto* const logger = new Logger;
  return *logger;
}

// Of printable UTF-8, a JSON string needs only two characters escaped.
std::string ToJson(std::string_view text) {
  return '"' + absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
}

std::string ToJson(double number) { return fmt::format("{}", number); }

}  // namespace

void ConfigureLog(LogLevel level, LogFormat format) { TheLogger().Configure(level, format); }

void SetLogLevel(LogLevel level) { TheLogger().lines.set_level(Logger::Convert(level)); }

void WriteLog(LogLevel level, std::string_view message, std::initializer_list<LogField> fields) {
  Logger& logger = TheLogger();
  if (!logger.lines.should_log(Logger::Convert(level))) return;
  std::string line = logger.json ? "\"message\":" + ToJson(message) : Printable(message);
  for (const auto& [name, value] : logger.json ? fields : std::initializer_list<LogField>()) {
    line +=
        fmt::format(",{}:{}", ToJson(name), std::visit([](auto v) { return ToJson(v); }, value));
  }
  // A log that nobody reads must not stop the thread that writes to it.
  const MutexLock lock(logger.mu);
  if (pollfd room{.fd = STDERR_FILENO, .events = POLLOUT}; poll(&room, 1, 0) == 0) {
    ++logger.dropped;
    return;
  }
  if (const uint64_t dropped = std::exchange(logger.dropped, 0); dropped > 0) {
    const std::string note =
        fmt::format("{} lines were dropped while standard error was full", dropped);
    logger.lines.warn(logger.json ? "\"message\":" + ToJson(note) : note);
  }
  logger.lines.log(Logger::Convert(level), spdlog::string_view_t(line));
}

void Crash(const char* file, int line, const char* condition) {
  Log(LogLevel::kError, "{}:{}: broken invariant: {}", file, line, condition);
  std::abort();
}

}  // namespace hawser
