# frozen_string_literal: true

require 'active_support/core_ext/module/delegation'
require 'hawser/cable/worker/client'

module Hawser
  module Cable
    class Worker
      # All that relies on how Action Cable works inside before Rails 8.2. Each connection is
      # given stand-ins for its socket, its event loop, its worker pool and its adapter.
      module Internals
        UPGRADED = -1 # The status with which Action Cable says that it has taken the socket.
        DIRECT = :hawser_direct

        class << self
          def install
            unless ActionCable::Connection.const_defined?(:WebSocket, false)
              raise ArgumentError,
                    "it cannot run Rails #{ActionCable.version} yet; see docs/rails.md"
            end

            ActionCable::Server::Base.prepend(ServerHook)
            ActionCable::Connection::WebSocket.singleton_class.prepend(SocketHook)
            ActionCable::Connection::Base.prepend(ConnectionHook)
            ActionCable::Channel::Base.prepend(ChannelHook)
            app = ::Rails.application
            @reloader = app.reloader unless app.config.cache_classes
          end

          # The block makes Action Cable post one task to its pool. That runs here instead.
          def run(&block)
            return directly(&block) unless @reloader

            @reloader.wrap { directly(&block) }
          end

          def open(connection) = connection.on_open
          def receive(connection, frame) = connection.on_message(frame)
          def close(connection) = connection.on_close('', 1000)

          private

          def directly
            Thread.current[DIRECT] = true
            yield
          ensure
            Thread.current[DIRECT] = nil
          end
        end

        # Gives a connection its stand-ins, and leaves pings to the broker.
        module ServerHook
          def call(env)
            client = env[Client::KEY] or return super
            connection = config.connection_class.call.new(Server.new(self, client), env)
            (client.connection = connection).process
          end
        end

        # Makes no socket for it.
        module SocketHook
          def new(env, *, **) = env.key?(Client::KEY) ? WebSocket.new(env[Client::KEY]) : super
        end

        # Action Cable calls this with whatever a command has raised, and then only logs that.
        module ConnectionHook
          def rescue_with_handler(exception, *)
            Client.current&.note(exception)
            super
          end
        end

        # Tells the broker what it must know of a channel.
        module ChannelHook
          # What a message of a plain stream passes through.
          SENDERS = %i[transmit stream_handler default_stream_handler stream_transmitter].freeze

          def self.plain?(channel, handler, coder)
            senders = SENDERS.map { |name| channel.singleton_class.instance_method(name) } +
                      %i[transmit encode].map { |name| channel.connection.method(name) }
            coders = [coder, channel.connection.instance_variable_get(:@coder)].compact
            handler.nil? && coders.all?(ActiveSupport::JSON.method(:equal?)) &&
              senders.all? { |sender| sender.owner.name&.start_with?('ActionCable::') }
          end

          def subscribe_to_channel
            connection.env[Client::KEY]&.attachment&.announce(self.class)
            super
          end

          private

          def worker_pool_stream_handler(_broadcasting, handler, coder: nil)
            return super unless connection.env.key?(Client::KEY)

            plain = ChannelHook.plain?(self, handler, coder)
            Stream.new(self.class.name, *(plain ? [identifier] : [nil, super]))
          end
        end

        Stream = Struct.new(:channel, :identifier, :callback, :id)

        Timer = Struct.new(:client, :id) do
          def shutdown = client.stop(:stop_timer, id)
        end

        WebSocket = Struct.new(:client) do
          delegate :alive?, :transmit, :close, :protocol, to: :client
          def possible? = true
          def rack_response = [UPGRADED, {}, []]
        end

        Server = Struct.new(:server, :client) do
          delegate_missing_to :server
          def event_loop = EventLoop.new(client)
          def worker_pool = Pool.new(server)
          def pubsub = Adapter.new(server, client)
        end

        EventLoop = Struct.new(:client) do
          def post(task = nil, &block) = (task || block).call

          def timer(seconds, &block)
            channel = block.binding.receiver.class.name
            Timer.new(client, client.start_timer(seconds.to_f, channel, block))
          end
        end

        # The real pool's callbacks still run, Rails' executor among them.
        Pool = Struct.new(:server) do
          delegate_missing_to :real
          def real = server.worker_pool

          def async_exec(receiver, *arguments, connection:, &block)
            async_invoke(receiver, :instance_exec, *arguments, connection:, &block)
          end

          def async_invoke(receiver, method, *arguments, connection: receiver, &block)
            unless Thread.current[DIRECT]
              return real.async_invoke(receiver, method, *arguments, connection:, &block)
            end

            Thread.current[DIRECT] = nil
            real.invoke(receiver, :tap, connection:) do
              receiver.send(method, *arguments, &block)
            rescue Exception => e # rubocop:disable Lint/RescueException -- It is raised again.
              Client.current.note(e)
              raise
            end
          end
        end

        # What is not a channel's stream, such as the wait for a remote disconnect, is left to the
        # real adapter.
        Adapter = Struct.new(:server, :client) do
          delegate_missing_to :real
          def real = server.pubsub

          def subscribe(name, stream, on_live = nil)
            return real.subscribe(name, stream, on_live) unless stream.is_a?(Stream)

            channel, identifier, callback = *stream
            stream.id = client.start_stream(name, channel, identifier, callback)
            on_live&.call # The broker holds the confirmation back until the stream is live.
          end

          def unsubscribe(name, stream)
            return real.unsubscribe(name, stream) unless stream.is_a?(Stream)

            client.stop(:stop_stream, stream.id)
          end
        end
      end
    end
  end
end
