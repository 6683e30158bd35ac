# frozen_string_literal: true

module Hawser
  module Cable
    # One connection's topics, with their callbacks and positions. Any thread may call it. It
    # returns callbacks instead of running them, so that none runs under its lock.
    #
    # Action Cable's SubscriberMap would confirm a topic's second subscriber at once, even while
    # the broker has yet to answer for the first.
    class Subscriptions
      # `state` is :idle, :requested or :live. `waiting` holds [callback, on_confirmed] pairs.
      Entry = Struct.new(:topic, :state, :callbacks, :waiting, :position)

      def initialize
        @mutex = Mutex.new
        @entries = {} # By topic.
        @requests = {} # The entries that await a reply, by command id.
        @last_id = 0
        @stream = nil
      end

      def size = @mutex.synchronize { @entries.size }

      def include?(topic) = @mutex.synchronize { @entries.key?(topic) }

      # True if the topic is live already. Otherwise #settle returns `on_confirmed` once it is.
      def add(topic, callback, on_confirmed)
        @mutex.synchronize do
          entry = @entries[topic] ||= Entry.new(topic, :idle, [], [])
          entry.callbacks += [callback] # A new array: the old one may be in use.
          next true if entry.state == :live

          entry.waiting << [callback, on_confirmed] if on_confirmed
          request(entry)
          false
        end
      end

      def remove(topic, callback)
        @mutex.synchronize do
          entry = @entries.fetch(topic)
          entry.callbacks -= [callback]
          entry.waiting.reject! { |waiter, _| waiter == callback }
          next unless entry.callbacks.empty?

          @entries.delete(topic)
          @stream&.write(unsubscribe: { topic: })
        end
      end

      def resume(stream)
        @mutex.synchronize { @stream = stream }
        request_idle
      end

      def request_idle
        @mutex.synchronize { @entries.each_value { |entry| request(entry) } }
      end

      def suspend
        @mutex.synchronize do
          @stream = nil
          @requests.clear
          @entries.each_value { |entry| entry.state = :idle }
        end
      end

      # Returns the confirmations that are now due. A refused topic is idle again.
      def settle(reply)
        @mutex.synchronize do
          entry = @requests.delete(reply.id) or next []
          entry.state = reply.error ? :idle : :live
          next [] if reply.error

          # A resumed topic moves only with its Gap, which a cut must not be able to skip.
          entry.position ||= position_of(reply.position)
          entry.waiting.slice!(0..).map(&:last)
        end
      end

      # Moves a topic to a Message or a Position, and returns its callbacks.
      def advance(topic, place)
        @mutex.synchronize do
          entry = @entries[topic]
          next [] unless entry&.state == :live # It was on its way to an earlier subscription.

          entry.position = position_of(place)
          entry.callbacks
        end
      end

      private

      def request(entry)
        return unless @stream && entry.state == :idle

        entry.state = :requested
        @requests[@last_id += 1] = entry
        subscribe = { topic: entry.topic, since: entry.position }.compact
        @stream.write(id: @last_id, subscribe:)
      end

      # A copy: a Protobuf message would keep its whole frame alive.
      def position_of(place) = { epoch: place.epoch, offset: place.offset }
    end
  end
end
