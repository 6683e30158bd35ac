#ifndef HAWSER_BASE_TLS_FILES_H_
#define HAWSER_BASE_TLS_FILES_H_

#include <string>

#include "absl/status/status.h"

namespace hawser {

// Says what is wrong with these PEM files, if anything; gRPC would only fail every handshake.
// Either the first two or the last may be empty.
absl::Status CheckTlsFiles(const std::string& certificate, const std::string& key,
                           const std::string& authority);

}  // namespace hawser

#endif  // HAWSER_BASE_TLS_FILES_H_
