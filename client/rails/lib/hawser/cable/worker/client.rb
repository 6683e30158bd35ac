# frozen_string_literal: true

require 'hawser/cable/publisher'
require 'hawser/cable/worker/handshake'

module Hawser
  module Cable
    class Worker
      # One browser, whose socket the broker holds. It runs the broker's calls for it, and sends
      # back what Rails does for it. Any thread may call it.
      class Client
        # Where it is in the Rack environment, and among the variables of the thread in its call.
        KEY = 'hawser.client'
        CURRENT = Publisher::SHORTCUT

        def self.current = Thread.current[CURRENT]

        attr_reader :attachment, :protocol
        attr_writer :connection

        def initialize(id, attachment)
          @id = id
          @attachment = attachment
          @mutex = Mutex.new # Held in a call.
          @outcomes = Queue.new # Of broadcasts. It is closed when the broker is lost.
          @callbacks = {} # Of streams and timers, by id.
          @last_id = 0
          @alive = true
        end

        def run(call)
          @mutex.synchronize do
            Thread.current[CURRENT] = self
            @error = @identity = nil
            @errors = 0
            perform(call) unless @finished
          rescue Exception => e # rubocop:disable Lint/RescueException -- The thread must go on.
            note(e)
            @attachment.host.server.logger.error("[Hawser] #{e.full_message(highlight: false)}")
          ensure
            Thread.current[CURRENT] = nil
            report
          end
        end

        # Ruby inspects the receiver of a NameError, and would go on to every other client.
        def inspect = "#<#{self.class} #{@id}>"

        # Marks the running call as failed.
        def note(exception)
          @errors += 1
          @error = "#{exception.class}: #{exception.message[0, 300]}"
        end

        def lose
          @alive = false
          @outcomes.close
        end

        # The rest is what Action Cable's socket, event loop and adapter would do.

        def alive? = @alive

        def transmit(frame)
          emit(transmit: sized(frame.b)) if @alive
        end

        def close
          emit(disconnect: true) if @alive
          @alive = false
        end

        # These two return an id. A stream has either an identifier or a callback.
        def start_stream(name, channel, identifier, callback)
          topic = @attachment.host.topics[name]
          register(callback) do |id|
            emit(start_stream: { id:, topic:, channel:, identifier: identifier.to_s.b })
          end
        end

        def start_timer(seconds, channel, callback)
          register(callback) { |id| emit(start_timer: { id:, channel:, seconds: }) }
        end

        # `effect` is :stop_stream or :stop_timer.
        def stop(effect, id)
          @callbacks.delete(id)
          emit(effect => id)
        end

        # Inside a call, a broadcast goes this way, so that it follows the streams that the call has
        # started. Returns false if it must go another.
        def publish(topic, data)
          return false if @outcomes.closed?

          @outcomes.clear
          emit(broadcast: { topic:, data: sized(data) })
          error = @outcomes.pop || 'the broker was lost before it answered'
          error.empty? or raise error
        end

        def settle(error) = @outcomes << error

        private

        def perform(call)
          case call.kind
          when :commands then call.commands.frames.each { |frame| receive(frame) }
          when :delivery then deliver(call.delivery)
          when :tick then Internals.run { @callbacks[call.tick]&.call }
          when :open then admit(call.open)
          when :close then finish
          end
        end

        def receive(frame) = Internals.run { Internals.receive(@connection, frame) }

        def deliver(delivery)
          data = delivery.data.dup.force_encoding(Encoding::UTF_8)
          Internals.run { @callbacks[delivery.stream]&.call(data) }
        end

        def admit(request)
          @protocol = request.protocol.presence
          host = @attachment.host
          status, _headers, body = host.app.call(Handshake.env(request, host).merge(KEY => self))
          body.close if body.respond_to?(:close)
          return welcome if status == Internals::UPGRADED

          @connection = nil
          @error = "Rails has answered the handshake with status #{status}"
        end

        def welcome
          Internals.run { Internals.open(@connection) }
          @error ||= 'Rails has rejected the connection' unless @alive
          @identity = @connection.connection_identifier unless @error
        end

        def finish
          @alive = false
          @finished = true
          Internals.run { Internals.close(@connection) } if @connection
        end

        def report
          done = @error ? { error: @error.b, errors: @errors } : {}
          done[:identity] = @identity.b[0, 1024] if @identity
          @attachment.write(effects: [{ client: @id, done: }],
                            cpu_seconds: Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID))
        end

        def register(callback, &block)
          id = @last_id += 1
          @callbacks[id] = callback if callback
          id.tap(&block)
        end

        def sized(bytes)
          limit = @attachment.max_message_size
          return bytes if bytes.bytesize <= limit

          raise ArgumentError,
                "it has #{bytes.bytesize} bytes; the limit is #{limit} (--max-message-size)"
        end

        def emit(effect)
          effect[:client] = @id
          @attachment.write(effects: [effect])
        end
      end
    end
  end
end
