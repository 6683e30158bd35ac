#include "server/channel/guarded.h"

#include <exception>
#include <string>

#include "base/logging.h"
#include "base/status.h"

namespace hawser {

absl::Status Guarded(std::string_view channel, std::string_view action,
                     absl::FunctionRef<absl::Status()> code) {
  std::string what = "something that is not a std::exception";
  try {
    return code();
  } catch (const std::exception& exception) {
    what = exception.what();
  } catch (...) {
  }
  Log(LogLevel::kError, "{}#{} threw: {}", channel, action, what);
  return Error(Code::kInternal, "{}#{} threw an exception; the broker's log has it", channel,
               action);
}

}  // namespace hawser
