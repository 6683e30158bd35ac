# frozen_string_literal: true

require 'socket'
require 'concurrent'
require 'hawser/cable/duplex'
require 'hawser/cable/messages'
require 'hawser/cable/worker/client'

module Hawser
  module Cable
    class Worker
      # One Rails.Attach call, with its clients and the threads that run their calls. The broker
      # never has more calls out than there are threads, so nothing waits here.
      class Attachment
        # How a broker that has vanished is noticed.
        KEEPALIVE = { 'grpc.keepalive_time_ms' => 10_000, 'grpc.keepalive_timeout_ms' => 20_000,
                      'grpc.http2.max_pings_without_data' => 0 }.freeze

        attr_reader :host, :max_message_size

        def initialize(endpoint, host)
          @endpoint = endpoint
          @host = host
          @clients = {}
          @calls = Queue.new
          @threads = []
          @announced = ObjectSpace::WeakMap.new
          @ended = Concurrent::Event.new
          @duplex = Duplex.new(endpoint, '/hawser.v1.Rails/Attach', Messages::ToRails, KEEPALIVE)
          channels = ActionCable::Channel::Base.descendants.filter_map { |each| describe(each) }
          write(hello: { name: "#{Socket.gethostname}:#{Process.pid}", threads: host.threads },
                channels:)
        end

        # Yields once the broker has let it in, and returns or raises when the call has ended.
        def serve
          @duplex.each do |frame|
            next frame.calls.each { |call| dispatch(call) } if @max_message_size

            start(frame.max_message_size)
            yield
          end
        ensure
          finish
        end

        # Waits for the calls that are still running, and for each client's `disconnect`.
        def join = @threads.each(&:join)

        def over? = @threads.none?(&:alive?)

        # Any thread may call the rest.

        def write(fields) = @duplex.write(Messages::FromRails.new(fields))

        def drain(seconds) = write(drain: { seconds: })

        # For a channel that may have been loaded since the start.
        def announce(channel_class)
          description = describe(channel_class)
          write(channels: [description]) if description
        end

        private

        def describe(channel_class)
          return if channel_class.name.nil? || @announced.key?(channel_class)

          @announced[channel_class] = true
          { name: channel_class.name, actions: channel_class.action_methods.to_a }
        end

        def start(max_message_size)
          @max_message_size = max_message_size
          @duplex.frame_bytes = max_message_size / 2
          @threads = Array.new(@host.threads) { Thread.new { work } }
          Thread.new { renew_token }
        end

        def work
          Thread.current.name = 'hawser-rails'
          while (entry = @calls.pop)
            client, call = entry
            client.run(call)
            @clients.delete(call.client) if call.close
          end
        end

        def dispatch(call)
          id = call.client
          case call.kind
          when :broadcast_error then @clients[id]&.settle(call.broadcast_error)
          when :open then @calls << [@clients[id] = Client.new(id, self), call]
          else @calls << [@clients[id], call]
          end
        end

        def renew_token
          sent = nil
          until @ended.wait(1)
            authorization = current_authorization || sent
            write(authorization:) unless authorization == sent
            sent = authorization
          end
        end

        def current_authorization
          @endpoint.metadata['authorization']
        rescue StandardError => e
          @host.server.logger.error("[Hawser] the token cannot be had: #{e.message}")
          nil
        end

        def finish
          @ended.set
          @duplex.close
          close = Messages::RailsCall.new(close: true)
          clients = @clients.values
          clients.each(&:lose).each { |client| @calls << [client, close] }
          @calls.close
        end
      end
    end
  end
end
