# frozen_string_literal: true

require 'stringio'

module Hawser
  module Cable
    class Worker
      # Makes the Rack environment of a WebSocket's handshake, as a web server would have.
      module Handshake
        HOST = /\A(?<name>.*?)(?::(?<port>\d+))?\z/m

        class << self
          def env(request, host)
            path, query = request.target.split('?', 2)
            env = headers(request)
            scheme = request.tls ? 'https' : 'http'
            authority = HOST.match(env.fetch('HTTP_HOST', 'localhost'))
            env.merge(
              'REQUEST_METHOD' => 'GET', 'SCRIPT_NAME' => +'', 'SERVER_PROTOCOL' => 'HTTP/1.1',
              'PATH_INFO' => (host.server.config.mount_path || path).dup,
              'QUERY_STRING' => query.to_s.dup, 'REQUEST_URI' => request.target.dup,
              'SERVER_NAME' => authority[:name],
              'SERVER_PORT' => authority[:port] || (request.tls ? '443' : '80'),
              'REMOTE_ADDR' => request.remote_address.dup,
              'rack.url_scheme' => scheme, 'rack.input' => StringIO.new(''.b),
              'rack.errors' => $stderr, 'rack.version' => [1, 3], 'rack.multithread' => true,
              'rack.multiprocess' => true, 'rack.run_once' => false
            )
          end

          private

          def headers(request)
            # With an underscore, a client could pass a header off as one that a proxy has set.
            plain = request.headers.reject { |header| header.name.include?('_') }
            plain.group_by(&:name).to_h do |name, all|
              ["HTTP_#{name.upcase.tr('-', '_')}",
               all.map(&:value).join(name == 'cookie' ? '; ' : ', ')]
            end
          end
        end
      end
    end
  end
end
