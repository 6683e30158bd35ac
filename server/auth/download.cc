#include "server/auth/download.h"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "absl/strings/ascii.h"
#include "base/socket.h"
#include "base/status.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"

namespace hawser {
namespace {

// By the parser that will fetch it, in lower case. It is empty if the URL is malformed.
std::string PartOf(const std::string& url, CURLUPart which) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* part = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK) {
    curl_url_get(parsed.get(), which, &part, 0);
  }
  const std::unique_ptr<char, decltype(&curl_free)> owner(part, curl_free);
  return part == nullptr ? "" : absl::AsciiStrToLower(part);
}

bool IsOnLoopback(const std::string& url) {
  const absl::StatusOr<Endpoint> host = Endpoint::Parse(PartOf(url, CURLUPART_HOST) + ":1");
  // libcurl never asks DNS for "localhost".
  return host.ok() && (host->host == "localhost" || (host->is_numeric() && host->is_loopback()));
}

struct Body {
  static size_t Append(char* bytes, size_t /*one*/, size_t size, void* self) {
    Body& body = *static_cast<Body*>(self);
    if (size > body.max_size - body.text.size()) return 0;
    body.text.append(bytes, size);
    return size;
  }

  size_t max_size;
  std::string text;
};

int MustStop(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return *static_cast<const std::atomic<bool>*>(stop) ? 1 : 0;
}

}  // namespace

absl::Status Download::Check() const {
  const std::string scheme = PartOf(url, CURLUPART_SCHEME);
  if (scheme == "https" || (scheme == "http" && IsOnLoopback(url))) return absl::OkStatus();
  return absl::InvalidArgumentError(scheme == "http"
                                        ? "plain http:// may only go to loopback; use https://"
                                        : "it is not a URL that starts with https://");
}

absl::StatusOr<std::string> Download::Run(const std::atomic<bool>& stop) const {
  Body body{max_size};
  std::array<char, CURL_ERROR_SIZE> error{};
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_USERAGENT, fmt::format("hawser/{}", kVersion).c_str());
  set(CURLOPT_TIMEOUT_MS, ToMilliseconds(timeout));
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, error.data());
  set(CURLOPT_WRITEFUNCTION, &Body::Append);
  set(CURLOPT_WRITEDATA, &body);
  set(CURLOPT_XFERINFOFUNCTION, &MustStop);
  set(CURLOPT_XFERINFODATA, &stop);
  set(CURLOPT_NOPROGRESS, 0L);
  if (IsOnLoopback(url)) set(CURLOPT_PROXY, "");
  if (!authorities.empty()) {
    curl_blob pem{const_cast<char*>(authorities.data()), authorities.size(), CURL_BLOB_COPY};
    set(CURLOPT_CAINFO_BLOB, &pem);
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }

  const CURLcode outcome = curl_easy_perform(curl.get());
  if (outcome == CURLE_WRITE_ERROR) {
    return Error(Code::kUnavailable, "the answer is larger than {}",
                 FormatSize(static_cast<double>(max_size)));
  }
  if (outcome != CURLE_OK) return absl::UnavailableError(Printable(error.data()));
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status == 200) return std::move(body.text);
  return Error(Code::kUnavailable, "the answer has the HTTP status {}{}", status,
               status / 100 == 3 ? ", and redirects are not followed" : "");
}

}  // namespace hawser
