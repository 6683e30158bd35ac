#ifndef HAWSER_BASE_LOG_H_
#define HAWSER_BASE_LOG_H_

#include <string_view>
#include <utility>

#include "fmt/core.h"

namespace hawser {

enum class LogLevel { kDebug, kInfo, kWarning, kError };
enum class LogFormat { kText, kJson };

// Applies to the whole process. Call it before other threads log.
void ConfigureLog(LogLevel level, LogFormat format);

// Writes one line to standard error, whatever bytes the message holds.
void WriteLog(LogLevel level, std::string_view message);

template <typename... Args>
void Log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  WriteLog(level, fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void Crash(const char* file, int line, const char* condition);

}  // namespace hawser

// For invariants, never for input. It stays on in optimized builds.
#define HAWSER_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::hawser::Crash(__FILE__, __LINE__, #condition))

#endif  // HAWSER_BASE_LOG_H_
