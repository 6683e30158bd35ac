# frozen_string_literal: true

require 'action_cable'
require 'concurrent'
require 'hawser/cable/endpoint'
require 'hawser/cable/listener'
require 'hawser/cable/publisher'
require 'hawser/cable/settings'
require 'hawser/cable/topics'

module ActionCable
  module SubscriptionAdapter
    # What `adapter: hawser` in cable.yml loads. Any thread may call it.
    class Hawser < Base
      def initialize(server)
        super
        settings = ::Hawser::Cable::Settings.of(server)
        @topics = ::Hawser::Cable::Topics.new(settings[:channel_prefix])
        endpoint = ::Hawser::Cable::Endpoint.new(settings)
        @publisher = ::Hawser::Cable::Publisher.new(endpoint, Float(settings[:timeout]))
        capacity = Integer(settings[:subscriptions_per_connection])
        @new_listener = -> { ::Hawser::Cable::Listener.new(endpoint, capacity, server.logger) }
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

      def listener = @listeners.compute_if_absent(Process.pid, &@new_listener)
    end
  end
end
