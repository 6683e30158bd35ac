#include "server/app/http/pages.h"

#include "base/status.h"
#include "metrics/status/assets.h"
#include "proto/json.h"

namespace hawser {

HttpServer::Pages MakePages(const Monitor& monitor, std::function<absl::Status()> readiness) {
  using Response = HttpServer::Response;
  HttpServer::Pages pages;
  pages["/healthz"] = [] { return Response{"ok\n"}; };
  pages["/readyz"] = [readiness = std::move(readiness)] {
    const absl::Status status = readiness();
    return status.ok() ? Response{"ok\n"}
                       : Response{.body = MessageOf(status) + "\n", .status = 503};
  };
  pages["/metrics"] = [&monitor] {
    return Response{monitor.PrometheusText(), "text/plain; version=0.0.4; charset=utf-8"};
  };
  pages["/status.json"] = [&monitor] {
    return Response{ToJson(monitor.Stats()), "application/json"};
  };
  pages["/history.json"] = [&monitor] {
    return Response{ToJson(monitor.History()), "application/json"};
  };
  for (const Asset& asset : StatusAssets()) {
    pages[asset.path] = [&asset] { return Response{std::string(asset.body), asset.content_type}; };
  }
  return pages;
}

}  // namespace hawser
