# frozen_string_literal: true

require 'hawser/cable/preload'

module Hawser
  module Cable
    # The broker refused a broadcast, or did not acknowledge it.
    class BroadcastError < StandardError; end

    # Publishes with unary calls, and never retries one: it may have landed. Any thread may call it.
    class Publisher
      def initialize(endpoint, timeout)
        @endpoint = endpoint
        @timeout = timeout
        @stubs = Concurrent::Map.new # By process.
      end

      def publish(topic, payload)
        request = V1::PublishRequest.new(publications: [{ topic:, data: payload.to_s.b }])
        metadata = @endpoint.metadata
        Preload.keeping_grpc_unstarted { call(request, metadata) }
        nil
      rescue StandardError => e
        raise BroadcastError, "broadcasting to #{topic} at #{@endpoint} failed: #{e.message}"
      end

      private

      def call(request, metadata)
        stub = @stubs.compute_if_absent(Process.pid) { @endpoint.stub(@endpoint.dial) }
        stub.publish(request, metadata:, deadline: Time.now + @timeout)
      rescue GRPC::Unavailable, GRPC::DeadlineExceeded
        # This channel would go on failing until gRPC's backoff, or TCP, ran out.
        @stubs.delete_pair(Process.pid, stub)
        raise
      end
    end
  end
end
