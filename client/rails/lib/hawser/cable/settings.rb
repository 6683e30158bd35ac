# frozen_string_literal: true

require 'active_support/core_ext/hash/keys'

module Hawser
  module Cable
    # What cable.yml says.
    module Settings
      DEFAULTS = {
        url: 'grpc://127.0.0.1:50051',
        timeout: 5,
        subscriptions_per_connection: 10_000,
        worker_url: 'grpc://127.0.0.1:50052',
        drain_period: 10
      }.freeze

      def self.of(server) = DEFAULTS.merge(server.config.cable.to_h.symbolize_keys.compact)
    end
  end
end
