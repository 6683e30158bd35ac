#ifndef HAWSER_BASE_LOGGING_H_
#define HAWSER_BASE_LOGGING_H_

#include <atomic>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <variant>

#include "base/clock.h"
#include "fmt/core.h"

namespace hawser {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

// Applies to the whole process. Call it before other threads log.
void ConfigureLog(LogLevel level, LogFormat format);
// Any thread may call this, at any time.
void SetLogLevel(LogLevel level);

using LogField = std::pair<std::string_view, std::variant<std::string_view, double>>;

// Writes one line to standard error, whatever bytes the message holds. `fields` repeat parts of the
// message for programs, so only the JSON format has them.
void WriteLog(LogLevel level, std::string_view message,
              std::initializer_list<LogField> fields = {});

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(level, fmt::format(format, std::forward<Args>(args)...));
}

// Keeps a warning that could come a thousand times a second to one in ten seconds. Any thread may
// call it.
class Throttle {
 public:
  bool Allows() {
    const Time now = Clock::now();
    Time next = next_.load();
    return now >= next && next_.compare_exchange_strong(next, now + std::chrono::seconds(10));
  }

 private:
  std::atomic<Time> next_;
};

[[noreturn]] void Crash(const char* file, int line, const char* condition);

}  // namespace hawser

// For invariants, never for input. It stays on in optimized builds.
#define HAWSER_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::hawser::Crash(__FILE__, __LINE__, #condition))

#endif  // HAWSER_BASE_LOGGING_H_
