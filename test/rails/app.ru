# frozen_string_literal: true

# A Rails application that knows nothing of Hawser, and uses most of what Action Cable offers.
require 'rails'
require 'action_controller/railtie'
require 'action_cable/engine'

$stdout.sync = true

# The application.
class App < Rails::Application
  config.root = Dir.pwd
  config.load_defaults Rails::VERSION::STRING.to_f
  config.eager_load = config.cache_classes = Rails.env.production?
  config.secret_key_base = 'test'
  config.logger = Logger.new($stdout)
  config.log_level = :warn
  config.public_file_server.enabled = true
  config.action_cable.connection_class = -> { UserConnection }
  config.action_cable.allowed_request_origins = [%r{\Ahttp://127\.0\.0\.1:\d+\z}]
  config.action_cable.worker_pool_size = Integer(ENV.fetch('THREADS', 4))
end

App.initialize!

# Lets in whoever has logged in, or gives a name.
class UserConnection < ActionCable::Connection::Base
  identified_by :user
  rescue_from(IndexError) { transmit(identifier: 'connection', message: 'rescued') }

  def connect
    raise 'the database is away' if request.params[:fail]

    self.user = cookies.signed[:user] || request.params[:user] || reject_unauthorized_connection
  end

  def disconnect = puts("#{user} has disconnected")

  def facts
    { visits: request.session[:visits], tenant: env['app.tenant'], ip: request.remote_ip,
      agent: request.user_agent, url: request.original_url }
  end
end

# Rails' executor resets this after each call.
class Current < ActiveSupport::CurrentAttributes
  attribute :note
end

# Reverses what is broadcast.
module Backwards
  def self.encode(text) = text.reverse
  def self.decode(text) = text.reverse
end

# An action for each thing that a channel can do.
class TestChannel < ActionCable::Channel::Base
  rescue_from(KeyError) { |error| transmit({ rescued: error.message }) }

  def subscribed
    return reject if params[:reject]

    @count = 0
    Array(params[:streams]).each { |name| stream_from(name) }
    ActionCable.server.broadcast(params[:streams].first, 'I am here') if params[:announce]
  end

  def unsubscribed
    sleep(params[:linger] || 0)
    puts "#{user} has unsubscribed after #{@count.inspect}"
    ActionCable.server.broadcast('leavers', user)
  end

  def receive(data) = transmit({ received: data })
  def echo(data) = transmit(data['text'])
  def divide(data) = transmit(6 / data['by'])
  def count = transmit(@count += 1)
  def who = transmit({ user:, pid: Process.pid, **connection.facts })
  def follow(data) = stream_from(data['stream'])
  def unfollow(data) = stop_stream_from(data['stream'])
  def unfollow_all = stop_all_streams
  def speak(data) = ActionCable.server.broadcast(data['stream'], data['text'])
  def later = Thread.new { transmit('later') if sleep(0.05) }
  def leave = connection.close(reason: 'asked', reconnect: false)
  def raise_error(data) = raise(data['error'].constantize, 'on purpose')
  def large(data) = data.fetch('times', 1).times { transmit('x' * data['size']) }
  def look = transmit(connection.env['hawser.client'].inspect.size)

  def remember(data)
    transmit({ before: Current.note, in_executor: Rails.application.executor.active?.present? })
    Current.note = data['note']
  end

  def nap(data)
    sleep(data['seconds'])
    transmit(data['text'])
  end

  # Holds its thread until the file is there.
  def wait(data)
    sleep(0.01) until File.exist?(data['file'])
    transmit('done')
  end

  private

  def secret = transmit('secret')
end

# Streams that pass through Ruby.
class FilterChannel < ActionCable::Channel::Base
  def subscribed
    @seen = 0
    case params[:by]
    when 'block' then stream_from(params[:stream]) { |raw| transmit({ raw:, seen: @seen += 1 }) }
    when 'json' then stream_from(params[:stream], coder: ActiveSupport::JSON) { transmit(_1 * 2) }
    when 'coder' then stream_from(params[:stream], coder: Backwards)
    end
  end

  def stop = stop_stream_from(params[:stream])
  def echo(data) = transmit(data['text'])
end

# Hides a field from all that it sends.
class CensoredChannel < ActionCable::Channel::Base
  def subscribed
    define_singleton_method(:transmit) { |data, via: nil| super(data.except('salary'), via:) }
    stream_from(params[:stream])
  end
end

# Ticks faster than its ticks run.
class ClockChannel < ActionCable::Channel::Base
  periodically(every: 0.01) do
    sleep(params[:slow] || 0)
    transmit({ tick: @ticks = @ticks.to_i + 1 })
  end

  def echo(data) = transmit(data['text'])
end

# What turbo-rails has, which Debian 12 does not package.
module Turbo
  # Streams a name that the page has been given.
  class StreamsChannel < ActionCable::Channel::Base
    def self.verifier = Rails.application.message_verifier('turbo')

    def subscribed
      name = self.class.verifier.verified(params[:signed_stream_name])
      name ? stream_from(name) : reject
    end
  end
end

# What the tests ask of the web server.
class TestController < ActionController::API
  include ActionController::Cookies

  def login
    cookies.signed[:user] = argument
    session[:visits] = 7
    head :ok
  end

  def broadcast
    stream, message, raw = argument
    ActionCable.server.broadcast(stream, message, coder: raw ? nil : ActiveSupport::JSON)
    head :ok
  end

  def kick
    ActionCable.server.remote_connections.where(user: argument).disconnect
    head :ok
  end

  def sign = render(plain: Turbo::StreamsChannel.verifier.generate(argument))

  private

  def argument = JSON.parse(request.raw_post)
end

App.routes.append { %i[login broadcast kick sign].each { post "/#{_1}", to: "test##{_1}" } }
App.reload_routes!

# Outside Rails, as a middleware in config.ru is.
run ->(env) { App.call(env.merge('app.tenant' => 'acme')) }
