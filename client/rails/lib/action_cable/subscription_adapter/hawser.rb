# frozen_string_literal: true

require 'action_cable'
require 'active_support/core_ext/hash/keys'
require 'hawser/cable/endpoint'
require 'hawser/cable/listener'
require 'hawser/cable/publisher'
require 'hawser/cable/topics'

module ActionCable
  module SubscriptionAdapter
    # What `adapter: hawser` in cable.yml loads. Any thread may call it.
    class Hawser < Base
      DEFAULTS = {
        url: 'grpc://127.0.0.1:50051', timeout: 5, subscriptions_per_connection: 10_000
      }.freeze

      def initialize(*)
        super
        @config = DEFAULTS.merge(server.config.cable.to_h.symbolize_keys.compact)
        @topics = ::Hawser::Cable::Topics.new(@config[:channel_prefix])
        @endpoint = ::Hawser::Cable::Endpoint.new(@config)
        @publisher = ::Hawser::Cable::Publisher.new(@endpoint, Float(@config[:timeout]))
        @capacity = Integer(@config[:subscriptions_per_connection])
        @listeners = Concurrent::Map.new # By process: a listener's threads do not survive a fork.
      end

      def broadcast(channel, payload)
        @publisher.publish(@topics[channel], payload)
      end

      def subscribe(channel, callback, success_callback = nil)
        listener.add(@topics[channel], callback, success_callback)
      end

      def unsubscribe(channel, callback)
        listener.remove(@topics[channel], callback)
      end

      def shutdown
        @listeners.delete(Process.pid)&.shutdown
      end

      private

      def listener
        @listeners.compute_if_absent(Process.pid) do
          ::Hawser::Cable::Listener.new(@endpoint, @capacity, logger)
        end
      end
    end
  end
end
