#include <filesystem>
#include <fstream>
#include <thread>

#include "base/file.h"
#include "base/status.h"
#include "test/client/broker_process.h"
#include "test/soak/deployment.h"
#include "test/soak/process.h"

namespace hawser::soak {
namespace {

class Unattended : public Deployment {
 public:
  Unattended() {
    std::filesystem::create_directories(folder_);
    Issue("ca", "-subj /CN=authority");
    Renew(Duration::zero());
    WriteConfig(4, "");
    broker_.emplace(std::vector<std::string>{
        "--config=" + Path("config"), "--tls-cert=" + Path("served.pem"),
        "--tls-key=" + Path("served.key"), "--channel-backend=app=" + backend_address_,
        "--backend-timeout=1s", "--max-pending=1MiB", "--io-threads=3", kWebListener});
  }
  ~Unattended() override { std::filesystem::remove_all(folder_); }

  std::vector<const client::BrokerProcess*> brokers() const override { return {&*broker_}; }
  std::optional<client::Tls> tls() const override { return client::Tls{Path("ca.pem")}; }
  std::string channel() const override { return "app"; }

  std::vector<Fault> faults() override {
    const auto renew = [this](Random& random) {
      Renew(std::chrono::milliseconds(random() % 2000));
      return Running();
    };
    const auto reload = [this](Random& random) {
      WriteConfig(4 + random() % 60, random() % 3 == 0 ? "max-wrokers = 1" : "");
      broker_->Signal(SIGHUP);
      return Running();
    };
    const auto freeze = [this](Random& /*random*/) {
      frozen_ = !frozen_;
      backend_.Signal(frozen_ ? SIGSTOP : SIGCONT);
      return Running();
    };
    return {{.name = "certificate renewed in place", .inject = renew},
            {.name = "SIGHUP", .weight = 2, .inject = reload},
            {.name = "backend frozen or thawed", .weight = 2, .inject = freeze}};
  }

  void Heal() override { backend_.Signal(SIGCONT); }

 private:
  std::string Path(const std::string& name) const { return folder_ / name; }

  absl::Status Running() const {
    return broker_->running() ? absl::OkStatus() : absl::InternalError("the broker has exited");
  }

  // Writes NAME.pem and NAME.key.
  void Issue(const std::string& name, const std::string& flags) const {
    const std::string command = fmt::format(
        "cd {0} && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
        "-out {1}.pem -keyout {1}.key {2} 2>/dev/null",
        folder_.string(), name, flags);
    HAWSER_CHECK(std::system(command.c_str()) == 0);
  }

  // For the first half of that time the certificate is empty, and for the second it has the old
  // key.
  void Renew(Duration time) const {
    Issue("next", "-subj /CN=broker -addext subjectAltName=IP:127.0.0.1 -CA ca.pem -CAkey ca.key");
    std::ofstream certificate(Path("served.pem"));
    std::this_thread::sleep_for(time / 2);
    certificate << *ReadTextFile(Path("next.pem")) << std::flush;
    std::this_thread::sleep_for(time / 2);
    std::ofstream(Path("served.key")) << *ReadTextFile(Path("next.key"));
  }

  // Whole at every moment, since the broker may still be reading the last one.
  void WriteConfig(uint64_t workers, std::string_view more) const {
    std::ofstream(Path("next")) << fmt::format(
        "max-workers = {0}\nchannel-workers = ['app={1}']\nallow-topics = ['>', "
        "'other.{0}']\n{2}\n",
        workers, workers / 2, more);
    std::filesystem::rename(Path("next"), Path("config"));
  }

  const std::filesystem::path folder_ =
      std::filesystem::temp_directory_path() / fmt::format("hawser-soak-{}", getpid());
  const std::string backend_address_ = fmt::format("127.0.0.1:{}", FreePort());
  Process backend_{"test/soak/backend " + backend_address_};
  bool frozen_ = false;
  std::optional<client::BrokerProcess> broker_;
};

}  // namespace

std::unique_ptr<Deployment> StartUnattended() { return std::make_unique<Unattended>(); }

}  // namespace hawser::soak
