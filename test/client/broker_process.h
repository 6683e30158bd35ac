#ifndef HAWSER_TEST_CLIENT_BROKER_PROCESS_H_
#define HAWSER_TEST_CLIENT_BROKER_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <thread>
#include <vector>

namespace hawser::client {

// A hawser-server on ports of its own. It is listening when the constructor returns, and is killed
// by the destructor.
class BrokerProcess {
 public:
  explicit BrokerProcess(std::vector<std::string> flags);
  ~BrokerProcess();

  const std::string& address() const { return address_; }
  const std::string& admin_address() const { return admin_address_; }
  // Empty unless the flags ask for it.
  const std::string& web_address() const { return web_address_; }
  // False once it has exited by itself.
  bool running() const;
  void Signal(int signal) const;

 private:
  pid_t pid_ = 0;
  std::string address_;
  std::string admin_address_;
  std::string web_address_;
  std::thread log_copier_;
};

}  // namespace hawser::client

#endif  // HAWSER_TEST_CLIENT_BROKER_PROCESS_H_
