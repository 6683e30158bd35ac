#ifndef HAWSER_TEST_SERVER_WEB_MODEL_H_
#define HAWSER_TEST_SERVER_WEB_MODEL_H_

#include <string>
#include <string_view>
#include <vector>

#include "server/listeners/web/request.h"

// What must hold of the web listener's readers, for any input. The tests and the fuzzer share it.
// A difference or a fault is in words, and empty if there is none.
namespace hawser::web {

// These give their reader the bytes in pieces of that size.

// Fails as OUT_OF_RANGE if the request is not whole.
absl::StatusOr<Request> ReadRequest(std::string_view bytes, size_t piece);
// The messages, and then how they ended: "pending", "closed" or a close code.
std::vector<std::string> ReadMessages(std::string_view bytes, size_t piece);

// From what is read when all the bytes come at once.
std::string DifferenceOfRequestInPieces(std::string_view bytes, size_t piece);
std::string DifferenceOfMessagesInPieces(std::string_view bytes, size_t piece);

// If both take the text, they must take it for the same request.
std::string DifferenceFromProtobufsJson(std::string_view json);

// By default a page gets in only from the listener's own address, whatever it gives as the host.
std::string FaultOfOriginCheck(std::string_view origin);

}  // namespace hawser::web

#endif  // HAWSER_TEST_SERVER_WEB_MODEL_H_
