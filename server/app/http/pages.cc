#include "server/app/http/pages.h"

#include "base/status.h"
#include "metrics/status/assets.h"
#include "proto/json.h"

namespace hawser {

HttpServer::Pages MakePages(const Monitor& monitor, std::function<v1::Stats()> stats,
                            std::function<absl::Status()> readiness) {
  using Response = HttpServer::Response;
  HttpServer::Pages pages;
  pages["/healthz"].make = [] { return Response{"ok\n"}; };
  pages["/readyz"].make = [readiness = std::move(readiness)] {
    const absl::Status status = readiness();
    return status.ok() ? Response{"ok\n"}
                       : Response{.body = MessageOf(status) + "\n", .status = 503};
  };
  const auto add_report = [&](const char* path, const char* type,
                              std::function<std::string()> text) {
    pages[path] = {[type, text = std::move(text)] { return Response{text(), type}; }, true};
  };
  add_report("/metrics", "text/plain; version=0.0.4; charset=utf-8",
             [&monitor] { return monitor.PrometheusText(); });
  add_report("/status.json", "application/json",
             [stats = std::move(stats)] { return ToJson(stats()); });
  add_report("/history.json", "application/json", [&monitor] { return ToJson(monitor.History()); });
  for (const Asset& asset : StatusAssets()) {
    pages[asset.path].make = [&asset] {
      return Response{std::string(asset.body), asset.content_type};
    };
  }
  return pages;
}

}  // namespace hawser
