#include <utility>

#include "test/metrics/diagnosis/playback.h"

namespace hawser {
namespace {

using AdmissionRules = Playback;

TEST_F(AdmissionRules, RefusalsEnMasseAreNamedWithTheirCause) {
  now.connections.open = 100;
  Play(4, [&] { Refuse(kConnect, 20), pool.actions[kConnect].last_error = "UNAUTHENTICATED"; });
  EXPECT_THAT(States(), ElementsAre(kClientsRefused));
  EXPECT_THAT(Text(), HasSubstr("20/s, with UNAUTHENTICATED"));
}

TEST_F(AdmissionRules, AStrayBadTokenIsNoIncident) {
  now.connections.open = 100;
  Play(40, [&] { Refuse(kConnect, 1); });
  EXPECT_THAT(Records(), ElementsAre());
}

TEST_F(AdmissionRules, SocketsThatAreTurnedAwayCount) {
  now.connections.open = 100;
  Play(4, [&] { ++now.transport.sockets_refused; });
  EXPECT_THAT(Text(), HasSubstr("for lack of descriptors"));
}

TEST_F(AdmissionRules, AnExpiredCertificateKeepsClientsOut) {
  now.certificates = {{.source = "tls", .expiry = now.unix_seconds + 2}};
  Play(2);
  EXPECT_THAT(States(), ElementsAre(kHealthy));
  Play(1);
  EXPECT_THAT(Text(), HasSubstr("certificate expired 1 s ago"));
}

TEST_F(AdmissionRules, ArrivalsAreAStormOnlyAfterAsManyWereCutOff) {
  const auto arrive = [&] { Run(kConnect, 200, 0.001), now.connections.open += 200; };
  Play(10, arrive);
  EXPECT_THAT(Records(), ElementsAre());
  now.connections.broken += std::exchange(now.connections.open, 0);
  Play(4, arrive);
  EXPECT_THAT(States(), ElementsAre(kReconnectStorm));
}

TEST_F(AdmissionRules, AStormThatComesInWavesIsOneIncident) {
  now.connections.open = 40;
  for (int wave = 0; wave < 10; ++wave) {
    Play(1, [&] { Run(kConnect, 40, 0.001), now.connections.broken += 40; });
    Play(2);
    EXPECT_THAT(States(), ElementsAre(wave == 0 ? kHealthy : kReconnectStorm));
  }
}

TEST_F(AdmissionRules, ABrokerThatDrainsIsNotBlamedForRefusing) {
  now.draining = true;
  Play(6, [&] { Fail(kPublish, 20), Fail(kConnect, 20); });
  EXPECT_THAT(Records(), ElementsAre(kDraining));
}

}  // namespace
}  // namespace hawser
