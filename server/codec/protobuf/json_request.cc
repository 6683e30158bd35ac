#include "server/codec/protobuf/json_request.h"

#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "base/status.h"
#include "base/text.h"
#include "nlohmann/json.hpp"
#include "server/limits.h"

namespace hawser::protobuf {
namespace {

// Fills in a request from the parser's events. Each returns false to stop it.
class RequestBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit RequestBuilder(const Options& limits) : limits_(limits) {}

  v1::PublishRequest request;
  absl::Status status;

  bool start_object(size_t) override {
    if (place_ == Place::kOutside) return Enter(Place::kRequest);
    if (place_ == Place::kPublication && field_ == "headers") return Enter(Place::kHeaders);
    if (place_ != Place::kList) return Misplaced("an object");
    if (request.publications_size() == limits_.max_frame_commands) {
      return Stop(
          Limit("max-frame-commands")
              .Exceeded("a request has more than {} publications", limits_.max_frame_commands));
    }
    publication_ = request.add_publications();
    return Enter(Place::kPublication);
  }

  bool start_array(size_t) override {
    return place_ == Place::kRequest && field_ == "publications" ? Enter(Place::kList)
                                                                 : Misplaced("a list");
  }

  bool end_object() override { return Enter(static_cast<Place>(std::to_underlying(place_) - 1)); }
  bool end_array() override { return end_object(); }

  bool key(std::string& name) override {
    field_ = std::move(name);
    if (place_ == Place::kHeaders) {
      return ++headers_ <= limits_.frame_entries() ||
             Stop(Limit("max-frame-commands")
                      .Exceeded("a request has more than {} headers", limits_.frame_entries()));
    }
    if (field_ == "reportEach") field_ = "report_each";
    if (field_ == "idempotencyKey") field_ = "idempotency_key";
    const google::protobuf::Descriptor& type = place_ == Place::kRequest
                                                   ? *v1::PublishRequest::descriptor()
                                                   : *v1::Publication::descriptor();
    return type.FindFieldByName(field_) != nullptr ||
           Fail(fmt::format("a {} has no field {}", type.name(), Quoted(field_)));
  }

  bool string(std::string& text) override {
    if (place_ == Place::kHeaders) {
      return publication_->mutable_headers()->insert({field_, text}).second ||
             Fail(fmt::format("the header {} is there twice", Quoted(field_)));
    }
    if (place_ != Place::kPublication || field_ == "headers") return Misplaced("a string");
    if (field_ == "data") {
      return absl::Base64Unescape(text, publication_->mutable_data()) ||
             absl::WebSafeBase64Unescape(text, publication_->mutable_data()) ||
             Fail("`data` must be Base64; POST /publish/TOPIC takes a message as it is");
    }
    field_ == "topic" ? publication_->set_topic(std::move(text))
                      : publication_->set_idempotency_key(std::move(text));
    return true;
  }

  bool boolean(bool value) override {
    if (place_ != Place::kRequest || field_ != "report_each") return Misplaced("true or false");
    request.set_report_each(value);
    return true;
  }

  bool null() override {
    return place_ == Place::kRequest || place_ == Place::kPublication || Misplaced("null");
  }

  bool number_integer(int64_t) override { return Misplaced("a number"); }
  bool number_unsigned(uint64_t) override { return Misplaced("a number"); }
  bool number_float(double, const std::string&) override { return Misplaced("a number"); }
  bool binary(binary_t&) override { return Misplaced("binary"); }

  // The parser's own words would quote the body.
  bool parse_error(size_t place, const std::string&, const nlohmann::json::exception&) override {
    return Fail(fmt::format("its syntax or its UTF-8 is wrong at byte {}", place));
  }

 private:
  // Each is inside the one before.
  enum class Place { kOutside, kRequest, kList, kPublication, kHeaders };

  bool Enter(Place place) {
    place_ = place;
    field_ = "publications";
    return true;
  }

  bool Misplaced(std::string_view what) {
    if (place_ == Place::kOutside) return Fail(fmt::format("it is {}", what));
    return Fail(fmt::format("{} cannot {} {}", Quoted(field_),
                            place_ == Place::kList ? "hold" : "be", what));
  }

  bool Fail(std::string_view why) {
    const std::string where =
        place_ < Place::kPublication
            ? ""
            : fmt::format("publications[{}]: ", request.publications_size() - 1);
    return Stop(Error(Code::kInvalidArgument, "the body is not a PublishRequest as JSON: {}{}",
                      where, why));
  }

  bool Stop(absl::Status why) {
    status = std::move(why);
    return false;
  }

  const Options& limits_;
  Place place_ = Place::kOutside;
  std::string field_;  // Whose value comes next.
  v1::Publication* publication_ = nullptr;
  size_t headers_ = 0;
};

}  // namespace

absl::StatusOr<v1::PublishRequest> ReadPublishRequest(std::string_view json,
                                                      const Options& limits) {
  // The parser would take a NUL for the end, and what follows would be lost without a word.
  if (json.contains('\0')) return absl::InvalidArgumentError("the JSON has a NUL, or is UTF-16");
  RequestBuilder builder(limits);
  if (!nlohmann::json::sax_parse(json, &builder)) return builder.status;
  return std::move(builder.request);
}

}  // namespace hawser::protobuf
