#include "test/bench/http2_driver.h"

#include <arpa/inet.h>

#include <array>
#include <cstring>

namespace hawser::bench {
namespace {

constexpr int32_t kStream = 1;
constexpr size_t kPrefixSize = 5;
constexpr uint32_t kWindow = 4 * kMiB;  // About what gRPC's own grows to.

nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

}  // namespace

void Http2Driver::Greet(size_t connection) {
  nghttp2_session_callbacks* callbacks = nullptr;
  nghttp2_session_callbacks_new(&callbacks);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
      callbacks, [](auto*, uint8_t, int32_t, const uint8_t* data, size_t size, void* call) {
        static_cast<Call*>(call)->Receive({reinterpret_cast<const char*>(data), size});
        return 0;
      });
  nghttp2_session_callbacks_set_on_stream_close_callback(
      callbacks, [](auto*, int32_t, uint32_t, void*) -> int { Fail("a stream ended"); });
  Call& call = calls_.emplace_back(Call{*this, connection});
  nghttp2_session* session = nullptr;
  nghttp2_session_client_new(&session, callbacks, &call);
  call.session.reset(session);
  nghttp2_session_callbacks_del(callbacks);

  const std::array<nghttp2_settings_entry, 2> settings = {
      {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindow},
       {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, kWindow}}};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, kWindow);
  const std::array headers = {Header(":method", "POST"),
                              Header(":scheme", "http"),
                              Header(":path", "/hawser.v1.Broker/Open"),
                              Header(":authority", "localhost"),
                              Header("content-type", "application/grpc"),
                              Header("te", "trailers")};
  const nghttp2_data_provider body{
      .read_callback = [](auto*, int32_t, uint8_t* buffer, size_t room, uint32_t*, auto*,
                          void* call) { return static_cast<Call*>(call)->Supply(buffer, room); }};
  nghttp2_submit_request(session, nullptr, headers.data(), headers.size(), &body, nullptr);
  dirty_.push_back(connection);
}

void Http2Driver::Poll(Time deadline) {
  for (const size_t connection : std::exchange(dirty_, {})) {
    nghttp2_session* session = calls_[connection].session.get();
    if (!calls_[connection].outgoing.empty()) nghttp2_session_resume_data(session, kStream);
    const uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &bytes)) > 0;)
      Output(connection).append(reinterpret_cast<const char*>(bytes), size);
  }
  SocketDriver::Poll(deadline);
}

Frames& Http2Driver::Outgoing(size_t connection) {
  if (calls_[connection].outgoing.empty()) dirty_.push_back(connection);
  return calls_[connection].outgoing;
}

size_t Http2Driver::Parse(size_t connection, std::string_view input) {
  nghttp2_session* session = calls_[connection].session.get();
  const ssize_t used = nghttp2_session_mem_recv(
      session, reinterpret_cast<const uint8_t*>(input.data()), input.size());
  if (used < 0) Fail(nghttp2_strerror(static_cast<int>(used)));
  if (nghttp2_session_want_write(session) != 0) dirty_.push_back(connection);
  return used;
}

ssize_t Http2Driver::Call::Supply(uint8_t* buffer, size_t room) {
  if (sent == sending.size()) {
    if (outgoing.empty()) return NGHTTP2_ERR_DEFERRED;
    const std::string frame = outgoing.Take();
    const uint32_t size = htonl(frame.size());
    sending.assign(1, '\0').append(reinterpret_cast<const char*>(&size), 4).append(frame);
    sent = 0;
  }
  const size_t count = sending.copy(reinterpret_cast<char*>(buffer), room, sent);
  sent += count;
  return static_cast<ssize_t>(count);
}

void Http2Driver::Call::Receive(std::string_view data) {
  const bool continues = !partial.empty();
  if (continues) data = partial.append(data);
  while (data.size() >= kPrefixSize) {
    uint32_t size = 0;
    std::memcpy(&size, &data[1], sizeof(size));
    if (data.size() < kPrefixSize + ntohl(size)) break;
    driver.OnFrame(connection, data.substr(kPrefixSize, ntohl(size)));
    data.remove_prefix(kPrefixSize + ntohl(size));
  }
  continues ? partial.erase(0, partial.size() - data.size()) : partial.assign(data);
}

}  // namespace hawser::bench
