# frozen_string_literal: true

require 'concurrent'
require 'hawser/cable/messages'
require 'hawser/cable/preload'

module Hawser
  module Cable
    # The broker refused a broadcast, or did not acknowledge it.
    class BroadcastError < StandardError; end

    # Publishes with unary calls, and never retries one: it may have landed. Any thread may call it.
    class Publisher
      # Under this key a thread may keep something with a #publish, which is then tried first.
      SHORTCUT = :hawser_publisher

      def initialize(endpoint, timeout)
        @endpoint = endpoint
        @timeout = timeout
        @stubs = Concurrent::Map.new # By process.
      end

      def publish(topic, payload)
        data = payload.to_s.b
        return if Thread.current[SHORTCUT]&.publish(topic, data)

        request = Messages::PublishRequest.new(publications: [{ topic:, data: }])
        metadata = @endpoint.metadata
        Preload.keeping_grpc_unstarted { call(request, metadata) }
        nil
      rescue StandardError => e
        cause = e.is_a?(GRPC::BadStatus) ? e.details : e.message
        raise BroadcastError, "broadcasting to #{topic} at #{@endpoint} failed: #{cause}"
      end

      private

      def call(request, metadata)
        stub = @stubs.compute_if_absent(Process.pid) { @endpoint.stub(@endpoint.dial) }
        stub.request_response('/hawser.v1.Broker/Publish', request, :to_proto.to_proc,
                              :itself.to_proc, metadata:, deadline: Time.now + @timeout)
      rescue GRPC::Unavailable, GRPC::DeadlineExceeded
        # This channel would go on failing until gRPC's backoff, or TCP, ran out.
        @stubs.delete_pair(Process.pid, stub)
        raise
      end
    end
  end
end
